"""Coder keeps a stored secret when a URL changes. A team's file must not move one that is not its own."""

from dataclasses import replace

from reconciler.base.words import listed
from reconciler.engine.compare import field_change
from reconciler.engine.diff import Diff
from reconciler.engine.observe import Observation
from reconciler.resources.change import Change
from reconciler.resources.finding import Sort, refusal
from reconciler.resources.kind import kind_of


def guard_stored_secrets(seen: Observation, found: Diff) -> Diff:
    if not seen.desired.steered:
        return found
    changes = [_guarded(seen, change) for change in found.changes]
    sending = {new.name for old, new in zip(found.changes, changes, strict=True) if new.fields != old.fields}
    return found._replace(changes=changes, unsent=[note for note in found.unsent if note.address not in sending])


def _guarded(seen: Observation, change: Change) -> Change:
    """What the file supplies goes in the same write, since the stored value may still be somebody else's."""
    want, have, kind = change.want, change.have, change.kind
    steered = seen.desired.steered.get(change.address, ())
    moved = [name for name in change.fields if name in steered]
    if not (want and have and moved):
        return change
    # Coder says nothing of a secret that another auth type left behind, so that one may be there.
    stored = [
        name
        for name, field in kind.fields.items()
        if field.secret
        and kind.applies(name, change.after)
        and have.values.get(name, not kind.applies(name, have.values))
    ]
    foreign = [f"a stored `{name}`" for name in stored if name not in want.values]
    foreign += (f.text for f in kind_of(change).consequences(change, seen.live) if f.sort is Sort.KEPT_CREDENTIAL)
    if foreign:
        changed, kept = listed(f"`{name}`" for name in moved), listed(foreign)
        why = (
            f"a team's file changes {changed}, and Coder would keep {kept} that this file does not supply. "
            f"Supply it there, or make the change in {seen.desired.name}."
        )
        return change.adding([refusal(why)])
    if seen.options.drift:
        return change
    earlier = seen.pairs[change.address].earlier
    sent = {name: field_change(want, have, name, earlier)._replace(resend=True) for name in stored}
    return replace(change, fields={**change.fields, **{n: f for n, f in sent.items() if n not in change.fields}})
