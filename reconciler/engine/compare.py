"""The difference between one declared object and one live one."""

from collections.abc import Iterable, Sequence

from reconciler.resources.fields import Verdict
from reconciler.resources.item import Change, FieldChange, Item, Values


def field_change(want: Item, have: Item | None, name: str, earlier: Sequence[Values] = ()) -> FieldChange:
    field, written = want.kind.field(name), want.values[name]
    known = [written, *(values[name] for values in earlier if name in values)]
    before = field.shown(have.values.get(name), known) if have else None
    return FieldChange(before, written, field.style)


def creation(want: Item) -> Change:
    return Change("create", want, None, {name: field_change(want, None, name) for name in want.values})


def outline(have: Item) -> dict[str, FieldChange]:
    """Enough of an undeclared object to tell what it is."""
    kind, defaults = have.kind, have.kind.defaults(have.key, have.values)
    shown = {
        name: kind.field(name).outline(value) for name, value in have.values.items() if value != defaults.get(name)
    }
    return {name: FieldChange(value, None, "value") for name, value in shown.items() if value not in (None, "")}


def compare(
    want: Item, have: Item, earlier: Sequence[Values] | None = None, *, rotate: bool = False
) -> tuple[Change | None, list[str]]:
    """The change, and the fields that could not be compared. `earlier` is None without a base."""
    fields, unverified = {}, list(have.unverified)
    for name, written in want.values.items():
        field = want.kind.field(name)
        verdict = field.compare(have.values.get(name), written)
        forced = rotate and field.rotatable(have.values.get(name), written)
        if verdict is Verdict.SAME and not forced:
            continue
        resend = False
        if verdict is not Verdict.DIFFERENT and not forced:
            texts = [values[name] for values in earlier or () if name in values]
            if not any(not field.equal(text, written) for text in texts):
                # Git did not change it. It is sent only if we have it, and no commit says that Coder has it too.
                resend = verdict is Verdict.RESEND and not texts
                if not resend:
                    unverified.append(name)
                    continue
        fields[name] = field_change(want, have, name, earlier or ())
        fields[name].resend, fields[name].forced = resend, forced
    return (Change("update", want, have, fields) if fields else None), unverified


def compare_written(want: Item, base: Item) -> Change | None:
    """Two versions of the file. Nothing here holds a secret's value."""
    fields = {
        name: FieldChange(base.values.get(name), written, want.kind.field(name).style)
        for name, written in want.values.items()
        if name not in base.values or not want.kind.field(name).equal(base.values[name], written)
    }
    return Change("update", want, base, fields) if fields else None


def differing(wanted: Values, have: Item, names: Iterable[str]) -> list[str]:
    """Those of the named fields that are known not to be as wanted."""
    return [
        name
        for name in names
        if name in wanted and have.kind.field(name).compare(have.values.get(name), wanted[name]) is Verdict.DIFFERENT
    ]
