"""Changes the lines or words of a text that differ, and leaves the others as they were written."""

import re
from collections.abc import Callable, Sequence

from reconciler.base.diffing import find_edits

BOM = "\ufeff"


def newline_of(text: str) -> str:
    found = re.search(r"\r\n?|\n", text)
    return found[0] if found else "\n"


def lines_of(text: str) -> list[str]:
    """Each with its line break."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def keep_lines(written: Sequence[str], old: Sequence[str], new: Sequence[str], spell: Callable[[str, str], str]) -> str:
    """`written` spells each of `old`. `spell` is given a new line, and the written one it replaces, if any."""
    parts: list[str] = []
    position = 0
    for start, end, new_start, new_end in find_edits(old, new):
        replaced = written[start:end] if end - start == new_end - new_start else [""] * (new_end - new_start)
        parts += [*written[position:start], *map(spell, new[new_start:new_end], replaced, strict=True)]
        position = end
    return "".join([*parts, *written[position:]])


def swap_words(written: str, old: str, new: str) -> str | None:
    """`written` is `old` wrapped over several lines. Gives it the words of `new`, or None if escapes hide them."""
    before, after = old.split(), new.split()
    words = list(re.finditer(r"\S+", written))
    if not before or len(words) != len(before):
        return None
    for start, end, new_start, new_end in reversed(find_edits(before, after)):
        come = " ".join(after[new_start:new_end])
        if start == end:
            span, come = ((words[start - 1].end(),) * 2, f" {come}") if start else ((words[0].start(),) * 2, f"{come} ")
        elif come:
            span = words[start].start(), words[end - 1].end()
        elif end < len(words) and (not start or written[words[end - 1].end() : words[end].start()] == " "):
            span = words[start].start(), words[end].start()
        else:
            span = words[start - 1].end() if start else 0, words[end - 1].end()
        written = written[: span[0]] + come + written[span[1] :]
    return written
