"""One module per route family."""

from reconciler.sandbox.routes import (
    acl,
    audit,
    authcheck,
    deployment,
    mcp_servers,
    memories,
    models,
    organizations,
    overrides,
    projects,
    prompts,
    providers,
    settings,
    skills,
    templates,
    users,
)

ROUTES = (
    *acl.routes,
    *audit.routes,
    *authcheck.routes,
    *deployment.routes,
    *mcp_servers.routes,
    *memories.routes,
    *models.routes,
    *organizations.routes,
    *overrides.routes,
    *projects.routes,
    *prompts.routes,
    *providers.routes,
    *settings.routes,
    *skills.routes,
    *templates.routes,
    *users.routes,
)
