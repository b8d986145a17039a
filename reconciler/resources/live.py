"""The deployment, read section by section into the file's shape."""

import copy
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, override

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.base.errors import CoderError, NoAnswer, ReconcilerError
from reconciler.base.redact import also_hide, texts_in
from reconciler.base.threads import Memo, concurrently
from reconciler.coder.abilities import Family, Organization
from reconciler.coder.server import Server
from reconciler.resources.change import Change
from reconciler.resources.item import Declared, Found
from reconciler.resources.naming import Naming
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Shape, Values


class Readable(Shape):
    """The part of a kind that `Live` calls."""

    naming = Naming()
    families: tuple[Family, ...] = ()
    details: tuple[str, ...] = ()
    """Fields that the list lacks, and `read_details` gets with a request for each object."""

    @cached_property
    def texts(self) -> tuple[str, ...]:
        """The details that any write may replace, so that each is read before one."""
        return tuple(name for name in self.details if self.field(name).style == "text")

    def sources(self, live: Live, section: Section) -> Iterable[str]:
        """The paths that `read` will get, so that those of all sections are fetched at once."""
        return ()

    def read(self, live: Live, section: Section) -> list[Found]:
        raise NotImplementedError

    def read_details(self, live: Live, item: Found, wanted: Values | None) -> Found:
        raise NotImplementedError


def _readable(kind: Shape) -> Readable:
    assert isinstance(kind, Readable)
    return kind


def wants_details(kind: Shape, wanted: Values | None) -> bool:
    """Whether comparing with these values takes `read_details`. None means every readable value."""
    return any(wanted is None or name in wanted for name in _readable(kind).details)


class Live(Outlook):
    """One look at the server, made as it is asked for. An object that is also declared takes its declared address.

    With `importing`, the others get readable keys.
    """

    def __init__(
        self,
        server: Server,
        organizations: Mapping[str, Organization],
        declared: Mapping[Section, Sequence[Declared]],
        *,
        importing: bool = False,
        destroying: bool = False,
    ) -> None:
        super().__init__(declared, server.client.url)
        self.server, self.organizations = server, organizations
        self.importing, self.destroying = importing, destroying
        self.memo = Memo()
        self.since = time.monotonic()
        self.written: list[str] = []
        """The paths of the writes through this look that took effect, or may have."""
        self._guards: tuple[Callable[[str], object], ...] = ()

    def again(self) -> Self:
        """A new look, for after something may have changed."""
        live = copy.copy(self)
        live.server, live.memo, live.since = self.server.again(), Memo(), time.monotonic()
        return live

    def guarded(self, guard: Callable[[str], object]) -> Self:
        """The same look, in which `guard` gets the method before each try of a write and before earlier guards."""
        live = copy.copy(self)
        live._guards = (guard, *self._guards)
        return live

    def organization(self, address: Address) -> Organization:
        return self.organizations[address[1]]

    def sections(self, kind: Shape, near: Address = ()) -> list[Section]:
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
                    if bool(section.kind.parent) == inner:
                        paths.update(_readable(section.kind).sources(self, section))
            self.server.prefetch(paths)

    def items(self, section: Section) -> dict[Address, Found]:
        return self.memo.once(section, lambda: self._read(section))

    def _read(self, section: Section) -> dict[Address, Found]:
        kind, declared = _readable(section.kind), self.declared.get(section, ())
        items = kind.naming.place(declared, kind.read(self, section))
        if self.importing:
            others = [item for item in items if not self.declaration(item.address)]
            keys = dict(zip(others, kind.naming.import_keys(others, (item.key for item in declared)), strict=True))
            items = [replace(i, address=(*i.address[:-1], keys[i]), aka=i.address) if i in keys else i for i in items]
        else:  # declaring a foreign object is an error, but no file is wrong for being older than the server
            items = [replace(i, foreign=False) if i.too_new and self.declaration(i.address) else i for i in items]
        self._hide_tokens(items)
        return {item.address: item for item in items}

    def _hide_tokens(self, items: Sequence[Found]) -> None:
        """A token in a URL may be quoted in any other text. One that the file or a name spells out is no secret."""
        tokens = {
            token
            for item in items
            for name, field in item.kind.fields.items()
            if (value := item.values.get(name)) and value != self._declared_value(item, name)
            for token in field.tokens(value)
            if token not in item.key
        }
        if tokens:
            written = "\n".join(texts_in([item.values for section in self.declared.values() for item in section]))
            also_hide(*(token for token in tokens if token not in written))

    def _declared_value(self, item: Found, name: str) -> Any:
        declared = self.declaration(item.address)
        return declared and declared.values.get(name)

    def completed(self, items: Iterable[tuple[Found, Values | None]]) -> list[Found]:
        """Each item with the details that its wanted values call for. None means every readable value."""
        given = list(items)
        needy = [(item, wanted) for item, wanted in given if wants_details(item.kind, wanted) and not item.foreign]
        read = concurrently(lambda pair: _readable(pair[0].kind).read_details(self, *pair), needy)
        whole = {item: done for (item, _), done in zip(needy, read, strict=True)}
        return [whole.get(item, item) for item, _ in given]

    @override
    def find(self, kind: Shape, address: Address) -> Found | None:
        return self.items(kind.section_at(address)).get(address)

    def used_by(self, change: Change) -> Found:
        """The object that a change points at. Planning has made sure that it exists by the time of the write."""
        used = change.kind.uses and change.reference and self.find(change.kind.uses, change.reference)
        assert isinstance(used, Found)
        return used

    def remember(self, item: Found) -> None:
        """Notes a write, so that later ones find the object's id and state."""
        self.items(item.section)[item.address] = item

    def send(self, method: str, path: str, body: Any = None, patience: float = 0, *, guarded: bool = True) -> Any:
        def guard() -> None:
            for check in self._guards if guarded and method != "GET" else ():
                check(method)

        try:
            answer = self.server.client.request(method, path, body, patience=patience, guard=guard)
        except NoAnswer:
            self.written.append(path)
            raise
        self.written += [] if method == "GET" else [path]
        return answer

    def remove(self, path: str) -> None:
        """A 404 means gone or denied. The read-back at the end of an apply tells which."""
        try:
            self.send("DELETE", path)
        except CoderError as error:
            if error.status != 404:
                raise
