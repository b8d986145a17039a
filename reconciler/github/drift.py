"""One issue for each environment, open for as long as it has drift or its token is about to expire."""

from reconciler.base.terminal import visible_line
from reconciler.config.desired import Desired
from reconciler.config.load import load
from reconciler.engine.plan import Plan
from reconciler.engine.record import Record
from reconciler.github.api import Row
from reconciler.github.job import Job
from reconciler.github.posts import Posts, body, digest
from reconciler.github.record import Records
from reconciler.github.testing import publish_report, wants_tests
from reconciler.operations.connection import Connection
from reconciler.operations.drift import drift
from reconciler.operations.history import history_of
from reconciler.render.data import plan_data
from reconciler.render.output import Output
lazy from reconciler.chats.suite import Selection
lazy from reconciler.operations.test import test

_ADVICE = (
    "To keep what is live, run the import workflow and merge its pull request. To go back to git, run the apply "
    "workflow with `overwrite` or `overwrite-drift`, or with `allow-delete` for an object that git never declared."
)
_WAITING = "What is marked as from git or from a variable is waiting. Run the apply workflow."


def check_drift(job: Job) -> int:
    probing = wants_tests(job, default=False)
    desired = load(job.config, job.environment)
    plan = find_drift(job, desired, Records(job, desired).read() if job.input("record-key") else None)
    Output().plan(plan)
    job.publish("Drift in", [plan])
    if plan.token_expires:
        job.annotate("warning", f"The Coder token expires at {plan.token_expires}.")
    if job.flag("report"):
        keep_issue(job, plan)
    if not probing:
        return 0
    report = test(desired, Selection(cases=False), Connection())
    publish_report(job, report)
    return 0 if report.succeeded else 1


def find_drift(job: Job, desired: Desired, record: Record | None) -> Plan:
    """Only the record knows that a secret is unsent, or which live model a held one replaces."""
    if record:
        job.git.deepen()
    return drift(desired, job.targets, Connection(), history_of(desired, record) if record else None)


def keep_issue(job: Job, plan: Plan) -> None:
    if job.git.tip(job.input("branch")) != job.git.head():
        job.annotate("notice", "This is not the branch's newest commit, so the drift issue is left as it is.")
        return
    posts = Posts(job, "drift")
    marker, issues = posts.marker(plan.environment), _open_issues(posts, plan.environment)
    ending = "The deployment matches git again."
    found = plan.changes or plan.violations
    if found or plan.token_expires:
        state = f"<!-- {_fingerprint(plan)} -->"
        opening = [marker, state, job.heading("Drift in", plan.environment)]
        title = "Coder Agents drift" if found else "The Coder token is about to expire"
        waiting = [_WAITING] if any(change.is_waiting for change in plan.changes) else []
        fields = {
            "title": visible_line(f"{title}: {job.subject(plan.environment)}")[:200],
            "body": body(job, opening, plan, [*waiting, _ADVICE] if plan.changes else []),
        }
        issue = issues.pop(0) if issues else posts.create("issues", fields)
        if state not in issue["body"].splitlines()[:3]:
            job.api.call("PATCH", f"issues/{issue['number']}", fields)
        job.output("issue", issue["html_url"])
        ending = f"This repeats #{issue['number']}."  # two runs at once can each open one
    _close(job, issues, ending)


def close_moved_issue(job: Job, config: str, environment: str | None) -> None:
    """No later run would look for the issue under these names."""
    _close(job, _open_issues(Posts(job, "drift", config), environment), "The file or the environment has a new name.")


def _open_issues(posts: Posts, environment: str | None) -> list[Row]:
    rows = posts.job.api.rows("issues", state="open", creator=posts.author)
    return posts.among(row for row in rows if "pull_request" not in row).get(posts.marker(environment), [])


def _close(job: Job, issues: list[Row], ending: str) -> None:
    for issue in issues:
        job.api.call("POST", f"issues/{issue['number']}/comments", {"body": ending})
        job.api.call("PATCH", f"issues/{issue['number']}", {"state": "closed", "state_reason": "completed"})


def _fingerprint(plan: Plan) -> str:
    """Of the differences alone: the audit log forgets, and a link to the run changes every time."""
    changes = [(change["address"], change["action"], change["fields"]) for change in plan_data(plan)["changes"]]
    return digest(changes, plan.token_expires, *plan.violations)
