"""What a configuration declares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reconciler.base.address import Address
from reconciler.base.errors import Place
from reconciler.config.cases import Case
from reconciler.resources.item import Item, Section

DEFAULT_FILE = "coder-agents.yaml"
FORMAT_VERSION = 1


@dataclass
class Desired:
    name: str = DEFAULT_FILE
    environment: str | None = None
    url: str | None = None
    sections: dict[Section, list[Item]] = field(default_factory=dict)
    """A collection that is here is complete. One that is not is left alone."""
    organizations: dict[str, Place | None] = field(default_factory=dict)
    unmanaged: list[str] = field(default_factory=list)
    absent: list[Address] = field(default_factory=list)
    tests: list[Case] = field(default_factory=list)
    sources: dict[str, bytes] = field(default_factory=dict, repr=False)
    """Every file that was read."""

    def items(self) -> Iterator[Item]:
        return (item for items in self.sections.values() for item in items)

    @property
    def is_blank(self) -> bool:
        """It says nothing, as `init` writes it."""
        return not (self.sections or self.absent or self.unmanaged or self.url or self.tests)

    def variables(self) -> list[str]:
        """The name of each secret variable that it uses."""
        return sorted({name for item in self.items() for name in item.variables()})


class Behind(NamedTuple):
    """Objects that applies have held back, named as at the base."""

    since: str
    """`APPLIED..HELD`: the last commit that they were brought to, and the first at which they were held."""
    names: Sequence[str]
    applied: Sequence[Desired]
    """From the first of those commits up to the second. A failed run may have applied any of them."""
    held: Sequence[Desired]
    """From the second up to the base."""


class History(NamedTuple):
    """What earlier commits declared. `versions` starts with the base, and is empty without one."""

    versions: Sequence[Desired] = ()
    behind: Sequence[Behind] = ()
