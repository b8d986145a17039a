"""A group's budget, which each of its members has in full. Of a user's groups, the highest budget counts."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import TypedDict, override

from reconciler.base.address import ORGANIZATIONS
from reconciler.base.words import listed
from reconciler.coder.abilities import GROUPS, Need, organization_need
from reconciler.coder.audit import Trail
from reconciler.coder.server import segment
from reconciler.kinds.access import group_name
from reconciler.kinds.budgets.base import (
    LIMIT,
    LIMIT_MICROS,
    Budgets,
    groups_of,
    lifting,
    no_such,
    put_budget,
)
from reconciler.kinds.money import Amount, from_micros, spoken
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, needs_name, note
from reconciler.resources.item import Found, Item
from reconciler.resources.kind import Use
from reconciler.resources.live import Live
from reconciler.resources.naming import Naming
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Undeclared
from reconciler.resources.spec import Spec, required

MOST_IN_ONE_REQUEST = 100


class SpendRow(TypedDict):
    group_id: str
    spend_limit_micros: int | None


class GroupBudgetSpec(Spec):
    hints = {"spend_limit": "Write `limit`, in dollars."}

    limit: Amount = required("Dollars for each member in a calendar month (UTC). 0 blocks use.")


class GroupBudgets(Budgets):
    path = (ORGANIZATIONS, "*", "budgets", "groups", "*")
    description = "Budgets, by group name. Everyone is all members of the organization. One left out is removed."
    spec = GroupBudgetSpec
    undeclared = Undeclared.DELETED
    naming = Naming(group_name)

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        yield organization_need("group", "update" if use.change else "read", live.organization(use.section.address))

    @override
    def urls(self, live: Live, section: Section) -> list[str]:
        ids = sorted(segment(group.id) for group in groups_of(live, section.address).values())
        url = f"{live.server.path(GROUPS, live.organization(section.address))}/ai/spend?group_ids="
        return [url + ",".join(batch) for batch in batched(ids, MOST_IN_ONE_REQUEST, strict=False)]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        self.prepare(live, section)
        answers = (row for url in self.urls(live, section) for row in live.server.rows(url, "groups"))
        rows = (live.server.shaped(SpendRow, row, "a group's spending") for row in answers)
        limits = {row["group_id"]: row[LIMIT_MICROS] for row in rows}
        return [
            self._found(section, name, group.id, micros)
            for name, group in sorted(groups_of(live, section.address).items())
            if (micros := limits.get(group.id)) is not None
        ]

    def _found(self, section: Section, key: str, group_id: str, micros: int) -> Found:
        return Found(self, (*section.address, key), {LIMIT: from_micros(micros)}, id=group_id)

    def _group_id(self, live: Live, change: Change) -> str:
        """Empty if there is no such group."""
        group = groups_of(live, change.address).get(group_name(change.item.key))
        return group.id if group else ""

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        if group_id := self._group_id(live, change):
            yield Trail("group_ai_budget", group_id, action="write" if change.have else "delete")

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        if not change.want:
            yield note("This lifts a cap: members with no other budget can spend without limit.")
            yield needs_name("it would lift a spending cap")
            return
        if change.have:
            yield from lifting("its members", change.before[LIMIT], change.after[LIMIT])
        elif lower := list(self._lower(change, outlook)):
            yield note(f"The highest budget counts, so this lifts the cap of members who have {listed(lower, 4)}.")
        if not change.after[LIMIT]:
            yield note("Members with no other budget can no longer use any model.")

    def _lower(self, change: Change, outlook: Outlook) -> Iterator[str]:
        """Budgets that a new one outbids. A user may be in several organizations."""
        items: list[Item] = [item for at, group in outlook.declared.items() if at.kind is self for item in group]
        if isinstance(outlook, Live):
            own = outlook.items(change.item.section)
            items = [*own.values(), *(item for item in items if item.section != change.item.section)]
        for item in items:
            if item.values[LIMIT] < change.after[LIMIT]:
                elsewhere = "" if item.section == change.item.section else f" in {item.address[1]}"
                yield f"the {spoken(item.values[LIMIT])} of {item.key}{elsewhere}"

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        if not self._group_id(live, change):
            yield no_such("group", change.item.key, groups_of(live, change.address), live, change.address)

    @override
    def update(self, live: Live, change: Change) -> Found:
        url = _url(self._group_id(live, change))
        row = put_budget(live, url, change.before.get(LIMIT), change.after[LIMIT])
        return self._found(change.item.section, change.item.key, row["group_id"], row[LIMIT_MICROS])

    @override
    def delete(self, live: Live, item: Found) -> None:
        live.remove(_url(item.id))


def _url(group_id: str) -> str:
    return f"/api/v2/groups/{segment(group_id)}/ai/budget"


GROUP_BUDGETS = GroupBudgets()
