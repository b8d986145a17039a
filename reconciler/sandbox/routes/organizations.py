"""Organizations, their groups and their members."""

from reconciler.sandbox import roles, views
from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import V2
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import Group, Organization
from reconciler.sandbox.wire import Json, not_found

routes = Routes()

_ONE = f"{V2}/organizations/{{org}}"


@routes.on("GET", f"{V2}/organizations")
def list_organizations(call: Call) -> list[Json]:
    """Coder promises no order, so the default organization is not put first."""
    ids = call.state.organizations if call.can("read", "organization") else call.user.organization_roles
    return [_view(call, call.state.organizations[organization_id]) for organization_id in sorted(ids)]


@routes.on("GET", _ONE)
def read(call: Call) -> Json:
    return _view(call, call.organization)


def _view(call: Call, organization: Organization) -> Json:
    is_default = organization is call.state.default_organization
    return {
        **views.minimal_organization(organization),
        "description": "",
        "is_default": is_default,
        **organization.times(),
    }


@routes.on("GET", f"{_ONE}/groups")
def list_groups(call: Call) -> list[Json]:
    return [_group(call, group) for group in _readable_groups(call)]


@routes.on("GET", f"{_ONE}/groups/{{name}}")
def read_group(call: Call) -> Json:
    fold = str.lower if call.state.release.per_organization else str
    for group in _readable_groups(call):
        if fold(group.name) == fold(call.params["name"]):
            return _group(call, group)
    raise not_found()


def _readable_groups(call: Call) -> list[Group]:
    call.need_licence("Template RBAC")
    every = call.can("read", "group", call.organization)
    groups = [group for group in call.organization.groups.values() if every or call.user.id in group.members]
    return sorted(groups, key=lambda group: group.name.lower() if call.state.release.per_organization else group.id)


def _group(call: Call, group: Group) -> Json:
    every = call.can("read", "group", call.organization)
    members = [views.reduced_user(user) for user in group.members.values() if every or user is call.user]
    return {**views.group_without_members(call.organization, group), "members": members}


@routes.on("GET", f"{_ONE}/members")
def list_members(call: Call) -> list[Json]:
    organization = call.organization
    every = call.can("read", "organization_member", organization)
    return [
        {
            "user_id": user.id,
            "organization_id": organization.id,
            "username": user.name,
            "email": user.email,
            "status": "active",
            "roles": views.role_list(sorted(user.organization_roles[organization.id] - {roles.MEMBER})),
            "global_roles": views.role_list(user.roles),
            **user.times(),
        }
        for user in organization.members.values()
        if every or user is call.user
    ]
