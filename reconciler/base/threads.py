"""Runs blocking calls side by side, and each memoized call once."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable
from operator import length_hint
from queue import SimpleQueue
from typing import Any

# Against a near server a few threads keep the interpreter busy, and more only fight over its lock. So a long list
# starts with a few, and gets the rest as soon as they fall behind this many calls a second. How many requests
# the threads may have out is for `coder.turns` to say.
_FEW_THREADS = 4
_KEEPING_UP = 1000

type _Inbox = SimpleQueue[tuple[Callable[[], None], threading.Event]]
_idle: list[_Inbox] = []


def in_background(job: Callable[[], None]) -> threading.Event:
    """Gives the job to an idle thread, or else to a new one, which costs far more. The event is set when it ends.

    The standard library's pool would make the process wait for its threads, also after Ctrl-C.
    """
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put((job, ended := threading.Event()))
    return ended


def _serve(inbox: _Inbox) -> None:
    while True:
        job, ended = inbox.get()
        try:
            job()
            del job  # it holds its list's items and results
            _idle.append(inbox)
        finally:
            ended.set()


def concurrently[T, R](function: Callable[[T], R], items: Iterable[T], limit: int = 64) -> list[R]:
    """Results in order; raises the first item's error. The threads are daemons, so Ctrl-C waits for no server."""
    work = list(items)
    results: list[Any] = [None] * len(work)
    errors: dict[int, Exception] = {}
    queue = iter(range(len(work)))

    def drain() -> None:
        for index in queue:
            try:
                results[index] = function(work[index])
            except Exception as error:
                errors[index] = error
            if errors:
                return

    def start(count: int) -> list[threading.Event]:
        return [in_background(drain) for _ in range(count)]

    if len(work) <= limit:
        endings = start(len(work) - 1)
        drain()
    else:
        began, endings = time.monotonic(), start(min(limit, _FEW_THREADS))
        while len(endings) < limit and not errors and (waiting := length_hint(queue)):
            taken = max(len(work) - waiting, len(endings))  # a thread may have yet to wake and take its first
            if (ahead := began + taken / _KEEPING_UP - time.monotonic()) > 0:
                endings[0].wait(ahead)
            else:
                endings += start(limit - len(endings))
    for ended in endings:
        ended.wait()
    if errors:
        raise errors[min(errors)]
    return results


def together(*calls: Callable[[], Any]) -> list[Any]:
    return concurrently(lambda call: call(), calls)


class Memo:
    """Keeps each key's result or error. A second caller waits for the first."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.RLock] = {}
        self._outcomes: dict[Hashable, tuple[Any, Exception | None]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._outcomes

    def lock(self, key: Hashable) -> threading.RLock:
        return self._locks.get(key) or self._locks.setdefault(key, threading.RLock())

    def once[R](self, key: Hashable, compute: Callable[[], R]) -> R:
        if key not in self._outcomes:
            with self.lock(key):
                if key not in self._outcomes:
                    try:
                        self._outcomes[key] = (compute(), None)
                    except Exception as failure:
                        self._outcomes[key] = (None, failure)
        result: R
        result, error = self._outcomes[key]
        if error:
            raise error
        return result
