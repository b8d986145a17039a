"""Who last changed something, from Coder's audit log. A deployment may keep none, so the answer may be nobody."""

from collections.abc import Iterable
from typing import Any, NamedTuple, NotRequired, TypedDict

from reconciler.base.errors import CoderError
from reconciler.base.threads import concurrently
from reconciler.coder import USER_AGENT
from reconciler.coder.server import Server, segment

ROWS_FOR_A_TYPE = 500
ROWS_FOR_ONE_OBJECT = 25


class AuditUser(TypedDict):
    username: str


class AuditRow(TypedDict):
    time: str
    user: NotRequired[AuditUser]
    user_agent: NotRequired[str]
    status_code: NotRequired[int]
    action: NotRequired[str]
    resource_id: NotRequired[str]
    resource_target: NotRequired[str]
    organization_id: NotRequired[str]
    diff: NotRequired[dict[str, Any]]


class Trail(NamedTuple):
    """The audit rows that could explain one difference. An empty field matches any row."""

    resource_type: str
    resource_id: str = ""
    organization_id: str = ""
    target: str = ""
    action: str = ""
    columns: frozenset[str] = frozenset()
    holding: tuple[str, str] | None = None  # a column of the row's diff, and its value


class Author(NamedTuple):
    username: str
    time: str


def find_authors(server: Server, trails: Iterable[Trail]) -> dict[Trail, Author]:
    """One request for each resource type, however many objects differ."""
    by_type: dict[str, list[Trail]] = {}
    for trail in trails:
        by_type.setdefault(trail.resource_type, []).append(trail)
    found = {}
    for group, rows in zip(
        by_type.values(), concurrently(lambda group: _rows(server, group), by_type.values()), strict=True
    ):
        for trail in group:
            row = next((row for row in rows if _explains(row, trail)), None)
            # If our own write is the newest, the difference was made in git and not by the token's user.
            if row and (user := row.get("user")) and not str(row.get("user_agent")).startswith(USER_AGENT):
                found[trail] = Author(user["username"], row["time"])
    return found


def _rows(server: Server, group: list[Trail]) -> list[AuditRow]:
    query, limit = f"resource_type:{group[0].resource_type}", ROWS_FOR_A_TYPE
    if len(group) == 1 and group[0].resource_id:
        query, limit = f"{query} resource_id:{group[0].resource_id}", ROWS_FOR_ONE_OBJECT
    if group[0].action and all(trail.action == group[0].action for trail in group):
        query += f" action:{group[0].action}"
    try:
        path = f"/api/v2/audit?q={segment(query)}&limit={limit}"
        rows = server.shaped_rows(AuditRow, path, "an audit entry", "audit_logs")
    except CoderError:
        return []
    return [row for row in rows if (row.get("status_code") or 0) < 400]


def _explains(row: AuditRow, trail: Trail) -> bool:
    diff = row.get("diff") or {}
    return (
        trail.resource_id in ("", row.get("resource_id"))
        and trail.organization_id in ("", row.get("organization_id"))
        and trail.target in ("", row.get("resource_target"))
        and trail.action in ("", row.get("action"))
        and (not trail.columns or not trail.columns.isdisjoint(diff))
        and (not trail.holding or trail.holding[1] in diff.get(trail.holding[0], {}).values())
    )
