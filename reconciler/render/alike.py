"""The same change or note in many organizations, as one."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from reconciler.base.address import organization_of
from reconciler.base.terminal import visible_line
from reconciler.base.words import count, listed
from reconciler.config.repeats import generalised, organization_in
from reconciler.engine.plan import Note, Plan
from reconciler.render.diff import Line
from reconciler.render.lines import change_lines, sign_of
from reconciler.resources.change import Change

# In advice, since a flag with a star would also reach the organizations that are not meant.
_EACH = "ORG"


class Shown(NamedTuple):
    """`change` stands for the others. `organizations` is empty unless there are several."""

    change: Change
    sign: str
    name: str
    remark: str
    lines: list[Line]
    organizations: list[str]

    @property
    def where(self) -> str:
        return f"in {listed(self.organizations, len(self.organizations))}" if self.organizations else ""


def shown_changes(plan: Plan, remark: Callable[[Change], str]) -> list[Shown]:
    groups: dict[Hashable, list[Shown]] = {}
    for change in plan.changes:
        lines = list(change_lines(change, plan))
        one = Shown(change, sign_of(change, plan), visible_line(change.name), remark(change), lines, [])
        general = _general(one) if organization_of(change.address) else None
        key = (general.sign, general.name, general.remark, repr(general.lines)) if general else change
        groups.setdefault(key, []).append(one)
    return [_joined(group) if len(group) > 1 else group[0] for group in groups.values()]


def _general(one: Shown) -> Shown:
    own = organization_of(one.change.address) or ""
    lines = [line._replace(text=generalised(line.text, own, _EACH)) if line.mark == "!" else line for line in one.lines]
    return one._replace(name=generalised(one.name, own), lines=lines)


def _joined(group: list[Shown]) -> Shown:
    general = _general(group[0])
    return general._replace(
        remark="; ".join(filter(None, [f"in {count(len(group), 'organization')}", general.remark])),
        organizations=[visible_line(one.change.address[1]) for one in group],
    )


def joined_notes(notes: Iterable[Note], *, named: bool = True) -> list[Note]:
    groups: dict[Note, list[Note]] = {}
    for note in dict.fromkeys(notes):
        own = organization_in(note.address)
        groups.setdefault(Note(generalised(note.address, own), generalised(note.text, own, _EACH)), []).append(note)

    def where(group: list[Note]) -> str:
        names = [organization_in(note.address) for note in group]
        return listed(names, len(names)) if named else count(len(names), "organization")

    return [
        general._replace(address=f"{general.address} in {where(group)}") if len(group) > 1 else group[0]
        for general, group in groups.items()
    ]
