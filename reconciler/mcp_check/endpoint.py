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
from reconciler.resources.item import Declared


@dataclass(frozen=True, repr=False)
class Endpoint:
    """Variables are expanded here, so none of it is printed. Equal endpoints give the same answer."""

    transport: str
    url: str
    headers: frozenset[tuple[str, str]]
    secrets: frozenset[str]
    """Forms of the variables' values that a server may repeat, and that `redact` does not know."""
    lent: bool
    """Whether it carries a person's token."""

    def hide(self, text: str) -> str:
        return redact(text, self.secrets)


def needs_sign_in(server: Declared) -> bool:
    return server.values["auth_type"] in ("oauth2", "user_oidc")


def _sent_fields(server: Declared) -> list[str]:
    return [name for name in ("url", *NEEDED_SECRET.values()) if name in server.values]


def _sent_variables(server: Declared) -> list[str]:
    texts = (text for name in _sent_fields(server) for text in server.kind.field(name).templates(server.values[name]))
    return sorted(variables.names(*texts))


def why_skipped(server: Declared, token: str) -> str:
    """Empty for a server that can be asked."""
    auth_type = server.values["auth_type"]
    if not server.values["enabled"]:
        return "it is disabled."
    if needs_sign_in(server) and not token:
        return f"it needs a user's sign-in ({auth_type})."
    if (secret := NEEDED_SECRET.get(auth_type)) and secret not in server.values:
        return f"the file does not declare its `{secret}`."
    if unset := variables.unset(_sent_variables(server)):
        return f"{listed(unset)} {'is' if len(unset) == 1 else 'are'} not set."
    return ""


def endpoint_of(server: Declared, token: str) -> Endpoint:
    values = server.values
    sent = {name: server.kind.field(name).wire(values[name]) for name in _sent_fields(server)}
    headers: dict[str, str] = sent.get("custom_headers", {})
    if values.get("api_key_header") and sent["api_key_value"]:
        headers = {values["api_key_header"]: sent["api_key_value"]}
    names = _sent_variables(server)
    if unfit := [name for name in names if not variables.value(name).isprintable()]:
        raise ReconcilerError(f"{unfit[0]} holds a line break or another character that no request can carry.")
    secrets = {unquote(variables.value(name)) for name in names}
    if token:
        headers = {"authorization": f"Bearer {token}"}
        secrets.add(token)
    if user := re.match(r"[^/]*//([^/?#:]*):?([^/?#]*)@", sent["url"]):
        secrets.add(b64encode(unquote(f"{user[1]}:{user[2]}").encode()).decode())
    pairs = frozenset((name.lower(), value.strip()) for name, value in headers.items())
    return Endpoint(values["transport"], sent["url"], pairs, frozenset(secrets), bool(token))
