"""The third step: where each change comes from, and which ones an unattended apply holds.

A field is written if its live value is the base's. If it is neither that nor the file's, its whole object is held.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reconciler.base.address import Address
from reconciler.base.words import listed
from reconciler.engine.compare import differing, field_change, texts_of
from reconciler.engine.diff import Diff
from reconciler.engine.observe import Observation, Pair
from reconciler.engine.plan import Note
from reconciler.engine.scope import target_flags
from reconciler.resources.change import Change, Origin
from reconciler.resources.fields import Verdict
from reconciler.resources.finding import Finding, Sort
from reconciler.resources.item import Found
from reconciler.resources.kind import kind_of
lazy from reconciler.engine.lineage import Base
lazy from reconciler.engine.record import Record


def hold(seen: Observation, found: Diff) -> Diff:
    options = seen.options
    if options.destroy:
        return _spare_the_unnamed(seen, found)
    overwrite, allow_delete = seen.scope.patterns(options.overwrite), seen.scope.patterns(options.allow_delete)
    changes, inner = [], [p for p in seen.pairs.values() if not p.want and p.have and p.have.holder]
    unsent = list(found.unsent)
    for change in found.changes:
        pair, addresses = seen.pairs[change.address], (change.address, change.item.aka)
        origin, reason = _judge(seen.base, pair, change, inner) if seen.base else (None, _unseen_delete(change))
        overwritten = origin in ("drift", "variable") and (options.overwrite_drift or overwrite.cover(*addresses))
        if overwritten or not options.unattended or (not change.want and allow_delete.cover(*addresses)):
            reason = ""
        if origin == "drift" and not (reason or options.drift):
            if not (seen.base and seen.base.history.record):
                change = _with_secrets(change)
            elif _with_secrets(change).fields != change.fields:
                unsent.append(Note(change.name, _flag("--rotate", change)))
        changes.append(replace(change, origin=origin, held=reason) if origin or reason else change)
    sending = {change.name for change in changes if any(field.resend for field in change.fields.values())}
    unsent = [note for note in dict.fromkeys(unsent) if note.address not in sending]
    if any(change.held for change in changes):
        changes = [change.adding(_needs(seen, change)) for change in changes]
    return found._replace(changes=hold_dependents(changes), unsent=unsent)


def _needs(seen: Observation, change: Change) -> Iterator[Finding]:
    return (finding for finding in kind_of(change).consequences(change, seen.live) if finding.sort is Sort.DEPENDS)


def _flag(flag: str, change: Change) -> str:
    return target_flags([change.address], flag)


def _unseen_delete(change: Change) -> str:
    return "" if change.want else f"Nobody saw this delete. Allow it with {_flag('--allow-delete', change)}."


def _judge(base: Base, pair: Pair, change: Change, inner: Sequence[Pair]) -> tuple[Origin, str]:
    """The origin, and why an unattended apply would hold it. `inner` is what would be deleted inside other objects."""
    want, have, record = change.want, change.have, base.history.record
    applied = [values for values in pair.earlier if values is not None]
    release = f"Revert it with {_flag('--overwrite', change)}, or all such with --overwrite-drift."
    if not have:
        return ("git", "") if None in pair.earlier else ("drift", f"It was deleted in the dashboard. {release}")
    if want:
        names = differing(want.values, have, (name for name, field in change.fields.items() if not field.forced))
        names += (name for name in change.dropped if texts_of(applied, name) and not have.kind.field(name).secret)
    elif change.address in base.deleted:
        return "drift", f"It was made in the dashboard. {release}"
    elif parts := [p.have.name for p in inner if p.have and p.have.holder == have.address and _edited(record, p)]:
        return "drift", f"{listed(parts)} was made or edited in the dashboard, and would go with it. {release}"
    elif applied and pair.lineage and not pair.lineage.left_alone:
        names = [name for name in applied[-1] if name in have.values]
    elif change.address in base.absent:
        return "git", ""
    else:
        allow = _flag("--allow-delete", change)
        return (
            "undeclared",
            f"No commit deleted it. Delete it with {allow}, declare it, or list it under `unmanaged`.",
        )

    edited = [name for name in names if not is_as_applied(record, pair, have, name)]
    if not edited:
        renewed = want and all(f.renewed and f.after in texts_of(pair.earlier, n) for n, f in change.fields.items())
        return "variable" if renewed else "git", ""
    if all(_may_be_a_new_value(pair, have, name) for name in edited):
        return "variable", (
            f"The server has another value than the variables of {listed(edited)} give. If they are new, go on with "
            f"{_flag('--rotate' if want else '--allow-delete', change)}."
        )
    if not all(any(name in values for values in applied) for name in edited):
        new = f"Its {listed(edited)} is" if applied else "It is"
        return "drift", f"{new} new to the file, and already live with another value. {release}"
    secrets = [name for name in change.fields if change.kind.field(name).secret and name not in names]
    if secrets and not record:
        release += f" Its new secret is not sent: if you settle this another way, add {_flag('--rotate', change)}."
    return "drift", f"It was edited in the dashboard. {release}"


def _edited(record: Record | None, pair: Pair) -> bool:
    have, applied = pair.have, next(filter(None, reversed(pair.earlier)), {})
    return not (have and applied and all(is_as_applied(record, pair, have, n) for n in applied if n in have.values))


def is_as_applied(record: Record | None, pair: Pair, have: Found, name: str) -> bool:
    field, live, unset = have.kind.field(name), have.values.get(name), have.kind.unset(have.values)
    is_unset = live is None or (field.secret and not live) or (name in unset and field.equal(live, unset[name]))
    seen = ""
    if record and pair.lineage:
        entry = pair.lineage.entry
        seen = entry.secrets[name].seen if name in entry.secrets else ""
        if seen == record.digest(live) or any(
            name in names and digest == record.digest([have.values.get(other) for other in names])
            for digest, names in entry.interim.items()
        ):
            return True
    for values in pair.earlier:
        if values is None or name not in values:
            if is_unset if pair.want else values is not None:
                return True
        elif field.compare(live, values[name]) not in (Verdict.DIFFERENT, seen and Verdict.UNVERIFIED):
            return True
    return False


def _may_be_a_new_value(pair: Pair, have: Found, name: str) -> bool:
    """Whether a variable with a new value would explain it, and no record says otherwise."""
    field, live = have.kind.field(name), have.values.get(name)
    if not live or (pair.lineage and name in pair.lineage.entry.secrets):
        return False
    return any(
        field.variables(text) and field.rotatable(live, text) and (not isinstance(text, list) or len(text) == len(live))
        for text in texts_of(pair.earlier, name) or texts_of([pair.want.values] if pair.want else [], name)
    )


def _with_secrets(change: Change) -> Change:
    """The dashboard edit may have replaced them too, and only a record knows whether the variables are newer."""
    want, have = change.want, change.have
    if not (want and have):
        return change
    again = {
        name: field_change(want, have, name)._replace(resend=True)
        for name, written in want.values.items()
        if name not in change.fields and want.kind.field(name).compare(have.values.get(name), written) is Verdict.RESEND
    }
    return replace(change, fields={**change.fields, **again})


def hold_dependents(changes: Sequence[Change]) -> list[Change]:
    waiting = [change.address for change in changes if change.held]
    by_address = {change.address: change for change in changes}
    dependents: dict[Address, list[Address]] = {}
    for change in changes if waiting else ():
        kind = change.kind
        for finding in change.found(Sort.DEPENDS):
            dependents.setdefault(finding.about, []).append(change.address)
        needed = by_address.get(change.reference or ())
        relies = change.touches(kind.uses_field, *kind.relies_with)
        if needed and relies and (not needed.have or needed.touches(*needed.kind.vital)):
            dependents.setdefault(needed.address, []).append(change.address)
        holder = by_address.get(change.item.holder or ())
        if holder and not holder.have:
            dependents.setdefault(holder.address, []).append(change.address)
        left = by_address.get((change.have and change.have.reference) or ())
        leaves = not change.want or change.touches(kind.uses_field, "enabled")
        if left and leaves and (not left.want or left.disables):
            dependents.setdefault(change.address, []).append(left.address)
    for held in waiting:
        for address in dependents.get(held, ()):
            if not by_address[address].held:
                reason = f"It depends on {by_address[held].name}, which is held."
                by_address[address] = replace(by_address[address], held=reason)
                waiting.append(address)
    return list(by_address.values())


def _spare_the_unnamed(seen: Observation, found: Diff) -> Diff:
    spared = {
        change.address: Note(change.name, f"{finding.text}. To do it: {_flag('--target', change)}")
        for change in found.changes
        for finding in kind_of(change).consequences(change, seen.live)
        if finding.sort is Sort.NEEDS_NAME and not seen.scope.targets.spell_out(change.address)
    }
    changes = [change for change in found.changes if not {change.address, change.item.holder} & spared.keys()]
    return found._replace(changes=changes, skipped=list(spared.values()))
