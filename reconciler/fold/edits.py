"""The nouns of folding."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reconciler.base.address import Address
from reconciler.resources.item import Change, Item
from reconciler.yaml_editor.source import NOTHING


class Unfoldable(Exception):
    """The message is the reason, as a sentence."""


class Edit(NamedTuple):
    """One difference in the merged document."""

    path: Address
    old: Any
    new: Any


class Spot(NamedTuple):
    """A key in a YAML file. A text file has no path."""

    file: str
    path: Address = ()


@dataclass(eq=False)
class Fold:
    """What makes the files agree with one live object. `item` is what they will declare, or None for nothing."""

    change: Change
    address: Address
    item: Item | None
    writes: dict[Spot, Any] = field(default_factory=dict)


def same(one: Any, other: Any) -> bool:
    """As in JSON, where true is not 1."""
    return json.dumps(one, sort_keys=True, default=str) == json.dumps(other, sort_keys=True, default=str)


def differences(path: Address, old: Any, new: Any) -> Iterator[Edit]:
    if isinstance(new, dict) and (isinstance(old, dict) or (old is NOTHING and new)):
        old = {} if old is NOTHING else old
        for key in old | new:
            yield from differences((*path, key), old.get(key, NOTHING), new.get(key, NOTHING))
    elif not same(old, new):
        yield Edit(path, old, new)
