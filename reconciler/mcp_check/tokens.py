"""The tokens that a person lends with --token-from, each for one server that needs a sign-in."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from reconciler.base import variables
from reconciler.base.address import Address
from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import SESSION_VARIABLE
from reconciler.base.words import listed
from reconciler.coder.credentials import UNPROXIED_HOSTS, is_token
from reconciler.mcp_check.endpoint import needs_sign_in
from reconciler.resources.item import Declared
from reconciler.resources.urls import origin


def lent_tokens(loans: Iterable[str], servers_at: Callable[[str], list[Declared]]) -> dict[Address, str]:
    tokens: dict[Address, str] = {}
    for loan in loans:
        address, _, variable = loan.rpartition("=")
        token = _read(address, variable)
        server, *others = servers = servers_at(address)
        if others:
            raise ReconcilerError(
                f"--token-from lends to one server, and {address} matches {listed(each.name for each in servers)}."
            )
        if server.address in tokens:
            raise ReconcilerError(f"--token-from names {server.name} twice.")
        _require_fit(server)
        tokens[server.address] = token
    return tokens


def _read(address: str, variable: str) -> str:
    """No message quotes the argument, which may be a token that was pasted by mistake."""
    if not address or not (token := variables.value(variable)):
        raise ReconcilerError(
            "--token-from takes ADDRESS=VARIABLE, where VARIABLE is the name of an exported variable that holds the "
            "token. No such variable is set. Never put the token itself on the command line."
        )
    token = re.sub(r"(?i)^Bearer +", "", token)
    if not is_token(token):
        raise ReconcilerError(f"{variable} holds a space, a line break or another character that no token has.")
    if token == variables.value(SESSION_VARIABLE):
        raise ReconcilerError(f"{variable} holds your Coder token, which is never sent to an MCP server.")
    return token


def _require_fit(server: Declared) -> None:
    if not needs_sign_in(server):
        raise ReconcilerError(
            f"{server.name} needs no sign-in (`auth_type: {server.values['auth_type']}`), so it takes no --token-from."
        )
    home = origin(server.values["url"])
    if home.startswith("http://") and urlsplit(home).hostname not in UNPROXIED_HOSTS:
        raise ReconcilerError(f"{server.name} is at {home}, so a token would cross the network unencrypted. Use https.")
