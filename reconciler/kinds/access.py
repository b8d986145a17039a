"""Who may see and use a model, an MCP server or a skill, by group and user name."""

from collections.abc import Iterator
from typing import TypedDict

from reconciler.base.errors import CoderError
from reconciler.base.threads import concurrently
from reconciler.base.words import listed, suggestion
from reconciler.coder.abilities import Organization
from reconciler.coder.server import Row, Server, lacks_route, segment
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, lasting
from reconciler.resources.shape import Values
from reconciler.resources.spec import Spec, Trimmed, about

ACCESS = "access"
EVERYONE = "Everyone"
OPEN = {"groups": [EVERYONE], "users": []}
ROLES = {"groups": "group_roles", "users": "user_roles"}

Grants = dict[str, dict[str, str]]
"""`groups` and `users`, each from name to id. What has no name any more goes by its id."""


def group_name(name: str) -> str:
    return EVERYONE if name.lower() == "everyone" else name


class NamedUser(TypedDict):
    id: str
    username: str


class GroupRow(TypedDict):
    id: str
    name: str


class AccessLists(TypedDict):
    groups: list[GroupRow] | None
    users: list[NamedUser] | None


class MemberRow(TypedDict):
    user_id: str
    username: str


class AccessSpec(Spec):
    groups: list[Trimmed] = about("Groups of this organization. Everyone is all of its members.", [])
    users: list[Trimmed] = about("User names.", [])

    def normal(self) -> Values:
        groups = set(map(group_name, self.groups))
        return {"groups": sorted(groups), "users": sorted({name.lower() for name in self.users})}


def names_in(grants: Grants) -> Values:
    return {who: sorted(grants[who]) for who in ROLES}


def directory(server: Server, organization: Organization, who: str) -> dict[str, str]:
    base = f"/api/v2/organizations/{segment(organization.id)}"
    if who == "users":
        members = server.shaped_rows(MemberRow, f"{base}/members", "a member")
        return {row["username"].lower(): row["user_id"] for row in members}
    try:
        rows = server.shaped_rows(GroupRow, f"{base}/groups", "a group")
    except CoderError as error:
        if not (lacks_route(error) or error.status == 403):  # a list is filtered by role, so 403 is for the licence
            raise
        rows = []
    return {row["name"]: row["id"] for row in rows} | {EVERYONE: organization.id}


def parse_grants(server: Server, organization: Organization, answer: Row) -> Grants:
    """Coder has two shapes for an access list: lists of users and groups, or maps from their ids."""
    if "groups" in answer and "users" in answer:
        lists = server.shaped(AccessLists, answer, "an access list")
        return {
            "groups": {
                EVERYONE if row["id"] == organization.id else row["name"]: row["id"] for row in lists["groups"] or ()
            },
            "users": {row["username"].lower(): row["id"] for row in lists["users"] or ()},
        }
    if not all(role in answer for role in ROLES.values()):
        raise CoderError(f"Coder {server.client.version} gave an access list in a shape that this release cannot read.")

    def named(who: str) -> dict[str, str]:
        ids = set(answer[ROLES[who]] or ())
        known = directory(server, organization, who) if ids - {organization.id} else {EVERYONE: organization.id}
        names = {id_: name for name, id_ in known.items()}
        return {names.get(id_, id_): id_ for id_ in ids}

    wide = len(answer["group_roles"] or ()) > 1 and answer["user_roles"]
    return dict(zip(ROLES, concurrently(named, ROLES) if wide else map(named, ROLES), strict=True))


def gained(change: Change) -> Values:
    before = change.before.get(ACCESS) or (OPEN if change.action == "create" else {"groups": [], "users": []})
    return {who: [name for name in change.after[ACCESS][who] if name not in before[who]] for who in ROLES}


def widening(change: Change) -> Iterator[str]:
    before = change.before.get(ACCESS)
    if change.action != "update" or not change.touches(ACCESS) or (before and EVERYONE in before["groups"]):
        return
    new = gained(change)
    verb = "widens" if before else "may widen"
    if EVERYONE in new["groups"]:
        yield f"Access {verb} to everyone in the organization."
    elif new["groups"] or new["users"]:
        yield f"Access {verb} to {listed([*(f'the group {name}' for name in new['groups']), *new['users']])}."


def meanwhile(change: Change) -> Values:
    """The access list while other fields are written: only those who are on it both before and after."""
    before, after = change.before[ACCESS], change.after[ACCESS]
    if EVERYONE in after["groups"]:
        return dict(before)
    if EVERYONE in before["groups"]:
        return dict(after)
    return {who: [name for name in before[who] if name in after[who]] for who in ROLES}


def _strangers(server: Server, organization: Organization, names: Values) -> Iterator[tuple[str, str]]:
    for who in ROLES:
        named = [name for name in names[who] if (who, name) != ("groups", EVERYONE)]
        known = directory(server, organization, who) if named else {}
        yield from ((who, name) for name in named if name not in known)


def unknown_names(server: Server, organization: Organization, change: Change) -> Iterator[str]:
    for who, name in _strangers(server, organization, gained(change)):
        near = suggestion(name, directory(server, organization, who))
        yield f"access.{who}: {organization.name} has no {who[:-1]} named {name}.{near}"


def unrestorable(server: Server, organization: Organization, change: Change) -> Iterator[Finding]:
    """Coder keeps the grant of somebody who has left, and refuses to make it again."""
    before, after = change.before[ACCESS], change.after.get(ACCESS, {})
    lost = {who: [name for name in before[who] if name not in after.get(who, ())] for who in ROLES}
    if gone := list(_strangers(server, organization, lost)):
        rest = {who: [name for name in before[who] if (who, name) not in gone] for who in ROLES}
        names = listed(name for _, name in gone)
        yield lasting(f"{change.name}: the access of {names}, which {organization.name} no longer has", access=rest)


def grants_patch(server: Server, organization: Organization, current: Grants, wanted: Values) -> Values:
    """Sparse. A grant that stays is not sent again, since one for a user who has left would fail the request."""
    body: Values = {}
    for who, role in ROLES.items():
        new = [name for name in wanted[who] if name not in current[who]]
        known = directory(server, organization, who) if set(new) - {EVERYONE} else {EVERYONE: organization.id}
        body[role] = {id_: "" for name, id_ in current[who].items() if name not in wanted[who]}
        body[role] |= {known[name]: "read" for name in new}
    return body
