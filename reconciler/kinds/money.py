"""Dollars as the file has them, and Coder's millionths of a dollar.

An amount is a plain number, so that rules and JSON plans can compare it. It has at most 13 digits, and a float gives
back any 15, so going through its shortest spelling is exact. No arithmetic is done on the float.
"""

import re
from typing import Annotated, Any
lazy from decimal import Decimal

from reconciler.resources.spec import after, described

type Dollars = int | float

MILLION = 1_000_000
MOST_DOLLARS = MILLION
_AMOUNT = r"(?:\$ ?)?((?:[1-9]\d{0,2}(?:,\d{3}){1,5}|\d{1,20})(?:\.\d{0,20})?|\.\d{1,20})([eE][-+]?\d{1,2})?"


def from_micros(micros: int) -> Dollars:
    return micros / MILLION if micros % MILLION else micros // MILLION


def to_micros(amount: Dollars) -> int:
    return int(Decimal(str(amount)).scaleb(6))


def spoken(amount: Dollars) -> str:
    whole, fraction = divmod(to_micros(amount), MILLION)
    return f"${whole:,}" + (f".{f'{fraction:06}'.rstrip('0'):0<2}" if fraction else "")


def parse_dollars(value: Any, word: str = "") -> Dollars | str:
    """`word` is what the field takes in place of an amount, if anything."""
    text = str(value).strip()
    if word and text.lower() == word:
        return word
    found = re.fullmatch(_AMOUNT, text, re.ASCII)
    if not found:
        raise ValueError(f"must be dollars, such as 50, 0.75 or $1,000{f', or the word {word}' if word else ''}.")
    numerator, denominator = Decimal(found[1].replace(",", "") + (found[2] or "")).as_integer_ratio()
    micros, rest = divmod(numerator * MILLION, denominator)
    if rest:
        raise ValueError("has more than six decimals. Coder counts in millionths of a dollar.")
    if micros > MOST_DOLLARS * MILLION:
        raise ValueError(f"is over {spoken(MOST_DOLLARS)}. Write dollars, not the millionths that Coder's API takes.")
    return from_micros(micros)


UNKNOWN, NONE = "unknown", "none"
_SCHEMA = described(type=["number", "string"], minimum=0, maximum=MOST_DOLLARS)

Amount = Annotated[Any, after(parse_dollars), _SCHEMA]
AmountOrUnknown = Annotated[Any, after(lambda value: parse_dollars(value, UNKNOWN)), _SCHEMA]
AmountOrNone = Annotated[Any, after(lambda value: parse_dollars(value, NONE)), _SCHEMA]
