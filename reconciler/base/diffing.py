"""Which parts of two sequences differ."""

from collections.abc import Sequence

lazy from rapidfuzz.distance import Indel, Levenshtein

_EXACT_UP_TO = 200_000_000  # pairs of tokens; the exact diff keeps a bit for each

Edit = tuple[int, int, int, int]
"""The start and end in the old sequence, then in the new one."""


def find_edits(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    """The ranges that differ. difflib would take minutes on a long text of repeated lines."""
    shorter, head, tail = min(len(old), len(new)), 0, 0
    while head < shorter and old[head] == new[head]:
        head += 1
    while tail < shorter - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if set(old).isdisjoint(new):
        return [(head, head + len(old), head, head + len(new))] if old or new else []

    numbers: dict[str, int] = {}
    a, b = ([numbers.setdefault(token, len(numbers)) for token in side] for side in (old, new))
    steps = Indel.opcodes(a, b) if len(a) * len(b) <= _EXACT_UP_TO else Levenshtein.opcodes(a, b, score_hint=256)
    edits, i, j = [], 0, 0
    for block in steps.as_matching_blocks():
        if (i, j) != (block.a, block.b):
            edits.append((head + i, head + block.a, head + j, head + block.b))
        i, j = block.a + block.size, block.b + block.size
    return edits
