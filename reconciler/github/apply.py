"""Applies a commit of the default branch, against the last one that was applied."""

import re
from typing import override
from urllib.parse import urlsplit

from reconciler.base.errors import Problem, ReconcilerError
from reconciler.chats import TOKEN_VARIABLE, tester_token
from reconciler.config.desired import NOTHING_YET, Desired
from reconciler.config.history import committed_as
from reconciler.config.load import load
from reconciler.engine.plan import Options, Plan
from reconciler.engine.record import Record
from reconciler.engine.undo.backup import Backup
from reconciler.github.drift import close_moved_issue, find_drift, keep_issue
from reconciler.github.git import Checkout
from reconciler.github.job import ERROR_LIMIT, Job, variable
from reconciler.github.record import Records
from reconciler.github.testing import publish_report, wants_tests
from reconciler.operations.apply import Applied, apply
from reconciler.operations.connection import Connection
from reconciler.operations.history import Recorder, history_of
from reconciler.render.markdown import render_outcome
from reconciler.render.output import Output
lazy from reconciler.operations.apply_and_test import apply_and_test


def apply_commit(job: Job) -> int:
    branch = _branch(job)
    desired = load(job.config, job.environment)
    options = Options(
        job.targets,
        job.lines("rotate"),
        job.lines("allow-delete"),
        job.flag("overwrite-drift"),
        job.lines("overwrite"),
        unattended=True,
    )
    report, output = job.flag("report"), _JobOutput(job)
    testing = wants_tests(job, default=bool(tester_token()))
    job.git.deepen()
    head, records = committed_as(desired), Records(job, desired)
    record = records.read(job.input("base")) or _first(job, records)
    by_hand = (
        job.input("base") or options.overwrite_drift or options.overwrite or options.allow_delete or options.rotate
    )
    superseded = _is_superseded(job.git, branch, head, None if by_hand else record.commit)
    job.output("superseded", superseded)
    if superseded:
        message = "The branch has moved past this commit, so nothing was applied. Run the workflow on its newest one."
        job.annotate("notice", message)
        job.summarize(job.heading("Apply", job.environment), message)
        job.publish("Apply", [])
        return 0

    def conclude(applied: Applied) -> None:
        _show(job, applied)
        if report and not job.targets and applied.exit_code != 1:  # nobody reads the log of a green job
            _report(job, desired, records)

    arguments = desired, options, Connection(), output, history_of(desired, record), Recorder(head, records.keep)
    if testing:
        tested = apply_and_test(*arguments, between=conclude)
        if tested.report:
            publish_report(job, tested.report)
        return int(tested.exit_code == 1)
    conclude(applied := apply(*arguments))
    if desired.tests and not job.input("test"):
        job.annotate("warning", f"The file's tests did not run, since this step has no {TOKEN_VARIABLE}.")
    return int(applied.exit_code == 1)


def _show(job: Job, applied: Applied) -> None:
    plan, outcome, backup = applied
    if outcome.changes:
        job.summarize(render_outcome(plan, outcome, backup, ERROR_LIMIT))
    for change in plan.held:
        job.annotate(
            "warning",
            Problem(f"{change.name} was held. {change.held}", change.want.place if change.want else None),
        )
    for change, why in outcome.failed.items():
        job.annotate("error", change.problem(why))


def _report(job: Job, desired: Desired, records: Records) -> None:
    """The apply is done and recorded, so a failure here must not keep it from the next environment."""
    try:
        last = records.last
        if last and (last.config, last.environment) != (job.in_repository(job.config), desired.environment):
            close_moved_issue(job, last.config, last.environment)
        keep_issue(job, find_drift(job, desired, records.current))
    except ReconcilerError as error:
        job.annotate("warning", f"The commit is applied, but the drift issue could not be updated. {error}")


def _branch(job: Job) -> str:
    branch, event = job.input("branch"), variable("GITHUB_EVENT_NAME")
    if event.startswith("pull_request") or variable("GITHUB_REF") != f"refs/heads/{branch}":
        raise ReconcilerError(
            f"`apply` runs only on the branch that its input `branch` names ({branch or 'none'}), "
            f"and never for a pull request. This is {event} on {variable('GITHUB_REF')}."
        )
    return branch


def _first(job: Job, records: Records) -> Record:
    job.annotate("notice", "This is the first apply here, so the base is empty: what is live and differs is held.")
    return records.fresh(NOTHING_YET)


def _is_superseded(git: Checkout, branch: str, head: str, applied: str | None) -> bool:
    """The tip is applied even after a force-push. An older commit only if it is known to be a step towards it."""
    tip = git.tip(branch)
    if tip == head:
        return False
    if not (tip and applied and git.reaches(git.commit_of(tip), head)):
        return True
    return applied != NOTHING_YET and not git.reaches(head, applied)


class _JobOutput(Output):
    """Reports the plan and the backup before the first write, as a cancelled job may get no further."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job, self.uploads = job, job.flag("upload-backup")

    @override
    def before_apply(self, plan: Plan) -> None:
        super().before_apply(plan)
        self.job.publish("Apply", [plan])

    @override
    def backed_up(self, backup: Backup) -> None:
        super().backed_up(backup)
        folder = backup.path.parent
        self.job.output("backup", folder.absolute())
        if not self.uploads:
            return
        if re.fullmatch(r"github\.com|.+\.ghe\.com", urlsplit(variable("GITHUB_SERVER_URL")).netloc):
            self.job.output("artifact", f"coder-backup-{folder.name}")
        else:
            self.job.annotate(
                "warning",
                "The backup is not uploaded: GitHub Enterprise Server needs an older actions/upload-artifact. "
                "`reconciler init --enterprise-server` writes a workflow that has it.",
            )
