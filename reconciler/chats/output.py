"""A report as text, Markdown, JSON or JUnit XML."""

import json
from typing import Any
lazy from xml.etree import ElementTree

import click

from reconciler.base.terminal import show, visible_line
from reconciler.chats import wording
from reconciler.chats.results import Attempt, Report, Result
lazy from reconciler.render.markdown import render_blocks
lazy from reconciler.render.sections import Block

_LABELS = {"passed": ("passed", "green"), "failed": ("FAILED", "red"), "not tested": ("not tested", "yellow")}


def print_report(report: Report, form: str) -> None:
    if form == "json":
        show(json.dumps(as_data(report), indent=2))
    else:
        show({"text": as_text, "markdown": as_markdown, "junit": as_junit}[form](report))


def _title(result: Result) -> str:
    return visible_line(result.address) + wording.measures(result)


def as_text(report: Report) -> str:
    lines = []
    for result in report.results:
        label, colour = _LABELS[result.status]
        lines.append(f"{click.style(label.ljust(10), fg=colour)}  {_title(result)}")
        lines += (f"    {line}" for line in wording.details(result))
    closing = [*wording.remarks(report), click.style(wording.summary(report), bold=True)]
    return "\n".join([*lines, *[""] * bool(lines), *closing])


def as_markdown(report: Report, limit: int | None = None) -> str:
    def block(status: str) -> Block:
        results = [result for result in report.results if result.status == status]
        lines = [[_title(result), *(f"    {line}" for line in wording.details(result))] for result in results]
        return Block(status.capitalize(), [line for entry in lines for line in entry])

    blocks = [Block("About this run", list(wording.remarks(report))), *map(block, ("failed", "not tested", "passed"))]
    return "\n\n".join([f"**{wording.summary(report)}**", *render_blocks(blocks, limit)])


def as_data(report: Report) -> dict[str, Any]:
    return {
        "format_version": 1,
        "url": report.url,
        "user": report.user,
        "succeeded": report.succeeded,
        **{status.replace(" ", "_"): report.counts[status] for status in ("passed", "failed", "not tested")},
        "seconds": round(report.seconds, 2),
        "tokens": report.tokens,
        "differs": report.differs,
        "warnings": report.warnings,
        "errors": report.errors,
        "results": list(map(_result_data, report.results)),
    }


def _result_data(result: Result) -> dict[str, Any]:
    return {
        "address": result.address,
        "kind": result.kind,
        "status": result.status.replace(" ", "_"),
        "reason": None if result.status == "passed" else wording.headline(result),
        "file": result.place and result.place.file,
        "line": result.place and result.place.line,
        "model": result.model,
        "personal_key": result.personal_key,
        "question": result.question,
        "must_pass": result.must_pass,
        "runs": list(map(_attempt_data, result.attempts)),
    }


def _attempt_data(attempt: Attempt) -> dict[str, Any]:
    return {
        "chat_id": attempt.chat_id,
        "passed": attempt.passed,
        "seconds": round(attempt.seconds, 2),
        "tokens": {"input": attempt.input_tokens, "output": attempt.output_tokens},
        "reply": attempt.reply,
        "calls": [call._asdict() for call in attempt.calls],
        "unmet": attempt.unmet,
        "fault": attempt.fault and attempt.fault._asdict(),
    }


def as_junit(report: Report) -> str:
    """Whatever fails the run is a failure or an error here, since a CI may look at nothing else."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="reconciler test", time=f"{report.seconds:.3f}")
    for result in report.results:
        names = {"classname": f"{result.kind}s", "name": visible_line(result.address)}
        case = ElementTree.SubElement(suite, "testcase", names, time=f"{result.seconds:.3f}")
        if result.status != "passed":
            tag = "failure" if result.status == "failed" else "skipped" if result.kind == "probe" else "error"
            ElementTree.SubElement(case, tag, message=wording.headline(result)).text = "\n".join(
                wording.details(result)
            )
    if report.errors:
        case = ElementTree.SubElement(suite, "testcase", classname="run", name="run")
        ElementTree.SubElement(case, "error", message=visible_line(" ".join(report.errors)))
    totals = {"tests": "*", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in totals.items()}
    ElementTree.SubElement(suite, "system-out").text = "\n".join([*wording.remarks(report), wording.summary(report)])
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode")
