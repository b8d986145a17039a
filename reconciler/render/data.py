"""For programs. docs/commands.md describes the format."""

import json
from typing import Any

from reconciler.base.redact import hide, map_texts
from reconciler.config.filling import filled
from reconciler.engine.plan import Plan
from reconciler.resources.change import Change
from reconciler.resources.finding import Sort
from reconciler.resources.shape import Values
from reconciler.resources.urls import WithVariables
lazy from reconciler.engine.apply import Outcome
lazy from reconciler.engine.undo.backup import Backup

FORMAT_VERSION = 1


def _before(change: Change, plan: Plan) -> Values:
    """Safe to print. Offline, the base's declaration stands in for the live object."""
    if not plan.server_version:
        return change.before
    written = change.want.values if change.want and not plan.options.restoring else {}

    def shown(name: str, value: Any) -> Any:
        field = change.kind.field(name)
        if name in written:
            return change.fields[name].before if name in change.fields else field.shown(value, [written[name]])
        # No file tells where a variable's value may stand in it.
        return field.outline(value) if value and isinstance(field, WithVariables) else field.shown(value, ())

    return {name: safe for name, value in change.before.items() if (safe := shown(name, value)) is not None}


def _wanted(change: Change, plan: Plan) -> Values:
    """What an undo declares comes from the server, and not from a file."""
    values, field = change.want.values if change.want else {}, change.kind.field
    if not plan.options.restoring:
        return values
    return {name: value if field(name).secret else field(name).shown(value, ()) for name, value in values.items()}


def _whole(change: Change, values: Values) -> Any:
    """In the file's shape, with every default, and with the name that a rename changes."""
    kind = change.kind
    block = filled(kind, change.item.key, values) if values else {}
    return {kind.key_field: values[kind.key_field]} | block if kind.key_field in values else block


def _change(change: Change, plan: Plan, outcome: Outcome | None) -> dict[str, Any]:
    before = _before(change, plan)
    kept = {name: value for name, value in before.items() if change.want and change.kind.applies(name, change.after)}
    data = {
        "address": change.name,
        "action": change.action,
        "fields": [
            {"name": name, "before": field.before, "after": field.after, "secret": change.kind.field(name).secret}
            for name, field in change.fields.items()
        ],
        "before": _whole(change, before) if change.have else None,
        "after": _whole(change, kept | _wanted(change, plan)) if change.want else None,
        "notes": [*(finding.text for finding in change.found(Sort.ON_REVERT)), *change.notes],
        "origin": change.origin,
        "held": change.held or None,
        "changed_by": change.author and change.author._asdict(),
    }
    if outcome:
        data |= {"status": "held" if change.held else outcome.status(change), "error": outcome.failed.get(change)}
    return data


def plan_data(plan: Plan, outcome: Outcome | None = None, backup: Backup | None = None) -> dict[str, Any]:
    lists = ("destinations", "warnings", "unverified", "unsent", "skipped", "kept", "released", "lasting")
    about_rules = ("rules_changed", "violations")
    data: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "url": plan.url,
        "server_version": plan.server_version,
        "environment": plan.environment,
        "base": plan.base,
        "summary": {action: plan.counts[action] for action in ("create", "update", "delete")}
        | {"held": len(plan.held)},
        "changes": [_change(change, plan, outcome) for change in plan.changes],
        "resends": [_change(change, plan, outcome) for change in plan.resends],
        **{name: [entry._asdict() for entry in getattr(plan, name)] for name in (*lists, *about_rules)},
        "new_variables": list(plan.new_variables),
        "owner": plan.owner,
        "token_expires": plan.token_expires,
    }
    if outcome:
        for status in ("done", "failed", "not_tried"):
            data[status] = [change.name for change in outcome.changes if outcome.status(change) == status]
        data |= {"interrupted": outcome.interrupted, "error": outcome.unconfirmed or None}
        data["backup"] = backup and backup._asdict() | {"path": str(backup.path)}
    hidden: dict[str, Any] = map_texts(data, hide)  # it also goes to files, and a name may hold a secret
    return hidden


def render_json(plan: Plan, outcome: Outcome | None = None, backup: Backup | None = None) -> str:
    return json.dumps(plan_data(plan, outcome, backup), indent=2)
