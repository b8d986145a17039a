"""Changes a text only where it differs, so that what Coder's sanitizer strips elsewhere stays."""

from reconciler.coder.text import WHITESPACE, sanitize
from reconciler.yaml_editor.lines import BOM, keep_lines, lines_of, newline_of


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
