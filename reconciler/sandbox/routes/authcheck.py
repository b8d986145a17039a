"""Asking what a token may do."""

from reconciler.sandbox import roles
from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import MapOf, as_uuid
from reconciler.sandbox.releases import V2
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import State
from reconciler.sandbox.wire import Json, Refusal

routes = Routes()

_MAX_LOOKUPS = 10
_OBJECT = {"resource_type": str, "organization_id": str, "owner_id": str, "resource_id": str, "any_org": bool}


@routes.on("POST", f"{V2}/authcheck")
def check(call: Call) -> Json:
    checks = call.body({"checks": MapOf({"object": _OBJECT, "action": str})}).get("checks", {})
    lookups = sum(bool(check.get("object", {}).get("resource_id")) for check in checks.values())
    if lookups > _MAX_LOOKUPS:
        message = f'Endpoint only supports using "resource_id" field {_MAX_LOOKUPS} times, found {lookups} usages.'
        raise Refusal(400, message)
    return {key: _decide(call, key, check.get("action", ""), check.get("object", {})) for key, check in checks.items()}


def _decide(call: Call, key: str, action: str, target: Json) -> bool:
    resource = target.get("resource_type")
    if not resource:
        raise Refusal(400, f'Object\'s "resource_type" field must be defined for key "{key}".')
    organization_id: str | None = target.get("organization_id", "")
    if target.get("resource_id"):
        organization_id = _organization_of(call.state, resource, target["resource_id"])
    if organization_id is None or not roles.known(call.state, resource):
        return False
    if target.get("owner_id") in ("me", call.user.id):
        candidates = call.user.organization_roles if target.get("any_org") else [organization_id]
        return any(roles.owns(call.state, call.user, action, resource, candidate) for candidate in candidates)
    if target.get("any_org"):
        return roles.allowed_anywhere(call.user, action, resource)
    return roles.allowed(call.user, action, resource, organization_id)


def _organization_of(state: State, resource: str, reference: str) -> str | None:
    """None if the object does not exist, and empty if it is in no organization."""
    row_id = as_uuid(reference)
    if row_id is None:
        raise Refusal(400, f'Object "{resource}" id is not a valid uuid.')
    if resource == "template":
        return state.templates[row_id].organization_id if row_id in state.templates else None
    if resource == "group":
        return state.group_organizations[row_id].id if row_id in state.group_organizations else None
    if resource in ("user", "workspace"):
        return "" if resource == "user" and row_id in state.users else None
    raise Refusal(400, f'Object type "{resource}" does not support "resource_id" field.')
