"""What an operator does to a deployment outside the API: install it, add people and templates, upgrade it."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta

from reconciler.base.errors import ReconcilerError
from reconciler.sandbox import model_config, roles, tokens
from reconciler.sandbox.releases import ALL, Release
from reconciler.sandbox.state import Group, Key, Organization, Provider, State, Template, User, new_id

_DEFAULT_ORGANIZATION = "coder"
_TOKEN_LIFETIME = timedelta(days=7)


def install(state: State, organizations: Iterable[str]) -> None:
    for name in dict.fromkeys((_DEFAULT_ORGANIZATION, *organizations)):
        _add_organization(state, name)
    everywhere = dict.fromkeys(state.organizations_by_name, roles.MEMBER)
    add_user(state, "owner", ["owner"], everywhere)
    add_user(state, "org-admin", [], {_DEFAULT_ORGANIZATION: "organization-admin"})
    add_user(state, "auditor", ["auditor"], everywhere)
    add_user(state, "member", [], everywhere)
    add_user(state, "tester", [], dict.fromkeys(everywhere, (roles.AGENTS_ACCESS, roles.WORKSPACE_BAN)))
    for name in ("docker", "payments-python"):
        add_template(state, _DEFAULT_ORGANIZATION, name, deprecated=False, description="", shared=True)


def _add_organization(state: State, name: str) -> None:
    if len(name) > 32 or name == "default" or not re.fullmatch("[A-Za-z0-9]+(-[A-Za-z0-9]+)*", name):
        raise ReconcilerError(
            f"{name!r} cannot name an organization. Use 1 to 32 letters, digits and inner hyphens, and not `default`."
        )
    check_free("An organization", name.lower(), state.organizations_by_name)
    organization = Organization(name, created_at=state.now())
    state.organizations[organization.id] = state.organizations_by_name[name.lower()] = organization
    organization.groups[organization.id] = Group(organization.id, "Everyone", organization.members)
    state.group_organizations[organization.id] = organization
    if state.licensed:
        add_group(state, name, "platform", ())


def add_user(
    state: State, name: str, site_roles: Iterable[str], organization_roles: Mapping[str, str | Iterable[str]]
) -> User:
    """As in Coder, a new user joins the default organization."""
    check_free("A user", name.lower(), state.users_by_name)
    user = User(name, tokens.new_token(), datetime.now(UTC) + _TOKEN_LIFETIME, (*site_roles,), created_at=state.now())
    for role in user.roles:
        check_choice("site role", role, roles.SITE_ROLES)
    for reference, names in {"default": roles.MEMBER, **organization_roles}.items():
        held = frozenset([roles.MEMBER, *([names] if isinstance(names, str) else names)])
        for role in sorted(held):
            check_choice("organization role", role, roles.ORGANIZATION_ROLES)
        user.organization_roles[organization_named(state, reference).id] = held
    for organization_id in user.organization_roles:
        state.organizations[organization_id].members[user.id] = user
    state.users[user.id] = state.users_by_name[name.lower()] = user
    state.users_by_token_id[tokens.token_id(user.token)] = user
    return user


def add_group(state: State, organization_name: str, name: str, members: Iterable[str]) -> Group:
    organization = organization_named(state, organization_name)
    check_free("A group", name, [group.name for group in organization.groups.values()])
    users = [user_named(state, member) for member in members]
    group = Group(new_id(), name, {user.id: user for user in users})
    organization.groups[group.id] = group
    state.group_organizations[group.id] = organization
    return group


def add_template(
    state: State, organization_name: str, name: str, deprecated: bool, description: str, shared: bool
) -> Template:
    organization = organization_named(state, organization_name)
    check_free("A template", name.lower(), organization.templates)
    template = Template(organization.id, name, description, deprecated, shared, created_at=state.now())
    state.templates[template.id] = organization.templates[name.lower()] = template
    return template


def seed_provider(state: State, name: str, kind: str, base_url: str, keys: Iterable[str]) -> None:
    """Seeding skips the API's validation."""
    check_free("A provider", name, state.providers_by_name)
    provider = Provider(name, kind, base_url, enabled=True, display_name=name, created_at=state.now())
    provider.keys = [Key(secret, created_at=state.now()) for secret in keys]
    if kind == "bedrock":
        provider.settings = {"region": "us-east-1"}
    state.providers[provider.id] = state.providers_by_name[name] = provider
    state.seeded_providers.append({"type": kind, "name": name, "base_url": base_url})


def upgrade(state: State, release: Release) -> None:
    if ALL.index(release.name) < ALL.index(state.release.name):
        raise ReconcilerError(f"Coder {state.release.name} cannot be downgraded to {release.name}.")
    if release.per_organization and not state.release.per_organization:
        # Models and MCP servers already sit in the default organization, granted to Everyone.
        organization = state.default_organization
        organization.overrides.clear()
        for model in organization.models.values():
            model.model_config = model_config.without_cost(model.model_config)
        allowed = set(state.template_allowlist)
        for template in state.templates.values():
            template.agents_allowed = not allowed or template.id in allowed
        state.template_allowlist = []
    state.release = release


def organization_named(state: State, name: str) -> Organization:
    organization = state.find_organization(name)
    if organization is None:
        raise ReconcilerError(f"The sandbox has no organization {name!r}.")
    return organization


def user_named(state: State, name: str) -> User:
    user = state.find_user(name)
    if user is None:
        raise ReconcilerError(f"The sandbox has no user {name!r}.")
    return user


def check_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ReconcilerError(f"The sandbox has no {what} {value!r}. Choose one of {', '.join(choices)}.")


def check_free(what: str, name: str, taken: Collection[str]) -> None:
    if name in taken:
        raise ReconcilerError(f"{what} named {name!r} is already in the sandbox.")
