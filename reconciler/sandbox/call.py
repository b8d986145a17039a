"""One authenticated request, as a handler sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from reconciler.sandbox import roles
from reconciler.sandbox.audit_trail import Entry
from reconciler.sandbox.decoding import NIL_UUID, as_uuid, decode, holds_nul, parse
from reconciler.sandbox.state import Organization, State, User
from reconciler.sandbox.wire import Json, Refusal, Request, forbidden, not_found


@dataclass
class Call:
    state: State
    request: Request
    user: User
    params: dict[str, str]
    ignored_fields: Sequence[str] = ()
    audit_entries: list[Entry] = field(default_factory=list)

    @cached_property
    def organization(self) -> Organization:
        """The one in the path. A deployment-wide route works on the default one."""
        if "org" not in self.params:
            return self.state.default_organization
        organization = self.state.find_organization(self.params["org"])
        if organization is None or not self.can("read", "organization", organization):
            raise not_found()
        return organization

    @cached_property
    def subject(self) -> User:
        """The user in the path."""
        user = self.user if self.params["user"] == "me" else self.state.find_user(self.params["user"])
        if user is None or not (user is self.user or roles.allowed_anywhere(self.user, "read", "user")):
            raise not_found()
        return user

    def can(self, action: str, resource: str, organization: Organization | None = None) -> bool:
        return roles.allowed(self.user, action, resource, organization.id if organization else "")

    def need(self, action: str, resource: str, organization: Organization | None = None) -> None:
        if not self.can(action, resource, organization):
            raise forbidden()

    def need_or_hide(self, action: str, resource: str, organization: Organization | None = None) -> None:
        if not self.can(action, resource, organization):
            raise not_found()

    def need_licence(self, feature: str) -> None:
        if not self.state.licensed:
            raise Refusal(403, f"{feature} is a Premium feature. Contact sales!")

    def uuid(self, param: str, message: str = "") -> str:
        parsed = as_uuid(self.params[param])
        if parsed is None:
            raise Refusal(400, message or f'Invalid UUID "{self.params[param]}".')
        return parsed

    def number(self, name: str, default: int = 0) -> int:
        text = self.request.query.get(name) or "0"
        if not (text.isascii() and text.isdigit() and len(text) < 10):
            detail = f'Query param "{name}" must be a valid 32-bit positive integer: {text}'
            raise Refusal(400, "Query parameters have invalid values.", validations=[(name, detail)])
        return int(text) or default

    def offset(self, ids: list[str]) -> int:
        """Where a page starts in these rows, by `offset` and `after_id`."""
        after = self.request.query.get("after_id")
        return self.number("offset") + (ids.index(after) + 1 if after in ids else 0)

    def body(self, shape: Json, cap: int | None = None, failure: str = "An internal server error occurred.") -> Json:
        """`failure` is the route's message for text that the database cannot hold."""
        release = self.state.release
        cap = cap or release.body_cap
        if cap and len(self.request.raw) > cap:
            detail = (
                f"Maximum request body size is {cap} bytes." if release.body_cap else "http: request body too large"
            )
            raise Refusal(413, "Request body too large.", detail)
        try:
            body: Json = decode(_without(parse(self.request.raw), self.ignored_fields), shape)
        except (ValueError, ArithmeticError, RecursionError) as error:
            raise Refusal(400, "Request body must be valid JSON.", f"json: {error}") from None
        if holds_nul(body):
            raise Refusal(500, failure, 'pq: invalid byte sequence for encoding "UTF8": 0x00')
        return body

    def audit(
        self,
        resource_type: str,
        action: str,
        resource_id: str = NIL_UUID,
        target: str = "",
        organization: Organization | None = None,
    ) -> Entry:
        """Opens a row of the audit log. It is written when the request ends, also if that is in a refusal."""
        self.audit_entries.append(Entry(resource_type, action, resource_id, target, organization))
        return self.audit_entries[-1]

    def audit_if_changed(self, entry: Entry, before: Json, after: Json) -> None:
        entry.compare(before, after)
        if not entry.diff:
            self.audit_entries.remove(entry)


def _without(body: Any, dotted_keys: Iterable[str]) -> Any:
    for dotted in dotted_keys:
        *parents, last = dotted.split(".")
        holder = body
        for key in parents:
            holder = holder.get(key) if isinstance(holder, dict) else None
        if isinstance(holder, dict):
            holder.pop(last, None)
    return body
