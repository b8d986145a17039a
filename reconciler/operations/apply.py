"""`apply` and `destroy`: plan, get agreement, back up, write, verify."""

import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from reconciler.base.errors import ReconcilerError
from reconciler.config.desired import Desired
from reconciler.engine.apply import Applier, Outcome
from reconciler.engine.backup import Backup, back_up
from reconciler.engine.plan import Options, Plan
from reconciler.engine.planner import Planner
from reconciler.operations.connection import Connection
from reconciler.operations.plan import history_of
from reconciler.render.output import Output
lazy from reconciler.engine.saved import read_plan, resume, save


class Applied(NamedTuple):
    plan: Plan
    outcome: Outcome
    backup: Backup | None

    @property
    def exit_code(self) -> int:
        return 1 if not self.outcome.succeeded else 2 if self.plan.held else 0


def apply(
    desired: Desired,
    options: Options,
    connection: Connection,
    output: Output,
    base: str | None = None,
    behind: Mapping[str, Sequence[str]] | None = None,
) -> Applied:
    history = history_of(desired, base, behind)
    with connection.open(desired.url, writable=True) as server:
        planner = Planner(server, desired, options._replace(writing=True), history, base)
        output.before_apply(planner.make())
        if planner.plan.writes and not options.unattended:
            agreed, versions = save(planner), planner.versions
            output.confirm(planner.plan)
            planner = resume(agreed, server.again())  # the dashboard may have been used meanwhile
            planner.versions = versions
        return _write(planner, output)


def apply_saved(path: Path, environment: str | None, connection: Connection, output: Output) -> Applied:

    saved = read_plan(path)
    if environment not in (None, saved.environment):
        raise ReconcilerError(f"{path} is a plan for {saved.environment or saved.url}, not for {environment}.")
    with connection.open(saved.url, writable=True) as server:
        planner = resume(saved, server)
        output.before_apply(planner.plan)
        return _write(planner, output)


def _write(planner: Planner, output: Output) -> Applied:
    plan, outcome, backup = planner.plan, Outcome([]), None
    if plan.writes:
        backup = back_up(planner)
        output.backed_up(backup)
        with _termination_as_interrupt():
            outcome = Applier(planner.live, plan.writes, output.progress).run()
    output.after_apply(plan, outcome, backup)
    return Applied(plan, outcome, backup)


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """A cancelled CI job gets the same orderly stop as Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
