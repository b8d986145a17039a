"""Coder refuses to point anything at a disabled provider or model. This enables one for the length of a write."""

from collections.abc import Iterator
from contextlib import contextmanager

from reconciler.base.address import Address, format_address
from reconciler.base.errors import CoderError, Overtaken, ReconcilerError
from reconciler.resources.finding import Finding, interim, note, refusal
from reconciler.resources.item import Found
from reconciler.resources.live import Live
from reconciler.resources.shape import Shape


def review_enabling(live: Live, kind: Shape, address: Address) -> Iterator[Finding]:
    """Only what the file itself declares disabled is ever enabled this way."""
    if live.values_after(kind, address).get("enabled", True):
        return
    declared, name = live.declaration(address), format_address(address)
    if declared and not declared.values["enabled"]:
        yield note(f"Coder refuses this while {name} is disabled, so that is enabled during the write.")
        yield interim(address, enabled=True)
    else:
        yield refusal(f"Coder refuses this while {name} is disabled. Enable that first.")


@contextmanager
def enabled_meanwhile(live: Live, item: Found, url: str) -> Iterator[None]:
    if item.values["enabled"]:
        yield
        return
    client, checked_at = live.server.client, -1

    def still_disabled(method: str) -> None:
        """After any other pause than the rate limit's, our own request may be what enabled it."""
        nonlocal checked_at
        if checked_at != client.rate_limit_waits:
            checked_at = client.rate_limit_waits
            if (now := live.again().find(item.kind, item.address)) and now.values["enabled"]:
                raise Overtaken(f"not written, as {item.name} was enabled since. The next run will show that edit.")

    with live.memo.lock(("enabled meanwhile", item.id)):
        ours = True
        try:
            try:
                live.guarded(still_disabled).send("PATCH", url, {"enabled": True})
            except Overtaken:
                ours = False
                raise
            yield
        finally:
            if ours:
                _disable(live, item, url)


def _disable(live: Live, item: Found, url: str) -> None:
    try:
        live.send("PATCH", url, {"enabled": False}, guarded=False)
    except CoderError as error:
        raise ReconcilerError(f"{item.name} may still be enabled. Apply again to disable it. {error}") from None
