"""What a configuration declares."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from reconciler.base.address import Address
from reconciler.base.errors import Place
from reconciler.config.cases import Case
from reconciler.config.rule_spec import Rule
from reconciler.resources.item import Declared
from reconciler.resources.shape import Section

DEFAULT_FILE = "coder-agents.yaml"
FORMAT_VERSION = 1
STEERED = "steered"
"""The key under which a saved plan keeps `Desired.steered`."""
NOTHING_YET = "0" * 40
"""The commit before the first."""


@dataclass(eq=False, repr=False)
class Desired:
    name: str = DEFAULT_FILE
    environment: str | None = None
    url: str | None = None
    sections: dict[Section, list[Declared]] = field(default_factory=dict)
    """A collection that is here is complete. One that is not is unmanaged."""
    organizations: dict[str, Place | None] = field(default_factory=dict)
    unmanaged: list[str] = field(default_factory=list)
    absent: list[Address] = field(default_factory=list)
    tests: list[Case] = field(default_factory=list)
    rules: dict[str, Rule] = field(default_factory=dict)
    vars: dict[str, Any] = field(default_factory=dict)
    environments: dict[str, str] = field(default_factory=dict)
    """The URL of each that the file has, by name."""
    steered: dict[Address, frozenset[str]] = field(default_factory=dict)
    """For an object that can hold a secret: its names and URLs that a team's file decides."""
    sources: dict[str, bytes] = field(default_factory=dict)
    """Every file that was read."""
    commit: str = ""
    """For a base: the commit that it is from."""
    committed_at: float = 0

    def items(self) -> Iterator[Declared]:
        return (item for items in self.sections.values() for item in items)

    @property
    def is_blank(self) -> bool:
        """It says nothing, as `init` writes it."""
        return not (self.sections or self.absent or self.unmanaged or self.url or self.tests or self.rules)

    def variables(self) -> list[str]:
        """The name of each secret variable that it uses."""
        return sorted({name for item in self.items() for name in item.variables()})
