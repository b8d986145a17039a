"""Chat models and the election of the default one."""

from reconciler.coder.text import trim
from reconciler.sandbox import model_config, roles, urls
from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import anything, identifier
from reconciler.sandbox.releases import EXPERIMENTAL, ONLY_2_36, SINCE_2_37, UNTIL_2_37
from reconciler.sandbox.routes import providers
from reconciler.sandbox.routing import CHAT, Routes
from reconciler.sandbox.state import Model, Organization, Provider, chronological
from reconciler.sandbox.wire import Json, Refusal, not_found, without_empty

routes = Routes()

RESOURCE = "chat_model_config"
_ALL = f"{CHAT}/organizations/{{org}}/chats/models"
ONE = f"{_ALL}/{{id}}"
_GLOBAL = f"{EXPERIMENTAL}/chats/model-configs"

_PLAIN = {"model": str, "display_name": str, "enabled": bool, "context_limit": int, "compression_threshold": int}
_ACL_KEYS = ("user_acl", "group_acl")


@routes.on("GET", _ALL, SINCE_2_37)
def list_models(call: Call) -> Json:
    live = providers.by_name(call.state)
    unsupported = any(provider.enabled and provider.type == "copilot" for provider in live)
    return {
        "models": list_visible(call),
        "providers": [_provider_view(call, provider) for provider in live],
        "unsupported_providers": [{"provider": "copilot", "display_name": "GitHub Copilot"}] if unsupported else [],
    }


@routes.on("GET", _GLOBAL, UNTIL_2_37)
def list_visible(call: Call) -> list[Json]:
    return [_view(call, model) for model in _in_list_order(call.organization) if _visible(call, model)]


@routes.on("GET", ONE, SINCE_2_37)
def read(call: Call) -> Json:
    model = find(call)
    if not _visible(call, model):
        raise not_found()
    return _view(call, model)


@routes.on("POST", _ALL, SINCE_2_37, status=201)
@routes.on("POST", _GLOBAL, UNTIL_2_37, status=201)
def create(call: Call) -> Json:
    organization, release = call.organization, call.state.release
    if not release.per_organization:
        call.need("update", "deployment_config")
    body = _body(call, "set")
    if "ai_provider_id" not in body:
        raise Refusal(400, "AI provider ID is required.")
    if not release.per_organization:
        _check_binding(_provider(call, body["ai_provider_id"]), body.get("model", ""))
    if "model" not in body:
        raise Refusal(400, "Model is required.")
    if body.get("context_limit", 0) <= 0:
        raise Refusal(400, "Context limit is required.", "context_limit must be greater than zero.")
    fields = _checked_fields(call, body)
    call.need("create", RESOURCE, organization)
    provider = _provider(call, body["ai_provider_id"])
    _check_binding(provider, body["model"])
    model_config.check_reasoning_mode(fields.get("model_config", {}), provider.type)

    fields.setdefault(
        "compression_threshold", 30 if release.early_compression and body["context_limit"] >= 500_000 else 70
    )
    model = Model(provider, **fields, groups=frozenset([organization.id]), created_at=call.state.now())
    organization.models[model.id] = model
    if body.get("is_default") or organization.default_model is None:
        _make_default(call, model)
    _audit(call, "create", model, {}, _columns(organization, model))
    return _view(call, model)


@routes.on("PATCH", ONE, SINCE_2_37)
@routes.on("PATCH", f"{_GLOBAL}/{{id}}", ONLY_2_36)
def update(call: Call) -> Json:
    organization, model = call.organization, _find_to_write(call, "update")
    body = _body(call, "updated")
    if not call.state.release.per_organization and "ai_provider_id" in body:
        _provider(call, body["ai_provider_id"])
    if body.get("context_limit", 1) <= 0:
        raise Refusal(400, "Context limit must be greater than zero.")
    fields = _checked_fields(call, body)
    provider = model.provider
    if "ai_provider_id" in body or "model" in body:
        if not (call.state.release.per_organization or "ai_provider_id" in body or provider.usable):
            raise Refusal(412, "Chat provider is not configured.")
        provider = _provider(call, body.get("ai_provider_id", provider.id))
        _check_binding(provider, body.get("model", model.model))
    model_config.check_reasoning_mode(fields.get("model_config", model.model_config), provider.type)

    before = _columns(organization, model)
    for name, value in fields.items():
        setattr(model, name, value)
    model.provider, model.updated_at = provider, call.state.now()
    if body.get("is_default"):
        _make_default(call, model)
    elif "is_default" in body and organization.default_model is model:
        _make_default(call, _elect(organization, excluding=model) or model)
    _audit(call, "write", model, before, _columns(organization, model))
    return _view(call, model)


@routes.on("DELETE", ONE, SINCE_2_37)
@routes.on("DELETE", f"{_GLOBAL}/{{id}}", ONLY_2_36)
def delete(call: Call) -> None:
    """Overrides keep the dead id."""
    organization, model = call.organization, _find_to_write(call, "delete")
    _audit(call, "delete", model, _columns(organization, model), {})
    del organization.models[model.id]
    if organization.default_model is model:
        _make_default(call, _elect(organization, excluding=model))


def find(call: Call) -> Model:
    message = "" if call.state.release.per_organization else "Invalid chat model config ID."
    model = call.organization.models.get(call.uuid("id", message))
    if model is None:
        raise not_found()
    return model


def _find_to_write(call: Call, action: str) -> Model:
    if not call.state.release.per_organization:
        call.need("update", "deployment_config")
    model = find(call)
    call.need_or_hide(action, RESOURCE, call.organization)
    return model


def readable(call: Call, organization: Organization, model: Model) -> bool:
    return call.can("read", RESOURCE, organization) or roles.granted(call.user, organization, model)


def _visible(call: Call, model: Model) -> bool:
    if call.state.release.per_organization:
        return readable(call, call.organization, model)
    return call.can("read", "deployment_config") or (model.enabled and model.provider.usable)


def _body(call: Call, verb: str) -> Json:
    """A blank name counts as omitted."""
    release = call.state.release
    shape = {**_PLAIN, "ai_provider_id": identifier, "is_default": bool, "model_config": model_config.shape(release)}
    body = call.body({**shape, **dict.fromkeys(_ACL_KEYS, anything)})
    if release.per_organization and any(key.lower() in _ACL_KEYS for key in call.request.body or ()):
        raise Refusal(400, f"Model ACLs cannot be {verb} here. Use the ACL endpoint.")
    for name in ("model", "display_name"):
        if text := trim(body.pop(name, "")):
            body[name] = text
    return body


def _checked_fields(call: Call, body: Json) -> Json:
    if not 0 <= body.get("compression_threshold", 0) <= 100:
        raise Refusal(400, "Invalid compression threshold.", "compression_threshold must be between 0 and 100")
    fields = {name: body[name] for name in _PLAIN if name in body}
    if "model_config" in body:
        fields["model_config"] = model_config.stored(body["model_config"], call.state.release)
    return fields


def _provider(call: Call, provider_id: str) -> Provider:
    provider = call.state.providers.get(provider_id)
    if provider is None:
        raise Refusal(412, "AI provider is not configured.")
    if not provider.enabled:
        raise Refusal(412, "AI provider is disabled.")
    return provider


def _check_binding(provider: Provider, model: str) -> None:
    vendor, _, name = model.partition("/")
    if provider.type == "openai" and vendor and name:
        url = urls.parse(provider.base_url)
        if provider.name == "openrouter" or (url and f".{url.hostname}".endswith(".openrouter.ai")):
            message = "OpenRouter-like provider configured as type openai does not support slash-namespaced models."
            raise Refusal(400, message)


def _in_list_order(organization: Organization) -> list[Model]:
    models = sorted(
        organization.models.values(),
        key=lambda model: (chronological(model.updated_at or model.created_at), model.id),
        reverse=True,
    )
    return sorted(models, key=lambda model: (model.provider.type, model.model))


def _elect(organization: Organization, excluding: Model) -> Model | None:
    others = [model for model in _in_list_order(organization) if model is not excluding]
    return min(others, key=lambda model: not (model.enabled and model.provider.usable), default=None)


def _make_default(call: Call, model: Model | None) -> None:
    organization = call.organization
    if organization.default_model is not model:
        for changed in filter(None, (organization.default_model, model)):
            changed.updated_at = call.state.now()
        organization.default_model = model


def _fields(organization: Organization, model: Model) -> Json:
    return {
        "id": model.id,
        "ai_provider_id": model.provider.id,
        **{name: getattr(model, name) for name in _PLAIN},
        "is_default": organization.default_model is model,
    }


def _view(call: Call, model: Model) -> Json:
    optional = {
        "organization_id": call.state.release.per_organization and call.organization.id,
        "model_config": model.model_config,
        "reasoning_efforts": model_config.efforts(model.model_config),
    }
    return {**_fields(call.organization, model), **without_empty(optional), **model.times()}


def _provider_view(call: Call, provider: Provider) -> Json:
    personal = provider.id in call.user.provider_keys
    has_key = provider.has_key_for(call.user)
    return {
        **providers.summary(provider),
        "has_api_key": bool(provider.keys),
        "has_user_api_key": personal,
        "has_effective_api_key": has_key,
        "allow_user_api_key": True,
        "available": provider.enabled and has_key,
        **({"unavailable_reason": "user_api_key_required"} if provider.enabled and not has_key else {}),
    }


def _columns(organization: Organization, model: Model) -> Json:
    return {**_fields(organization, model), "options": model.model_config}


def _audit(call: Call, action: str, model: Model, before: Json, after: Json) -> None:
    call.audit(RESOURCE, action, model.id, model.display_name, call.organization).compare(before, after)
