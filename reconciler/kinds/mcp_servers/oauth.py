"""A server's OAuth client: given by the file, discovered once, or registered by Coder for whichever URL it has."""

from collections.abc import Iterator
from typing import Any, override

from reconciler.base.words import listed
from reconciler.kinds.mcp_servers.spec import OAUTH_CLIENT, OAUTH_EXTRAS, RESOURCE
from reconciler.resources.change import Change
from reconciler.resources.fields import Verdict
from reconciler.resources.finding import Finding, irreversible, note
from reconciler.resources.shape import Values
from reconciler.resources.urls import Url, origin

REGISTRATION = "oauth2_client_registration"
"""Among the live values only if Coder registered the client. No file has it."""
CLIENT = (*OAUTH_CLIENT, "oauth2_client_secret")
ADVERTISED = (*OAUTH_EXTRAS, RESOURCE)
"""What discovery fills in besides the client, and a file may give."""
_ENDPOINTS = ("oauth2_auth_url", "oauth2_token_url", "oauth2_revocation_url", RESOURCE)


class ResourceUrl(Url):
    """A Coder that lacks the field has none."""

    @override
    def compare(self, live: Any, written: Any) -> Verdict:
        return super().compare(live or "", written)


def lacks_client(values: Values) -> bool:
    return values.get("auth_type") == "oauth2" and not any(map(values.get, OAUTH_CLIENT))


def left_to_coder(wanted: Values, live: Values) -> Values:
    """An undo asks for an object's live values. Those that came with Coder's own client must follow the URL instead."""
    hosts = {origin(live[name]) for name in ("url", "oauth2_token_url") if live.get(name)}
    following = [
        name for name in _ENDPOINTS if wanted.get(name) == live.get(name) and origin(live.get(name, "")) in hosts
    ]
    return {name: value for name, value in wanted.items() if name not in (REGISTRATION, *CLIENT, *following)}


def registers(change: Change) -> bool:
    """Whether the write has Coder discover the endpoints and register a client."""
    if not (change.want and lacks_client(change.want.values)):
        return False
    return change.touches("auth_type") or (change.touches("url") and REGISTRATION in change.before)


def takes_over(change: Change) -> bool:
    """Whether the write puts the file's client in force. Unless told, Coder refuses it or registers another."""
    return bool(change.want and change.want.values.get("oauth2_client_id") and change.touches("url", *CLIENT))


def consequences(change: Change) -> Iterator[Finding]:
    if registers(change):
        yield note("Coder will discover its OAuth endpoints and register a client there.")
    elif REGISTRATION in change.before and takes_over(change):
        yield note("The file's OAuth client takes the place of the one that Coder registered.")
        yield from [irreversible()] if change.touches(*CLIENT) and not change.only_resends else ()
    if (
        change.want
        and change.touches("url")
        and change.before.get("auth_type") == change.after["auth_type"] == "oauth2"
    ):
        yield from map(note, _left_behind(change, change.want.values))


def _left_behind(change: Change, declared: Values) -> Iterator[str]:
    old = origin(change.before["url"])
    if old == origin(declared["url"]):
        return
    if lacks_client(declared) and not registers(change):
        # Offline, the earlier values are a file's, which does not say who registered the client.
        unless = "" if "oauth2_client_id" in change.before else " (a Coder newer than 2.39 may register a client anew)"
        yield (
            f"Coder keeps the sign-in and token URLs that it discovered for {old}{unless}. Give "
            f"{listed(OAUTH_CLIENT)}, or remove the server, apply, and add it again."
        )
        return
    values = declared if registers(change) else change.after
    if stale := [f"`{name}`" for name in _ENDPOINTS if origin(values.get(name, "")) == old]:
        yield f"Its `url` moves, and {listed(stale)} will still be on {old}."
