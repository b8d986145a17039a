"""The access lists of models, MCP servers and organization skills."""

from collections.abc import Collection, Iterator

from reconciler.sandbox import views
from reconciler.sandbox.audit_trail import Entry
from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import MapOf, as_uuid
from reconciler.sandbox.releases import ONLY_MAIN, SINCE_2_37, V2
from reconciler.sandbox.routes import mcp_servers, models, skills
from reconciler.sandbox.routing import CHAT, Routes
from reconciler.sandbox.state import McpServer, Model, Shared, Skill
from reconciler.sandbox.wire import Json, Refusal, no_route

routes = Routes()


@routes.on("GET", f"{models.ONE}/acl", SINCE_2_37)
def read_model_acl(call: Call) -> Json:
    model = _model(call)
    if call.state.model_acl_shape == "lists":
        return _lists(call, model)
    return {
        "user_roles": dict.fromkeys(sorted(model.users), "read"),
        "group_roles": dict.fromkeys(sorted(model.groups), "read"),
    }


@routes.on("PATCH", f"{models.ONE}/acl", SINCE_2_37)
def update_model_acl(call: Call) -> None:
    model = _model(call)
    entry = call.audit(models.RESOURCE, "write", model.id, model.display_name, call.organization)
    _update(call, model, "chat model", entry)


@routes.on("GET", f"{models.ONE.replace(CHAT, V2)}/acl/available", SINCE_2_37)
def available_for_model(call: Call) -> Json:
    """This route arrived together with the `lists` shape."""
    if call.state.model_acl_shape != "lists":
        raise no_route()
    _model(call)
    return _available(call)


@routes.on("GET", f"{mcp_servers.ONE}/acl", SINCE_2_37)
def read_server_acl(call: Call) -> Json:
    return _lists(call, _server(call))


@routes.on("PATCH", f"{mcp_servers.ONE}/acl", SINCE_2_37)
def update_server_acl(call: Call) -> None:
    server = _server(call)
    _update(call, server, "MCP server config", mcp_servers.audit(call, "write", server))


@routes.on("GET", f"{mcp_servers.ONE.replace(CHAT, V2)}/acl/available", SINCE_2_37)
def available_for_server(call: Call) -> Json:
    _server(call)
    return _available(call)


@routes.on("GET", f"{skills.ORGANIZATION}/{{name}}/acl", ONLY_MAIN)
def read_skill_acl(call: Call) -> Json:
    return _lists(call, _skill(call))


@routes.on("PATCH", f"{skills.ORGANIZATION}/{{name}}/acl", ONLY_MAIN)
def update_skill_acl(call: Call) -> None:
    skill = _skill(call)
    entry = call.audit(skills.RESOURCE, "write", skill.id, skill.name, call.organization)
    _update(call, skill, "organization skill", entry)


def _skill(call: Call) -> Skill:
    skill = skills.find(call)
    call.need_or_hide("share", skills.RESOURCE, call.organization)
    return skill


def _model(call: Call) -> Model:
    model = models.find(call)
    call.need_or_hide("share", models.RESOURCE, call.organization)
    return model


def _server(call: Call) -> McpServer:
    server = mcp_servers.find(call)
    call.need_or_hide("share", mcp_servers.RESOURCE, call.organization)
    return server


def _lists(call: Call, row: Shared) -> Json:
    organization = call.organization
    users = [views.minimal_user(call.state.users[user_id]) for user_id in sorted(row.users)]
    groups = [
        views.group_without_members(organization, organization.groups[group_id]) for group_id in sorted(row.groups)
    ]
    return {
        "users": [{**user, "role": "read"} for user in users],
        "groups": [{**group, "role": "read"} for group in groups],
    }


def _available(call: Call) -> Json:
    organization, text = call.organization, call.request.query.get("q", "").lower()
    limit = call.number("limit") or None
    users = sorted(
        (user for user in organization.members.values() if text in user.email.lower()),
        key=lambda user: user.name.lower(),
    )
    offset = call.offset([user.id for user in users])
    groups = sorted(
        (group for group in organization.groups.values() if text in group.name.lower()),
        key=lambda group: group.name.lower(),
    )
    return {
        "users": [views.reduced_user(user) for user in users[offset:][:limit]],
        "groups": [views.group_without_members(organization, group) for group in groups[:limit]],
    }


def _update(call: Call, row: Shared, noun: str, entry: Entry) -> None:
    """Sparse: an id that is not named keeps its grant."""
    body = call.body({"user_roles": MapOf(str), "group_roles": MapOf(str)})
    users, groups = body.get("user_roles", {}), body.get("group_roles", {})
    state, organization = call.state, call.organization
    problems = [
        *(("user_roles", detail) for detail in _problems(users, noun, state.users, organization.members)),
        *(
            ("group_roles", detail)
            for detail in _problems(groups, noun, state.group_organizations, organization.groups)
        ),
    ]
    if problems:
        raise Refusal(400, f"Invalid request to update {noun} ACL.", validations=problems)
    before = _columns(row)
    row.users, row.groups, row.updated_at = _changed(row.users, users), _changed(row.groups, groups), state.now()
    entry.compare(before, _columns(row))


def _problems(changes: dict[str, str], noun: str, existing: Collection[str], local: Collection[str]) -> Iterator[str]:
    seen = set()
    for key, role in changes.items():
        principal = as_uuid(key)
        if role not in ("read", ""):
            yield f'role "{role}" is not a valid {noun} role'
        elif principal is None:
            yield f"{key} is not a valid UUID."
        elif principal in seen:
            yield f"duplicate entries for ID {principal}"
        elif role and principal not in existing:
            yield f"ID {principal} does not exist"
        elif role and principal not in local:
            yield f"ID {principal} does not belong to organization"
        seen.add(principal)


def _changed(granted: frozenset[str], changes: dict[str, str]) -> frozenset[str]:
    merged = dict.fromkeys(granted, "read") | {as_uuid(key) or key: role for key, role in changes.items()}
    return frozenset(principal for principal, role in merged.items() if role)


def _columns(row: Shared) -> Json:
    grant = {"permissions": ["read"]}
    return {"user_acl": dict.fromkeys(sorted(row.users), grant), "group_acl": dict.fromkeys(sorted(row.groups), grant)}
