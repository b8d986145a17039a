"""What models and MCP servers have in common: one route family, moved into organizations in 2.37, and `access`."""

from collections.abc import Iterable, Sequence
from typing import Any, override

from reconciler.base.address import Address
from reconciler.base.errors import Problem, ReconcilerError
from reconciler.coder.abilities import Family, Need, deployment_need, organization_need
from reconciler.coder.audit import Trail
from reconciler.coder.server import Row, segment
from reconciler.kinds import access
from reconciler.kinds.access import ACCESS, OPEN
from reconciler.resources.item import Change, Item, Section, Values
from reconciler.resources.kind import Kind, Undeclared
from reconciler.resources.live import Live


class Shareable(Kind):
    undeclared = Undeclared.DELETED
    family: Family
    resource: str
    """Its name in `/authcheck` and in the audit log."""
    audit_key: str
    """The field by which the audit row of a deleted object is found."""

    def parse(self, live: Live, section: Section, row: Row) -> Item:
        raise NotImplementedError

    def body(self, live: Live, change: Change) -> Values:
        """The changed fields but `access`, as Coder takes them."""
        return self.wire(change, ACCESS)

    def send(self, live: Live, change: Change, method: str, url: str, body: Values) -> Row:
        row: Row = live.send(method, url, body)
        return row

    @override
    def declared(self, key: str, spec: Any) -> Values:
        values = super().declared(key, spec)
        return values | {ACCESS: spec.access.normal()} if spec.access else values

    @override
    def block(self, item: Item) -> Values:
        block: Values = super().block(item)
        if ACCESS in block:
            block[ACCESS] = {who: names for who, names in block[ACCESS].items() if names}
        return block

    def list_url(self, live: Live, address: Address) -> str:
        return live.server.path(self.family, live.organization(address))

    def url(self, live: Live, item: Item) -> str:
        return f"{self.list_url(live, item.address)}/{segment(item.id)}"

    def has_access_lists(self, live: Live) -> bool:
        return live.server.per_organization(self.family)

    @override
    def needs(self, live: Live, section: Section, action: str) -> Iterable[Need]:
        if not live.server.per_organization(self.family):
            return [deployment_need(action)]
        return [organization_need(self.resource, action, live.organization(section.address))]

    @override
    def write_needs(self, live: Live, change: Change) -> Iterable[Need]:
        return self.detail_needs(live, change.item.section, change.after)

    @override
    def detail_needs(self, live: Live, section: Section, wanted: Values | None) -> Iterable[Need]:
        if self.has_details(wanted) and self.has_access_lists(live):
            need = organization_need(self.resource, "share", live.organization(section.address))
            yield need._replace(role=f"{need.role}, because of `access`")

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [self.list_url(live, section.address)]

    @override
    def has_details(self, wanted: Values | None) -> bool:
        return wanted is None or ACCESS in wanted

    @override
    def read_details(self, live: Live, item: Item, wanted: Values | None) -> None:
        if self.has_access_lists(live):
            self._take_grants(live, item, live.server.get(f"{self.url(live, item)}/acl"))
        elif wanted is not None:
            item.values[ACCESS] = OPEN

    def _take_grants(self, live: Live, item: Item, answer: Row) -> None:
        item.facts["grants"] = access.parse_grants(live.server, live.organization(item.address), answer)
        item.values[ACCESS] = access.names_in(item.facts["grants"])

    @override
    def unsupported(self, live: Live, item: Item) -> Iterable[str]:
        if item.values.get(ACCESS, OPEN) != OPEN and not self.has_access_lists(live):
            yield f"`access` {live.server.unsupported('Coder 2.37 or later')}"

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
    def consequences(self, change: Change) -> Iterable[str]:
        return access.widening(change)

    @override
    def review(self, live: Live, section: Section, changes: Sequence[Change]) -> Iterable[Problem]:
        organization = live.organization(section.address)
        for change in changes:
            if change.touches(ACCESS):
                yield from map(change.item.problem, access.unknown_names(live.server, organization, change))

    def _placed(self, live: Live, change: Change, row: Row) -> Item:
        item = self.parse(live, change.item.section, row)
        item.address = change.address
        return item

    @override
    def create(self, live: Live, change: Change) -> Item:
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
        item.values[ACCESS] = change.after.get(ACCESS, OPEN)
        return item

    @override
    def update(self, live: Live, change: Change) -> Item:
        assert change.have
        have, sharing = change.have, change.touches(ACCESS)
        # Whoever loses access does so before any other change, and whoever only gains it does so after.
        share_first = sharing and not access.only_widens(change)
        if share_first:
            self._share(live, have, have.facts["grants"], change)
        row = have.facts
        if body := self.body(live, change):
            row = self.send(live, change, "PATCH", self.url(live, have), body)
        item = self._placed(live, change, row)
        if sharing and not share_first:
            self._share(live, have, have.facts["grants"], change)
        if sharing:
            item.values[ACCESS] = change.after[ACCESS]
        return item

    def _share(self, live: Live, item: Item, current: access.Grants, change: Change) -> None:
        url, wanted, organization = f"{self.url(live, item)}/acl", change.after[ACCESS], live.organization(item.address)
        live.send("PATCH", url, access.grants_patch(live.server, organization, current, wanted))
        if access.names_in(access.parse_grants(live.server, organization, live.send("GET", url))) != wanted:
            raise ReconcilerError(f"Coder {live.server.client.version} accepted the write but did not keep `access`.")

    @override
    def delete(self, live: Live, item: Item) -> None:
        live.remove(self.url(live, item))
