"""For a pull request, an issue or a job summary. Whatever we did not write is inside a code block or `<code>`."""

import html
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from textwrap import wrap

from reconciler.base.errors import ReconcilerError
from reconciler.base.terminal import visible_line
from reconciler.base.words import count
from reconciler.engine.plan import Note, Plan
from reconciler.render import sections
from reconciler.render.alike import Shown, shown_changes
from reconciler.render.lines import guide, has_happened, remark
from reconciler.render.sections import Block
from reconciler.resources.change import Change
lazy from reconciler.engine.apply import Outcome
lazy from reconciler.engine.undo.backup import Backup

_RESERVE = 500  # for a block's frame, and the line that says what was cut
_LONGEST_CUT_LINE = 1000


def code(text: str) -> str:
    """Inline, with nothing in it that Markdown or GitHub would act on."""
    active = r"[@`*_~\[\]\\|$]|:(?=//)|(?<=www)\."
    escaped = re.sub(active, lambda found: f"&#{ord(found[0])};", html.escape(visible_line(text), quote=False))
    return f"<code>{escaped}</code>"


def fenced(lines: list[str], language: str = "text", room: int | None = None) -> str:
    """No line can close the block: the fence is longer than any in it, and backticks never start a line."""
    lines = [f"    {line.lstrip(' ')}" if re.match(r" {0,3}```", line) else line for line in lines]
    if room is not None and _size(*lines) > room:
        kept = []
        for line in lines:
            line = line if len(line) <= _LONGEST_CUT_LINE else line[:_LONGEST_CUT_LINE] + "…"
            if (room := room - _size(line)) < 0:
                break
            kept.append(line)
        lines = [*kept, f"… cut here, with {count(len(lines) - len(kept), 'more line')}"]
    body = "\n".join(lines)
    fence = "`" * min(100, max([2, *map(len, re.findall("`+", body))]) + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def _size(*texts: str) -> int:
    return sum(len(text.encode()) + 1 for text in texts)


def _diff(shown: Shown) -> Iterator[str]:
    yield from (f"    {line}" for line in wrap(shown.where, 110, break_on_hyphens=False))
    for line in shown.lines:
        yield f"@@ {line.text} @@" if line.mark == "@" else f"{line.mark:<4}{line.text}"
        if carets := guide(line):
            yield f"    {carets}"


def _remark(change: Change, plan: Plan) -> str:
    """Markdown is read long after it is written, so it gives the time of day and not "2 hours ago"."""
    return remark(change, plan, lambda time: f" at {_utc(time)}")


def _utc(time: str) -> str:
    try:
        return f"{datetime.fromisoformat(time).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    except ValueError:
        return time


def render_blocks(blocks: list[Block], room: int | None) -> list[str]:
    """Small blocks stay whole, and large ones share what is left."""
    blocks = [block for block in blocks if block.entries]
    rendered = {}
    for left, block in zip(
        range(len(blocks), 0, -1), sorted(blocks, key=lambda block: _size(*block.entries)), strict=True
    ):
        share = None if room is None else max(0, room // left - _RESERVE)
        rendered[block.title] = f"**{block.title}**\n\n{fenced(block.entries, room=share)}"
        room = None if room is None else room - _size(rendered[block.title]) - 1
    return [rendered[block.title] for block in blocks]


def render_plan(plan: Plan, limit: int | None = None, rest: str = "") -> str:
    """At most `limit` bytes, given first to the summary, deletes and warnings. `rest` says where the rest is."""
    whole = _plan(plan, None)
    if limit is None or _size(whole) <= limit:
        return whole
    ending = f"This is cut short. {rest}".strip()
    return f"{_plan(plan, limit - _size(ending) - _RESERVE)}\n\n{ending}"


def _plan(plan: Plan, room: int | None) -> str:
    shown = shown_changes(plan, lambda change: _remark(change, plan))
    deletes = [one for one in shown if one.change.action == "delete" and not has_happened(one.change, plan)]
    notes = sections.note_lines(
        Note(change.name, note)
        for change in plan.changes
        for note in (*change.notes, *([f"Held. {change.held}"] if change.held else ()))
    )
    context = sections.context(plan)
    parts = [f"**{sections.summary(plan)}**", *([fenced(context)] if context else ())]
    blocks = [
        *sections.opening_blocks(plan),
        sections.violations(plan),
        Block("Deletes", ["   ".join(filter(None, [f"- {one.name}", one.remark, one.where])) for one in deletes]),
        Block("Warnings", [*notes, *sections.warnings(plan).entries]),
        *sections.closing_blocks(plan),
    ]
    parts += render_blocks(blocks, None if room is None else room - _size(*parts) - len(parts))
    listed = {one.change for one in deletes if not one.change.fields}
    others = [one for one in shown if one.change not in listed]
    titles = [code(f"{one.sign} {one.name}   {one.remark}".rstrip()) for one in others]
    diffs = [list(_diff(one)) for one in others]
    sizes = [_size(title, *diff) + _RESERVE for title, diff in zip(titles, diffs, strict=True)]
    for index, (title, diff) in enumerate(zip(titles, diffs, strict=True)):
        share = None
        if room is not None:
            left = room - _size(*parts, title) - len(parts) - _RESERVE
            if left < _RESERVE:
                parts.append(f"And {count(len(others) - index, 'more change')}.")
                break
            fair, spare = left // (len(others) - index), left - sum(sizes[index + 1 :])
            share = min(left, max(fair, spare, 4 * _RESERVE))
        parts.append(f"<details><summary>{title}</summary>\n\n{fenced(diff, 'diff', share)}\n\n</details>")
    return "\n\n".join(parts)


def render_outcome(plan: Plan, outcome: Outcome, backup: Backup | None, limit: int | None = None) -> str:
    blocks = [*sections.outcome_blocks(outcome), Block("Undo", sections.undo_lines(backup) if backup else [])]
    return "\n\n".join(
        [f"**{sections.outcome_summary(plan, outcome)}**", *render_blocks(blocks, limit and limit - _RESERVE)]
    )


def render_error(title: str, error: ReconcilerError, limit: int) -> str:
    return render_blocks([Block(title, [visible_line(line) for line in str(error).split("\n")])], limit)[0]
