"""How many requests are out at once.

Coder keeps 3 idle connections to its database. For each request beyond those it opens a new one, and closes it after.
That takes longer than a near server needs to answer the requests in turn, so only a far server or a long run gets more.
"""

import threading

FEW = 3
MANY = 64
SHORT_RUN = 40  # requests
FAR = 0.015  # seconds without any answer


class Turns:
    """Entered for each request."""

    def __init__(self) -> None:
        self._free = threading.Semaphore(FEW)
        self._widened = threading.Lock()  # taken once, and never released
        self._answers = 0

    def __enter__(self) -> None:
        answers = self._answers
        while not self._free.acquire(timeout=None if self._widened.locked() else FAR):
            if answers == self._answers:
                self._widen()
            answers = self._answers

    def __exit__(self, *_: object) -> None:
        self._free.release()
        self._answers += 1
        if self._answers >= SHORT_RUN:
            self._widen()

    def _widen(self) -> None:
        if self._widened.acquire(blocking=False):
            self._free.release(MANY - FEW)
