"""What Coder's built-in roles may do."""

from reconciler.sandbox.releases import ALL, ONLY_MAIN, SINCE_2_37, SINCE_2_39
from reconciler.sandbox.state import Organization, Shared, State, User

_ACTIONS = frozenset({"create", "read", "update", "delete", "share"})
_READ = frozenset({"read"})
_PEOPLE = ("group", "organization_member", "user")

_ONLY_IN = {
    **dict.fromkeys(("ai_model_price", "chat_model_config", "mcp_server_config"), SINCE_2_37),
    "chat_project": SINCE_2_39,
    "organization_skill": ONLY_MAIN,
}
_RESOURCES = {"ai_provider", "audit_log", "deployment_config", "organization", "template", "user_skill", "workspace"}
_RESOURCES |= {*_PEOPLE, *_ONLY_IN, "chat"}

_ADMIN = dict.fromkeys(_RESOURCES, _ACTIONS)
_AUDITOR = dict.fromkeys(
    ("audit_log", "chat_model_config", "organization", "organization_skill", "template", *_PEOPLE), _READ
)
_TEMPLATE_ADMIN = {**dict.fromkeys(("organization", *_PEOPLE), _READ), "template": _ACTIONS}
_USER_ADMIN = {**dict.fromkeys(_PEOPLE, _ACTIONS), "organization": _READ}

SITE_ROLES = {
    "owner": _ADMIN,
    "auditor": {**_AUDITOR, "deployment_config": _READ},
    "template-admin": _TEMPLATE_ADMIN,
    "user-admin": _USER_ADMIN,
}
MEMBER = "organization-member"
AGENTS_ACCESS = "agents-access"
WORKSPACE_BAN = "organization-workspace-creation-ban"
ORGANIZATION_ROLES = {
    # Deployment-wide types are included, as in Coder: a check that names the organization gets a false yes.
    "organization-admin": _ADMIN,
    "organization-auditor": _AUDITOR,
    "organization-template-admin": _TEMPLATE_ADMIN,
    "organization-user-admin": _USER_ADMIN,
    MEMBER: {"organization": _READ},
    # These two bear only on what the user owns.
    AGENTS_ACCESS: {},
    WORKSPACE_BAN: {},
}


def known(state: State, resource: str) -> bool:
    return resource in _RESOURCES and state.release.name in _ONLY_IN.get(resource, ALL)


def allowed(user: User, action: str, resource: str, organization_id: str = "") -> bool:
    if any(action in SITE_ROLES[role].get(resource, ()) for role in user.roles):
        return True
    held = user.organization_roles.get(organization_id, ())
    return any(action in ORGANIZATION_ROLES[role].get(resource, ()) for role in held)


def owns(state: State, user: User, action: str, resource: str, organization_id: str) -> bool:
    """Whether the user may do this to an object of their own. A site role outranks an organization's ban."""
    if resource not in ("chat", "workspace") or allowed(user, action, resource):
        return True
    held = user.organization_roles.get(organization_id, frozenset())
    if resource == "workspace":
        return bool(held) and not (WORKSPACE_BAN in held and action in ("create", "delete"))
    by_default = bool(held) and state.release.members_can_chat
    return by_default or AGENTS_ACCESS in held or allowed(user, action, resource, organization_id)


def allowed_anywhere(user: User, action: str, resource: str) -> bool:
    return any(allowed(user, action, resource, organization_id) for organization_id in ("", *user.organization_roles))


def granted(user: User, organization: Organization, row: Shared) -> bool:
    """Whether the row's access list lets the user read it."""
    return user.id in organization.members and (
        user.id in row.users or any(user.id in organization.groups[group].members for group in row.groups)
    )
