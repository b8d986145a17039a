"""AI providers and their key pools."""

import re
from collections.abc import Iterator
from typing import Any

from reconciler.coder.text import trim
from reconciler.sandbox import urls
from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import as_uuid, identifier
from reconciler.sandbox.releases import EXPERIMENTAL, UNTIL_2_37, V2
from reconciler.sandbox.routes import bedrock, claude_platform
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import Key, Provider, State, chronological
from reconciler.sandbox.wire import Json, Refusal, not_found

routes = Routes()

Problems = Iterator[tuple[str, str]]

_ALL = f"{V2}/ai/providers"
_ONE = f"{_ALL}/{{provider}}"
TYPES = ("openai", "anthropic", "azure", "bedrock", "google", "openai-compat", "openrouter", "vercel", "copilot")
_NAME = "^[a-z0-9]+(-[a-z0-9]+)*$"
_PLAIN = {"display_name": str, "icon": str, "enabled": bool, "base_url": str}
_CREATE = {"type": str, "name": str, **_PLAIN, "api_keys": [str]}
_UPDATE = {**_PLAIN, "api_keys": [{"id": identifier, "api_key": str}]}


def by_name(state: State) -> list[Provider]:
    return [state.providers_by_name[name] for name in sorted(state.providers_by_name)]


def summary(provider: Provider) -> Json:
    return {
        "id": provider.id,
        "type": provider.type,
        "display_name": provider.display_name or provider.name,
        "icon": provider.icon,
        "enabled": provider.enabled,
    }


@routes.on("GET", _ALL)
def list_providers(call: Call) -> list[Json]:
    call.need("read", "ai_provider")
    return [_view(provider) for provider in by_name(call.state)]


@routes.on("GET", _ONE)
def read(call: Call) -> Json:
    return _view(_find(call, "read"))


@routes.on("POST", _ALL, status=201)
def create(call: Call) -> Json:
    state, body = call.state, _body(call, _CREATE)
    _refuse(_create_problems(state, body))
    if _is_bedrock(body.get("settings")) and body.get("api_keys"):
        raise _no_bedrock_keys()
    call.need("create", "ai_provider")
    if body["name"] in state.providers_by_name:
        raise Refusal(409, f'AI provider "{body["name"]}" already exists.')
    plain = {name: body[name] for name in ("type", "name", *_PLAIN) if name in body}
    provider = Provider(**plain, created_at=state.now())
    if "settings" in body:
        provider.settings = _replaced(None, body["settings"])
    state.providers[provider.id] = state.providers_by_name[provider.name] = provider
    _audit(call, "create", provider, {}, _columns(provider))
    keys = [Key(secret, created_at=provider.created_at) for secret in body.get("api_keys", [])]
    _set_keys(call, provider, keys)
    return {**_view(provider), "api_keys": [_key_view(key) for key in keys]}


@routes.on("PATCH", _ONE)
def update(call: Call) -> Json:
    body = _body(call, _UPDATE)
    if not body:
        raise Refusal(400, "At least one field must be provided.")
    _refuse(_update_problems(call.state, body))
    provider = _find(call, "update")
    entry = call.audit("ai_provider", "write", provider.id, provider.name)
    settings = provider.settings
    if "settings" in body:
        settings = _replaced(settings, body["settings"])
        if claude_platform.describes(settings) and provider.type != "anthropic":
            raise Refusal(400, f"{claude_platform.WRONG_TYPE.capitalize()}.")
        if provider.type not in bedrock.TYPES:
            raise Refusal(400, "Bedrock settings are only valid for type=anthropic or type=bedrock.")
    if body.get("api_keys") and _is_bedrock(settings):
        raise _no_bedrock_keys()
    if body.get("api_keys") and provider.type == "copilot":
        raise Refusal(400, "Copilot providers do not accept api_keys; they use each user's GitHub token.")
    now, before = call.state.now(), _columns(provider)
    if "api_keys" in body:
        _set_keys(call, provider, _pool(provider, body["api_keys"], now))
    for name in body.keys() & _PLAIN.keys():
        setattr(provider, name, body[name])
    provider.settings, provider.updated_at = settings, now
    entry.compare(before, _columns(provider), secrets=["settings"])
    return _view(provider)


@routes.on("DELETE", _ONE)
def delete(call: Call) -> None:
    """Models keep pointing at it."""
    provider = _find(call, "delete")
    _audit(call, "delete", provider, _columns(provider), {})
    provider.deleted = True
    del call.state.providers[provider.id], call.state.providers_by_name[provider.name]


@routes.on("GET", f"{EXPERIMENTAL}/chats/providers", UNTIL_2_37)
@routes.on("POST", f"{EXPERIMENTAL}/chats/providers", UNTIL_2_37)
def legacy(call: Call) -> None:
    raise Refusal(410, "Legacy chat provider APIs were removed. Use AI provider APIs instead.")


def _body(call: Call, shape: Json) -> Json:
    def settings(value: Any) -> Json:
        known = call.state.release.claude_platform and claude_platform.describes(value)
        return claude_platform.shape(value) if known else bedrock.shape(value)

    return call.body({**shape, "settings": settings})


def _is_bedrock(settings: Json | None) -> bool:
    return settings is not None and not claude_platform.describes(settings)


def _replaced(stored: Json | None, sent: Json) -> Json:
    return bedrock.replaced(stored or {}, sent) if _is_bedrock(sent) else sent


def _settings_problems(state: State, settings: Json) -> Problems:
    return bedrock.problems(settings, state.release) if _is_bedrock(settings) else claude_platform.problems(settings)


def _find(call: Call, action: str) -> Provider:
    reference = call.params["provider"]
    provider_id = as_uuid(reference)
    if not provider_id and not re.fullmatch(_NAME, reference):
        raise Refusal(400, f"Invalid provider id or name: must be a UUID or match {_NAME}.")
    call.need(action, "ai_provider")
    provider = call.state.providers.get(provider_id) if provider_id else call.state.providers_by_name.get(reference)
    if provider is None:
        raise not_found()
    return provider


def _view(provider: Provider) -> Json:
    return {
        **summary(provider),
        "name": provider.name,
        "base_url": provider.base_url,
        "api_keys": [_key_view(key) for key in provider.keys],
        "settings": bedrock.view(provider.settings or {}) if _is_bedrock(provider.settings) else provider.settings,
        **provider.times(),
    }


def _key_view(key: Key) -> Json:
    return {"id": key.id, "masked": _mask(key.secret), "created_at": key.created_at}


def _mask(secret: str) -> str:
    shown = next(shown for least, shown in ((20, 4), (10, 2), (5, 1), (0, 0)) if len(secret) >= least)
    return f"{secret[:shown]}...{secret[len(secret) - shown :]}"


def _pool(provider: Provider, entries: list[Json], now: str) -> list[Key]:
    stored = {key.id: key for key in provider.keys}
    if any("id" in entry and entry["id"] not in stored for entry in entries):
        raise Refusal(400, "api_keys references an unknown id for this provider")
    return [stored[entry["id"]] if "id" in entry else Key(entry["api_key"], created_at=now) for entry in entries]


def _set_keys(call: Call, provider: Provider, keys: list[Key]) -> None:
    """Keys added together share a time, so their random ids decide the failover order."""
    old, new = ({key.id: key for key in pool} for pool in (provider.keys, keys))
    for key_id, key in (old | new).items():
        columns = {"id": key_id, "provider_id": provider.id, "api_key": _mask(key.secret)}
        if key_id not in new:
            call.audit("ai_provider_key", "delete", key_id, key_id).compare(columns, {})
        elif key_id not in old:
            call.audit("ai_provider_key", "create", key_id, key_id).compare({}, columns)
    provider.keys = sorted(keys, key=lambda key: (chronological(key.created_at), key.id))


def _columns(provider: Provider) -> Json:
    return {name: getattr(provider, name) for name in ("id", "type", "name", *_PLAIN)} | {
        "settings": provider.settings or {}
    }


def _audit(call: Call, action: str, provider: Provider, before: Json, after: Json) -> None:
    call.audit("ai_provider", action, provider.id, provider.name).compare(before, after, secrets=["settings"])


def _no_bedrock_keys() -> Refusal:
    return Refusal(400, "Bedrock providers do not accept api_keys; configure access credentials via settings.")


def _refuse(problems: Problems) -> None:
    if found := list(problems):
        raise Refusal(400, "Invalid AI provider request.", validations=found)


def _create_problems(state: State, body: Json) -> Problems:
    kind, name, settings = body.get("type"), body.get("name"), body.get("settings")
    if kind not in TYPES:
        yield "type", f'unsupported provider type "{kind}"' if kind else "type is required"
    if not name or not re.fullmatch(_NAME, name):
        yield "name", f"name must match {_NAME}" if name else "name is required"
    yield from _url_problems(body.get("base_url", ""))
    for index, secret in enumerate(body.get("api_keys", [])):
        yield from _secret_problems(f"api_keys[{index}]", secret)
    if settings is not None:
        if claude_platform.describes(settings) and kind != "anthropic":
            yield "settings", claude_platform.WRONG_TYPE
        elif kind not in bedrock.TYPES:
            yield "settings", "bedrock settings are only valid for type=anthropic or type=bedrock"
        if settings.get("external_id"):
            yield "settings.external_id", "external_id is server-generated and cannot be set"
        yield from _settings_problems(state, settings)
    if kind == "bedrock" and not bedrock.is_configured(settings or {}):
        yield "settings", "type=bedrock requires bedrock settings"
    if kind in ("bedrock", "copilot") and body.get("api_keys"):
        yield "api_keys", f"type={kind} does not accept api_keys"


def _update_problems(state: State, body: Json) -> Problems:
    if "base_url" in body:
        yield from _url_problems(body["base_url"])
    seen: dict[str, int] = {}
    for index, entry in enumerate(body.get("api_keys", [])):
        if len(entry) != 1:
            yield f"api_keys[{index}]", "exactly one of id or api_key must be set"
        elif "api_key" in entry:
            yield from _secret_problems(f"api_keys[{index}].api_key", entry["api_key"])
        elif (first := seen.setdefault(entry["id"], index)) != index:
            yield f"api_keys[{index}].id", f"id {entry['id']} already referenced at api_keys[{first}]"
    if "settings" in body:
        yield from _settings_problems(state, body["settings"])


def _url_problems(text: str) -> Problems:
    url = urls.parse(text)
    if not text:
        yield "base_url", "base_url is required"
    elif not (url and url.scheme and url.hostname):
        yield "base_url", "base_url must be an absolute URL (e.g. https://api.example.com/)"
    elif url.scheme not in ("http", "https"):
        yield "base_url", f'base_url scheme must be http or https, got "{url.scheme}"'


def _secret_problems(field: str, secret: str) -> Problems:
    if not secret:
        yield field, "api_key must not be empty"
    elif trim(secret) != secret:
        yield field, "api_key must not contain leading or trailing whitespace"
