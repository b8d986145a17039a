"""MCP servers."""

from collections.abc import Iterator
from typing import Any

from reconciler.coder.text import trim
from reconciler.sandbox import roles, urls
from reconciler.sandbox.audit_trail import Entry
from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import MapOf
from reconciler.sandbox.releases import EXPERIMENTAL, ONLY_2_36, SINCE_2_37, Release
from reconciler.sandbox.routes import oauth_client
from reconciler.sandbox.routing import CHAT, Routes
from reconciler.sandbox.state import McpServer
from reconciler.sandbox.wire import Json, Refusal, not_found, validate

routes = Routes()

RESOURCE = "mcp_server_config"
_ALL = f"{CHAT}/organizations/{{org}}/mcp-servers"
ONE = f"{_ALL}/{{id}}"
_GLOBAL = f"{EXPERIMENTAL}/mcp/servers"

SECRETS = {
    "api_key_value": "has_api_key",
    "custom_headers": "has_custom_headers",
    "oauth2_client_secret": "has_oauth2_secret",
    "signing_secret": "has_signing_secret",
}
"""Each with the flag that is all a response says about it."""

_UNRELEASED = ("signing_secret", oauth_client.RESOURCE, oauth_client.REGISTRATION)
_AUTH_FIELDS = {
    "none": (),
    "oauth2": (
        *oauth_client.CLIENT,
        "oauth2_client_secret",
        "oauth2_revocation_url",
        "oauth2_scopes",
        oauth_client.RESOURCE,
        oauth_client.REGISTRATION,
    ),
    "api_key": ("api_key_header", "api_key_value"),
    "custom_headers": ("custom_headers",),
    "user_oidc": (),
}
_CHOICES = {
    "transport": ("streamable_http", "sse"),
    "auth_type": tuple(_AUTH_FIELDS),
    "availability": ("force_on", "default_on", "default_off"),
    oauth_client.REGISTRATION: ("manual", "dynamic"),
}
_REQUIRED = ("display_name", "slug", "url", "transport", "auth_type", "availability")
_AUTH = tuple(name for names in _AUTH_FIELDS.values() for name in names)
_OPTIONAL = tuple(name for name in _AUTH if name not in SECRETS)
_EMPTY: Json = {
    **dict.fromkeys((*_REQUIRED, "description", "icon_url", *_OPTIONAL, *SECRETS), ""),
    **dict.fromkeys(("enabled", "model_intent", "allow_in_plan_mode", "forward_coder_headers"), False),
    "custom_headers": {},
    "tool_allow_list": [],
    "tool_deny_list": [],
}
_BODY = {name: type(empty) for name, empty in _EMPTY.items()} | {
    "custom_headers": MapOf(str),
    "tool_allow_list": [str],
    "tool_deny_list": [str],
}


@routes.on("GET", _ALL, SINCE_2_37)
@routes.on("GET", _GLOBAL, ONLY_2_36)
def list_servers(call: Call) -> list[Json]:
    """Never an error: a lesser token gets fewer servers, with fields blanked."""
    servers = sorted(call.organization.servers.values(), key=lambda server: (server.fields["display_name"], server.id))
    if _sees_everything(call):
        return [_view(call, server) for server in servers]
    return [_blanked(call, server) for server in servers if server.fields["enabled"] and _granted(call, server)]


@routes.on("GET", ONE, SINCE_2_37)
@routes.on("GET", f"{_GLOBAL}/{{id}}", ONLY_2_36)
def read(call: Call) -> Json:
    server = find(call)
    if not (call.can("read", RESOURCE, call.organization) or _granted(call, server)):
        raise not_found()
    if _sees_everything(call):
        return _view(call, server)
    if not server.fields["enabled"]:
        raise not_found()
    return _blanked(call, server)


@routes.on("POST", _ALL, SINCE_2_37, status=201)
@routes.on("POST", _GLOBAL, ONLY_2_36, status=201)
def create(call: Call) -> Json:
    organization = call.organization
    call.need("create", RESOURCE, organization if call.state.release.per_organization else None)
    body = call.body(known(_BODY, call.state.release))
    validate(_failures(body, creating=True))
    fields = _EMPTY | _trimmed(body)
    _check_auth(call, fields)
    _check_complete(fields)
    if fields["slug"] in organization.servers_by_slug:
        raise Refusal(409, "MCP server config already exists.")
    if call.state.release.unreleased:
        fields = oauth_client.registered(_EMPTY, fields)
    elif fields["auth_type"] == "oauth2" and not fields["oauth2_client_id"]:
        fields |= oauth_client.discover(fields)
    server = McpServer(fields, groups=frozenset([organization.id]), created_at=call.state.now())
    organization.servers[server.id] = organization.servers_by_slug[fields["slug"]] = server
    audit(call, "create", server).compare({}, fields, SECRETS)
    return _view(call, server)


@routes.on("PATCH", ONE, SINCE_2_37)
@routes.on("PATCH", f"{_GLOBAL}/{{id}}", ONLY_2_36)
def update(call: Call) -> Json:
    """No release checks here that the auth fields are complete."""
    server, by_slug = _find_to_write(call, "update"), call.organization.servers_by_slug
    entry, before = audit(call, "write", server), server.fields
    body = call.body(known(_BODY, call.state.release))
    validate(_failures(body, creating=False))
    fields = before | _trimmed(body)
    _check_auth(call, fields, before["auth_type"])
    if fields["auth_type"] != before["auth_type"]:
        fields |= {name: _EMPTY[name] for name in _AUTH if name not in _AUTH_FIELDS[fields["auth_type"]]}
    if call.state.release.unreleased and not body.keys().isdisjoint(("url", "auth_type", *_AUTH)):
        _check_complete(fields)
        fields = oauth_client.registered(before, fields)
    if by_slug.get(fields["slug"], server) is not server:
        raise Refusal(409, "MCP server config slug already exists.")
    by_slug[fields["slug"]] = by_slug.pop(before["slug"])
    server.fields, server.updated_at = fields, call.state.now()
    entry.target = fields["display_name"]
    entry.compare(before, fields, SECRETS)
    return _view(call, server)


@routes.on("DELETE", ONE, SINCE_2_37)
@routes.on("DELETE", f"{_GLOBAL}/{{id}}", ONLY_2_36)
def delete(call: Call) -> None:
    server = _find_to_write(call, "delete")
    audit(call, "delete", server).compare(server.fields, {}, SECRETS)
    del call.organization.servers[server.id], call.organization.servers_by_slug[server.fields["slug"]]


def find(call: Call) -> McpServer:
    message = "" if call.state.release.per_organization else "Invalid MCP server config ID."
    server = call.organization.servers.get(call.uuid("id", message))
    if server is None:
        raise not_found()
    return server


def known(fields: Json, release: Release) -> Json:
    return {name: value for name, value in fields.items() if release.unreleased or name not in _UNRELEASED}


def audit(call: Call, action: str, server: McpServer) -> Entry:
    return call.audit(RESOURCE, action, server.id, server.fields["display_name"], call.organization)


def _find_to_write(call: Call, action: str) -> McpServer:
    if not call.state.release.per_organization:
        call.need("update", "deployment_config")
    server = find(call)
    call.need_or_hide(action, RESOURCE, call.organization)
    return server


def _sees_everything(call: Call) -> bool:
    if not call.state.release.per_organization:
        return call.can("read", "deployment_config")
    return call.can("update", RESOURCE, call.organization) or call.can("read", "audit_log", call.organization)


def _granted(call: Call, server: McpServer) -> bool:
    return not call.state.release.per_organization or roles.granted(call.user, call.organization, server)


def _failures(body: Json, creating: bool) -> Iterator[tuple[str, str, str]]:
    """These rules see a value before it is trimmed."""
    for name in _EMPTY:
        value = body.get(name, "")
        if creating and not value:
            if name in _REQUIRED:
                yield name, "required", value
        elif name not in body:
            continue
        elif name in _CHOICES and value not in _CHOICES[name]:
            yield name, "oneof", value
        elif name in ("url", "oauth2_auth_url", "oauth2_token_url") and not urls.is_valid(value):
            yield name, "url", value


def _trimmed(body: Json) -> Json:
    def trimmed(value: Any) -> Any:
        if isinstance(value, list):
            return list(filter(None, map(trim, value)))
        return trim(value) if isinstance(value, str) else value

    return {name: trimmed(value) for name, value in body.items()}


def _check_auth(call: Call, fields: Json, previous_type: str = "") -> None:
    if "user_oidc" in (fields["auth_type"], previous_type) and not call.can("update", "deployment_config"):
        raise Refusal(403, "Managing user_oidc MCP server configs requires deployment-level permissions.")
    revocation = fields["oauth2_revocation_url"]
    if revocation and not urls.is_https_or_loopback(revocation):
        raise Refusal(400, "Invalid OAuth2 revocation URL.", f'revocation endpoint "{revocation}" must use https')


def _check_complete(fields: Json) -> None:
    auth_type = fields["auth_type"]
    if auth_type == "api_key" and not (fields["api_key_header"] and fields["api_key_value"]):
        raise Refusal(400, "API key auth type requires api_key_header and api_key_value.")
    if auth_type == "custom_headers" and not fields["custom_headers"]:
        raise Refusal(400, "Custom headers auth type requires at least one custom header.")
    if auth_type == "oauth2" and len({bool(fields[name]) for name in oauth_client.CLIENT}) > 1:
        raise Refusal(
            400,
            "OAuth2 auth type requires either all of oauth2_client_id, oauth2_auth_url, and oauth2_token_url "
            "(manual configuration), or none of them (automatic discovery via RFC 7591).",
        )


def _view(call: Call, server: McpServer) -> Json:
    registration = server.fields[oauth_client.REGISTRATION] or "manual"
    fields = known(server.fields | {oauth_client.REGISTRATION: registration}, call.state.release)
    return {
        "id": server.id,
        **({"organization_id": call.organization.id} if call.state.release.per_organization else {}),
        **{name: value for name, value in fields.items() if name not in SECRETS and (value or name not in _OPTIONAL)},
        **{flag: bool(fields[name]) for name, flag in SECRETS.items() if name in fields},
        "auth_connected": fields["auth_type"] != "oauth2",
        **server.times(),
    }


def _blanked(call: Call, server: McpServer) -> Json:
    view = {name: value for name, value in _view(call, server).items() if name not in _OPTIONAL}
    return {**view, "url": "", "transport": ""}
