"""Prints a plan, and an apply as it goes, in the chosen format: results to stdout, progress to stderr."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
lazy import json

import click

from reconciler.base.errors import ReconcilerError
from reconciler.base.terminal import inert, say, show, visible_line, wants_colour
from reconciler.engine.plan import Plan
from reconciler.render import sections
from reconciler.render.lines import SIGNS
from reconciler.render.text import Text
from reconciler.resources.change import Change
lazy from reconciler.engine.apply import Outcome
lazy from reconciler.engine.undo.backup import Backup
lazy from reconciler.render.data import plan_data, render_json
lazy from reconciler.render.markdown import code, render_outcome, render_plan


@contextmanager
def _before_any_write() -> Iterator[None]:
    """Click ends a run with a closed pipe in silence, which would pass for a finished apply."""
    try:
        yield
    except BrokenPipeError:
        say("Error: the output was closed, as by `| head`, so nothing was applied.")
        raise


class Output:
    def __init__(self, format: str = "text") -> None:
        self.format = format
        self.text = Text(wants_colour(sys.stdout))

    def plan(self, plan: Plan) -> None:
        if self.format == "json":
            show(render_json(plan))
        elif self.format == "markdown":
            show(render_plan(plan))
        else:
            show(self.text.plan(plan))

    def each_environment(self, plans: Sequence[Plan]) -> None:
        if self.format == "json":
            show(json.dumps(list(map(plan_data, plans)), indent=2))
            return
        for plan in plans:
            name = str(plan.environment)
            title = f"### {code(name)}" if self.format == "markdown" else f"== {visible_line(name)} =="
            show(f"{'' if plan is plans[0] else '\n'}{title}\n")
            self.plan(plan)

    def before_apply(self, plan: Plan) -> None:
        """JSON is one document, so it waits for the result."""
        if self.format != "json":
            with _before_any_write():
                self.plan(plan)

    def confirm(self, plan: Plan) -> None:
        if self.format == "json" or (sys.stdin.isatty() and not sys.stdout.isatty()):
            click.echo(inert(Text(colour=False).plan(plan)), err=True)  # whoever answers must have seen it
        verb = "Destroy" if plan.options.destroy else "Apply"
        click.echo(f"\n{verb} this on {plan.url}? Type yes to go on: ", err=True, nl=False)
        answer = sys.stdin.readline()
        if not sys.stdin.isatty():
            say("")
        if not answer:
            raise ReconcilerError("Nobody answered, so nothing was written. To run unattended, add --auto-approve.")
        if answer.strip().lower() not in ("yes", "y"):
            raise ReconcilerError("Cancelled. Nothing was written.")

    def backed_up(self, backup: Backup) -> None:
        with _before_any_write():
            (show if self.format == "text" else say)("\n" + "\n".join(sections.undo_lines(backup)) + "\n")

    def progress(self, outcome: Outcome, change: Change) -> None:
        total = str(len(outcome.changes))
        number = len(outcome.done) + len(outcome.failed)
        secrets = [name for name, field in change.fields.items() if field.after and change.kind.field(name).secret]
        ending = "  FAILED" if change in outcome.failed else f"  (sent {', '.join(secrets)})" if secrets else ""
        say(f"[{number:>{len(total)}}/{total}] {SIGNS[change.action]} {visible_line(change.name)}{ending}")

    def after_apply(self, plan: Plan, outcome: Outcome, backup: Backup | None) -> None:
        if self.format == "json":
            show(render_json(plan, outcome, backup))
        elif outcome.changes and self.format == "markdown":
            show("\n" + render_outcome(plan, outcome, backup))
        elif outcome.changes:
            show("\n" + self.text.outcome(plan, outcome))
        for change, why in outcome.failed.items():
            if self.format != "text" or not (sys.stdout.isatty() and sys.stderr.isatty()):
                say(f"Error: {visible_line(change.name)}: {why}")
