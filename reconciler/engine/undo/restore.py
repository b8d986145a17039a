"""Plans a restore. What cannot be restored is held with its reason, and never stops the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from reconciler.base import variables
from reconciler.base.address import format_address
from reconciler.base.redact import texts_in
from reconciler.base.secret_forms import HIDDEN
from reconciler.coder.server import Server
from reconciler.config.backups import BACKUP_FILE
from reconciler.config.desired import Desired
from reconciler.config.load import load
from reconciler.engine.diff import Diff, check_flags, diff
from reconciler.engine.hold import hold, hold_dependents
from reconciler.engine.observe import Observation, observe
from reconciler.engine.plan import Note, Options
from reconciler.engine.review import examined
from reconciler.engine.scope import target_flags
from reconciler.engine.undo.backup import Stored, read_backup
from reconciler.engine.undo.declare import way_back
from reconciler.resources.change import Change
from reconciler.resources.finding import Sort
from reconciler.resources.urls import WithVariables

_MASKED = (
    f"the backup has {HIDDEN} where an earlier release may have masked a value. Type the value into the backup or, if "
    "the asterisks are meant, add "
)
_NOT_SHOWN = f"{HIDDEN} stands for what may be a secret. It is restored as it was, and not shown."


def open_backup(path: Path) -> Stored | Desired:
    """Format 1 was a configuration, which its undo command narrows with flags."""
    return read_backup(path) if path.name == BACKUP_FILE else load(path)


def plan_restore(backup: Stored | Desired, server: Server, options: Options) -> tuple[Observation, Diff]:
    options = options._replace(restoring=True)
    if isinstance(backup, Desired):
        seen = observe(server, backup, options)
        check_flags(seen)
        found = hold(seen, diff(seen))
        return seen, found._replace(changes=_sparing(seen, _holding(found.changes, partial(_mask_in, seen))))

    desired, addresses, left = way_back(backup, server, options.targets)
    if not addresses:
        desired = replace(desired, sections={})
    seen = observe(server, desired, options._replace(targets=tuple(map(format_address, addresses))))
    seen = seen._replace(options=options, others=(), pairs={a: p for a, p in seen.pairs.items() if a in addresses})
    found = diff(seen)
    changes = _sparing(seen, list(map(_concealed, found.changes)))
    shown = [(field.after, change.after[name]) for change in changes for name, field in change.fields.items()]
    hides = any(HIDDEN in "".join(texts_in(after)) and after != value for after, value in shown)
    warnings = [*found.warnings, *([Note("", _NOT_SHOWN)] if hides else [])]
    return seen, found._replace(changes=changes, warnings=warnings, skipped=left, kept=())


def _concealed(change: Change) -> Change:
    """What a restore writes was live and is in no file, so it is shown as live values are."""
    fields = dict(change.fields)
    for name, shown in change.fields.items():
        if not (field := change.kind.field(name)).secret:
            after = variables.expand(shown.after) if isinstance(field, WithVariables) else shown.after
            before = field.shown(change.before.get(name), ())
            fields[name] = shown._replace(before=before, after=field.shown(after, ()))
    return replace(change, fields=fields)


def _mask_in(seen: Observation, change: Change) -> str:
    has_mask = any(HIDDEN in text for text in texts_in([change.after[name] for name in change.fields]))
    if not has_mask or seen.scope.patterns(seen.options.overwrite).cover(change.address):
        return ""
    return _MASKED + target_flags([change.address], "--overwrite")


def _holding(changes: Sequence[Change], reason: Callable[[Change], str]) -> list[Change]:
    marked = (
        replace(change, held=f"It cannot be restored: {why}") if not change.held and (why := reason(change)) else change
        for change in changes
    )
    return hold_dependents(list(marked))


def _sparing(seen: Observation, changes: list[Change]) -> list[Change]:
    """Holding one change can make Coder refuse another, so this asks until nothing more is refused."""
    while True:
        reviewed = zip(changes, examined(seen, changes), strict=True)
        reasons = {c: " ".join(f.text for f in r.found(Sort.REFUSAL)) for c, r in reviewed if not c.held}
        if not any(reasons.values()):
            return changes
        changes = _holding(changes, reasons.__getitem__)
