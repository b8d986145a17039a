"""Writing the audit log."""

from collections.abc import Collection
from dataclasses import dataclass, field

from reconciler.sandbox.decoding import NIL_UUID
from reconciler.sandbox.state import Organization, State, User, new_id
from reconciler.sandbox.views import minimal_organization
from reconciler.sandbox.wire import Json, Request

EVERY_ROW = ("", "")

_VERBS = {"create": "created", "write": "updated", "delete": "deleted"}


@dataclass
class Entry:
    resource_type: str
    action: str
    resource_id: str
    target: str
    organization: Organization | None
    diff: Json = field(default_factory=dict)

    def compare(self, before: Json, after: Json, secrets: Collection[str] = ()) -> None:
        """Both are keyed by database column. A side without the column counts as holding its zero value."""
        for column, sample in {**before, **after}.items():
            old, new = (side.get(column, type(sample)()) for side in (before, after))
            if old != new:
                secret = column in secrets
                self.diff[column] = {"old": "" if secret else old, "new": "" if secret else new, "secret": secret}


def record(state: State, entry: Entry, user: User, request: Request, request_id: str, status: int) -> None:
    if entry.resource_type not in state.release.audited:
        return
    refused = status >= 400
    verb = f"unsuccessfully attempted to {entry.action}" if refused else _VERBS[entry.action]
    row: Json = {
        "id": new_id(),
        "request_id": request_id,
        "time": state.now(),
        "ip": "127.0.0.1",
        "user_agent": request.headers.get("User-Agent", ""),
        "resource_type": entry.resource_type,
        "resource_id": entry.resource_id,
        "resource_target": entry.target,
        "resource_icon": "",
        "resource_link": "",
        "action": entry.action,
        "diff": {} if refused else entry.diff,
        "status_code": status,
        "additional_fields": {},
        "description": f"{{user}} {verb} {entry.resource_type.replace('_', ' ')} {{target}}",
        "is_deleted": False,
        "organization_id": entry.organization.id if entry.organization else NIL_UUID,
        "user": user,
    }
    if entry.organization:
        row["organization"] = minimal_organization(entry.organization)
    for term in (EVERY_ROW, *search_terms(row).items()):
        state.audit_log.setdefault(term, []).append(row)


def search_terms(row: Json) -> dict[str, str]:
    return {
        **{key: row[key] for key in ("resource_type", "resource_id", "resource_target", "action", "request_id")},
        "username": row["user"].name.lower(),
        "email": row["user"].email.lower(),
        "organization": row["organization_id"],
    }
