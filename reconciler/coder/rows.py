"""Holds an answer from Coder against a TypedDict, so that code past this point can trust the type.

A shape lists every field that this release knows, also those that it only reads past. `NotRequired` ones may be
missing, null or empty. Go writes an empty list as null.
"""

from collections.abc import Collection, Mapping
from functools import cache
from types import UnionType
from typing import Any, NamedTuple, NotRequired, get_args, get_origin, is_typeddict

_WORDS = {str: "text", int: "a whole number", bool: "a boolean", list: "a list", dict: "an object"}


class _Rule(NamedTuple):
    name: str
    required: bool
    types: tuple[type, ...]
    inner: type | None
    """The shape of the value, or of each of its entries."""


@cache
def _rules(shape: type) -> list[_Rule]:
    rules = []
    for name, hint in shape.__annotations__.items():
        wrapper: object = get_origin(hint)
        required = wrapper is not NotRequired
        hint = hint if required else get_args(hint)[0]
        first, *others = get_args(hint) if isinstance(hint, UnionType) else (hint,)
        inner = next(filter(is_typeddict, (first, *get_args(first))), None)
        rules.append(_Rule(name, required, (dict if inner is first else get_origin(first) or first, *others), inner))
    return rules


def misfit(shape: type, row: Any) -> str:
    """What the row lacks, as words that follow "without". Empty if it fits."""
    if type(row) is not dict:
        return "its fields"
    for name, required, types, inner in _rules(shape):
        value = row.get(name)
        if (type(value) not in types or name not in row) and (required or value):
            return lack(row, name, types[0])
        if inner and value:
            for part in value if type(value) is list else (value,):
                if missing := misfit(inner, part):
                    return f"{missing} in `{name}`"
    return ""


def lack(row: Any, name: str, kind: type) -> str:
    return f"{_WORDS[kind]} in `{name}`" if name in row else f"`{name}`"


@cache
def names_of(shape: type) -> frozenset[str]:
    return frozenset(shape.__annotations__)


def beyond(row: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """The fields that this release does not know."""
    return {name: row[name] for name in sorted(row.keys() - known)}
