"""A line diff of two texts, with the changed words marked."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from reconciler.base.diffing import find_edits
from reconciler.base.terminal import visible

CONTEXT = 2
LONG_LINE = 160  # past this, unchanged stretches of a line are cut
KEPT_AROUND = 40
_WORD = re.compile(r"\S+ ?|\s+")

Span = tuple[int, int]


class Line(NamedTuple):
    """`mark` is + or - for a change, a space for context, @ for a position, ! for a consequence, or empty."""

    mark: str
    text: str
    spans: tuple[Span, ...] = ()


def diff_lines(before: str, after: str) -> Iterator[Line]:
    old, new = (text.split("\n") if text else [] for text in (before, after))
    edits, shown = find_edits(old, new), None
    for index, (start, end, new_start, new_end) in enumerate(edits):
        first = max(start - CONTEXT, shown or 0)
        if old and new and first != shown:
            yield Line("@", f"line {new_start - (start - first) + 1}")
        yield from map(_context, old[first:start])
        pairs = [_marked(*pair) for pair in zip_longest(old[start:end], new[new_start:new_end])]
        yield from (line for side in (0, 1) for pair in pairs if (line := pair[side]))
        shown = min(end + CONTEXT, edits[index + 1][0] if index + 1 < len(edits) else len(old))
        yield from map(_context, old[end:shown])


# A prompt of very many lines has short ones, which repeat.
@lru_cache(maxsize=4096)
def _context(text: str) -> Line:
    return Line(" ", visible(text if len(text) <= LONG_LINE else text[:LONG_LINE] + "…"))


@lru_cache(maxsize=4096)
def _marked(old: str | None, new: str | None) -> tuple[Line | None, Line | None]:
    if old and new:
        words = _WORD.findall(old), _WORD.findall(new)
        shared = _shared_length(*words)
        if 2 * shared >= min(len(old), len(new)) and 4 * shared >= max(len(old), len(new)):
            edits = find_edits(*words)
            return _line("-", words[0], [e[:2] for e in edits]), _line("+", words[1], [e[2:] for e in edits])
    return None if old is None else Line("-", visible(old)), None if new is None else Line("+", visible(new))


def _shared_length(old: list[str], new: list[str]) -> int:
    if set(old).isdisjoint(new):  # far cheaper than counting, and usual among short lines
        return 0
    return sum(len(word) * times for word, times in (Counter(old) & Counter(new)).items())


def _line(mark: str, words: list[str], changed: list[Span]) -> Line:
    long = sum(map(len, words)) > LONG_LINE
    parts, spans, width, position = [], [], 0, 0
    for start, end in [*changed, (len(words), len(words))]:
        same, different = "".join(words[position:start]), visible("".join(words[start:end]))
        if long and len(same) > 3 * KEPT_AROUND:
            same = f"{same[:KEPT_AROUND]} … {same[-KEPT_AROUND:]}"
        parts += [same := visible(same), different]
        width += len(same)
        if different:
            spans.append((width, width + (len(different.rstrip(" ")) or len(different))))
        width, position = width + len(different), end
    return Line(mark, "".join(parts), tuple(spans))
