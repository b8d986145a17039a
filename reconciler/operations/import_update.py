"""`import --update`: live values, folded into the existing files. Its client cannot write."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reconciler.base.address import Address
from reconciler.config.desired import Desired
from reconciler.engine.diff import check_flags, diff
from reconciler.engine.observe import Observation, observe
from reconciler.engine.plan import Options, Plan
from reconciler.engine.review import authors_of
from reconciler.fold.checking import sift
from reconciler.fold.draft import Draft
from reconciler.fold.proposing import Proposer
from reconciler.fold.saving import save
from reconciler.kinds.registry import file_order
from reconciler.operations.connection import Connection
from reconciler.operations.import_ import refuse_blank
from reconciler.resources.change import Change
from reconciler.resources.shape import Values
lazy from reconciler.engine.hold import hold, is_as_applied
lazy from reconciler.engine.lineage import History

_STILL_DIFFERS = "It would still differ with the live value in the file. Make this change by hand."


class Updated(NamedTuple):
    """An object of which only some fields were folded is in both lists, each time with those fields."""

    files: list[Path]
    folded: list[Change]
    left: list[tuple[Change, str]]
    variables: list[str]
    """Secret variables that the files did not use before."""
    plan: Plan
    """The drift that was found."""


def _drift(seen: Observation) -> Plan:
    """Nobody will apply this plan, so nothing in it is refused, not even deleting what is in use."""
    found = diff(seen)
    gone = {change.address for change in found.changes if not change.have}
    changes = [change for change in found.changes if not change.only_resends and change.item.holder not in gone]
    authors, client = authors_of(seen.live, changes), seen.live.server.client
    changes = [
        replace(c, author=authors.get(c), fields={name: f for name, f in c.fields.items() if not f.resend})
        for c in changes
    ]
    return Plan(seen.desired.name, seen.desired.environment, client.url, client.version, None, seen.options, changes)


def _changed_in_git(seen: Observation, change: Change, name: str, base: Values | None) -> bool:
    """A field that is new to the file and that somebody has set to another value is for the fold to settle."""
    if base and name in base:
        return not change.kind.field(name).equal(base[name], change.after[name])
    if not (change.have and seen.base):
        return change.origin == "git"
    return is_as_applied(seen.base.history.record, seen.pairs[change.address], change.have, name)


def _unapplied(seen: Observation) -> dict[Address, set[str]]:
    """What differs because git changed it since its base, under each address that the object has."""
    found: dict[Address, set[str]] = {}
    for change in hold(seen, diff(seen)).changes:
        _, have, lineage, _, earlier = seen.pairs[change.address]
        names = {name for name in change.fields for values in earlier if _changed_in_git(seen, change, name, values)}
        if names or (not change.want and lineage and not lineage.left_alone):
            old = change.before.get(change.kind.key_field)
            for address in (change.address, have and have.aka, old and (*change.address[:-1], old)):
                found[address or change.address] = names
            if change.item.holder:
                found.setdefault(change.item.holder, set())
    return found


def update_files(
    config: Path,
    environment: str | None,
    targets: tuple[str, ...],
    connection: Connection,
    history_of: Callable[[Desired], History | None] = lambda _: None,
) -> Updated:
    draft = Draft(config, environment)
    desired = draft.desired
    refuse_blank(desired)
    history = history_of(desired)
    folded: list[Change] = []
    done: set[tuple[Address, str, frozenset[str]]] = set()
    with connection.open(desired.url) as server:
        options = Options(targets, drift=True)
        seen = observe(server, desired, options)
        check_flags(seen)
        unapplied = _unapplied(observe(server, desired, options, history)) if history else {}
        first = plan = _drift(seen)
        # Each round plans the edited files against the same answers. What the last one finds is what is left.
        while True:
            proposer = Proposer(seen, draft, unapplied)
            folds = [fold for fold in proposer.propose(plan.changes) if _identity(fold.change) not in done]
            draft, passed, failed = sift(draft, folds)
            if not passed:
                break
            folded += (fold.change for fold in passed)
            done.update(_identity(fold.change) for fold in passed)
            seen = observe(server, draft.desired, options)
            plan = _drift(seen)
    unsafe = {fold.change.address: [why] for fold, why in failed.items()}
    left = []
    for change in plan.changes:
        reasons = dict.fromkeys([*proposer.refused.get(change, ()), *unsafe.get(change.address, ())])
        left.append((change, " ".join(reasons) or _STILL_DIFFERS))
    folded.sort(key=lambda change: file_order(change.address))
    needed = sorted(set(draft.desired.variables()) - set(desired.variables()))
    return Updated(save(draft), folded, left, needed, first)


def _identity(change: Change) -> tuple[Address, str, frozenset[str]]:
    return change.address, change.action, frozenset(change.fields)
