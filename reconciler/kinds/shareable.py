"""What models, MCP servers and organization skills have in common: one route family, and `access`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, override

from reconciler.base.address import Address
from reconciler.base.errors import ReconcilerError
from reconciler.coder.abilities import Family, Need, deployment_need, organization_need
from reconciler.coder.audit import Trail
from reconciler.coder.server import Row, segment
from reconciler.kinds import access, follow_ups
from reconciler.kinds.access import ACCESS, OPEN
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, interim, note, refusal, unfinished
from reconciler.resources.item import Found
from reconciler.resources.kind import Kind, Use
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Undeclared, Values


def _with_access(item: Found, names: Values) -> Found:
    return replace(item, values=item.values | {ACCESS: names})


def _is_restricted(change: Change) -> bool:
    return bool(change.after.get(ACCESS, OPEN) != OPEN)


class Shareable(Kind):
    undeclared = Undeclared.DELETED
    details: tuple[str, ...] = (ACCESS,)
    family: Family
    resource: str
    """Its name in `/authcheck` and in the audit log."""
    audit_key: str
    """The field by which the audit row of a deleted object is found."""

    def parse(self, live: Live, section: Section, row: Row) -> Found:
        raise NotImplementedError

    def body(self, live: Live, change: Change) -> Values:
        """The changed fields but `access`, as Coder takes them."""
        return change.wire(ACCESS)

    def stand_in(self, change: Change) -> Values:
        """Coder opens a new object to everyone. These values keep it harmless until its access list is in place."""
        return {"enabled": False} if _is_restricted(change) else {}

    def first_and_last(self, live: Live, change: Change) -> tuple[Values, Values]:
        """The body that creates the object, and the one, if any, that ends its time as a stand-in."""
        stand_in = self.stand_in(change)
        last = {name: change.after[name] for name, value in stand_in.items() if change.after[name] != value}
        return self.body(live, change) | stand_in, last

    def send(self, live: Live, change: Change, method: str, url: str, body: Values) -> Row:
        row: Row = live.send(method, url, body)
        return row

    @override
    def declared(self, key: str, spec: Any) -> Values:
        values = super().declared(key, spec)
        return values | {ACCESS: spec.access.normal()} if spec.access else values

    @override
    def unset(self, values: Values) -> Values:
        return {ACCESS: OPEN}

    @override
    def block(self, key: str, values: Values) -> Values:
        block: Values = super().block(key, values)
        if ACCESS in block:
            block[ACCESS] = {who: names for who, names in block[ACCESS].items() if names}
        return block

    def list_url(self, live: Live, address: Address) -> str:
        return live.server.path(self.family, live.organization(address))

    def url(self, live: Live, item: Found) -> str:
        return f"{self.list_url(live, item.address)}/{segment(item.id)}"

    def has_access_lists(self, live: Live) -> bool:
        return live.server.per_organization(self.family)

    def need(self, live: Live, address: Address, action: str) -> Need:
        if not self.has_access_lists(live):
            return deployment_need(action)
        return organization_need(self.resource, action, live.organization(address))

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        yield self.need(live, use.section.address, use.action)
        if (use.wanted is None or ACCESS in use.wanted) and self.has_access_lists(live):
            need = self.need(live, use.section.address, "share")
            yield need._replace(role=f"{need.role}, because of `access`")

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        follow_ups.expect(live, lambda: self._access_urls(live, section))
        return [self.list_url(live, section.address)]

    def _access_urls(self, live: Live, section: Section) -> Iterator[str]:
        for item in list(live.items(section).values()) if self.has_access_lists(live) else ():
            declared = live.declaration(item.address)
            if ACCESS in declared.values if declared else live.importing:
                yield f"{self.url(live, item)}/acl"

    @override
    def read_details(self, live: Live, item: Found, wanted: Values | None) -> Found:
        if not self.has_access_lists(live):
            return item if wanted is None else _with_access(item, OPEN)
        answer = live.server.get(f"{self.url(live, item)}/acl")
        grants = access.parse_grants(live.server, live.organization(item.address), answer)
        return replace(
            item, values=item.values | {ACCESS: access.names_in(grants)}, facts={**item.facts, "grants": grants}
        )

    def audit_identity(self, change: Change) -> str:
        return str(change.after[self.audit_key])

    def audit_columns(self, change: Change) -> set[str]:
        return set(change.fields) | ({"group_acl", "user_acl"} if change.touches(ACCESS) else set())

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        if not self.has_access_lists(live):
            return []  # auditing came with them
        if not change.have:
            key, organization = (self.audit_key, self.audit_identity(change)), live.organization(change.address)
            return [Trail(self.resource, organization_id=organization.id, action="delete", holding=key)]
        if not change.want:
            return [Trail(self.resource, change.have.id, action="create")]
        return [Trail(self.resource, change.have.id, action="write", columns=frozenset(self.audit_columns(change)))]

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        yield from map(note, access.widening(change))
        if isinstance(outlook, Live) and ACCESS in change.before and (change.touches(ACCESS) or not change.want):
            yield from access.unrestorable(outlook.server, outlook.organization(change.address), change)
        if change.action == "create" and (stand_in := self.stand_in(change)):
            yield interim(change.address, **stand_in | ({ACCESS: OPEN} if _is_restricted(change) else {}))
            yield unfinished(change.address, **stand_in)
        elif change.touches(ACCESS) and ACCESS in change.before and len(change.fields) > 1:
            between = access.meanwhile(change)
            if between not in (change.before[ACCESS], change.after[ACCESS]):
                yield interim(change.address, access=between)

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        yield from super().review(change, live)
        if not change.touches(ACCESS):
            return
        if change.after[ACCESS] != OPEN and not self.has_access_lists(live):
            yield refusal(f"`access` {live.server.unsupported('Coder 2.37 or later')}")
        else:
            yield from map(refusal, access.unknown_names(live.server, live.organization(change.address), change))

    def placed(self, live: Live, change: Change, row: Row) -> Found:
        return replace(self.parse(live, change.item.section, row), address=change.address)

    @override
    def create(self, live: Live, change: Change) -> Found:
        first, last = self.first_and_last(live, change)
        item = self.placed(live, change, self.send(live, change, "POST", self.list_url(live, change.address), first))
        if _is_restricted(change):
            everyone = {access.EVERYONE: live.organization(item.address).id}
            self._share(live, item, {"groups": everyone, "users": {}}, change.after[ACCESS])
        if last:
            item = self.placed(live, change, live.send("PATCH", self.url(live, item), last))
        return _with_access(item, change.after.get(ACCESS, OPEN))

    @override
    def update(self, live: Live, change: Change) -> Found:
        assert change.have
        have, sharing, body = change.have, change.touches(ACCESS), self.body(live, change)
        row, grants = dict(have.facts), have.facts.get("grants", {})
        if body:
            # Whoever loses access does so before any other change, and whoever gains it does so after.
            grants = self._share(live, have, grants, access.meanwhile(change)) if sharing else grants
            row = self.send(live, change, "PATCH", self.url(live, have), body)
        item = self.placed(live, change, row)
        if not sharing:
            return item
        self._share(live, have, grants, change.after[ACCESS])
        return _with_access(item, change.after[ACCESS])

    def _share(self, live: Live, item: Found, current: access.Grants, wanted: Values) -> access.Grants:
        if access.names_in(current) == wanted:
            return current
        url, organization = f"{self.url(live, item)}/acl", live.organization(item.address)
        live.send("PATCH", url, access.grants_patch(live.server, organization, current, wanted))
        stored = access.parse_grants(live.server, organization, live.send("GET", url))
        if access.names_in(stored) != wanted:
            raise ReconcilerError(f"Coder {live.server.client.version} accepted the write but did not keep `access`.")
        return stored

    @override
    def delete(self, live: Live, item: Found) -> None:
        live.remove(self.url(live, item))
