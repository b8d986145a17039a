"""The nouns of folding."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reconciler.base.address import Address
from reconciler.resources.change import Change
from reconciler.resources.item import Declared


class Unfoldable(Exception):
    """The message is the reason, as a sentence."""


class Spot(NamedTuple):
    """A key in a YAML file. A text file has no path."""

    file: str
    path: Address = ()


@dataclass(eq=False)
class Fold:
    """What makes the files agree with one live object. `item` is what they will declare, or None for nothing."""

    change: Change
    address: Address
    item: Declared | None
    writes: dict[Spot, Any] = field(default_factory=dict)
