"""A report's sentences, which the text, Markdown and JUnit forms share. Each line is safe to print."""

from collections.abc import Iterator

from reconciler.base.terminal import visible, visible_line
from reconciler.base.words import count, listed
from reconciler.chats.results import Attempt, Report, Result

_MOST_CALLS = 30


def summary(report: Report) -> str:
    if not report.results:
        return "There was nothing to test."
    counts, tokens = report.counts, report.tokens
    verdicts = ", ".join(
        f"{counts[status]:,} {status}" for status in ("passed", "failed", "not tested") if counts[status]
    )
    chats = count(sum(attempt.chat_id is not None for attempt in report.attempts), "chat")
    used = f"{tokens['input']:,} input and {tokens['output']:,} output tokens"
    return f"Tests: {verdicts}. {chats} in {report.seconds:.1f} s used {used}."


def remarks(report: Report) -> Iterator[str]:
    if report.differs:
        yield visible_line(
            f"Warning: the live deployment was tested, and it differs from the file in {listed(report.differs)}."
        )
    if personal := sorted({result.model or "" for result in report.results if result.personal_key}):
        yield visible_line(
            f"Warning: {report.user} has a personal key for {listed(personal)}, so the central key was not tested."
        )
    yield from (visible_line(f"Warning: {warning}") for warning in report.warnings)
    yield from (visible_line(f"Error: {error}") for error in report.errors)


def measures(result: Result) -> str:
    """What follows a result's address."""
    runs = [f"{result.passes} of {result.runs} runs passed, {result.must_pass} must"] if result.runs > 1 else []
    return f" ({'; '.join([*runs, f'{result.seconds:.1f} s'])})" if result.attempts else ""


def headline(result: Result) -> str:
    """The first reason that it did not pass."""
    if result.status == "not tested":
        return visible_line(result.obstacle or "The run was interrupted.")
    attempt = next(attempt for attempt in result.attempts if not attempt.passed)
    return visible_line(attempt.fault.message if attempt.fault else attempt.unmet[0])


def details(result: Result) -> Iterator[str]:
    if result.status == "not tested":
        yield headline(result)
    if result.status != "failed":
        return
    if result.kind == "case":
        yield visible_line(f"Model: {result.model}")
        yield from _quoted(
            f"Question ({visible_line(str(result.place))})" if result.place else "Question", result.question
        )
    for number, attempt in enumerate(result.attempts, 1):
        if not attempt.passed and result.runs > 1:
            yield f"Run {number}:"
        if not attempt.passed:
            yield from (("  " if result.runs > 1 else "") + line for line in _failure(attempt))


def _failure(attempt: Attempt) -> Iterator[str]:
    if attempt.reply or not attempt.fault:
        yield from _quoted("Reply", attempt.reply)
    if attempt.calls or not attempt.fault:
        yield "Tool calls:" + ("" if attempt.calls else " none")
    for call in attempt.calls[:_MOST_CALLS]:
        notes = f" (template {call.template})" * bool(call.template) + " (by a sub-agent)" * call.by_sub_agent
        yield visible_line(f"  {call.tool} {call.arguments}{notes}")
    if len(attempt.calls) > _MOST_CALLS:
        yield f"  and {len(attempt.calls) - _MOST_CALLS:,} more"
    yield from (visible_line(f"Failed {expectation}") for expectation in attempt.unmet)
    if fault := attempt.fault:
        yield fault.message
        if fault.look_at:
            yield visible_line(f"Look at {listed(fault.look_at)}.")
        if fault.said:
            yield visible_line(f"Coder says: {fault.said}")


def _quoted(title: str, text: str) -> Iterator[str]:
    """Behind a bar, so that no line of it can pass for one of ours."""
    yield f"{title}:" + ("" if text else " none")
    yield from (f"  | {line}".rstrip() for line in visible(text).strip("\n").split("\n") if text)
