"""Addresses, which are paths in the file, and the patterns that select them."""

import re
from collections.abc import Iterable, Mapping
lazy import fnmatch
lazy import shlex

from reconciler.base.errors import ReconcilerError
from reconciler.base.words import suggestion

Address = tuple[str, ...]
ORGANIZATIONS = "organizations"

_Segment = str | re.Pattern[str]
_SEGMENT = r'"(?:[^"\\]|\\.)*"|[^."]+'


def format_address(address: Address) -> str:
    return ".".join(
        '"' + re.sub(r'(["\\*])', r"\\\1", segment) + '"' if not segment or re.search(r'[./"*]', segment) else segment
        for segment in address
    )


def parse_address(text: str) -> Address:
    segments = _parse(text)
    address = tuple(segment for segment in segments if isinstance(segment, str))
    if len(address) != len(segments):
        raise ReconcilerError(f"{text} is a pattern. Name one object here.")
    return address


def organization_of(address: Address) -> str | None:
    return address[1] if address[0] == ORGANIZATIONS and len(address) > 1 else None


def _parse(text: str) -> tuple[_Segment, ...]:
    if not re.fullmatch(rf"(?:{_SEGMENT})(?:\.(?:{_SEGMENT}))*", text, re.DOTALL):
        raise ReconcilerError(
            f'{text!r} is not an address. Join names with dots, and put "quotes" around a dotted name.'
        )
    return tuple(map(_segment, re.findall(_SEGMENT, text, re.DOTALL)))


def _segment(text: str) -> _Segment:
    tokens = re.findall(r"\\.|.", text[1:-1], re.DOTALL) if text[0] == '"' else list(text)
    if "*" not in tokens:
        return "".join(token[-1] for token in tokens)
    glob = "".join(f"[{token[-1]}]" if token != "*" and token[-1] in "*?[" else token[-1] for token in tokens)
    return re.compile(fnmatch.translate(glob))


def _respelt(segment: _Segment, organizations: Mapping[str, str]) -> _Segment:
    if isinstance(segment, str):
        return organizations.get(segment.lower(), segment)
    keys = {key for spelling, key in organizations.items() if segment.match(spelling) and not segment.match(key)}
    return re.compile("|".join([segment.pattern, *(rf"{re.escape(key)}\Z" for key in keys)]))


def _agree(pattern: tuple[_Segment, ...], address: Address) -> bool:
    """Whether the two are the same as far as the shorter goes."""
    return all(
        segment == name if isinstance(segment, str) else segment.match(name)
        for segment, name in zip(pattern, address, strict=False)
    )


def _along(pattern: tuple[_Segment, ...], shape: Address) -> bool:
    return all(name == "*" or _agree((segment,), (name,)) for segment, name in zip(pattern, shape, strict=False))


class Patterns:
    """Addresses, prefixes of addresses, and patterns in which `*` stands for any part of one segment.

    `organizations` maps other spellings of an organization, in lower case, to the one that addresses use.
    """

    def __init__(self, texts: Iterable[str] = (), organizations: Mapping[str, str] | None = None) -> None:
        self._parsed = {text: _parse(text) for text in texts}
        for text, (first, *rest) in self._parsed.items():
            if organizations and first == ORGANIZATIONS and rest:
                self._parsed[text] = (first, _respelt(rest[0], organizations), *rest[1:])
        patterns = self._parsed.values()
        self._literal = {pattern for pattern in patterns if all(isinstance(segment, str) for segment in pattern)}
        self._wild = [pattern for pattern in patterns if pattern not in self._literal]
        self._above = {pattern[:end] for pattern in self._literal for end in range(1, len(pattern) + 1)}

    def __bool__(self) -> bool:
        return bool(self._parsed)

    def cover(self, *addresses: Address | None) -> bool:
        """Whether a pattern selects one of the addresses, or something that holds it."""
        return bool(self) and any(
            self.name(address[:end]) for address in addresses if address for end in range(1, len(address) + 1)
        )

    def cover_literally(self, address: Address) -> bool:
        """Like `cover`, by the patterns that have no star."""
        return any(address[:end] in self._literal for end in range(1, len(address) + 1))

    def name(self, address: Address) -> bool:
        """Whether a pattern selects the address itself, and not merely something that holds it."""
        return address in self._literal or any(
            len(pattern) == len(address) and _agree(pattern, address) for pattern in self._wild
        )

    def spell_out(self, address: Address) -> bool:
        """Like `name`, and the pattern says in so many words what sort of thing it means."""
        return any(
            len(pattern) == len(address) and address[-2:-1] == pattern[-2:-1] and _agree(pattern, address)
            for pattern in self._parsed.values()
        )

    def enter(self, address: Address) -> bool:
        """Whether a pattern goes as deep as the address, or deeper."""
        return address in self._above or any(
            len(pattern) >= len(address) and _agree(pattern, address) for pattern in self._wild
        )

    def reach(self, address: Address) -> bool:
        """Whether a pattern may select something at or below the address."""
        return self.enter(address) or self.cover(address)

    def fit(self, shape: Address) -> bool:
        """Like `reach`, for a kind's path, in which `*` is any key."""
        return any(len(pattern) <= len(shape) and _along(pattern, shape) for pattern in self._parsed.values())

    def run_along(self, shape: Address) -> bool:
        """Like `fit`, but a pattern may also go on below the path."""
        return any(_along(pattern, shape) for pattern in self._parsed.values())

    def unused(self, addresses: Iterable[Address]) -> list[str]:
        """The patterns, as typed, that select none of the addresses."""
        if not self:
            return []
        known = {address[:end] for address in addresses for end in range(1, len(address) + 1)}
        return [
            text
            for text, pattern in self._parsed.items()
            if pattern not in known
            and not any(len(address) == len(pattern) and _agree(pattern, address) for address in known)
        ]


def nearest(text: str, addresses: Iterable[Address]) -> str:
    """A hint for an address that was typed in a shell and names none of these, as `suggestion` gives it."""
    known = {address[:end] for address in addresses for end in range(1, len(address) + 1)}
    # A name with a dot that was typed without its quotes is nearer than any other name.
    if same := sorted(address for address in known if ".".join(("", *address)).endswith("." + text.replace('"', ""))):
        return f" Did you mean {shlex.quote(format_address(same[0]))}?"
    return suggestion(text, (shlex.quote(format_address(address)) for address in known))
