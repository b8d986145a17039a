"""A user's own key for a provider, which that user's chats use in place of the central ones."""

from reconciler.coder.text import trim
from reconciler.sandbox.call import Call
from reconciler.sandbox.routes import providers
from reconciler.sandbox.routing import CHAT, Routes
from reconciler.sandbox.state import Provider
from reconciler.sandbox.wire import Json, Refusal

routes = Routes()

_ALL = f"{CHAT}/users/{{user}}/ai-provider-keys"
_ONE = f"{_ALL}/{{provider}}"
_BAD_ID = "Invalid AI provider ID."


@routes.on("GET", _ALL)
def list_keys(call: Call) -> list[Json]:
    return [
        _view(call, provider)
        for provider in providers.by_name(call.state)
        if provider.enabled or provider.id in call.subject.provider_keys
    ]


@routes.on("PUT", _ONE)
def put(call: Call) -> Json:
    provider = call.state.providers.get(call.uuid("provider", _BAD_ID))
    if provider is None:
        raise Refusal(404, "AI provider not found.")
    if not provider.enabled:
        raise Refusal(412, "AI provider is disabled.")
    key = call.body({"api_key": str}).get("api_key", "")
    if not key:
        raise Refusal(400, "API key is required.")
    if trim(key) != key:
        raise Refusal(400, "API key must not contain leading or trailing whitespace.")
    _own_keys(call)[provider.id] = key
    return _view(call, provider)


@routes.on("DELETE", _ONE)
def delete(call: Call) -> None:
    _own_keys(call).pop(call.uuid("provider", _BAD_ID), None)


def _own_keys(call: Call) -> dict[str, str]:
    if call.subject is not call.user:
        call.need("update", "user")
    return call.subject.provider_keys


def _view(call: Call, provider: Provider) -> Json:
    return {
        "provider": {**providers.summary(provider), "name": provider.name, "deleted": False},
        "has_user_api_key": provider.id in call.subject.provider_keys,
        "has_provider_api_key": bool(provider.keys),
        "byok_enabled": True,
    }
