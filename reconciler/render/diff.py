"""A line diff of two texts, with the changed words marked."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from reconciler.terminal import visible

CONTEXT = 2
LONG_LINE = 160  # past this, unchanged stretches of a line are cut
KEPT_AROUND = 40
_EXACT_UP_TO = 200_000_000  # pairs of tokens; the exact diff keeps a bit for each

Span = tuple[int, int]
Edit = tuple[int, int, int, int]


class Line(NamedTuple):
    """`mark` is + or - for a change, a space for context, @ for a position, ! for a consequence, or empty."""

    mark: str
    text: str
    spans: tuple[Span, ...] = ()


def _edits(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    """The ranges that differ. difflib would take minutes on a long text of repeated lines."""
    shorter, head, tail = min(len(old), len(new)), 0, 0
    while head < shorter and old[head] == new[head]:
        head += 1
    while tail < shorter - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if set(old).isdisjoint(new):
        return [(head, head + len(old), head, head + len(new))] if old or new else []

    from rapidfuzz.distance import Indel, Levenshtein

    numbers: dict[str, int] = {}
    a, b = ([numbers.setdefault(token, len(numbers)) for token in side] for side in (old, new))
    steps = Indel.opcodes(a, b) if len(a) * len(b) <= _EXACT_UP_TO else Levenshtein.opcodes(a, b, score_hint=256)
    edits, i, j = [], 0, 0
    for block in steps.as_matching_blocks():
        if (i, j) != (block.a, block.b):
            edits.append((head + i, head + block.a, head + j, head + block.b))
        i, j = block.a + block.size, block.b + block.size
    return edits


def diff_lines(before: str, after: str) -> Iterator[Line]:
    old, new = (text.split("\n") if text else [] for text in (before, after))
    edits, shown = _edits(old, new), None
    for index, (start, end, new_start, new_end) in enumerate(edits):
        first = max(start - CONTEXT, shown or 0)
        if old and new and first != shown:
            yield Line("@", f"line {new_start - (start - first) + 1}")
        yield from map(_context, old[first:start])
        pairs = [_marked(*pair) for pair in zip_longest(old[start:end], new[new_start:new_end])]
        yield from (line for side in (0, 1) for pair in pairs if (line := pair[side]))
        shown = min(end + CONTEXT, edits[index + 1][0] if index + 1 < len(edits) else len(old))
        yield from map(_context, old[end:shown])


def _context(text: str) -> Line:
    return Line(" ", visible(text if len(text) <= LONG_LINE else text[:LONG_LINE] + "…"))


def _marked(old: str | None, new: str | None) -> tuple[Line | None, Line | None]:
    if old and new:
        words = [re.findall(r"\S+ ?|\s+", line) for line in (old, new)]
        shared = sum(len(word) * times for word, times in (Counter(words[0]) & Counter(words[1])).items())
        if 2 * shared >= min(len(old), len(new)) and 4 * shared >= max(len(old), len(new)):
            edits = _edits(*words)
            return _line("-", words[0], [e[:2] for e in edits]), _line("+", words[1], [e[2:] for e in edits])
    return None if old is None else Line("-", visible(old)), None if new is None else Line("+", visible(new))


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
