"""`import --update`: live values, folded into the existing files. Its client cannot write."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from reconciler.base.address import Address
from reconciler.engine.pairing import Pairing
from reconciler.engine.plan import Options, Plan
from reconciler.engine.review import attribute
from reconciler.fold.checking import sift
from reconciler.fold.draft import Draft
from reconciler.fold.proposing import Proposer
from reconciler.fold.saving import save
from reconciler.kinds.registry import file_order
from reconciler.operations.connection import Connection
from reconciler.operations.import_ import refuse_blank
from reconciler.operations.plan import history_of
from reconciler.resources.item import Change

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


def _compare(pairing: Pairing) -> Pairing:
    """Fills in a plan that nobody will apply, so nothing in it is refused, not even deleting what is in use."""
    changes = [change for change in pairing.differences() if not change.only_resends]
    gone = {change.address for change in changes if not change.have}
    pairing.plan.changes = [change for change in changes if change.item.holder not in gone]
    for change in pairing.plan.changes:
        change.fields = {name: field for name, field in change.fields.items() if not field.resend}
    attribute(pairing.live, pairing.plan.changes)
    return pairing


def _unapplied(pairing: Pairing) -> dict[Address, set[str]]:
    """What differs because git changed it since the base, under each address that the object has."""
    found = {}
    for change in pairing.differences():
        if (names := pairing.versions.changed_in_git(change)) is not None:
            old = change.before.get(change.kind.key_field)
            for address in (change.address, change.have and change.have.aka, old and (*change.address[:-1], old)):
                found[address or change.address] = names
    return found


def update_files(
    config: Path,
    environment: str | None,
    targets: tuple[str, ...],
    connection: Connection,
    base: str | None = None,
    behind: Mapping[str, Sequence[str]] | None = None,
) -> Updated:
    draft = Draft(config, environment)
    desired = draft.desired
    refuse_blank(desired)
    history = history_of(desired, base, behind)
    folded: list[Change] = []
    done: set[tuple[Address, str, frozenset[str]]] = set()
    with connection.open(desired.url) as server:
        options = Options(targets, drift=True)
        first = Pairing(server, desired, options)
        first.check_flags()
        unapplied = _unapplied(Pairing(server, desired, options, history)) if base else {}
        pairing = _compare(first)
        # Each round plans the edited files against the same answers. What the last one finds is what is left.
        while True:
            proposer = Proposer(pairing, draft, unapplied)
            folds = [fold for fold in proposer.propose(pairing.plan.changes) if _identity(fold.change) not in done]
            draft, passed, failed = sift(draft, folds)
            if not passed:
                break
            folded += (fold.change for fold in passed)
            done.update(_identity(fold.change) for fold in passed)
            pairing = _compare(Pairing(server, draft.desired, options))
    unsafe = {fold.change.address: [why] for fold, why in failed.items()}
    left = []
    for change in pairing.plan.changes:
        reasons = dict.fromkeys([*proposer.refused.get(change, ()), *unsafe.get(change.address, ())])
        left.append((change, " ".join(reasons) or _STILL_DIFFERS))
    folded.sort(key=lambda change: file_order(change.address))
    needed = sorted(set(draft.desired.variables()) - set(desired.variables()))
    return Updated(save(draft), folded, left, needed, first.plan)


def _identity(change: Change) -> tuple[Address, str, frozenset[str]]:
    return change.address, change.action, frozenset(change.fields)
