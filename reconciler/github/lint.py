"""`lint`, as annotations."""

from pathlib import Path

from reconciler.base.errors import ReconcilerError
from reconciler.github.job import Job
from reconciler.lint.check import lint
from reconciler.lint.output import print_report


def lint_repository(job: Job) -> int:
    path = Path(job.input("path"))
    if not path.is_dir():
        raise ReconcilerError(f"The input `path` must name a folder, and {path} is none.")
    report = lint(path, job.lines("disable"))
    print_report(report, "github")
    return 1 if report.total("error") else 0
