"""What is said about one change, in lines that both the text and the Markdown output lay out."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any
lazy import unicodedata

from reconciler.base.terminal import visible_line
from reconciler.base.trees import MISSING, differences, leaves
from reconciler.base.words import count
from reconciler.engine.plan import Plan
from reconciler.render.diff import LONG_LINE, Line, diff_lines
from reconciler.resources.change import Change, FieldChange
from reconciler.resources.fields import Described
from reconciler.resources.shape import VALUE

SIGNS = {"create": "+", "update": "~", "delete": "-"}
_REVERSE = {"create": "delete", "update": "update", "delete": "create"}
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


def has_happened(change: Change, plan: Plan) -> bool:
    """Drift tells what somebody did to the server, which is the reverse of what an apply would do."""
    return plan.options.drift and not change.is_waiting


def sign_of(change: Change, plan: Plan) -> str:
    return SIGNS[_REVERSE[change.action] if has_happened(change, plan) else change.action]


def change_lines(change: Change, plan: Plan) -> Iterator[Line]:
    defaults = change.kind.defaults(change.item.key, change.after) if change.want else {}
    reverse = change.action == "update" and has_happened(change, plan)
    for name, field in change.fields.items():
        if not change.want:
            yield Line("", f"{name}: {value_text(field.before)}")
        elif field.before is not None or name not in defaults or defaults[name] != field.after:
            if reverse and not (field.renewed or field.resend):
                field = field._replace(before=field.after, after=field.before)
            yield from _field_lines("" if name in (VALUE, "text") else name, field, new=not change.have)
    for note in change.notes:
        yield Line("!", visible_line(note))
    if change.held:
        yield Line("!", f"Held. {visible_line(change.held)}")


def _field_lines(name: str, field: FieldChange, *, new: bool) -> Iterator[Line]:
    label, before, after = f"{name}: " if name else "", field.before, field.after
    written = before.written if isinstance(before, Described) else before
    texts = isinstance(after, str) and isinstance(before, str) and len(before + after) > _ONE_LINE
    if field.style == "text" or (field.style == "value" and texts):
        yield from [Line("", label.strip())] if name else []
        yield from diff_lines(before or "", after or "")
        if not before and not after:
            yield Line("", "(no text)")
    elif field.style == "tree":
        for path, old, leaf in _leaves(name, before or {}, after or {}):
            if (old, leaf) not in ((None, []), ([], None)):
                yield from _field_lines(visible_line(path), FieldChange(old, leaf, "value"), new=new)
    elif field.renewed and not new and (field.style == "secret" or written == after):
        yield Line("", f"{label}{value_text(after)} (new value)")
    elif field.style == "secret" and (field.resend or field.forced):
        yield Line("", f"{label}{value_text(after)} ({'sent again' if field.resend else 'rotated'})")
    elif new:
        yield Line("", label + value_text(after))
    elif field.style == "names" and len(str(before) + str(after)) > _ONE_LINE:
        yield Line("", label.strip())
        for mark, side, other in (("-", before or [], set(after or ())), ("+", after or [], set(before or ()))):
            yield from (Line(mark, value_text(entry)) for entry in side if entry not in other)
    else:
        old, now = (
            visible_line(side) if field.style == "secret" and isinstance(side, Described) else value_text(side)
            for side in (before, after)
        )
        yield Line("", f"{label}{old} -> {now}")


def _leaves(name: str, before: dict[str, Any], after: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """A mapping that is gone is shown leaf by leaf, like one that is new."""
    for path, old, new in differences(before, after):
        for inner, leaf in leaves(old, path) if new is MISSING else [(path, old)]:
            sides = [None if side is MISSING else side for side in (leaf, new)]
            yield ".".join((name, *inner)), sides[0], sides[1]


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
    verb = {"create": "deleted", "update": "changed", "delete": "added"}[change.action]
    by = f" by {change.author.username}{when(change.author.time)}" if change.author else ""
    if has_happened(change, plan):
        if change.action == "delete" or change.origin or by:
            return visible_line(f"{verb} in the dashboard{by}")
        return "not on the server" if change.action == "create" else ""  # it may never have been applied
    parts = []
    if change.origin and plan.server_version:
        parts.append({"git": "from git", "variable": "from a variable"}.get(change.origin, "drift"))
    if change.action == "delete" and not plan.options.destroy:
        parts.append(f"not in {plan.file}")
    elif change.action == "create" and (plan.options.drift or change.origin == "drift"):
        parts.append("not on the server")
    if by:
        # With no base, the difference may as well be an edit to the file.
        parts.append(("last changed" if change.action == "update" and not change.origin else verb) + by)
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
