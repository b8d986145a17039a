"""The deployment as it will be once a plan has run, as far as the file shows it."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from reconciler.base.address import Address
from reconciler.resources.change import Change
from reconciler.resources.item import Declared, Item
from reconciler.resources.shape import Section, Shape, Values


class Outlook:
    def __init__(self, declared: Mapping[Section, Sequence[Declared]], url: str | None) -> None:
        self.declared, self.url = declared, url
        self.changes: Mapping[Address, Change] = {}
        """Those that will run."""
        self._declarations = {item.address: item for items in declared.values() for item in items}

    def expecting(self, changes: Iterable[Change]) -> Self:
        outlook = copy.copy(self)
        outlook.changes = {change.address: change for change in changes}
        return outlook

    def declaration(self, address: Address) -> Declared | None:
        return self._declarations.get(address)

    def find(self, kind: Shape, address: Address) -> Item | None:
        return self.declaration(address)

    def values_after(self, kind: Shape, address: Address) -> Values:
        """Empty if the object will not exist, or is not known."""
        if change := self.changes.get(address):
            return change.after
        item = self.find(kind, address)
        return item.values if item else {}
