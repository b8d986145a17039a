"""`apply --test`: after an apply, the cases, and a probe of each model that may no longer work."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from reconciler.base.address import format_address
from reconciler.chats.catalog import Model
from reconciler.chats.results import Report
from reconciler.chats.suite import Selection
from reconciler.config.desired import Desired
from reconciler.engine.lineage import History
from reconciler.engine.plan import Options
from reconciler.engine.record import Record
from reconciler.operations.apply import Applied, apply
from reconciler.operations.connection import Connection
from reconciler.operations.history import Recorder
from reconciler.operations.test import Session, open_tester
from reconciler.render.output import Output


class Tested(NamedTuple):
    applied: Applied
    report: Report | None
    """None if the apply failed."""

    @property
    def exit_code(self) -> int:
        return 1 if self.report and not self.report.succeeded else self.applied.exit_code


def apply_and_test(
    desired: Desired,
    options: Options,
    connection: Connection,
    output: Output,
    history: History | None = None,
    recorder: Recorder | None = None,
    between: Callable[[Applied], None] = lambda applied: None,
) -> Tested:
    """A test token that does not work stops the run before any write. `between` comes before the first chat."""
    kept: list[Record] = []

    def keep(record: Record) -> None:
        assert recorder
        recorder.keep(record)
        kept.append(record)

    with open_tester(desired, connection) as session:
        applied = apply(desired, options, connection, output, history, recorder and recorder._replace(keep=keep))
        between(applied)
        if applied.exit_code == 1:
            return Tested(applied, None)
        report, probed = _test(session, applied, kept[-1] if kept else None)
    if kept:
        keep(replace(kept[-1], probed=probed))
    return Tested(applied, report)


def _test(session: Session, applied: Applied, record: Record | None) -> tuple[Report, dict[str, str]]:
    """The record has a digest of each model and its provider as they were when it passed.

    So any later write calls for a new probe, also one from the dashboard or from a run that never got to its tests.
    """
    written = {change.address for change in applied.outcome.done}
    digests: dict[str, str] = {}
    due: set[str] = set()

    def needs_probe(model: Model) -> bool:
        name = format_address(model.address)
        digests[name] = record.digest(model.state) if record else ""
        unproven = record is not None and record.probed.get(name) != digests[name]
        if unproven or not written.isdisjoint(model.names):
            due.add(name)
        return name in due

    report = session.run(Selection(probes=needs_probe))
    doubtful = {result.address for result in report.results if result.status != "passed" or result.personal_key}
    if report.counts["failed"] or report.errors:  # one that was left out as a repeat shares its twin's fate
        doubtful |= due - {result.address for result in report.results}
    return report, {name: digest for name, digest in digests.items() if name not in doubtful}
