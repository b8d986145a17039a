"""Changes a text only where it differs, so that what Coder's sanitizer strips elsewhere stays."""

import re
from collections.abc import Callable, Sequence

from reconciler.base.diffing import find_edits
from reconciler.coder.text import WHITESPACE, sanitize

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


def reword(written: str, text: str) -> str:
    """A text that sanitizes to `text`, and is as much like `written` as it can be."""
    bom, newline = BOM if written.startswith(BOM) else "", newline_of(written)
    written = written.removeprefix(BOM)
    unfinished = bool(written) and not written.endswith(("\r", "\n"))
    runs: list[list[str]] = []  # the lines behind each sanitized one: a run of blank lines counts once
    old: list[str] = []
    for line in lines_of(written + newline * unfinished):
        kept = sanitize(f"x{line}")[1:]
        if kept or not old or old[-1]:
            old.append(kept)
            runs.append([])
        runs[-1].append(line)
    units = list(map("".join, runs))
    head = units.pop(0) if old and not old[0] else ""
    del old[: bool(head)]
    tail = units.pop() if old and not old[-1] else ""
    del old[len(units) :]
    new = text.split("\n") if text else []
    if old and new and old[0].lstrip(WHITESPACE) == new[0]:
        old[0] = new[0]

    def spell(line: str, replaced: str) -> str:
        content = replaced.rstrip(WHITESPACE)
        return line + (replaced[len(content) :] if line and sanitize(content) else newline)

    result = head + keep_lines(units, old, new, spell) + tail
    return bom + (result.removesuffix("\n").removesuffix("\r") if unfinished else result)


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
