"""Follows each object from its base to the file, through renames. The commits on the way give names, never values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from reconciler.base.address import ORGANIZATIONS, Address, Patterns, organization_of
from reconciler.config.desired import Desired
from reconciler.engine.record import Entry, Places, Record
from reconciler.resources.item import Declared, Found
from reconciler.resources.kind import kind_of
from reconciler.resources.shape import Section, Undeclared, Values


class History(NamedTuple):
    ref: str
    versions: Sequence[Desired]
    """The base, then each other version before the file."""
    record: Record | None = None
    older: Mapping[str, Desired] = frozendict()
    """The other commits that the record names."""


class Version(NamedTuple):
    """An object as one commit declared it, or with no `item` as it did not."""

    commit: str
    item: Declared | None
    uses: Lineage | None = None

    @property
    def values(self) -> Values | None:
        """What it points at goes by the name that the file has for it."""
        if not (self.item and self.uses):
            return self.item.values if self.item else None
        return self.item.values | {self.item.kind.uses_field: self.uses.address[-1]}


UNDECLARED = Version("", None)


@dataclass(eq=False, repr=False)
class Lineage:
    """One object through time. Only `trace` changes it."""

    last: Declared
    """Its latest declaration."""
    versions: list[Version]
    """Its base, then what unfinished writes may have made of it."""
    entry: Entry = field(default=Entry(None))
    declared: bool = True
    covered: Mapping[str, list[Version]] = frozendict()
    """The versions of each object that the key "*" has stood for, by id."""
    names: list[Values] = field(default_factory=list)
    """Its values under each earlier name."""
    left_alone: bool = False
    """Whether a commit stopped declaring it, and did not delete it."""

    @property
    def address(self) -> Address:
        """In the file, or else as a live object that is not declared."""
        if self.declared:
            return self.last.address
        return (*self.last.address[:-1], *kind_of(self.last).naming.live_keys([self.last]))

    @property
    def applied(self) -> list[Declared]:
        return [version.item for version in self.versions if version.item]


@dataclass(frozen=True)
class Base:
    history: History
    file: Desired
    """What the base commit declares."""
    sections: Mapping[Section, Sequence[Lineage]]
    declared: Mapping[Address, Lineage]
    """Those that the file declares."""
    absent: frozenset[Address]
    """What the file lists under `absent`."""
    deleted: frozenset[Address]
    """Those of them that a run has found or made absent."""

    def stood_for(self, star: Lineage, have: Found) -> list[Version] | None:
        """The versions of an object under the key "*". None if it is newer than what was applied of that key."""
        if star.covered:
            return star.covered.get(have.id)
        applied = self.history.older.get(star.versions[0].commit, self.file)
        return star.versions if have.created_at < applied.committed_at else None


def trace(history: History, desired: Desired, organizations: Mapping[str, str]) -> Base:
    spellings = {key.lower(): key for key in desired.organizations} | dict(organizations)
    base, *later = (_respelt(version, spellings) for version in history.versions)
    commits = {commit: _respelt(version, spellings) for commit, version in history.older.items()} | {base.commit: base}
    sections: dict[Section, list[Lineage]] = {}
    for lineage in _start(base, commits, history.record.entries if history.record else (), spellings):
        sections.setdefault(lineage.last.section, []).append(lineage)
    _link_references(sections, commits)
    for version in (*later, desired):
        sections = _follow(sections, version, Patterns(version.unmanaged, spellings))
    declared = {lineage.address: lineage for group in sections.values() for lineage in group if lineage.declared}
    present = (_spelt(address, spellings) for address in (history.record.present if history.record else ()))
    absent = frozenset(desired.absent)
    for lineage in (lineage for group in sections.values() for lineage in group if lineage.left_alone):
        lineage.left_alone = absent.isdisjoint([lineage.address, lineage.last.holder])  # it is judged by its base
    return Base(history, base, sections, declared, absent, absent.intersection(base.absent).difference(present))


def _start(
    base: Desired, commits: Mapping[str, Desired], entries: Sequence[Entry], spellings: Mapping[str, str]
) -> Iterator[Lineage]:
    items = {(commit, item.address): item for commit, version in commits.items() for item in version.items()}

    def versions(places: Places) -> list[Version]:
        spelt = (place and (place[0], _spelt(place[1], spellings)) for place in places)
        return [Version(place[0], items.get(place)) if place else UNDECLARED for place in spelt]

    noted = {_spelt(entry.address, spellings): entry for entry in entries if entry.address}
    for item in base.items():
        entry = noted.get(item.address, Entry(None))
        current = [Version(base.commit, item)]
        covered = {id_: versions(places) or current for id_, places in entry.covered.items()}
        yield Lineage(item, versions(entry.bases) or list(current), entry, covered=covered)
    for entry in entries:
        found = [] if entry.address else versions(entry.bases)
        if applied := [version.item for version in found if version.item]:
            last = _moved(applied[-1], entry.holder and _spelt(entry.holder, spellings))
            yield Lineage(last, found, entry, declared=False)


def _link_references(sections: Mapping[Section, list[Lineage]], commits: Mapping[str, Desired]) -> None:
    """An alias means something only in its own commit."""
    known: dict[tuple[str, Section], dict[Address, Lineage]] = {}
    for lineage in (lineage for section, group in sections.items() if section.kind.uses for lineage in group):
        for index, (commit, item, _) in enumerate(lineage.versions):
            if item and item.kind.uses and item.reference:
                section = item.kind.uses.section_at(item.address)
                if (commit, section) not in known:
                    pairs = _pair(section, commits[commit].sections.get(section, ()), sections.get(section, ()))
                    known[commit, section] = {used.address: own for own, used in pairs.items()} | {
                        version.item.address: own
                        for own in sections.get(section, ())
                        for version in own.versions
                        if version.item and version.commit == commit
                    }
                lineage.versions[index] = Version(commit, item, known[commit, section].get(item.reference))


def _pair(section: Section, items: Sequence[Declared], lineages: Iterable[Lineage]) -> dict[Lineage, Declared]:
    """One that is no longer declared takes only what the others leave."""
    pairs: dict[Lineage, Declared] = {}
    for declared in (True, False):
        taken = set(pairs.values())
        if others := {lineage.last: lineage for lineage in lineages if lineage.declared is declared}:
            found = kind_of(section).naming.pair([item for item in items if item not in taken], list(others))
            pairs |= {others[last]: item for last, item in found.items()}
    return pairs


def _follow(
    earlier: Mapping[Section, list[Lineage]], version: Desired, unmanaged: Patterns
) -> dict[Section, list[Lineage]]:
    sections: dict[Section, list[Lineage]] = {}
    moved: dict[Address, Address] = {}
    for inner in (False, True):  # what lies in a renamed object moves with it
        level: dict[Section, list[Lineage]] = {s: [] for s in version.sections if bool(s.kind.parent) == inner}
        for (kind, address), lineages in earlier.items():
            if bool(kind.parent) == inner:
                holder = moved.get(address[:-1], address[:-1])
                level.setdefault(Section(kind, (*holder, address[-1])), []).extend(lineages)
        for section, lineages in level.items():
            items, naming = version.sections.get(section, ()), kind_of(section).naming
            pairs = _pair(section, items, lineages)
            for lineage in lineages:
                last, item = lineage.last, pairs.get(lineage)
                lineage.declared = item is not None
                if not item:
                    lineage.last = _moved(last, section.address[:-1] if inner else None)
                    lineage.left_alone |= not _deletes(version, unmanaged, section, lineage)
                    continue
                lineage.last, moved[last.address] = item, item.address
                if naming.identity(last) != naming.identity(item):
                    lineage.names = [last.values, *(values for values in lineage.names if values != last.values)]
            known = set(pairs.values())
            sections[section] = lineages + [Lineage(item, [UNDECLARED]) for item in items if item not in known]
    return sections


def _moved(item: Declared, holder: Address | None) -> Declared:
    return replace(item, address=(*holder, *item.address[len(holder) :])) if holder else item


def _deletes(version: Desired, unmanaged: Patterns, section: Section, lineage: Lineage) -> bool:
    complete = section in version.sections and section.kind.undeclared is Undeclared.DELETED
    address = lineage.address
    return (
        address in version.absent
        or lineage.last.holder in version.absent
        or (complete and not unmanaged.cover(address, lineage.last.address))
    )


def _spelt(address: Address, spellings: Mapping[str, str]) -> Address:
    key = organization_of(address)
    return (ORGANIZATIONS, spellings.get(key.lower(), key), *address[2:]) if key else address


def _respelt(version: Desired, spellings: Mapping[str, str]) -> Desired:
    """With each organization under the key that the file has for it."""
    sections = {}
    for (kind, address), items in version.sections.items():
        now = _spelt(address, spellings)
        moved = items if now == address else [replace(item, address=_spelt(item.address, spellings)) for item in items]
        sections[Section(kind, now)] = moved
    return replace(version, sections=sections, absent=[_spelt(address, spellings) for address in version.absent])
