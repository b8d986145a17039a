"""From a declared server to what is sent to it, or to the reason why it cannot be asked."""

import re
from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import unquote

from reconciler.base import variables
from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import redact
from reconciler.base.words import listed
from reconciler.kinds.mcp_servers.spec import NEEDED_SECRET
from reconciler.resources.item import Item


@dataclass(frozen=True, repr=False)
class Endpoint:
    """Variables are expanded here, so none of it is printed. Equal endpoints give the same answer."""

    transport: str
    url: str
    headers: frozenset[tuple[str, str]]
    secrets: frozenset[str]
    """Forms of the variables' values that a server may repeat, and that `redact` does not know."""

    def hide(self, text: str) -> str:
        return redact(text, self.secrets)


def why_skipped(server: Item) -> str:
    """Empty for a server that can be asked."""
    auth_type = server.values["auth_type"]
    if not server.values["enabled"]:
        return "it is disabled."
    if auth_type in ("oauth2", "user_oidc"):
        return f"it needs a user's sign-in ({auth_type})."
    if (secret := NEEDED_SECRET.get(auth_type)) and secret not in server.values:
        return f"the file does not declare its `{secret}`."
    if unset := variables.unset(dict.fromkeys(server.variables())):
        return f"{listed(unset)} {'is' if len(unset) == 1 else 'are'} not set."
    return ""


def endpoint_of(server: Item) -> Endpoint:
    values = server.values
    sent = {
        name: server.kind.field(name).wire(values[name]) for name in ("url", *NEEDED_SECRET.values()) if name in values
    }
    headers: dict[str, str] = sent.get("custom_headers", {})
    if values.get("api_key_header") and sent["api_key_value"]:
        headers = {values["api_key_header"]: sent["api_key_value"]}
    names = server.variables()
    if unfit := [name for name in names if not variables.value(name).isprintable()]:
        raise ReconcilerError(f"{unfit[0]} holds a line break or another character that no request can carry.")
    secrets = {unquote(variables.value(name)) for name in names}
    if user := re.match(r"[^/]*//([^/?#:]*):?([^/?#]*)@", sent["url"]):
        secrets.add(b64encode(unquote(f"{user[1]}:{user[2]}").encode()).decode())
    pairs = frozenset((name.lower(), value.strip()) for name, value in headers.items())
    return Endpoint(values["transport"], sent["url"], pairs, frozenset(secrets))
