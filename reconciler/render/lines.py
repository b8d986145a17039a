"""What is said about one change, in lines that both the text and the Markdown output lay out."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from reconciler.base.terminal import visible_line
from reconciler.base.words import count
from reconciler.engine.plan import Plan
from reconciler.render.diff import LONG_LINE, Line, diff_lines
from reconciler.resources.change import Change, FieldChange
from reconciler.resources.shape import VALUE

SIGNS = {"create": "+", "update": "~", "delete": "-"}
_ONE_LINE = 140


def value_text(value: Any) -> str:
    if value is None:
        return "(unset)"
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{value_text(key)}: {value_text(part)}" for key, part in value.items()) + "}"
    misleading = r'|\s.*|.*\s|[("].*|.*( -> |\n).*|true|false|[-+.\d]+'
    if isinstance(value, str) and not re.fullmatch(misleading, value, re.DOTALL):
        return visible_line(value)
    return visible_line(json.dumps(value, ensure_ascii=False))


def change_lines(change: Change) -> Iterator[Line]:
    defaults = change.kind.defaults(change.item.key, change.after) if change.want else {}
    for name, field in change.fields.items():
        if not change.want:
            yield Line("", f"{name}: {value_text(field.before)}")
        elif field.before is not None or name not in defaults or defaults[name] != field.after:
            yield from _field_lines("" if name in (VALUE, "text") else name, field, new=not change.have)
    for note in change.notes:
        yield Line("!", visible_line(note))
    if change.held:
        yield Line("!", f"Held. {visible_line(change.held)}")


def _field_lines(name: str, field: FieldChange, *, new: bool) -> Iterator[Line]:
    label, before, after = f"{name}: " if name else "", field.before, field.after
    texts = isinstance(after, str) and isinstance(before, str) and len(before + after) > _ONE_LINE
    if field.style == "text" or (field.style == "value" and texts):
        yield from [Line("", label.strip())] if name else []
        yield from diff_lines(before or "", after)
        if not before and not after:
            yield Line("", "(no text)")
    elif field.style == "tree":
        for path, old, leaf in _leaves(name, before or {}, after):
            if old is not None or leaf != []:
                yield from _field_lines(visible_line(path), FieldChange(old, leaf, "value"), new=new)
    elif field.renewed and not new and (field.style == "secret" or str(before).startswith(str(after))):
        yield Line("", f"{label}{value_text(after)} (new value)")
    elif field.style == "secret" and (field.resend or field.forced):
        yield Line("", f"{label}{value_text(after)} ({'sent again' if field.resend else 'rotated'})")
    elif new:
        yield Line("", label + value_text(after))
    elif field.style == "names" and len(str(before) + str(after)) > _ONE_LINE:
        yield Line("", label.strip())
        for mark, side, other in (("-", before or [], set(after)), ("+", after, set(before or ()))):
            yield from (Line(mark, value_text(entry)) for entry in side if entry not in other)
    else:
        marker = field.style == "secret" and isinstance(before, str) and before.startswith("(")
        yield Line("", f"{label}{visible_line(before) if marker else value_text(before)} -> {value_text(after)}")


def _leaves(path: str, before: Any, after: Any) -> Iterator[tuple[str, Any, Any]]:
    if (before or after) and all(isinstance(side, dict) or side is None for side in (before, after)):
        old, new = before or {}, after or {}
        for key in old | new:
            if (
                key in old
                and key in new
                and json.dumps(old[key], sort_keys=True) == json.dumps(new[key], sort_keys=True)
            ):
                continue
            yield from _leaves(f"{path}.{key}", old.get(key), new.get(key))
    elif before != {} or after != {}:
        yield path, before, after


def guide(line: Line) -> str:
    """Carets under a line's changed words, for where there is no colour. Empty if the line would wrap past them."""
    if not line.spans or len(line.text) > 2 * LONG_LINE:
        return ""
    marked = {index for start, end in line.spans for index in range(start, end)}

    def cell(index: int, char: str) -> str:
        width = 0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1
        return "^" * width if index in marked else "\t" if char == "\t" else " " * width

    return "".join(cell(index, char) for index, char in enumerate(line.text)).rstrip()


def remark(change: Change, plan: Plan, when: Callable[[str], str] = lambda time: f", {ago(time)}") -> str:
    """What stands beside a change's address."""
    parts = []
    if change.origin and plan.server_version:
        parts.append({"git": "from git", "variable": "from a variable"}.get(change.origin, "drift"))
    if change.action == "delete" and not plan.options.destroy:
        parts.append(f"not in {plan.file}")
    elif change.action == "create" and (plan.options.drift or change.origin == "drift"):
        parts.append("not on the server")
    if change.author:
        verb = {"create": "deleted", "update": "changed", "delete": "added"}[change.action]
        if change.action == "update" and not (change.origin or plan.options.drift):
            verb = "last changed"  # the difference may as well be an edit to the file
        parts.append(f"{verb} by {change.author.username}{when(change.author.time)}")
    return visible_line("; ".join(parts))


def ago(time: str) -> str:
    try:
        seconds = (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()
    except ValueError, TypeError:
        return time
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            return f"{count(int(seconds // size), unit)} ago"
    return "just now"
