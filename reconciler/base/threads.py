"""Runs blocking calls side by side, and each memoized call once."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable
from operator import length_hint
from typing import Any

# Against a near server a few threads keep the interpreter busy, and more only fight over its lock. So a long list
# starts with a few, and gets the rest as soon as they fall behind this many calls a second. How many requests
# the threads may have out is for `coder.turns` to say.
_FEW_THREADS = 4
_KEEPING_UP = 1000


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

    def start(count: int) -> list[threading.Thread]:
        threads = [threading.Thread(target=drain, daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        return threads

    if len(work) <= limit:
        threads = start(len(work) - 1)
        drain()
    else:
        began, threads = time.monotonic(), start(min(limit, _FEW_THREADS))
        while len(threads) < limit and not errors and (waiting := length_hint(queue)):
            if (ahead := began + (len(work) - waiting) / _KEEPING_UP - time.monotonic()) > 0:
                threads[0].join(ahead)
            else:
                threads += start(limit - len(threads))
    for thread in threads:
        thread.join()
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
