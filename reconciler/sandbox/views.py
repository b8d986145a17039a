"""The JSON for users, groups and organizations, which many routes embed."""

from collections.abc import Iterable

from reconciler.sandbox.state import Group, Organization, User
from reconciler.sandbox.wire import Json


def minimal_user(user: User) -> Json:
    return {"id": user.id, "username": user.name}


def reduced_user(user: User) -> Json:
    return {**minimal_user(user), "email": user.email, "status": "active", "login_type": "password", **user.times()}


def full_user(user: User) -> Json:
    return {
        **reduced_user(user),
        "organization_ids": list(user.organization_roles),
        "roles": role_list(user.roles),
        "has_ai_seat": False,
    }


def role_list(names: Iterable[str]) -> list[Json]:
    return [{"name": name, "display_name": _title(name)} for name in names]


def minimal_organization(organization: Organization) -> Json:
    return {"id": organization.id, "name": organization.name, "display_name": _title(organization.name), "icon": ""}


def organization_fields(organization: Organization) -> Json:
    return {
        "organization_id": organization.id,
        "organization_name": organization.name,
        "organization_display_name": _title(organization.name),
    }


def group_without_members(organization: Organization, group: Group) -> Json:
    return {
        "id": group.id,
        "name": group.name,
        "display_name": "",
        **organization_fields(organization),
        "members": [],
        "total_member_count": len(group.members),
        "avatar_url": "",
        "quota_allowance": 0,
        "source": "user",
    }


def _title(name: str) -> str:
    return name.replace("-", " ").title()
