"""Coder's limit on requests per sliding minute, for each user and path."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable

from reconciler.sandbox.state import User
from reconciler.sandbox.wire import Refusal, Request, Response

_WINDOW = 60
_BYPASS = "X-Coder-Bypass-Ratelimit"


class RateLimit:
    def __init__(self, limit: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._limit = limit
        self._clock = clock
        self._seen: defaultdict[tuple[str, str], deque[float]] = defaultdict(deque)
        self._lock = threading.Lock()

    def admit(self, request: Request, user: User | None) -> tuple[Response | None, dict[str, str]]:
        """The refusal, if there is one, and the headers for whichever answer is sent."""
        if self._limit <= 0:
            return None, {}
        if user and request.headers.get(_BYPASS, "").lower() == "true":
            if "owner" in user.roles:
                return None, {}
            return Response.text(428, f'"{_BYPASS}" provided but user is not owner\n', "text/plain"), {}
        remaining = self._take((user.id if user else "", request.path))
        headers = {
            "X-RateLimit-Limit": str(self._limit),
            "X-RateLimit-Remaining": str(max(remaining, 0)),
            "X-RateLimit-Reset": str(int(time.time()) + _WINDOW),
        }
        if remaining >= 0:
            return None, headers
        refusal = Refusal(429, f"You've been rate limited for sending more than {self._limit} requests in 1m0s.")
        return refusal.response(), {**headers, "Retry-After": str(_WINDOW)}

    def _take(self, key: tuple[str, str]) -> int:
        with self._lock:
            now, seen = self._clock(), self._seen[key]
            while seen and seen[0] <= now - _WINDOW:
                seen.popleft()
            if len(seen) >= self._limit:
                return -1
            seen.append(now)
            return self._limit - len(seen)
