"""Earlier commits' declarations, moved to the addresses that the same objects have now."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from reconciler.address import ORGANIZATIONS, Address, Patterns, organization_of, parse_address
from reconciler.config.desired import Behind, Desired, History
from reconciler.errors import Invalid
from reconciler.resources.item import Change, Item, Section, Values


class Versions:
    """`base` is the first of them, and is what was applied. With no base there are none."""

    def __init__(self, history: History, desired: Desired, organizations: Mapping[str, str]) -> None:
        spellings = {key.lower(): key for key in desired.organizations} | dict(organizations)
        versions = [_respelt(version, spellings) for version in history.versions]
        if history.behind:
            versions[:1] = _rewound(versions[0], history.behind, spellings)
        self.aligned = _aligned(versions, desired, strict=True)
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

    def left_at(self, item: Item) -> str | None:
        """The commit before the base that the object is still at, if an apply held it back."""
        return next((version.left_at for version in self.of(item) if version and version.left_at), None)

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
        field = change.kind.field
        names = {
            name
            for name in change.fields
            for version in versions
            if not (version and name in version.values and field(name).equal(version.values[name], want.values[name]))
        }
        return names or None

    def with_former_values(self, sections: Mapping[Section, list[Item]]) -> Mapping[Section, list[Item]]:
        """Lets a kind find an object under what an earlier commit called it."""
        if not self:
            return sections
        return {
            section: [replace(item, formerly=tuple(reversed(self.values_of(item)))) for item in items]
            for section, items in sections.items()
        }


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
    """The base with each held object as it was last applied, then the base itself.

    The commits between the two were held, so a live value that matches one of them came from the dashboard.
    """
    commits: dict[Address, str] = {}
    older: list[Item] = []
    for commit, names, versions in behind:
        addresses = {_spelt(parse_address(name), spellings) for name in names}
        commits |= dict.fromkeys(addresses, commit)
        then = _aligned([_respelt(version, spellings) for version in versions], base, strict=False)[0]
        older += (replace(item, left_at=commit) for item in then.items() if item.address in addresses)
    applied = {key: [item for item in items if item.address not in commits] for key, items in base.sections.items()}
    for item in older:
        applied.setdefault(item.section, []).append(item)
    marked = {
        key: [replace(item, left_at=commits.get(item.address)) for item in items]
        for key, items in base.sections.items()
    }
    absent = [address for address in base.absent if address not in commits]
    return [replace(base, sections=applied, absent=absent), replace(base, sections=marked)]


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
