"""Prints an apply together with its tests."""

import json
from typing import override

from reconciler.base.terminal import say, show
from reconciler.chats.output import as_data, print_report
from reconciler.chats.results import Report
from reconciler.engine.apply import Outcome
from reconciler.engine.plan import Plan
from reconciler.engine.undo.backup import Backup
from reconciler.render.data import plan_data
from reconciler.render.output import Output
from reconciler.render.sections import undo_lines


class TestedOutput(Output):
    """JSON is one document, so the result of an apply that succeeded waits for `finish`."""

    _applied: tuple[Plan, Outcome, Backup | None] | None = None

    @override
    def after_apply(self, plan: Plan, outcome: Outcome, backup: Backup | None) -> None:
        if outcome.succeeded:
            self._applied = plan, outcome, backup
        if self.format != "json" or not outcome.succeeded:
            super().after_apply(plan, outcome, backup)

    def finish(self, report: Report | None) -> None:
        """`report` is None if the tests could not run."""
        if not self._applied:
            return
        if self.format == "json":
            show(json.dumps(plan_data(*self._applied) | {"tests": report and as_data(report)}, indent=2))
        elif report:
            show("")
            print_report(report, self.format)
        _, outcome, backup = self._applied
        if outcome.done and not (report and report.succeeded):
            say("\n".join(["\nThe changes stay applied.", *(undo_lines(backup) if backup else ())]))
