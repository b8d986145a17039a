"""What models and MCP servers have in common: one route family, moved into organizations in 2.37, and `access`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, override

from reconciler.base.address import Address
from reconciler.base.errors import ReconcilerError
from reconciler.coder.abilities import Family, Need, deployment_need, organization_need
from reconciler.coder.audit import Trail
from reconciler.coder.server import Row, segment
from reconciler.kinds import access
from reconciler.kinds.access import ACCESS, OPEN
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, interim, note, refusal
from reconciler.resources.item import Found
from reconciler.resources.kind import Kind, Use
from reconciler.resources.live import Live, wants_details
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Undeclared, Values


def _with_access(item: Found, names: Values) -> Found:
    return replace(item, values=item.values | {ACCESS: names})


class Shareable(Kind):
    undeclared = Undeclared.DELETED
    details = (ACCESS,)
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
        if wants_details(self, use.wanted) and self.has_access_lists(live):
            need = self.need(live, use.section.address, "share")
            yield need._replace(role=f"{need.role}, because of `access`")

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [self.list_url(live, section.address)]

    @override
    def read_details(self, live: Live, item: Found, wanted: Values | None) -> Found:
        if not self.has_access_lists(live):
            return item if wanted is None else _with_access(item, OPEN)
        answer = live.server.get(f"{self.url(live, item)}/acl")
        grants = access.parse_grants(live.server, live.organization(item.address), answer)
        return replace(
            item, values=item.values | {ACCESS: access.names_in(grants)}, facts={**item.facts, "grants": grants}
        )

    def audit_columns(self, change: Change) -> set[str]:
        return set(change.fields) | ({"group_acl", "user_acl"} if change.touches(ACCESS) else set())

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        if not self.has_access_lists(live):
            return []  # auditing came with them
        if not change.have:
            key, organization = (self.audit_key, change.after[self.audit_key]), live.organization(change.address)
            return [Trail(self.resource, organization_id=organization.id, action="delete", holding=key)]
        if not change.want:
            return [Trail(self.resource, change.have.id, action="create")]
        return [Trail(self.resource, change.have.id, action="write", columns=frozenset(self.audit_columns(change)))]

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        yield from map(note, access.widening(change))
        if change.action == "create" and change.after.get(ACCESS, OPEN) != OPEN:
            yield interim(change.address, enabled=False, access=OPEN)

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        if not change.touches(ACCESS):
            return
        if change.after[ACCESS] != OPEN and not self.has_access_lists(live):
            yield refusal(f"`access` {live.server.unsupported('Coder 2.37 or later')}")
        else:
            yield from map(refusal, access.unknown_names(live.server, live.organization(change.address), change))

    def _placed(self, live: Live, change: Change, row: Row) -> Found:
        return replace(self.parse(live, change.item.section, row), address=change.address)

    @override
    def create(self, live: Live, change: Change) -> Found:
        # Coder opens a new object to everyone, so a restricted one stays disabled until its list is in place.
        restricted = change.after.get(ACCESS, OPEN) != OPEN
        body = self.body(live, change) | ({"enabled": False} if restricted else {})
        item = self._placed(live, change, self.send(live, change, "POST", self.list_url(live, change.address), body))
        if restricted:
            self._share(
                live, item, {"groups": {access.EVERYONE: live.organization(item.address).id}, "users": {}}, change
            )
            if change.after["enabled"]:
                item = self._placed(live, change, live.send("PATCH", self.url(live, item), {"enabled": True}))
        return _with_access(item, change.after.get(ACCESS, OPEN))

    @override
    def update(self, live: Live, change: Change) -> Found:
        assert change.have
        have, sharing = change.have, change.touches(ACCESS)
        # Whoever loses access does so before any other change, and whoever only gains it does so after.
        share_first = sharing and not access.only_widens(change)
        if share_first:
            self._share(live, have, have.facts["grants"], change)
        row = dict(have.facts)
        if body := self.body(live, change):
            row = self.send(live, change, "PATCH", self.url(live, have), body)
        item = self._placed(live, change, row)
        if sharing and not share_first:
            self._share(live, have, have.facts["grants"], change)
        return _with_access(item, change.after[ACCESS]) if sharing else item

    def _share(self, live: Live, item: Found, current: access.Grants, change: Change) -> None:
        url, wanted, organization = f"{self.url(live, item)}/acl", change.after[ACCESS], live.organization(item.address)
        live.send("PATCH", url, access.grants_patch(live.server, organization, current, wanted))
        if access.names_in(access.parse_grants(live.server, organization, live.send("GET", url))) != wanted:
            raise ReconcilerError(f"Coder {live.server.client.version} accepted the write but did not keep `access`.")

    @override
    def delete(self, live: Live, item: Found) -> None:
        live.remove(self.url(live, item))
