"""Chats in a job: whether it holds any, and how their report is shown."""

from reconciler.base.errors import Problem, ReconcilerError
from reconciler.github.job import ERROR_LIMIT, Job, variable
lazy from reconciler.chats import wording
lazy from reconciler.chats.output import as_markdown, print_report
lazy from reconciler.chats.results import Report


def wants_tests(job: Job, *, default: bool) -> bool:
    wanted = job.flag("test") if job.input("test") else default
    if wanted and variable("GITHUB_EVENT_NAME").startswith("pull_request"):
        raise ReconcilerError("No chat runs for a pull request, whose files nobody has reviewed. Remove `test`.")
    return wanted


def publish_report(job: Job, report: Report) -> None:
    print_report(report, "text")
    job.summarize(job.heading("Tests of", job.environment), as_markdown(report, ERROR_LIMIT))
    job.output("tests", "failed" if not report.succeeded else "passed" if report.attempts else "")
    for result in report.results:
        if result.status != "passed":
            level = "warning" if (result.kind, result.status) == ("probe", "not tested") else "error"
            job.annotate(level, Problem(f"{result.address}: {result.status}. {wording.headline(result)}", result.place))
    for error in report.errors:
        job.annotate("error", error)
