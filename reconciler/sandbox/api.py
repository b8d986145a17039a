"""Answering one request from the state: route, authenticate, handle, audit."""

from collections.abc import Sequence
from functools import cache
from urllib.parse import unquote

from reconciler.sandbox import audit_trail, tokens
from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import Release
from reconciler.sandbox.routes import ROUTES
from reconciler.sandbox.routing import Branch, Route, build_tree, check_parents
from reconciler.sandbox.state import State, User
from reconciler.sandbox.wire import Refusal, Request, Response, no_route

_DASHBOARD = (
    '<!doctype html>\n<html lang="en"><head><title>Coder</title></head><body><div id="root"></div></body></html>\n'
)


def answer(
    state: State, request: Request, request_id: str, ignored_fields: Sequence[str] = (), user: User | None = None
) -> Response:
    """The caller holds the state's lock. Giving a `user` stands for a dashboard session, which needs no token."""
    segments = [unquote(segment) for segment in request.path.split("/") if segment]
    if segments[:2] not in (["api", "v2"], ["api", "experimental"]):
        return Response.text(200, _DASHBOARD, "text/html")
    methods, params = _tree(state.release).find(segments)
    route = methods.get(request.method)
    if route and route.public:
        return Response.json(route.status, route.handler(state))
    if not methods and not params:
        return no_route().response()
    try:
        call = Call(state, request, user or tokens.authenticate(state, request), params, ignored_fields)
        check_parents(call)
    except Refusal as refusal:
        return refusal.response()
    if route is None:
        return Response(405) if methods else no_route().response()
    response = _handle(route, call)
    for entry in call.audit_entries:
        audit_trail.record(state, entry, call.user, request, request_id, response.status)
    return response


def _handle(route: Route, call: Call) -> Response:
    try:
        result = route.handler(call)
    except Refusal as refusal:
        return refusal.response()
    return Response(204) if result is None else Response.json(route.status, result)


@cache
def _tree(release: Release) -> Branch:
    return build_tree(ROUTES, release)
