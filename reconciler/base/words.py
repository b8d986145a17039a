"""Small pieces of English that messages share, and words as a name."""

import re
from collections.abc import Iterable
lazy from difflib import get_close_matches


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    items = list(names)
    if len(items) > most:
        items[most:] = [f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence with a leading space, or nothing if no choice is near."""

    by_lower = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word[:200].lower(), by_lower, n=1)
    return f" Did you mean {by_lower[near[0]]}?" if near else ""


def slug(text: str) -> str:
    """Lower-case letters and digits, with single hyphens between. It may be empty."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
