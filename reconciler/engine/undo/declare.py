"""Turns a backup into a configuration, so that the ordinary steps plan the way back.

Each section that the backup touches is declared as it is live now, pinned by id, with the backup's values on top.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from reconciler.base import variables
from reconciler.base.address import Address, format_address, organization_of
from reconciler.base.redact import map_texts, protect
from reconciler.base.secret_forms import HIDDEN
from reconciler.base.words import listed
from reconciler.coder.abilities import Unsupported
from reconciler.coder.server import Server
from reconciler.config.desired import Desired
from reconciler.engine.plan import Note
from reconciler.engine.scope import Scope, key_organizations, open_server, require_matches, spellings
from reconciler.engine.undo.backup import Stored
from reconciler.engine.undo.entry import Entry
from reconciler.engine.undo.withholding import Unavailable
from reconciler.kinds.registry import kind_at
from reconciler.resources.fields import Verdict
from reconciler.resources.item import Declared, Found
from reconciler.resources.kind import Kind, kind_of
from reconciler.resources.live import Live
from reconciler.resources.secrets import UNKNOWN
from reconciler.resources.shape import Section, Undeclared, Values
from reconciler.resources.urls import WithVariables


class WayBack(NamedTuple):
    desired: Desired
    addresses: set[Address]
    """The objects to restore or delete. The others are declared only so that they are not taken for these."""
    left: list[Note]
    """What cannot be restored, and why."""


def way_back(stored: Stored, server: Server, targets: Sequence[str]) -> WayBack:
    return _Declaring(stored, server).way_back(targets)


class _Declaring:
    def __init__(self, stored: Stored, server: Server) -> None:
        self.stored, self.server = stored, server
        names = filter(None, (organization_of(entry.address) for entry in stored.entries))
        self.desired = Desired(stored.file, url=stored.url, organizations=dict.fromkeys(names))
        kinds = filter(None, (kind_at(entry.address) for entry in stored.entries))
        self.organizations = key_organizations(open_server(server, kinds), self.desired)
        self.entries: dict[Section, list[Entry]] = {}
        self.keys: dict[Section, dict[str, str]] = {}
        """By id, as the backup has it or as it is now."""
        self.addresses: set[Address] = set()
        self.left: list[Note] = []

    def way_back(self, targets: Sequence[str]) -> WayBack:
        scope = Scope(targets, (), spellings(self.organizations))
        known = [tuple(map_texts(entry.address, _without_parts)) for entry in self.stored.entries]
        require_matches("--target", scope.targets, known, "nothing in this backup")
        for address, sealed in zip(known, self.stored.entries, strict=True):
            try:
                if not targets or scope.targets.cover(address):
                    self._take(sealed)
            except Unavailable as error:
                self.left.append(Note(format_address(address), f"Not restored: {error}"))
        self._look().fetch(self.entries)
        for section in list(self.entries):
            self._declare(section)
        return WayBack(self.desired, self.addresses, self.left)

    def _take(self, sealed: Entry) -> None:
        entry = Entry(*self.stored.withheld.unseal(sealed))
        entry = entry._replace(address=tuple(entry.address))
        kind, organization = kind_at(entry.address), organization_of(entry.address)
        if not kind:
            raise Unavailable("this release does not know its kind. Upgrade reconciler.")
        if organization and organization not in self.organizations:
            raise Unavailable("its organization is gone, or hidden from this token.")
        if kind.personal and (user := self.server.me()["username"]) != self.stored.owner:
            raise Unavailable(f"it belongs to {self.stored.owner}, and this token is {user}'s.")
        self.entries.setdefault(kind.section_at(entry.address), []).append(entry)

    def _look(self) -> Live:
        """The server keeps its answers, so this costs no request."""
        return Live(self.server, self.organizations, dict(self.desired.sections))

    def _declare(self, section: Section) -> None:
        if section in self.keys:
            return
        kind, entries, self.keys[section] = kind_of(section), self.entries.get(section, []), {}
        for other in filter(None, (kind.parent, kind.uses)):
            self._declare(other.section_at(section.address))
        live = self._look()
        if kind.is_collection and kind.undeclared is Undeclared.IGNORED:  # some read only what is named
            named = [Declared(kind, entry.address, entry.values) for entry in entries]
            live = Live(self.server, self.organizations, self.desired.sections | {section: named})
        try:
            found = list(live.items(section).values())
        except Unsupported as error:
            self.left += (Note(format_address(entry.address), f"Not restored: it {error}") for entry in entries)
            return
        if kind.parent and not live.find(kind.parent, holder := section.address[:-1]):
            why = f"Not restored: {format_address(holder)} is gone, or has another name now."
            self.left += (Note(format_address(entry.address), why) for entry in entries if entry.run == "created")
        matches = _matches(kind, entries, found)
        chosen = [(entry, matches.get(index)) for index, entry in enumerate(entries)]
        doomed = {have for entry, have in chosen if have and entry.run == "created"}
        chosen = [(entry, have) for entry, have in chosen if entry.run != "created"]
        whole = iter(live.completed((have, {n: e.values.get(n) for n in e.details}) for e, have in chosen if have))

        matched = set(matches.values())
        others = [item for item in found if item not in matched]
        restored: dict[Declared, Entry] = {}
        taken = set[str]() if any(entry.traits for entry in entries) else {item.key for item in others}
        for entry, have in chosen:
            have = have and next(whole)
            try:
                item = self._restored(kind, entry, have)
                if item.key in taken and not entry.traits:
                    raise Unavailable("another object has its name now.")
                restored[_under_free_key(item, taken)] = entry
            except Unavailable as error:
                self.left.append(Note(format_address(entry.address), f"Not restored: {error}"))
                others += [have] if have else []
        taken = {item.key for item in restored}
        staying = [_under_free_key(_declared(item, _readable(item)), taken) for item in others if not item.foreign]

        declared = self.desired.sections[section] = [*restored, *staying]
        self.keys[section] = {item.id: item.key for item in declared} | {e.id: i.key for i, e in restored.items()}
        placed = kind.naming.place(declared, found) if doomed else found
        absent = [item.address for have, item in zip(found, placed, strict=True) if have in doomed]
        self.desired.absent += absent
        self.addresses |= {*absent, *(item.address for item in restored)}

    def _restored(self, kind: Kind, entry: Entry, have: Found | None) -> Declared:
        if have and have.foreign:
            raise Unavailable(" ".join(have.remarks))
        if not have and entry.run == "changed" and kind.is_collection:
            raise Unavailable("it has been deleted since, and the backup has only what the run changed.")
        values = (_readable(have) if have else {}) | entry.values
        due = [n for n in kind.defaults(entry.key, values) if have and not kind.applies(n, have.values)]
        if (due := [name for name in due if kind.applies(name, values)]) and values.keys().isdisjoint(due):
            raise Unavailable(f"it has lost its {listed(due)} since, and the backup has only what the run changed.")
        if kind.uses and entry.uses:
            keys = self.keys[kind.uses.section_at(entry.address)]
            values[kind.uses_field] = keys.get(entry.uses, values[kind.uses_field])
        stored = have.values if have else {}
        lacking = {name for name in entry.secrets if not stored.get(name)}
        lacking |= {name for name in entry.secrets if have and have.id != entry.id and stored.get(name) == UNKNOWN}
        values |= {name: entry.secrets[name] for name in lacking}
        values = {name: value for name, value in values.items() if kind.applies(name, values)}
        for name in list(self._without_variable(kind, entry, values, stored)):
            del values[name]
        return _declared(Found(kind, entry.address, {}, id=have.id if have else entry.id), values)

    def _without_variable(self, kind: Kind, entry: Entry, values: Values, stored: Values) -> Iterator[str]:
        """Secrets that cannot be sent. The rest of the object is restored, and a later undo can add them."""
        for name, written in values.items():
            field = kind.field(name)
            names = field.variables(written) if field.secret else []
            for variable in names:
                protect(variables.value(variable), variable)
            if unset := variables.unset(names):
                if name in entry.secrets or field.compare(stored.get(name), written) is Verdict.DIFFERENT:
                    text = f"Its {name} is not restored. Set {listed(unset)}, and undo again."
                    self.left.append(Note(format_address(entry.address), text))
                yield name


def _under_free_key(item: Declared, taken: set[str]) -> Declared:
    """Only twins need a number. It is not written as that of an undeclared twin, so the two never meet."""
    [own] = kind_of(item).naming.live_keys([item])
    key = next(key for number in count(1) if (key := own if number == 1 else f"{own}~{number}") not in taken)
    taken.add(key)
    return replace(item, address=(*item.address[:-1], key))


def _without_parts(sealed: str) -> str:
    return HIDDEN.join(sealed.split("\0")[::2])


def _readable(item: Found) -> Values:
    return {name: value for name, value in item.values.items() if not item.kind.field(name).secret}


def _declared(item: Found, values: Mapping[str, Any]) -> Declared:
    """A dollar in a live value is only a dollar."""
    fields = item.kind.field
    written = {n: variables.escape(v) if isinstance(fields(n), WithVariables) else v for n, v in values.items()}
    return Declared(item.kind, item.address, written, id=item.id)


def _matches(kind: Kind, entries: Sequence[Entry], found: Sequence[Found]) -> dict[int, Found]:
    """The live object of each entry, by its index. An id is new if another undo has made the object anew."""
    if not kind.is_collection:
        return dict(enumerate(found[: len(entries)]))

    def looks(entry: Entry) -> Values:
        return (entry.values if entry.run == "deleted" and entry.traits else {}) | dict(entry.traits)

    sought = {
        Declared(kind, (*entry.address[:-1], entry.key), looks(entry), id=entry.id): index
        for index, entry in enumerate(entries)
    }
    others = {id_ for entry in entries for id_ in entry.twins} - {entry.id for entry in entries}
    pairs = kind.naming.pair(list(sought), [item for item in found if item.id not in others])
    # Pairing also offers a model that has lost its provider, for a file to repair.
    same = (
        (sought[item], have)
        for have, item in pairs.items()
        if have.id == item.id or not item.values or kind.naming.identity(have) == kind.naming.identity(item)
    )
    return dict(same)
