"""The deployment, read section by section into the file's shape."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.base.errors import CoderError, ReconcilerError
from reconciler.base.threads import Memo, concurrently
from reconciler.coder.abilities import Organization
from reconciler.coder.server import Server
from reconciler.resources.item import Change, Item, Section, Values
from reconciler.resources.kind import Kind


class Live:
    """Objects that are also declared take their declared addresses. With `importing`, the rest get readable keys."""

    def __init__(
        self,
        server: Server,
        organizations: Mapping[str, Organization],
        declared: Mapping[Section, list[Item]],
        *,
        importing: bool = False,
        destroying: bool = False,
    ) -> None:
        self.server = server
        self.organizations = organizations
        self.declared = declared
        self.importing = importing
        self.destroying = destroying
        self.changes: Mapping[Address, Change] = {}  # those that will run, once they are known
        self.memo = Memo()
        self._declared_items = {item.address: item for items in declared.values() for item in items}

    def again(self) -> Live:
        live = Live(self.server.again(), self.organizations, self.declared, destroying=self.destroying)
        live.changes = self.changes
        return live

    def organization(self, address: Address) -> Organization:
        return self.organizations[address[1]]

    def sections(self, kind: Kind, near: Address = ()) -> list[Section]:
        """The kind's section in the organization of `near`, or else in every organization."""
        if kind.path[0] != ORGANIZATIONS or near[:1] == (ORGANIZATIONS,):
            return [kind.section_at(near)]
        return [kind.section_at((ORGANIZATIONS, key)) for key in self.organizations]

    def fetch(self, sections: Iterable[Section]) -> None:
        """Gets what the sections, and those that they use, will be read from. Errors wait for the reading."""
        wanted = set(sections)
        for kind, address in list(wanted):
            while kind.uses or kind.parent:
                kind = kind.uses or kind.parent or kind
                wanted.add(kind.section_at(address))
        for inner in (False, True):  # the path of a section in a project holds the project's id
            paths: set[str] = set()
            for section in wanted:
                with suppress(ReconcilerError):
                    paths.update(section.kind.sources(self, section) if bool(section.kind.parent) == inner else ())
            self.server.prefetch(paths)

    def items(self, section: Section) -> dict[Address, Item]:
        return self.memo.once(section, lambda: self._read(section))

    def _read(self, section: Section) -> dict[Address, Item]:
        kind, declared = section.kind, self.declared.get(section, [])
        items = kind.match(declared, kind.read(self, section))
        if self.importing:
            others = [item for item in items if item.address not in self._declared_items]
            keys = dict(zip(others, kind.import_keys(others, (item.key for item in declared)), strict=True))
            items = [replace(i, address=(*i.address[:-1], keys[i]), aka=i.address) if i in keys else i for i in items]
        return {item.address: item for item in items}

    def read_details(self, items: Iterable[tuple[Item, Values | None]]) -> None:
        """Completes each item as far as its wanted values call for. None means every readable value."""
        needy = [(item, wanted) for item, wanted in items if item.kind.has_details(wanted) and not item.foreign]
        concurrently(lambda pair: pair[0].kind.read_details(self, *pair), needy)

    def find(self, kind: Kind, address: Address) -> Item | None:
        return self.items(kind.section_at(address)).get(address)

    def declaration(self, address: Address) -> Item | None:
        return self._declared_items.get(address)

    def used_by(self, change: Change) -> Item:
        """The object that a change points at. Planning has made sure that it exists by the time of the write."""
        kind = change.kind
        address = kind.reference(change.address, change.after)
        used = kind.uses and address and self.find(kind.uses, address)
        assert isinstance(used, Item)
        return used

    def remember(self, item: Item) -> None:
        """Records a write, so that later ones find the object's id and state."""
        self.items(item.section)[item.address] = item

    def send(self, method: str, path: str, body: Any = None, patience: float = 0) -> Any:
        return self.server.client.request(method, path, body, patience=patience)

    def remove(self, path: str) -> None:
        """A 404 means gone or denied. The read-back at the end of an apply tells which."""
        try:
            self.send("DELETE", path)
        except CoderError as error:
            if error.status != 404:
                raise
