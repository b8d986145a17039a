"""One user's budget, which overrides those of their groups.

Reading one takes a request, so only the users that the file names are read. Each of them always exists here, with the
limit `none` while they have no override. That is also how a file, an undo or `destroy` removes one.
"""

from collections.abc import Iterable, Iterator
from typing import override

from reconciler.base.address import ORGANIZATIONS, Address, format_address
from reconciler.coder.abilities import Need, Right
from reconciler.coder.audit import Trail
from reconciler.coder.rows import beyond, names_of
from reconciler.coder.server import segment
from reconciler.coder.text import is_name
from reconciler.kinds.access import EVERYONE, group_name
from reconciler.kinds.budgets.base import (
    LIMIT,
    LIMIT_MICROS,
    UNLIMITED,
    BudgetRow,
    Budgets,
    budget_at,
    groups_of,
    lifting,
    no_such,
    put_budget,
)
from reconciler.kinds.budgets.groups import GROUP_BUDGETS, GroupBudgetSpec
from reconciler.kinds.money import NONE, AmountOrNone, Dollars, from_micros
from reconciler.kinds.newer import marked
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, depends, needs_name, note, refusal
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.kind import Stage, Use
from reconciler.resources.live import Live
from reconciler.resources.naming import Naming
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Values
from reconciler.resources.spec import Spec, Trimmed, about, required

GROUP = "group"


class UserBudgetSpec(Spec):
    hints = {**GroupBudgetSpec.hints, "group_id": "Write `group`, with the group's name."}

    limit: AmountOrNone = required("Dollars in a calendar month (UTC). 0 blocks use, and none removes the override.")
    group: Trimmed = about("The group that the spending is counted under. The user must be in it.", EVERYONE)


class UserBudgets(Budgets):
    path = (ORGANIZATIONS, "*", "budgets", "users", "*")
    description = "Budgets that override those of groups, by user name. That of a user who is omitted is unmanaged."
    spec = UserBudgetSpec
    naming = Naming(str.lower)

    @override
    def declared(self, key: str, spec: UserBudgetSpec) -> Values:
        if not is_name(key):
            raise ValueError("the key is a Coder user name, which has letters, digits and hyphens.")
        return {LIMIT: NONE} if spec.limit == NONE else {LIMIT: spec.limit, GROUP: group_name(spec.group)}

    @override
    def applies(self, name: str, values: Values) -> bool:
        return name != GROUP or values[LIMIT] != NONE

    @override
    def unset(self, values: Values) -> Values:
        return {LIMIT: NONE}

    @override
    def reset(self, values: Values) -> Values:
        return self.unset(values)

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        organization = live.organization(use.section.address)
        if use.change:
            updates = Right("user", "update"), Right("group", "update", organization.id)
            yield Need("an owner or user admin", updates, admin=True)
        else:  # Coder answers a token that may not read the user as if there were no override
            rights = (Right(resource, "read", organization.id) for resource in ("user", "group", "organization_member"))
            yield Need(
                f"an owner or auditor, or an admin of {organization.name}", tuple(rights), admin=True, auditor=True
            )

    def _members(self, live: Live, address: Address) -> dict[str, str]:
        everyone = groups_of(live, address).get(EVERYONE)
        return everyone.members if everyone else {}

    def _names(self, live: Live, section: Section) -> list[str]:
        if section not in live.declared:  # an import or an undo
            return sorted(self._members(live, section.address))
        return [item.key.lower() for item in live.declared[section]]

    @override
    def urls(self, live: Live, section: Section) -> list[str]:
        members = self._members(live, section.address)
        return [_url(members[name]) for name in self._names(live, section) if name in members]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        self.prepare(live, section)
        members = self._members(live, section.address)
        names = self._names(live, section)
        rows = {name: budget_at(live, _url(members[name])) for name in names if name in members}
        items = [self._parse(live, (*section.address, name), rows.get(name)) for name in names]
        return [item for item in items if not live.importing or item.values[LIMIT] != NONE]

    def _parse(self, live: Live, address: Address, row: BudgetRow | None) -> Found:
        """An override belongs to the organization of its group. In any other, the user has none."""
        groups = groups_of(live, address).items()
        group = next((name for name, group in groups if group.id == row["group_id"]), None) if row else None
        facts = {"override": from_micros(row[LIMIT_MICROS])} if row else {}
        values = {LIMIT: facts["override"], GROUP: group} if group else {LIMIT: NONE}
        item = Found(self, address, values, id=address[-1].lower(), facts=facts)
        return marked(item, fields=beyond(row, names_of(BudgetRow))) if row and group else item

    def _user_id(self, live: Live, change: Change) -> str:
        """Empty if the organization has no such member."""
        return self._members(live, change.address).get(change.item.key.lower(), "")

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        if user_id := self._user_id(live, change):
            yield Trail("user_ai_budget_override", user_id)

    def _namesakes(self, item: Item, outlook: Outlook) -> Iterator[Item]:
        """The same user, as other organizations declare them."""
        for section, others in outlook.declared.items():
            if section.kind is self and section != item.section:
                yield from (other for other in others if other.key.lower() == item.key.lower())

    def _rival(self, item: Item, outlook: Outlook) -> Item | None:
        return next((other for other in self._namesakes(item, outlook) if other.values[LIMIT] != NONE), None)

    @override
    def check(self, item: Item, outlook: Outlook) -> Iterable[Finding]:
        if isinstance(item, Declared) and item.values[LIMIT] != NONE and (other := self._rival(item, outlook)):
            yield refusal(f"A user has one override in all of Coder, and {other.name} declares it too.", LIMIT)

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        if not change.touches(LIMIT):
            return
        before, after, name = change.before.get(LIMIT), change.after[LIMIT], change.item.key
        if NONE in (before, after):  # a move between organizations is made whole or not at all
            halves = self._namesakes(change.item, outlook)
            yield from (depends(other.address) for other in halves if (other.values[LIMIT] == NONE) != (after == NONE))
        if before is not None and NONE not in (before, after):
            yield from lifting(name, before, after)
        elif after == NONE and (other := self._rival(change.item, outlook)):
            yield note(f"{other.name} takes its place.")
        elif not isinstance(outlook, Live):
            if after != 0:
                yield note(f"This may lift the cap of {name}: an override replaces the budgets of their groups.")
        else:
            assert change.have
            now, later = _from_groups(outlook, name.lower())
            yield from lifting(name, change.have.facts.get("override", now), later if after == NONE else after)
        if after == NONE:
            yield needs_name("it may lift a spending cap")
        elif not after:
            yield note(f"{name} can no longer use any model.")

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        if change.after[LIMIT] == NONE:
            return
        name, group, groups = change.item.key, change.after[GROUP], groups_of(live, change.address)
        if not self._user_id(live, change):
            yield no_such("member", name, self._members(live, change.address), live, change.address)
        elif group not in groups:
            yield no_such("group", group, groups, live, change.address)
        elif name.lower() not in groups[group].members:
            yield refusal(f"{name} is not in the group {group}, so Coder refuses to count their spending under it.")
        elif change.have and "override" in change.have.facts and not self._may_replace(live, change):
            there = format_address((ORGANIZATIONS, "ORG", *change.address[2:]))
            yield refusal(
                f"{name} has an override in another organization, and Coder keeps only one. To move it, also declare "
                f"`limit: none` at {there}."
            )

    def _may_replace(self, live: Live, change: Change) -> bool:
        """Whether the live override is this organization's, or the same plan gives it up in another."""
        leaving = (live.changes.get(other.address) for other in self._namesakes(change.item, live))
        return change.before[LIMIT] != NONE or any(other and other.after[LIMIT] == NONE for other in leaving)

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.RETIRE_OBJECTS if change.after[LIMIT] == NONE else Stage.OBJECTS

    @override
    def update(self, live: Live, change: Change) -> Found:
        url, after = _url(self._user_id(live, change)), change.after
        if after[LIMIT] != NONE:
            planned = change.have.facts.get("override") if change.have else None
            group = groups_of(live, change.address)[after[GROUP]]
            return self._parse(live, change.address, put_budget(live, url, planned, after[LIMIT], group_id=group.id))
        # The override may be another organization's by now, also by an earlier write of this run.
        if self._parse(live, change.address, budget_at(live.again(), url)).values[LIMIT] != NONE:
            live.remove(url)
        return self._parse(live, change.address, None)


def _url(user_id: str) -> str:
    return f"/api/v2/users/{segment(user_id)}/ai/budget/override"


def _from_groups(live: Live, user: str) -> tuple[Dollars, Dollars]:
    """The cap that a user's groups give, in every organization that the token sees: now, and after the plan."""
    sections = live.sections(GROUP_BUDGETS)
    live.fetch(sections)
    now, later = list[Dollars](), list[Dollars]()
    for section in sections:
        groups = groups_of(live, section.address)
        before = {address: item.values for address, item in live.items(section).items()}
        after = before | {c.address: c.after for c in live.changes.values() if c.item.section == section}
        for side, limits in ((before, now), (after, later)):
            own = (values for at, values in side.items() if (g := groups.get(group_name(at[-1]))) and user in g.members)
            limits += (values[LIMIT] for values in own if values)
    return max(now, default=UNLIMITED), max(later, default=UNLIMITED)


USER_BUDGETS = UserBudgets()
