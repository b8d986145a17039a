"""Turns pydantic's errors into problems that name the line and the fix. No message repeats a value."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args

lazy from pydantic_core import ValidationError

from reconciler.base.address import Address, format_address
from reconciler.base.errors import Place, Problem
from reconciler.base.words import suggestion
from reconciler.resources.spec import REQUIRED, Spec, type_of
from reconciler.yaml_text.reader import place_of

NO_VALUE = "has no value. Give it one, or remove the line to leave it unmanaged."
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number, in digits only",
    "float": "a number, with a point for decimals",
    "finite": "a finite number",
    "decimal": "a number, with a point for decimals",
    "string": "text. Put quotes around text that starts with { or [",
    "list": "a list, such as [a, b]",
    "dict": "a mapping of `key: value` lines",
}


def unknown_key(key: str, known: Iterable[str], hints: Mapping[str, str] | None = None) -> str:
    names = list(known)
    if key.endswith("_wo_version"):
        return "unknown key. Remove the line: `apply --rotate ADDRESS` sends a secret again."
    if re.fullmatch(r"[0-9.]+", key):
        return "unknown key. Inside {...} a comma ends a value, so write a number without one."
    hint = f" {hints[key]}" if hints and key in hints else suggestion(key, names)
    return f"unknown key.{hint or ' The keys here are ' + ', '.join(names) + '.'}"


def explain(
    error: ValidationError,
    spec: type[Spec],
    block: Any,
    address: Address,
    place: Place | None,
    beside: Iterable[str] = (),
) -> Iterator[Problem]:
    """`beside` are keys of the same block that another kind owns."""
    details = error.errors(include_url=False)
    unknown = [
        (detail["loc"][:-1], str(detail["loc"][-1])) for detail in details if detail["type"] == "extra_forbidden"
    ]
    for detail in details:
        path, kind, value = detail["loc"], detail["type"], detail["input"]
        where, node = place, block
        for step in path:
            where = place_of(node, step, where)
            node = _child(node, step)
        if kind == "extra_forbidden":
            owner = _spec_at(spec, path[:-1])
            keys = [info.key for info in owner.spec_fields.values()]
            message = unknown_key(str(path[-1]), [*keys, *(beside if len(path) == 1 else ())], owner.hints)
        elif kind == "missing":
            if any(parent == path[:-1] and suggestion(key, [str(path[-1])]) for parent, key in unknown):
                continue  # it is misspelt, and that error says so
            path, message = path[:-1], f"`{path[-1]}` is required."
        elif value is None:
            required = [info.key for info in _spec_at(spec, path[:-1]).spec_fields.values() if info.default is REQUIRED]
            message = (
                "has no value. Give it one." if path and path[-1] in required and path[-1] != "value" else NO_VALUE
            )
        elif kind == "value_error":
            message = str(detail["ctx"]["error"])
        elif kind == "literal_error":
            choices = [choice for choice in detail["ctx"]["expected"].split("'")[1::2] if choice]
            message = f"must be one of {', '.join(choices)}.{suggestion(str(value), choices)}"
        elif kind.endswith(("_type", "_parsing", "_from_float", "_number")) and kind.split("_")[0] in _EXPECTED:
            message = f"must be {_EXPECTED[kind.split('_')[0]]}."
        else:
            message = (
                "must" + detail["msg"].partition(" should")[2] + "." if " should" in detail["msg"] else detail["msg"]
            )
        steps = () if list(spec.spec_fields) == ["value"] else map(str, path)
        yield Problem.at(format_address((*address, *steps)), message, where)


def _child(node: Any, step: int | str) -> Any:
    if isinstance(node, list) and isinstance(step, int):
        return node[step]
    return node.get(step) if isinstance(node, dict) else None


def _spec_at(spec: type[Spec], path: tuple[int | str, ...]) -> type[Spec]:
    for step in path:
        for name, info in spec.spec_fields.items():
            if info.key == step:
                spec = next(_specs_in(type_of(spec, name)), spec)
                break
    return spec


def _specs_in(annotation: Any) -> Iterator[type[Spec]]:
    if isinstance(annotation, type) and issubclass(annotation, Spec):
        yield annotation
    for argument in get_args(annotation):
        yield from _specs_in(argument)
