"""`import --update`: live values, folded into the existing files. Its client cannot write."""

from pathlib import Path
from typing import NamedTuple

from reconciler.address import Address
from reconciler.coder.server import Server
from reconciler.config.desired import Desired
from reconciler.engine.plan import Options, Plan
from reconciler.engine.planner import Planner
from reconciler.engine.review import attribute
from reconciler.fold.checking import sift
from reconciler.fold.draft import Draft
from reconciler.fold.proposing import Proposer
from reconciler.fold.saving import save
from reconciler.operations.connection import Connection
from reconciler.resources.item import Change
from reconciler.resources.registry import file_order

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


class _Differences(Planner):
    """A plan that nobody will apply, so nothing in it is refused, not even deleting what is in use."""

    def __init__(self, server: Server, desired: Desired, targets: tuple[str, ...], *, again: bool = False) -> None:
        super().__init__(server, desired, Options(targets, drift=True))
        self.again = again
        self.make()

    def _check_flags(self) -> None:
        if not self.again:  # by then a target may name what was just removed
            super()._check_flags()

    def finish(self, changes: list[Change]) -> Plan:
        gone = {change.address for change in changes if not change.have}
        for change in sorted(changes, key=lambda change: file_order(change.address)):
            parent = change.kind.parent
            if not change.only_resends and not (parent and change.address[: len(parent.path)] in gone):
                change.fields = {name: field for name, field in change.fields.items() if not field.resend}
                self.plan.changes.append(change)
        attribute(self.live, self.plan.changes)
        return self.plan


def update_files(config: Path, environment: str | None, targets: tuple[str, ...], connection: Connection) -> Updated:
    draft = Draft(config, environment)
    desired = draft.desired
    folded: list[Change] = []
    done: set[tuple[Address, str, frozenset[str]]] = set()
    with connection.open(desired.url) as server:
        planner = first = _Differences(server, desired, targets)
        # Each round plans the edited files against the same answers. What the last one finds is what is left.
        while True:
            proposer = Proposer(planner, draft)
            folds = [fold for fold in proposer.propose(planner.plan.changes) if _identity(fold.change) not in done]
            draft, passed, failed = sift(draft, folds)
            if not passed:
                break
            folded += (fold.change for fold in passed)
            done.update(_identity(fold.change) for fold in passed)
            planner = _Differences(server, draft.desired, targets, again=True)
    unsafe = {fold.change.address: [why] for fold, why in failed.items()}
    left = []
    for change in planner.plan.changes:
        reasons = dict.fromkeys([*proposer.refused.get(change, ()), *unsafe.get(change.address, ())])
        left.append((change, " ".join(reasons) or _STILL_DIFFERS))
    folded.sort(key=lambda change: file_order(change.address))
    needed = sorted(set(draft.desired.variables()) - set(desired.variables()))
    return Updated(save(draft), folded, left, needed, first.plan)


def _identity(change: Change) -> tuple[Address, str, frozenset[str]]:
    return change.address, change.action, frozenset(change.fields)
