"""What Go's yaml.v3 makes of an unquoted value. It differs from PyYAML: `yes` is text, and `1e3` is a number."""

import math
import re
from typing import NamedTuple
lazy import calendar

_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")},
}
_BASES = {
    r"([-+]?)0[xX]([0-9a-fA-F]+)": 16,
    r"([-+]?)0[oO]?([0-7]+)": 8,
    r"([-+]?)0[bB]([01]+)": 2,
    r"([-+]?)(0|[1-9][0-9]{0,19})": 10,
    r"0o([-+])([0-7]+)": 8,
    r"0b([-+])([01]+)": 2,
}
_FLOAT = r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
_FRACTION = r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?"
_CLOCK = r"([01]?[0-9]|2[0-3]):[0-5]?[0-9]:[0-5]?[0-9]([.,][0-9]+)?"
_ZONE = r"(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))"
_TIMESTAMP = rf"([0-9]{{4}})-([0-9]{{1,2}})-([0-9]{{1,2}})([Tt]{_CLOCK}{_ZONE}| +{_CLOCK})?"


class Timestamp(NamedTuple):
    text: str


def resolve(text: str) -> object:
    """None, a bool, an int, a float, a Timestamp, or else the text itself."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] == ".":
        return _finite(text, text) if re.fullmatch(_FRACTION, text) else text
    if text[0] not in "+-0123456789":
        return text
    if _is_timestamp(text):
        return Timestamp(text)
    digits = text.replace("_", "")
    for pattern, base in _BASES.items():
        if found := re.fullmatch(pattern, digits):
            number = int(found[1] + found[2], base)
            if -(2**63) <= number < (2**63 if found[1] else 2**64):
                return number
    return _finite(digits, text) if re.fullmatch(_FLOAT, digits) else text


def _finite(digits: str, text: str) -> float | str:
    number = float(digits)
    return text if math.isinf(number) else number


def _is_timestamp(text: str) -> bool:
    found = re.fullmatch(_TIMESTAMP, text)
    if not found:
        return False

    year, month, day = map(int, found.group(1, 2, 3))
    return 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
