"""Coder refuses to point anything at a disabled provider or model. This enables one for the length of a write."""

from collections.abc import Iterator
from contextlib import contextmanager

from reconciler.base.address import Address, format_address
from reconciler.base.errors import CoderError, Problem, ReconcilerError
from reconciler.resources.item import Change, Item, Values
from reconciler.resources.kind import Kind
from reconciler.resources.live import Live


def values_after(live: Live, kind: Kind, address: Address) -> Values:
    """An object's values once the plan has run; empty if it will not exist."""
    if change := live.changes.get(address):
        return change.after
    item = live.find(kind, address)
    return item.values if item else {}


def review_enabling(live: Live, change: Change, kind: Kind, address: Address) -> Iterator[Problem]:
    """Only what the file itself declares disabled is ever enabled this way."""
    if values_after(live, kind, address).get("enabled", True):
        return
    declared, name = live.declaration(address), format_address(address)
    if declared and not declared.values["enabled"]:
        change.notes.append(f"Coder refuses this while {name} is disabled, so that is enabled during the write.")
    else:
        yield change.item.problem(f"Coder refuses this while {name} is disabled. Enable that first.")


@contextmanager
def enabled_meanwhile(live: Live, item: Item, url: str) -> Iterator[None]:
    if item.values["enabled"]:
        yield
        return
    with live.memo.lock(("enabled meanwhile", item.id)):
        try:
            live.send("PATCH", url, {"enabled": True})
            yield
        finally:
            try:
                live.send("PATCH", url, {"enabled": False})
            except CoderError as error:
                raise ReconcilerError(f"{item.name} may still be enabled. Apply again to disable it. {error}") from None
