"""Where two nested values differ."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

lazy from deepdiff import DeepDiff

MISSING = sentinel("MISSING")

Path = tuple[str, ...]


class Difference(NamedTuple):
    """A side is MISSING where it lacks the key."""

    path: Path
    old: Any
    new: Any


def same(one: Any, other: Any) -> bool:
    """As in JSON, where true is not 1."""
    if repr(one) == repr(other):  # far quicker
        return True
    return json.dumps(one, sort_keys=True, default=str) == json.dumps(other, sort_keys=True, default=str)


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """A list, or an empty mapping, is one leaf."""
    if isinstance(value, dict) and value:
        for key, part in value.items():
            yield from leaves(part, (*path, key))
    else:
        yield path, value


def differences(old: Any, new: Any) -> list[Difference]:
    """In the keys' order. A list differs as a whole, as does a mapping that is gone. A new one gives its leaves."""
    paths: list[list[Any]] = [[]]
    if isinstance(old, dict) and isinstance(new, dict):
        keys = (key for key in old | new if not same(old.get(key, MISSING), new.get(key, MISSING)))
        paths = [[key, *path] for key in keys for path in _inside(old.get(key), new.get(key))]
    found = dict(_located(old, new, path) for path in paths)
    return [
        Difference(leaf, before, value)
        for _, (path, before, after) in sorted(found.items())
        if not same(before, after)
        for leaf, value in (leaves(after, path) if before is MISSING else [(path, after)])
    ]


def _inside(old: Any, new: Any) -> list[list[Any]]:
    """Only two mappings that differ are worth loading deepdiff for."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [[]]
    tree = DeepDiff(old, new, view="tree", threshold_to_diff_deeper=0, ignore_private_variables=False)
    return [level.path(output_format="list") for levels in tree.values() for level in levels]


def _located(old: Any, new: Any, path: list[Any]) -> tuple[tuple[int, ...], Difference]:
    """Follows the path for as long as both sides are mappings, and notes the position of each key."""
    order: list[int] = []
    for key in path:
        if not (isinstance(old, dict) and isinstance(new, dict)):
            break
        order.append(list(old | new).index(key))
        old, new = old.get(key, MISSING), new.get(key, MISSING)
    return tuple(order), Difference(tuple(path[: len(order)]), old, new)
