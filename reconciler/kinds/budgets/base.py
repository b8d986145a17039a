"""What both kinds of budget share. Coder lists neither, so each is found by way of the organization's groups."""

from collections.abc import Iterable
from itertools import count
from typing import Final, NamedTuple, NotRequired, TypedDict, override

from reconciler.base.address import Address
from reconciler.base.errors import CoderError, Overtaken
from reconciler.base.words import suggestion
from reconciler.coder.abilities import ENTITLEMENTS, GROUPS
from reconciler.coder.rows import beyond, names_of
from reconciler.coder.server import lacks_route
from reconciler.kinds import follow_ups
from reconciler.kinds.access import EVERYONE, GroupRow, NamedUser
from reconciler.kinds.licence import require_licence
from reconciler.kinds.money import Dollars, spoken, to_micros
from reconciler.resources.finding import Finding, note, refusal
from reconciler.resources.kind import Kind
from reconciler.resources.live import Live
from reconciler.resources.shape import Section

LIMIT = "limit"
LIMIT_MICROS: Final = "spend_limit_micros"
UNLIMITED = float("inf")


class GroupWithMembers(GroupRow):
    members: list[NamedUser] | None


class BudgetRow(TypedDict):
    """A group's budget, or a user's override."""

    group_id: str
    spend_limit_micros: int
    user_id: NotRequired[str]
    created_at: NotRequired[str]
    updated_at: NotRequired[str]


class Group(NamedTuple):
    id: str
    members: dict[str, str]
    """From user name, in lower case, to id."""


def groups_of(live: Live, address: Address) -> dict[str, Group]:
    """By name, in the organization that the address lies in."""
    organization = live.organization(address)

    def read() -> dict[str, Group]:
        rows = live.server.shaped_rows(GroupWithMembers, live.server.path(GROUPS, organization), "a group")
        return {
            EVERYONE if row["id"] == organization.id else row["name"]: Group(
                row["id"], {member["username"].lower(): member["id"] for member in row["members"] or ()}
            )
            for row in rows
        }

    return live.memo.once((GROUPS, organization), read)


def no_such(what: str, name: str, known: Iterable[str], live: Live, address: Address) -> Finding:
    return refusal(f"{live.organization(address).name} has no {what} named {name}.{suggestion(name, known)}")


def lifting(whose: str, before: Dollars, after: Dollars) -> Iterable[Finding]:
    if after > before:
        to = "no limit" if after == UNLIMITED else spoken(after)
        yield note(f"This lifts the cap of {whose} from {spoken(before)} a month to {to}.")


def budget_at(live: Live, url: str) -> BudgetRow | None:
    """Coder answers 404 where none is set."""
    try:
        row = live.server.get(url)
    except CoderError as error:
        if error.status != 404 or not error.reason or lacks_route(error):
            raise
        return None
    return live.server.shaped(BudgetRow, row, "a budget")


def put_budget(live: Live, url: str, planned: Dollars | None, limit: Dollars, **more: str) -> BudgetRow:
    """The request creates or replaces, so Coder would not tell of a limit that was set since it was `planned`."""
    expected, tries = {to_micros(amount) for amount in (planned, limit) if amount is not None}, count()

    def current() -> BudgetRow | None:
        if (now := budget_at(live.again(), url)) and now[LIMIT_MICROS] not in expected:
            happened = "created" if planned is None else "edited"
            raise Overtaken(f"not written, as it was {happened} since. The next run will show that edit.")
        return now

    # It replaces every field, so it sends back those that this release does not know.
    body = beyond(current() or {}, names_of(BudgetRow)) | {LIMIT_MICROS: to_micros(limit)} | more
    answer = live.guarded(lambda _: next(tries) and current()).send("PUT", url, body)
    return live.server.shaped(BudgetRow, answer, "a budget")


class Budgets(Kind):
    families = (ENTITLEMENTS, GROUPS)

    def urls(self, live: Live, section: Section) -> list[str]:
        """Where the section's budgets are read, given its organization's groups."""
        raise NotImplementedError

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        require_licence(live.server)
        organization = live.organization(section.address)
        if organization.is_default:  # its groups came with the probe
            return self.urls(live, section)
        follow_ups.expect(live, lambda: self.urls(live, section))
        return [live.server.path(GROUPS, organization)]

    def prepare(self, live: Live, section: Section) -> None:
        require_licence(live.server)
        if not live.organization(section.address).is_default:
            follow_ups.fetch_expected(live)
        live.server.prefetch(self.urls(live, section))
