"""Prints a report as text, JSON or GitHub annotations."""

import json
import os
import shlex
from pathlib import Path

import click

from reconciler.base.secret_forms import mask_credentials
from reconciler.base.terminal import say, show, visible_line
from reconciler.base.words import count
from reconciler.base.workflow_commands import annotation
from reconciler.lint.check import Report
from reconciler.lint.findings import Finding


def print_report(report: Report, form: str) -> None:
    root = report.root.relative_to(Path.cwd()) if report.root.is_relative_to(Path.cwd()) else report.root
    findings = [_printable(root, finding) for finding in report.findings]
    if form == "json":
        listed = [{**finding._asdict(), "level": finding.level} for finding in findings]
        totals = {"files": report.files, "errors": report.total("error"), "warnings": report.total("warning")}
        show(json.dumps({"format_version": 1, **totals, "findings": listed}, indent=2))
    elif form == "github":
        for found in findings:
            click.echo(annotation(found.level, f"{found.message}\n{found.fix}", found.file, found.line, found.rule))
        show(_summary(report))
    else:
        show("\n\n".join([*map(_as_text, findings), _summary(report)]))
    if report.top:
        say(
            "Note: this is not the top of the git repository. Unless agents work in this folder, run: "
            f"reconciler lint {visible_line(shlex.quote(os.path.relpath(report.top)))}"
        )


def _printable(root: Path, finding: Finding) -> Finding:
    """Names come from the repository, and even a name may be a credential."""
    texts = ((root / finding.file).as_posix(), finding.message, finding.fix)
    file, message, fix = (visible_line(mask_credentials(text)) for text in texts)
    return finding._replace(file=file, message=message, fix=fix)


def _as_text(finding: Finding) -> str:
    level = click.style(finding.level, fg="red" if finding.level == "error" else "yellow")
    return f"{finding.file}:{finding.line}: {level} [{finding.rule}] {finding.message}\n  Fix: {finding.fix}"


def _summary(report: Report) -> str:
    if not report.files and not report.findings:
        return "Found no skills, instruction files or .mcp.json."
    totals = f"{count(report.total('error'), 'error')}, {count(report.total('warning'), 'warning')}"
    return f"Checked {count(report.files, 'file')}: {totals if report.findings else 'no problems'}."
