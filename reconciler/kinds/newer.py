"""What becomes of an object that holds more than this release knows."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

lazy from pydantic_core import ValidationError

from reconciler.base.redact import conceal
from reconciler.base.words import listed
from reconciler.coder.rows import beyond
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, lasting, note
from reconciler.resources.item import Found
from reconciler.resources.live import Live
from reconciler.resources.shape import VALUE, Values


def outside(values: Mapping[str, Any], choices: Mapping[str, Collection[Any]]) -> Values:
    """Those that are none of their field's choices."""
    return {name: values[name] for name, known in choices.items() if values.get(name) not in (None, *known)}


def unwritable(item: Found) -> Values:
    """The values that no file could hold. For a singleton, whose values are its block."""
    try:
        item.kind.spec.parse(item.values)
    except ValidationError as error:
        return {name: item.values[name] for problem in error.errors() for name in map(str, problem["loc"][:1])}
    return {}


def marked(item: Found, *, fields: Mapping[str, Any], values: Mapping[str, Any] = frozendict()) -> Found:
    """`fields` are those that this release does not know. `values` are in fields that it knows, and new to it."""
    if values:
        said = listed(f"{name if name == VALUE else f'`{name}`'} ({conceal(value)})" for name, value in values.items())
        remark = f"Its {said} is newer than this release, so it is unmanaged, whatever a file says. Upgrade reconciler."
        return replace(item, foreign=True, too_new=True, remarks=(*item.remarks, remark))
    if unknown := tuple(name for name, value in fields.items() if value):
        remark = (
            f"This release does not know its {_quoted(unknown)}. That is not managed: an update keeps it, and making "
            "the object anew would lose it."
        )
        return replace(item, unknown=unknown, remarks=(*item.remarks, remark))
    return item


def carried(live: Live, change: Change, url: str, known: Collection[str]) -> Values:
    """What a PUT must send back, as it replaces all fields. It is read again: no check watches these for edits."""
    return beyond(live.send("GET", url), known) if change.have and beyond(change.have.facts, known) else {}


def lost_with(change: Change) -> Iterator[Finding]:
    if change.have and change.have.unknown and not change.want:
        yield note(f"No undo brings back its {_quoted(change.have.unknown)}, which this release does not know.")
        yield lasting("fields of deleted objects that are newer than this release")


def _quoted(names: Collection[str]) -> str:
    return listed(f"`{name}`" for name in names)
