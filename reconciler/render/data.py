"""For programs. docs/commands.md describes the format."""

import json
from typing import Any

from reconciler.engine.plan import Plan
from reconciler.resources.change import Change
lazy from reconciler.engine.apply import Outcome
lazy from reconciler.engine.backup import Backup

FORMAT_VERSION = 1


def _change(change: Change, outcome: Outcome | None) -> dict[str, Any]:
    data = {
        "address": change.name,
        "action": change.action,
        "fields": [
            {"name": name, "before": field.before, "after": field.after, "secret": change.kind.field(name).secret}
            for name, field in change.fields.items()
        ],
        "notes": change.notes,
        "origin": change.origin,
        "held": change.held or None,
        "changed_by": change.author and change.author._asdict(),
    }
    if outcome:
        data |= {"status": "held" if change.held else outcome.status(change), "error": outcome.failed.get(change)}
    return data


def plan_data(plan: Plan, outcome: Outcome | None = None, backup: Backup | None = None) -> dict[str, Any]:
    lists = ("destinations", "warnings", "unverified", "unsent", "skipped", "kept", "released")
    data: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "url": plan.url,
        "server_version": plan.server_version,
        "environment": plan.environment,
        "base": plan.base,
        "summary": {action: plan.counts[action] for action in ("create", "update", "delete")}
        | {"held": len(plan.held)},
        "changes": [_change(change, outcome) for change in plan.changes],
        "resends": [_change(change, outcome) for change in plan.resends],
        **{name: [entry._asdict() for entry in getattr(plan, name)] for name in lists},
        "new_variables": list(plan.new_variables),
        "owner": plan.owner,
        "token_expires": plan.token_expires,
    }
    if outcome:
        for status in ("done", "failed", "not_tried"):
            data[status] = [change.name for change in outcome.changes if outcome.status(change) == status]
        data |= {"interrupted": outcome.interrupted, "error": outcome.unconfirmed or None}
        data["backup"] = backup and backup._asdict() | {"path": str(backup.path)}
    return data


def render_json(plan: Plan, outcome: Outcome | None = None, backup: Backup | None = None) -> str:
    return json.dumps(plan_data(plan, outcome, backup), indent=2)
