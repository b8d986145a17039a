"""Values that plain data lacks: a scalar typed without quotes, and a stub. And what the first means by itself."""

import re
from typing import Any, NamedTuple
lazy import math

NUMBER = r"[-+]?(?:(?:0|[1-9][0-9]{0,300})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_BOOLEANS = {spelling: word == "true" for word in ("true", "false") for spelling in (word, word.title(), word.upper())}


class Unquoted(str):
    """A scalar as it was typed, without quotes."""

    __slots__ = ()


class Stub(NamedTuple):
    """An exported value that is only a guess, and is written as a comment."""

    example: Any
    why: str


def as_data(value: Any, *, as_typed: bool = False) -> Any:
    """Only true, false and decimal numbers stop being text. With `as_typed`, 3.10 stays, as it would print as 3.1."""
    if isinstance(value, dict):
        return {str(key): as_data(part, as_typed=as_typed) for key, part in value.items()}
    if isinstance(value, list):
        return [as_data(part, as_typed=as_typed) for part in value]
    if not isinstance(value, Unquoted):
        return value
    if value in _BOOLEANS:
        return _BOOLEANS[value]
    if re.fullmatch(NUMBER, value) and math.isfinite(float(value)):
        number = int(value) if value.lstrip("+-").isdigit() else float(value)
        if not as_typed or str(number) == value:
            return number
    return str(value)
