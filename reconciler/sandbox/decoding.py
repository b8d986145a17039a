"""JSON as Go decodes it into a structure.

Unknown keys vanish, keys match in any case, null is omission, and a wrong type is an error. A shape is `str`, `int`,
`bool` or `float`; `[shape]`; a dict of field shapes; `MapOf(shape)`; or a function that converts the value itself.
"""

import json
import math
import re
import uuid
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn

NIL_UUID = str(uuid.UUID(int=0))

_SURROGATE = re.compile("[\ud800-\udfff]")
_DASHED = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_UUID = re.compile(rf"(?:urn:uuid:)?{_DASHED}|\{{{_DASHED}\}}|[0-9a-f]{{32}}")


@dataclass(frozen=True)
class MapOf:
    values: Any


def parse(raw: bytes) -> Any:
    """The first JSON value of a body. Fractions stay exact, and `1.0` stays different from `1`."""
    return _DECODER.raw_decode(raw.decode(errors="replace").lstrip(" \t\r\n"))[0]


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"invalid character {word[0]!r} looking for beginning of value")


_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=_not_json)


def decode(value: Any, shape: Any, where: str = "") -> Any:
    """Raises ValueError. Only an element of a list or map can be null here, and it becomes its type's zero."""
    if isinstance(shape, dict):
        fields = {name.lower(): name for name in shape}
        return {
            name: decode(item, shape[name], f"{where}.{name}")
            for key, item in _typed(value, dict, where).items()
            if (name := fields.get(key.lower())) and item is not None
        }
    if isinstance(shape, MapOf):
        items = sorted(_typed(value, dict, where).items())
        return {decode(key, str): decode(item, shape.values, where) for key, item in items}
    if isinstance(shape, list):
        return [decode(item, shape[0], where) for item in _typed(value, list, where)]
    if shape is str:
        text = _typed(value, str, where)
        return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
    if shape is float:
        return _double(value if type(value) is int else _typed(value, Decimal, where))
    if shape is int and type(value) is int and not -(2**63) <= value < 2**63:
        raise ValueError(f"cannot unmarshal number {value} into field {where} of type int64")
    return _typed(value, shape, where) if shape in (int, bool) else shape(value)


def _typed(value: Any, kind: type, where: str) -> Any:
    if value is None:
        return kind()
    if type(value) is not kind:
        raise ValueError(f"cannot unmarshal {type(value).__name__} into field {where or '.'} of type {kind.__name__}")
    return value


def _double(value: int | Decimal) -> int | float:
    """Go writes a whole double without a fraction."""
    number = float(Decimal(value))
    if math.isinf(number):
        raise ValueError("cannot unmarshal number into a value of type float64")
    return int(Decimal(repr(number))) if number.is_integer() and abs(number) < 1e21 else number


def anything(value: Any) -> Any:
    """The shape of free-form JSON."""
    if isinstance(value, dict):
        return decode(value, MapOf(anything))
    if isinstance(value, list):
        return decode(value, [anything])
    if value is None or isinstance(value, bool):
        return value
    return decode(value, str if isinstance(value, str) else float)


def identifier(value: Any) -> str:
    """The shape of a UUID."""
    parsed = NIL_UUID if value is None else as_uuid(decode(value, str))
    if parsed is None:
        raise ValueError("invalid UUID format")
    return parsed


def as_uuid(text: str) -> str | None:
    text = text.lower()
    return str(uuid.UUID(text)) if _UUID.fullmatch(text) else None


def holds_nul(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(holds_nul, value.values()))
    if isinstance(value, list):
        return any(map(holds_nul, value))
    return isinstance(value, str) and "\0" in value
