"""For a terminal or a log."""

from collections.abc import Iterable, Iterator
lazy from textwrap import wrap

import click

from reconciler.engine.plan import Plan
from reconciler.render import sections
from reconciler.render.alike import Shown, shown_changes
from reconciler.render.diff import Line
from reconciler.render.lines import guide, remark
lazy from reconciler.engine.apply import Outcome

_REMARK_COLUMN = 49
_COLOURS = {"+": "green", "-": "red", "~": "yellow", "!": "yellow", "@": "cyan"}


class Text:
    def __init__(self, colour: bool) -> None:
        self.colour = colour

    def _style(self, text: str, colour: str | None = None, **marks: bool) -> str:
        return click.style(text, fg=colour, **marks) if self.colour and text else text

    def plan(self, plan: Plan) -> str:
        shown = shown_changes(plan, lambda change: remark(change, plan))
        return _paragraphs(
            [
                *(self._block(block, "magenta") for block in sections.opening_blocks(plan)),
                *map(self._change, shown, [None, *shown], strict=False),
                self._block(sections.violations(plan), "red"),
                self._block(sections.warnings(plan), "yellow"),
                *map(self._block, sections.closing_blocks(plan)),
                [*sections.context(plan), self._style(sections.summary(plan), bold=True)],
            ]
        )

    def outcome(self, plan: Plan, outcome: Outcome) -> str:
        blocks = [self._block(block, "red" if block.failed else None) for block in sections.outcome_blocks(outcome)]
        line = self._style(sections.outcome_summary(plan, outcome), "green" if outcome.succeeded else "red", bold=True)
        return _paragraphs([*blocks, [line]])

    def _block(self, block: sections.Block, colour: str | None = None) -> list[str]:
        return (
            [self._style(f"{block.title}:", colour, bold=True), *(f"  {entry}" for entry in block.entries)]
            if block.entries
            else []
        )

    def _change(self, shown: Shown, previous: Shown | None) -> list[str]:
        title = f"{shown.sign} {shown.name}"
        gap = " " * max(3, _REMARK_COLUMN - len(title)) if shown.remark else ""
        heading = self._style(title, _COLOURS[shown.sign], bold=True) + gap + self._style(shown.remark, dim=True)
        where = "in the same organizations as above" if previous and previous.where == shown.where else shown.where
        body = [self._style(line, dim=True) for line in wrap(where, 110, break_on_hyphens=False)] if shown.where else []
        body += (text for line in shown.lines for text in self._line(line))
        return [heading, *(f"    {text}" for text in body)]

    def _line(self, line: Line) -> Iterator[str]:
        colour = _COLOURS.get(line.mark)
        if line.mark == "@":
            yield self._style(f"@@ {line.text} @@", colour)
        elif not self.colour or not line.spans:
            yield (
                self._style(f"{line.mark} {line.text}" if line.mark else line.text, colour)
                if colour
                else f"{line.mark and '  '}{line.text}"
            )
            if not self.colour and (carets := guide(line)):
                yield f"  {carets}"
        else:
            cuts = [0, *(edge for span in line.spans for edge in span), len(line.text)]
            pieces = (line.text[cuts[index] : cuts[index + 1]] for index in range(len(cuts) - 1))
            styled = (self._style(piece, colour, reverse=bool(index % 2)) for index, piece in enumerate(pieces))
            yield self._style(f"{line.mark} ", colour) + "".join(styled)


def _paragraphs(paragraphs: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
