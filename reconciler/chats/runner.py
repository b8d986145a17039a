"""Holds a run's chats side by side, and leaves none behind."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from itertools import count as counter

from reconciler.base.address import format_address
from reconciler.base.errors import CoderError
from reconciler.base.signals import handling
from reconciler.base.terminal import say, visible_line
from reconciler.base.threads import concurrently
from reconciler.base.words import count
from reconciler.chats.causes import refusal_fault
from reconciler.chats.client import LABEL, ChatClient
from reconciler.chats.conversation import CLOSING_SECONDS, Cancelled, close, converse
from reconciler.chats.judging import judge
from reconciler.chats.results import Attempt, Report, Result
from reconciler.chats.suite import Check, Route

AT_ONCE = 20
PROBE_SECONDS = 60
CASE_SECONDS = 180


class Runner:
    """`timeout` is for each chat."""

    def __init__(self, client: ChatClient, timeout: float | None) -> None:
        self.client, self.timeout = client, timeout
        self._stop = threading.Event()

    def run(self, checks: Sequence[Check], report: Report) -> None:
        results = {check: _blank(check) for check in checks}
        chats = [(check, check.route) for check in checks if check.route for _ in range(check.spec.runs)]
        numbers, total = counter(1), str(len(chats))

        def hold(chat: tuple[Check, Route]) -> None:
            with suppress(Cancelled):
                attempt, result = self._attempt(*chat), results[chat[0]]
                result.attempts.append(attempt)
                verdict = "ok" if attempt.passed else "FAILED"
                say(f"[{next(numbers):>{len(total)}}/{total}] {visible_line(result.address)}  {verdict}")

        started, over = time.monotonic(), Future[None]()

        def hold_all() -> None:
            try:
                concurrently(hold, chats, AT_ONCE)
                self._close_lost()
                over.set_result(None)
            except Exception as error:
                over.set_exception(error)

        if chats:
            say(visible_line(f"Starting {count(len(chats), 'chat')} as {report.user} on {report.url}."))
        with _noting_signals() as signals:
            threading.Thread(target=hold_all, daemon=True).start()
            self._await(over, signals)
        report.results, report.seconds = list(results.values()), time.monotonic() - started
        if signals:
            report.errors.append("The run was interrupted.")
        if left := sorted(self.client.open_chats):
            report.errors.append(
                f"{count(len(left), 'chat')} could not be archived, and may still run: {', '.join(left)}. "
                f"The label is {LABEL}:{self.client.run_id}."
            )

    def _await(self, over: Future[None], signals: list[int]) -> None:
        while not over.done() and not signals:
            wait([over], 0.05)
        if not over.done():
            self._stop.set()
            with suppress(OSError):  # the terminal may be gone, and the chats must stop all the same
                say("Stopping the chats.")
            wait([over], CLOSING_SECONDS + 5)
        if over.done():
            over.result()

    def _attempt(self, check: Check, route: Route) -> Attempt:
        timeout = self.timeout or (PROBE_SECONDS if check.is_probe else CASE_SECONDS)
        try:
            transcript = converse(self.client, route.question, timeout, self._stop)
        except CoderError as error:
            return Attempt(fault=refusal_fault(error, route))
        return judge(check.spec, route, transcript)

    def _close_lost(self) -> None:
        known = set(self.client.open_chats)
        with suppress(CoderError):  # the failed request is in the report already
            self.client.find_lost()
        concurrently(lambda chat_id: close(self.client, chat_id, []), self.client.open_chats - known)


def _blank(check: Check) -> Result:
    spec, route = check.spec, check.route
    return Result(
        format_address(check.address),
        "probe" if check.is_probe else "case",
        spec.ask,
        check.place,
        format_address(route.model.address) if route else None,
        spec.runs,
        spec.must_pass or spec.runs,
        obstacle=check.obstacle,
        personal_key=bool(route and route.provider.has_personal_key),
    )


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """No exception is raised, so that a second signal, as a cancelled CI job gets, cannot cut the clean-up short."""
    stops = (number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP"))
    heeded = [number for number in stops if signal.getsignal(number) != signal.SIG_IGN]
    received: list[int] = []
    with handling(heeded, lambda number, _: received.append(number)):
        yield received
