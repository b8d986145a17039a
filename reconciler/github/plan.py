"""The plan of a pull request, as one comment for each environment."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from reconciler.base.errors import ReconcilerError
from reconciler.base.terminal import say
from reconciler.config.desired import NOTHING_YET, Desired
from reconciler.config.load import load
from reconciler.engine.findings import warnings_about
from reconciler.engine.lineage import History
from reconciler.engine.offline import plan_offline
from reconciler.engine.plan import Note, Options, Plan
from reconciler.github.api import Forbidden, GitHubError, Row
from reconciler.github.job import ERROR_LIMIT, Job, variable
from reconciler.github.posts import Posts, body
from reconciler.operations import plan as planning
from reconciler.operations.connection import Connection
from reconciler.operations.history import history_of
from reconciler.operations.validate import load_all
from reconciler.render.markdown import render_error
from reconciler.render.output import Output

MOST_BROKEN_COMMITS = 100
_NEW_VARIABLES = (
    "Before merging, add each new secret variable to the GitHub environment, "
    "and to `env:` in the apply, drift and import workflows."
)


def plan_pull_request(job: Job) -> int:
    if variable("GITHUB_EVENT_NAME") == "pull_request_target":
        raise ReconcilerError("pull_request_target gives secrets to a fork's files. Use pull_request.")
    try:
        plans = list(_plans(job))
    except ReconcilerError as error:
        try:
            _withdraw(job, error)
        except GitHubError as failure:
            job.annotate("warning", f"An earlier plan may still stand in a comment. {failure}")
        raise
    job.publish("Plan for", plans)
    if _comments(job):
        with _unless_read_only(job):
            _comment(job, plans)
    return 0


def _plans(job: Job) -> Iterator[Plan]:
    live = job.flag("live")
    loaded = [load(job.config, job.environment)] if live else load_all(job.config, job.environment)
    for problem in dict.fromkeys(problem for desired in loaded for problem in warnings_about(desired)):
        job.annotate("warning", problem)
    start, options = _base(job), Options(job.targets)
    for desired in loaded:
        base, warning = _last_that_loads(job, desired, start)
        plan = planning.plan(desired, options, Connection(), base) if live else plan_offline(desired, base, options)
        if warning:
            job.annotate("warning", warning)
            plan = plan._replace(warnings=[*(Note("", line) for line in warning.splitlines()), *plan.warnings])
        say(f"{job.subject(desired.environment)}:")
        Output().plan(plan)
        yield plan


def _base(job: Job) -> str:
    git, pull = job.git, job.event.get("pull_request")
    git.deepen()
    if given := job.input("base"):
        return git.commit_of(given)
    if not pull:
        raise ReconcilerError("Outside a pull request, `plan` needs the input `base`.")
    # The event's base commit can be older than the one that GitHub merged the pull request into.
    parents = git("rev-parse", "HEAD^@").split()
    if parents[1:] == [pull["head"]["sha"]]:
        return parents[0]
    return git("merge-base", git.commit_of(pull["base"]["sha"]), "HEAD")


def _last_that_loads(job: Job, desired: Desired, base: str) -> tuple[History, str]:
    """A commit that does not load was never applied, so a repair takes effect against the last one that does."""
    commits = job.git("rev-list", "--first-parent", f"--max-count={MOST_BROKEN_COMMITS}", base).split()
    errors = []
    for commit in [*commits, NOTHING_YET][:MOST_BROKEN_COMMITS]:
        try:
            history = history_of(desired, commit)
        except ReconcilerError as error:
            errors.append(error)
            continue
        instead = "an empty file" if commit == NOTHING_YET else f"{commit[:12]}, the last commit that loads"
        return history, f"The base is broken, so this compares with {instead}.\n{errors[0]}" if errors else ""
    raise errors[0]


def _comments(job: Job) -> bool:
    return job.flag("report") and "pull_request" in job.event


@contextmanager
def _unless_read_only(job: Job) -> Iterator[None]:
    try:
        yield
    except Forbidden:
        pull = job.event["pull_request"]
        fork = (pull["head"]["repo"] or {}).get("id") != pull["base"]["repo"]["id"]
        if not fork and pull["user"]["login"] != "dependabot[bot]":
            raise
        job.annotate("notice", "This pull request's token cannot comment, so the plan is only in the job summary.")


class _Thread:
    def __init__(self, job: Job) -> None:
        self.job, self.posts = job, Posts(job, "plan")
        pull = job.event["pull_request"]
        self.commit: str = pull["head"]["sha"]
        self.path = f"issues/{pull['number']}/comments"
        self.is_current = job.api.call("GET", f"pulls/{pull['number']}")["head"]["sha"] == self.commit
        self.ours = self.posts.among(job.api.rows(self.path))
        if job.environment:  # other environments have jobs of their own
            marker = self.posts.marker(job.environment)
            self.ours = {key: rows for key, rows in self.ours.items() if key == marker}
        self.footer = f"Commit {self.commit}, in [this run]({job.run_url})."

    def edit(self, comment: Row, text: str) -> None:
        if comment["body"] != text:
            self.job.api.call("PATCH", f"issues/comments/{comment['id']}", {"body": text})

    def replace_the_rest(self, text: str) -> None:
        for marker, comments in self.ours.items():
            self.edit(comments[0], "\n\n".join([marker, self.job.heading("Plan for", None), text, self.footer]))


def _comment(job: Job, plans: Sequence[Plan]) -> None:
    thread = _Thread(job)
    if not thread.is_current:
        job.annotate("notice", "The pull request has newer commits, so its comments are left as they are.")
        return
    for plan in plans:
        marker = thread.posts.marker(plan.environment)
        closing = [_NEW_VARIABLES if plan.new_variables else "", thread.footer]
        text = body(job, [marker, job.heading("Plan for", plan.environment)], plan, closing)
        if earlier := thread.ours.pop(marker, None):
            thread.edit(earlier[0], text)
        elif plan.changes or plan.resends or plan.warnings or plan.released or plan.new_variables or plan.rules_changed:
            thread.posts.create(thread.path, {"body": text})
    thread.replace_the_rest("This was the plan for an environment that the file no longer has.")


def _withdraw(job: Job, error: ReconcilerError) -> None:
    """A plan of an earlier commit must not pass for this one's."""
    if _comments(job):
        with _unless_read_only(job):
            if (thread := _Thread(job)).is_current:
                thread.replace_the_rest(render_error("There is no plan for this commit.", error, ERROR_LIMIT))
