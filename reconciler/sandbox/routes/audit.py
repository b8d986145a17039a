"""Searching the audit log."""

import shlex
from datetime import date
from itertools import islice

from reconciler.sandbox import roles, views
from reconciler.sandbox.audit_trail import EVERY_ROW, search_terms
from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import as_uuid
from reconciler.sandbox.releases import V2
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import State
from reconciler.sandbox.wire import Json, Refusal, forbidden

routes = Routes()

_COUNT_CAP = 2000
_ACTIONS = ("create", "write", "delete", "start", "stop", "login", "logout", "register")
# Valid in a search, though nothing in the sandbox writes them.
_OTHER_TYPES = ("api_key", "chat", "group", "license", "organization", "organization_member", "user", "workspace")


@routes.on("GET", f"{V2}/audit")
def search(call: Call) -> Json:
    if not roles.allowed_anywhere(call.user, "read", "audit_log"):
        raise forbidden()
    limit, offset = call.number("limit", 100), call.number("offset")
    terms = _parse(call.state, call.request.query.get("q", ""))
    first, last = terms.pop("date_from", ""), terms.pop("date_to", "9999")
    candidates = min((call.state.audit_log.get(term, []) for term in (EVERY_ROW, *terms.items())), key=len)
    matches = (
        row
        for row in reversed(candidates)
        if terms.items() <= search_terms(row).items()
        and first <= row["time"][:10] <= last
        and roles.allowed(call.user, "read", "audit_log", row["organization_id"])
    )
    rows = list(islice(matches, max(_COUNT_CAP + 1, offset + limit)))
    return {
        "count": min(len(rows), _COUNT_CAP + 1),
        "count_cap": _COUNT_CAP,
        "audit_logs": [{**row, "user": views.full_user(row["user"])} for row in rows[offset : offset + limit]],
    }


def _parse(state: State, query: str) -> dict[str, str]:
    """The query is lower-cased and targets are not, so a target with a capital can never be found."""
    terms: dict[str, str] = {}
    key = "q"
    try:
        for word in shlex.split(query.lower()):
            key, value = word.split(":", 1) if ":" in word else ("resource_type", word)
            if key in terms:
                raise ValueError(f'Query param "{key}" provided more than once')
            terms[key] = _term(state, key, value)
    except ValueError as error:
        raise Refusal(400, "Invalid audit search query.", validations=[(key, str(error))]) from None
    return terms


def _term(state: State, key: str, value: str) -> str:
    term: str | None
    if key in ("resource_target", "username", "email"):
        term = value
    elif key in ("resource_id", "request_id"):
        term = as_uuid(value)
    elif key in ("date_from", "date_to"):
        term = date.fromisoformat(value).isoformat()
    elif key == "resource_type":
        term = value if value in state.release.audited or value in _OTHER_TYPES else None
    elif key == "action":
        term = value if value in _ACTIONS else None
    elif key == "organization":
        organization = state.find_organization(value)
        term = organization.id if organization else as_uuid(value)
    else:
        raise ValueError(f'"{key}" is not a valid query param')
    if term is None:
        raise ValueError(f'"{value}" is not a valid value for "{key}"')
    return term
