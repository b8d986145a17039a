"""Earlier commits' declarations, moved to the addresses that the same objects have now."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from reconciler.base.address import ORGANIZATIONS, Address, Patterns, organization_of, parse_address
from reconciler.base.errors import Invalid
from reconciler.config.desired import Behind, Desired, History
from reconciler.engine.compare import differing
from reconciler.resources.item import Change, Item, Section, Values


class Versions:
    """`base` is the first of them, and is what was applied. With no base there are none."""

    def __init__(self, history: History, desired: Desired, organizations: Mapping[str, str]) -> None:
        spellings = {key.lower(): key for key in desired.organizations} | dict(organizations)
        versions = [_respelt(version, spellings) for version in history.versions]
        if history.behind:
            versions[:1] = _rewound(versions[0], history.behind, spellings)
        self.aligned = _aligned(versions, desired, strict=not history.behind)
        self._items = [{item.address: item for item in version.items()} for version in self.aligned]
        self._unmanaged = [Patterns(version.unmanaged, spellings) for version in self.aligned]

    def __bool__(self) -> bool:
        return bool(self.aligned)

    @property
    def base(self) -> Desired:
        return self.aligned[0]

    def of(self, item: Item) -> list[Item | None]:
        """The object in each version, the base's first; None where it is not declared."""
        return [items.get(item.address) or (items.get(item.aka) if item.aka else None) for items in self._items]

    def values_of(self, item: Item) -> list[Values]:
        return [version.values for version in self.of(item) if version]

    def held_since(self, item: Item) -> str:
        """Which of the history's `behind` the object is in, or nothing."""
        return next((version.held_since for version in self.of(item) if version and version.held_since), "")

    def was_released(self, item: Item) -> bool:
        """Whether the commit that stopped declaring it left it alone, so that no plan showed a delete."""
        after = max(index for index, version in enumerate(self.of(item)) if version) + 1
        if after == len(self.aligned):
            return False
        return item.section not in self.aligned[after].sections or self._unmanaged[after].cover(item.address, item.aka)

    def changed_in_git(self, change: Change) -> set[str] | None:
        """The fields of a change that a commit since the base touched. None if none did, nor added or removed it."""
        versions, want = self.of(change.item), change.want
        if not want:
            return set() if any(versions) and not self.was_released(change.item) else None
        base, *later = versions
        names = set()
        for name in change.fields:
            # What a later commit declared and the file took back counts only if it may have reached the server.
            for version in (base, *(version for version in later if _may_be_live(version, change.have, name))):
                values = version.values if version else {}
                if name not in values or not change.kind.field(name).equal(values[name], want.values[name]):
                    names.add(name)
        return names or None

    def with_former_values(self, sections: Mapping[Section, list[Item]]) -> Mapping[Section, list[Item]]:
        """Lets a kind find an object under what an earlier commit called it."""
        if not self:
            return sections
        return {
            section: [replace(item, formerly=tuple(reversed(self.values_of(item)))) for item in items]
            for section, items in sections.items()
        }


def _may_be_live(version: Item | None, have: Item | None, name: str) -> bool:
    if not (version and have):
        return not (version or have)
    return name in version.values and not differing(version.values, have, [name])


def _moved(items: Sequence[Item], now: Callable[[Address], Address]) -> list[Item]:
    return [
        item if (address := now(item.address)) == item.address else replace(item, address=address) for item in items
    ]


def _spelt(address: Address, spellings: Mapping[str, str]) -> Address:
    key = organization_of(address)
    return (ORGANIZATIONS, spellings.get(key.lower(), key), *address[2:]) if key else address


def _respelt(version: Desired, spellings: Mapping[str, str]) -> Desired:
    now = partial(_spelt, spellings=spellings)
    sections = {Section(kind, now(address)): _moved(items, now) for (kind, address), items in version.sections.items()}
    return replace(version, sections=sections, absent=list(map(now, version.absent)))


def _rewound(base: Desired, behind: Sequence[Behind], spellings: Mapping[str, str]) -> list[Desired]:
    """The base with each held object as it may have been applied, oldest first. Then the base itself.

    The commits at which it was held are left out: a live value that matches one of them came from the dashboard.
    """
    since: dict[Address, str] = {}
    applied: list[list[list[Item]]] = []  # the held objects, for each entry and each of its versions
    for entry in behind:
        addresses = {_spelt(parse_address(name), spellings) for name in entry.names}
        since |= dict.fromkeys(addresses, entry.since)
        versions = [_respelt(version, spellings) for version in (*entry.applied, *entry.held)]
        versions = _aligned(versions, base, strict=False)[: len(entry.applied)]
        applied.append([[item for item in version.items() if item.address in addresses] for version in versions])

    def base_with(held: Iterable[Item]) -> Desired:
        sections = {key: [item for item in items if item.address not in since] for key, items in base.sections.items()}
        for item in held:
            sections.setdefault(item.section, []).append(replace(item, held_since=since[item.address]))
        return replace(base, sections=sections, absent=[address for address in base.absent if address not in since])

    steps = range(max(map(len, applied)))
    older = ([item for versions in applied for item in versions[min(step, len(versions) - 1)]] for step in steps)
    return [*map(base_with, older), base_with(item for item in base.items() if item.address in since)]


def _aligned(versions: Sequence[Desired], last: Desired, *, strict: bool) -> list[Desired]:
    done: list[Desired] = []
    for version in versions:
        # A rename counts even if a later commit dropped its `previously` before any run saw it.
        if any(item.previously is not None for item in version.items()):
            done = [_align(earlier, version, strict=False) for earlier in done]
        done.append(version)
    return [_align(version, last, strict=strict and not index) for index, version in enumerate(done)]


def _align(version: Desired, later: Desired, *, strict: bool) -> Desired:
    moved: dict[Address, Address] = {}

    def now(address: Address) -> Address:
        """Follows a renamed object that this one lies in."""
        for end in range(len(address) - 1, 1, -1) if moved else ():
            if address[:end] in moved:
                return moved[address[:end]] + address[end:]
        return address

    sections: dict[Section, list[Item]] = {}
    for (kind, address), items in sorted(version.sections.items(), key=lambda entry: len(entry[0].address)):
        section, items = Section(kind, now(address)), _moved(items, now)
        try:
            sections[section] = kind.match(later.sections.get(section, []), items)
        except Invalid:
            if strict:
                raise
            sections[section] = items
        moved |= {a.address: b.address for a, b in zip(items, sections[section], strict=True) if a.address != b.address}
    for section, items in sections.items():
        for index, item in enumerate(items if moved and section.kind.uses else ()):
            if (used := item.kind.reference(item.address, item.values)) in moved:
                items[index] = replace(item, values=item.values | {item.kind.uses_field: moved[used][-1]})
    return replace(version, sections=sections)
