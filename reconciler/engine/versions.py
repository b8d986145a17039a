"""Earlier commits' declarations, moved to the addresses that the same objects have now."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reconciler.address import ORGANIZATIONS, Address, organization_of
from reconciler.config.desired import Desired
from reconciler.errors import Invalid
from reconciler.resources.item import Item, Section, Values


class Versions:
    """`base` is the first of them. With no base there are none."""

    def __init__(self, history: Sequence[Desired], desired: Desired, organizations: Mapping[str, str]) -> None:
        spellings = {key.lower(): key for key in desired.organizations} | dict(organizations)
        self.aligned = [_align(version, desired, spellings, strict=not index) for index, version in enumerate(history)]
        self._items = [{item.address: item for item in version.items()} for version in self.aligned]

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

    def with_former_values(self, sections: Mapping[Section, list[Item]]) -> Mapping[Section, list[Item]]:
        """Lets a kind find an object under what an earlier commit called it."""
        if not self:
            return sections
        return {
            section: [replace(item, formerly=tuple(reversed(self.values_of(item)))) for item in items]
            for section, items in sections.items()
        }


def _align(version: Desired, desired: Desired, spellings: Mapping[str, str], *, strict: bool) -> Desired:
    moved: dict[Address, Address] = {}

    def now(address: Address) -> Address:
        if organization := organization_of(address):
            address = (ORGANIZATIONS, spellings.get(organization.lower(), organization), *address[2:])
        for end in range(len(address), 1, -1):
            if address[:end] in moved:
                return moved[address[:end]] + address[end:]
        return address

    sections: dict[Section, list[Item]] = {}
    for old, items in sorted(version.sections.items(), key=lambda entry: len(entry[0].address)):
        section = Section(old.kind, now(old.address))
        items = [replace(item, address=now(item.address), previously=None) for item in items]
        try:
            sections[section] = old.kind.match(desired.sections.get(section, []), items)
        except Invalid:
            if strict:
                raise
            continue
        moved |= {a.address: b.address for a, b in zip(items, sections[section], strict=True) if a.address != b.address}
    for section, items in sections.items():
        for index, item in enumerate(items if moved and section.kind.uses else ()):
            if (used := item.kind.reference(item.address, item.values)) in moved:
                items[index] = replace(item, values=item.values | {item.kind.uses_field: moved[used][-1]})
    return replace(version, sections=sections, absent=[now(address) for address in version.absent])
