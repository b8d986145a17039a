"""The OAuth client of an MCP server: given by hand, or registered by Coder."""

import secrets
from urllib.parse import urlsplit

from reconciler.sandbox import urls
from reconciler.sandbox.wire import Json, Refusal

CLIENT = ("oauth2_client_id", "oauth2_auth_url", "oauth2_token_url")
REGISTRATION = "oauth2_client_registration"
RESOURCE = "oauth2_resource"

_ADVERTISED = ("oauth2_scopes", "oauth2_revocation_url", RESOURCE)


def discover(fields: Json) -> Json:
    """What discovery would store. It is made up from the URL, and nothing is contacted."""
    url = urls.parse(fields["url"])
    if not (url and url.hostname and url.scheme in ("http", "https")):
        message = "OAuth2 auto-discovery failed. Provide oauth2_client_id, oauth2_auth_url, and oauth2_token_url."
        raise Refusal(400, message, f'unsupported protocol scheme in "{fields["url"]}"')
    issuer = f"{_origin(fields['url'])}/oauth"
    advertised_revocation = f"{issuer}/revoke" if urls.is_https_or_loopback(issuer) else ""
    return {
        "oauth2_client_id": f"discovered-{secrets.token_hex(8)}",
        "oauth2_client_secret": secrets.token_hex(24),
        "oauth2_auth_url": f"{issuer}/authorize",
        "oauth2_token_url": f"{issuer}/token",
        "oauth2_revocation_url": fields["oauth2_revocation_url"] or advertised_revocation,
        "oauth2_scopes": fields["oauth2_scopes"] or "read write",
    }


def registered(before: Json, fields: Json) -> Json:
    """The fields after a create or an update, on a Coder that remembers how the client was registered."""
    if fields["auth_type"] != "oauth2":
        return fields
    _check_resource(fields[RESOURCE])
    has_client = any(fields[name] for name in CLIENT)
    if has_client and fields[REGISTRATION] != "dynamic":
        return fields
    if any(fields[name] not in ("", before[name]) for name in (*CLIENT, "oauth2_client_secret")):
        raise Refusal(400, f"Coder registers this server's OAuth2 client. Set {REGISTRATION} to manual to give one.")
    if fields["url"] != before["url"]:
        fields = fields | {name: "" for name in _ADVERTISED if fields[name] == before[name]}
    elif has_client and before[REGISTRATION] == "dynamic":
        return fields
    found = discover(fields)
    resource = fields[RESOURCE] or _origin(fields["url"]) + urlsplit(fields["url"]).path
    return fields | found | {REGISTRATION: "dynamic", RESOURCE: resource}


def _origin(text: str) -> str:
    url = urlsplit(text)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"


def _check_resource(text: str) -> None:
    url = urls.parse(text)
    if text and not (url and url.scheme and "#" not in text and "@" not in url.netloc):
        raise Refusal(400, "Invalid OAuth2 resource.", "It must be an absolute URI with no fragment or user part.")
