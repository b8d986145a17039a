"""The difference between two sides of one object."""

from collections.abc import Iterable, Sequence
from typing import Any

from reconciler.resources.change import Change, FieldChange
from reconciler.resources.fields import Verdict
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.shape import Values


def texts_of(earlier: Iterable[Values | None], name: str) -> list[Any]:
    return [values[name] for values in earlier if values and name in values]


def field_change(want: Declared, have: Found | None, name: str, earlier: Sequence[Values | None] = ()) -> FieldChange:
    field, written = want.kind.field(name), want.values[name]
    before = field.shown(have.values.get(name), [written, *texts_of(earlier, name)]) if have else None
    return FieldChange(before, written, field.style)


def creation(want: Declared) -> Change:
    return Change(want, None, {name: field_change(want, None, name) for name in want.values})


def outline(have: Item) -> dict[str, FieldChange]:
    """Enough of an undeclared object to tell what it is."""
    kind, defaults = have.kind, have.kind.defaults(have.key, have.values)
    shown = {
        name: kind.field(name).outline(value) for name, value in have.values.items() if value != defaults.get(name)
    }
    return {name: FieldChange(value, None, "value") for name, value in shown.items() if value not in (None, "")}


def differing(wanted: Values, have: Found, names: Iterable[str]) -> list[str]:
    """Those of the named fields that are known not to be as wanted."""
    return [
        name
        for name in names
        if name in wanted and have.kind.field(name).compare(have.values.get(name), wanted[name]) is Verdict.DIFFERENT
    ]
