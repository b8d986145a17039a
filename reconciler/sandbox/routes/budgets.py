"""Monthly spending limits: a group's for each of its members, and one user's override."""

from datetime import UTC, datetime, timedelta

from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import NIL_UUID, as_uuid, identifier
from reconciler.sandbox.releases import V2
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import Budget, Group, Organization, timestamp
from reconciler.sandbox.wire import Json, Refusal, not_found, validate

routes = Routes()

_GROUP = f"{V2}/groups/{{group}}/ai/budget"
_USER = f"{V2}/users/{{user}}/ai/budget/override"
_LIMIT = "spend_limit_micros"
_MAX_LIMIT = 10**12
_MAX_GROUPS = 100


@routes.on("GET", _GROUP)
def read_for_group(call: Call) -> Json:
    _, group = _group_in_path(call)
    return _view(group.budget)


@routes.on("PUT", _GROUP)
def put_for_group(call: Call) -> Json:
    organization, group = _group_in_path(call)
    entry = call.audit("group_ai_budget", "write", group.id, group.name, organization)
    limit = _limit(call.body({_LIMIT: int}))
    call.need_or_hide("update", "group", organization)
    old, group.budget = group.budget, _replaced(call, group.budget, group, limit)
    entry.compare(_amount(old), _amount(group.budget))
    return _view(group.budget)


@routes.on("DELETE", _GROUP)
def delete_for_group(call: Call) -> None:
    organization, group = _group_in_path(call)
    call.need_or_hide("update", "group", organization)
    if group.budget is None:
        raise not_found()
    call.audit("group_ai_budget", "delete", group.id, group.name, organization).compare(_amount(group.budget), {})
    group.budget = None


@routes.on("GET", _USER)
def read_for_user(call: Call) -> Json:
    call.need_licence("AI Gateway")
    return {"user_id": call.subject.id, **_view(call.subject.budget)}


@routes.on("PUT", _USER)
def put_for_user(call: Call) -> Json:
    call.need_licence("AI Gateway")
    user, body = call.subject, call.body({"group_id": identifier, _LIMIT: int})
    if body.get("group_id", NIL_UUID) == NIL_UUID:
        validate([("group_id", "required", NIL_UUID)])
    limit = _limit(body)
    organization, group = _group(call, body["group_id"])
    entry = call.audit("user_ai_budget_override", "write", user.id, user.name, organization)
    _need_to_override(call, organization)
    if user.id not in group.members:
        problem = ("group_id", "user must be a member of this group")
        raise Refusal(400, "User is not a member of the referenced group.", validations=[problem])
    old, user.budget = user.budget, _replaced(call, user.budget, group, limit)
    entry.compare(_override_columns(old), _override_columns(user.budget))
    return read_for_user(call)


@routes.on("DELETE", _USER)
def delete_for_user(call: Call) -> None:
    call.need_licence("AI Gateway")
    user = call.subject
    if user.budget is None:
        raise not_found()
    organization = call.state.group_organizations[user.budget.group.id]
    entry = call.audit("user_ai_budget_override", "delete", user.id, user.name, organization)
    _need_to_override(call, organization)
    entry.compare(_override_columns(user.budget), {})
    user.budget = None


@routes.on("GET", f"{V2}/organizations/{{org}}/groups/ai/spend")
def list_spending(call: Call) -> Json:
    """Nothing is ever spent here. A group that is unknown or unreadable is left out."""
    call.need_licence("Template RBAC")
    named = [as_uuid(text.strip()) for value in call.request.repeated("group_ids") for text in value.split(",")]
    if not named or None in named or call.request.query.keys() != {"group_ids"}:
        problem = ("group_ids", 'Query param "group_ids" must be a list of UUIDs, and the only one')
        raise Refusal(400, "Query parameters have invalid values.", validations=[problem])
    if len(named) > _MAX_GROUPS:
        raise Refusal(400, f"group_ids has {len(named)} entries, maximum is {_MAX_GROUPS}.")
    start = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return {
        "period_start": timestamp(start),
        "period_end": timestamp((start + timedelta(days=31)).replace(day=1)),
        "groups": [
            _spending(group)
            for group_id, group in sorted(call.organization.groups.items())
            if group_id in named and _readable(call, call.organization, group)
        ],
    }


def _spending(group: Group) -> Json:
    total = None
    if group.budget:
        budgets = (user.budget or group.budget for user in group.members.values())
        total = sum(budget.limit for budget in budgets if budget.group is group)
    limit = group.budget.limit if group.budget else None
    return {"group_id": group.id, _LIMIT: limit, "total_spend_limit_micros": total, "current_spend_micros": 0}


def _group_in_path(call: Call) -> tuple[Organization, Group]:
    """Coder checks the licence for groups before the one for spending."""
    call.need_licence("Template RBAC")
    return _group(call, call.uuid("group"))


def _group(call: Call, group_id: str) -> tuple[Organization, Group]:
    organization = call.state.group_organizations.get(group_id)
    if organization is None or not _readable(call, organization, organization.groups[group_id]):
        raise not_found()
    return organization, organization.groups[group_id]


def _readable(call: Call, organization: Organization, group: Group) -> bool:
    return call.user.id in group.members or call.can("read", "group", organization)


def _need_to_override(call: Call, organization: Organization) -> None:
    call.need_or_hide("update", "user")
    call.need_or_hide("update", "group", organization)


def _limit(body: Json) -> int:
    """An omitted limit is 0, which blocks all use."""
    limit: int = body.get(_LIMIT, 0)
    if limit < 0:
        validate([(_LIMIT, "gte", str(limit))])
    if limit > _MAX_LIMIT:
        raise Refusal(400, "Invalid AI spend limit.", validations=[(_LIMIT, f"Must not exceed {_MAX_LIMIT}.")])
    return limit


def _replaced(call: Call, old: Budget | None, group: Group, limit: int) -> Budget:
    now = call.state.now()
    return Budget(group, limit, created_at=old.created_at if old else now, updated_at=now)


def _view(budget: Budget | None) -> Json:
    if budget is None:
        raise not_found()
    return {"group_id": budget.group.id, _LIMIT: budget.limit, **budget.times()}


def _amount(budget: Budget | None) -> Json:
    return {"spend_limit": f"${budget.limit / 1_000_000:.2f}"} if budget else {}


def _override_columns(budget: Budget | None) -> Json:
    return {"group_id": budget.group.id, "group_name": budget.group.name, **_amount(budget)} if budget else {}
