"""Whether the deployment has the licence that prices and budgets need."""

from reconciler.coder.abilities import ENTITLEMENTS, Unsupported
from reconciler.coder.server import Server

FEATURES = ("aibridge", "template_rbac")
"""The AI Gateway, and groups."""


def is_licensed(server: Server) -> bool:
    route = server.route(ENTITLEMENTS)
    features = (server.get(route).get("features") or {}) if route else {}
    # A server that has renamed a feature is taken to have it, and answers for itself.
    return bool(route) and all(features[name].get("enabled", True) for name in FEATURES if name in features)


def require_licence(server: Server) -> None:
    if not is_licensed(server):
        raise Unsupported(
            "needs a Coder licence with the AI Gateway, and this deployment has none or has the gateway turned off. "
            "Add one, or remove the section."
        )
