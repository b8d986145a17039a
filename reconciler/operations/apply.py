"""`apply` and `destroy`: plan, get agreement, back up, write, verify."""

import signal
from pathlib import Path
from typing import NamedTuple

from reconciler.base.errors import Invalid, Problem, ReconcilerError
from reconciler.base.signals import handling
from reconciler.base.threads import concurrently
from reconciler.base.variables import unresolved
from reconciler.config.desired import Desired
from reconciler.engine.apply import Applier, Outcome
from reconciler.engine.diff import Diff, check_flags, diff
from reconciler.engine.findings import by_section
from reconciler.engine.freshness import edits_inside, edits_since, other_server, stale
from reconciler.engine.hold import hold
from reconciler.engine.observe import Observation, observe
from reconciler.engine.plan import Options, Plan
from reconciler.engine.review import review
from reconciler.engine.undo.backup import Backup, back_up, complete
from reconciler.engine.undo.capture import Captured, capture
from reconciler.operations.connection import Connection
from reconciler.render.output import Output
lazy from reconciler.engine.lineage import History
lazy from reconciler.engine.recording import advance
lazy from reconciler.engine.saved import read_plan, resume
lazy from reconciler.operations.history import Recorder


class Applied(NamedTuple):
    plan: Plan
    outcome: Outcome
    backup: Backup | None

    @property
    def exit_code(self) -> int:
        left = self.plan.held or (self.plan.options.restoring and self.plan.skipped)
        return 1 if not self.outcome.succeeded else 2 if left else 0


def apply(
    desired: Desired,
    options: Options,
    connection: Connection,
    output: Output,
    history: History | None = None,
    recorder: Recorder | None = None,
) -> Applied:
    if problems := [] if options.destroy else list(map(Problem, unresolved(desired.variables()))):
        raise Invalid(problems)
    with connection.open(desired.url, writable=True) as server:
        seen = observe(server, desired, options._replace(writing=True), history)
        check_flags(seen)
        found = hold(seen, diff(seen))
        try:
            plan = review(seen, found)
        except Invalid:
            if recorder:  # what it found equal is applied all the same
                recorder.keep(advance(seen, recorder.commit, found.changes, shown=False))
            raise
        return carry_out(seen, plan, output, found, recorder)


def carry_out(
    seen: Observation, plan: Plan, output: Output, found: Diff | None = None, recorder: Recorder | None = None
) -> Applied:
    """Without `found` the plan is a saved one, which was agreed to already."""
    captured = capture(seen, plan)
    plan = plan._replace(lasting=captured.lasting)
    output.before_apply(plan)
    if plan.writes and found and not plan.options.unattended:
        deployment = seen.live.server.deployment_id()
        output.confirm(plan)
        seen = _seen_again(seen, found, plan, deployment)
        captured = capture(seen, plan)
    return _write(seen, plan, captured, output, recorder)


def _seen_again(seen: Observation, found: Diff, plan: Plan, deployment: str) -> Observation:
    """The dashboard may have been used while the question stood. The plan then runs as it was agreed, or not at all."""
    now = seen.live.again()
    if reasons := list(other_server(now.server, deployment, plan.server_version)):
        raise stale(reasons)
    now.fetch(by_section(plan.writes))
    edits = concurrently(lambda c: edits_since(now, c, c.before) or edits_inside(seen.live, now, c), plan.writes)
    if reasons := [f"{change.name} {edit}." for change, edit in zip(plan.writes, edits, strict=True) if edit]:
        raise stale(reasons)
    seen = seen._replace(live=now)
    review(seen, found)
    return seen


def apply_saved(path: Path, environment: str | None, connection: Connection, output: Output) -> Applied:
    saved = read_plan(path)
    if environment not in (None, saved.environment):
        raise ReconcilerError(f"{path} is a plan for {saved.environment or saved.url}, not for {environment}.")
    with connection.open(saved.url, writable=True) as server:
        return carry_out(*resume(saved, server), output)


def _write(seen: Observation, plan: Plan, captured: Captured, output: Output, recorder: Recorder | None) -> Applied:
    outcome, backup, writes, changes = Outcome([]), None, plan.writes, [*plan.changes, *plan.resends]
    if captured.entries:
        backup = back_up(captured, plan)
        output.backed_up(backup)
    if writes:
        if recorder:  # first, since the process may be killed at any write
            interim = (finding for change in writes for finding in change.interim)
            recorder.keep(advance(seen, recorder.commit, changes, tried=writes, interim=interim))
        with handling([signal.SIGTERM]):  # a cancelled CI job gets the same orderly stop as Ctrl-C
            outcome = Applier(seen.live, writes, output.progress, restoring=plan.options.restoring).run()
    try:
        if backup:
            complete(backup, captured, plan, outcome)
        output.after_apply(plan, outcome, backup)
    finally:
        if recorder:
            done, failed, left = outcome.done, outcome.failed.keys() - outcome.without_effect, outcome.interim
            recorder.keep(advance(seen, recorder.commit, changes, done=done, tried=failed, interim=left))
    return Applied(plan, outcome, backup)
