"""Where each change comes from, and which ones an unattended apply must hold back."""

import shlex
from collections.abc import Sequence

from reconciler.base.address import Address, Patterns
from reconciler.engine.compare import differing, field_change
from reconciler.engine.plan import Options
from reconciler.engine.versions import Versions
from reconciler.resources.fields import Verdict
from reconciler.resources.item import Change, Origin


def origin(change: Change, versions: Versions, absent: set[Address]) -> Origin:
    """From git if each differing value is live as some commit since the base declared it.

    Values are judged one by one, since a failed run may have written only some of an object's.
    """
    history = versions.of(change.item)
    declared = [version.values for version in history if version]
    if not change.have:
        return "drift" if all(history) else "git"
    if change.want:
        base = history[0].values if history[0] else {}
        names = [name for name, field in change.fields.items() if name in base and not field.forced]
        names = differing(change.want.values, change.have, names)
    elif change.address in absent:
        return "drift" if change.address in versions.base.absent else "git"
    elif not declared or versions.was_released(change.item):
        return "undeclared"
    else:
        names = [name for name in declared[-1] if name in change.have.values]
    for name in names:
        if all(name not in values or differing(values, change.have, [name]) for values in declared):
            return "drift"
    return "git"


def hold(changes: Sequence[Change], options: Options, allow_delete: Patterns) -> None:
    for change in changes:
        allow = f"--allow-delete {shlex.quote(change.name)}"
        if change.action == "delete" and allow_delete.cover(change.address, change.item.aka):
            continue
        if change.origin == "drift" and not options.overwrite_drift:
            change.held = _drift_reason(change, allow)
        elif change.origin == "undeclared":
            change.held = f"No commit deleted it. Delete it with {allow}, or declare it, or list it under `unmanaged`."
        elif change.origin is None and change.action == "delete":
            change.held = f"Nobody saw this delete. Release it with {allow}."
    _hold_dependents(changes)


def _drift_reason(change: Change, allow: str) -> str:
    done = "edited" if change.have else "deleted" if change.want else "made"
    reason = f"It was {done} in the dashboard. Release it with --overwrite-drift"
    rotate = f"--rotate {shlex.quote(change.name)}"
    if not change.want:
        return f"{reason}, or with {allow}."
    if _unsent_secrets(change):
        return f"{reason}. Its new secret is not sent: if you settle this another way, also apply with {rotate}."
    live, after = change.before, change.after
    if change.have and all(change.kind.field(n).rotatable(live.get(n), after[n]) for n in change.fields):
        return f"{reason}, or with {rotate} if a variable has a new value."
    return reason + "."


def _unsent_secrets(change: Change) -> bool:
    """Whether holding it drops a new secret that no later comparison with the server would find missing."""
    secrets = [name for name, field in change.fields.items() if change.kind.field(name).secret and not field.resend]
    return bool(change.have) and len(differing(change.after, change.have or change.item, secrets)) < len(secrets)


def _hold_dependents(changes: Sequence[Change]) -> None:
    by_address = {change.address: change for change in changes}
    dependents: dict[Change, list[Change]] = {}
    for change in changes:
        kind = change.kind
        needed = by_address.get(kind.reference(change.address, change.after) or ())
        if (
            needed
            and change.touches(kind.uses_field, *kind.relies_with)
            and (not needed.have or needed.touches(*needed.kind.vital))
        ):
            dependents.setdefault(needed, []).append(change)
        holder = by_address.get(change.item.holder or ())
        if holder and not holder.have:
            dependents.setdefault(holder, []).append(change)
        left = by_address.get(kind.reference(change.address, change.before) or ())
        if (
            left
            and (not left.want or left.disables)
            and (not change.want or change.touches(kind.uses_field, "enabled"))
        ):
            dependents.setdefault(change, []).append(left)
    waiting = [change for change in changes if change.held]
    while waiting:
        held = waiting.pop()
        for change in dependents.get(held, ()):
            if not change.held:
                change.held = f"It depends on {held.name}, which is held."
                waiting.append(change)


def resend_overwritten(change: Change) -> None:
    """Overwriting a dashboard edit restores the secrets too: it may have replaced them, or held back a new one."""
    if change.want and change.have:
        for name, written in change.want.values.items():
            verdict = change.kind.field(name).compare(change.have.values.get(name), written)
            if name not in change.fields and verdict is Verdict.RESEND:
                change.fields[name] = field_change(change.want, change.have, name)
                change.fields[name].resend = True
