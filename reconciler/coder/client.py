"""HTTP to one deployment: the token, retries where they are safe, and no redirects."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self
from urllib.parse import quote, urlsplit
lazy import ssl
lazy from email.utils import mktime_tz, parsedate_tz
lazy from urllib.request import getproxies, proxy_bypass

from reconciler import __version__
from reconciler.base.errors import CoderError, NoAnswer, ReconcilerError
from reconciler.base.terminal import say
from reconciler.coder import AUTHCHECK, USER_AGENT
from reconciler.coder.answers import Answer
from reconciler.coder.credentials import UNPROXIED_HOSTS, Credentials
from reconciler.coder.failures import explain_answer, explain_silence
from reconciler.coder.turns import Turns
from reconciler.coder.wire import Silence, Wire, new_wire

PAUSES = (0.25, 0.75, 2.0)
RATE_LIMIT_WAITS = 5
LONGEST_WAIT = 120.0
_URL_SIGNS = "%/?&=:@+,;!$'()*[]"


class Client:
    """Refuses every write unless made with `writable`. Safe to share between threads."""

    def __init__(self, credentials: Credentials, *, writable: bool = False, verbose: bool = False, timeout: float = 30):
        self.url = credentials.url
        self.token_id = credentials.token.partition("-")[0] if "-" in credentials.token else ""
        self.version = "unknown"
        self.stopping = threading.Event()
        self.waited_until = 0.0
        """When the latest pause before another try ended, by `time.monotonic`."""
        self.rate_limit_waits = 0
        self._writable, self._verbose, self._timeout = writable, verbose, timeout
        self._secrets = [credentials.token, *(value for _, value in credentials.headers)]
        self._headers = [
            ("Coder-Session-Token", credentials.token),
            ("User-Agent", f"{USER_AGENT}/{__version__}"),
            ("Accept", "application/json"),
            ("Accept-Encoding", "gzip"),
            ("Content-Type", "application/json"),
            *credentials.headers,
        ]
        self._new_wire = partial(new_wire, self.url, self._headers, _tls_context(self.url), _proxy(self.url))
        self._idle = [self._new_wire()]
        self._turns = Turns()
        self._announced_until = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._idle:
            self._idle.pop().close()

    def request(
        self, method: str, path: str, body: Any = None, *, patience: float = 0, guard: Callable[[], None] | None = None
    ) -> Any:
        """The parsed answer. `patience` is a longer timeout for a slow route. `guard` may stop each try by raising."""
        reads = method == "GET" or (method, path) == ("POST", AUTHCHECK)
        if not reads and not self._writable:
            raise ReconcilerError(f"{method} {path} was refused: this command only reads.")
        # Every other write says what the result should be, so it can be sent twice. A POST would make a twin.
        repeatable = reads or method != "POST"
        timeout = max(self._timeout, patience)
        pauses, waits = iter(PAUSES), 0
        while True:
            if guard:
                guard()
            try:
                response = self._send(method, path, body, timeout)
            except Silence as error:
                if error.timed_out:
                    next(pauses, None)  # a timeout was a long wait already, so it uses up two tries
                if (error.unsent or repeatable) and not error.tls_failed and self._pause(next(pauses, None)):
                    continue
                message = f"{method} {path}: {explain_silence(error, self.url, timeout, self._secrets)}"
                raise (CoderError if error.unsent or reads else NoAnswer)(message) from None
            status, succeeded = response.status, 200 <= response.status < 300
            if status == 429 and (waits := waits + 1) <= RATE_LIMIT_WAITS and self._wait_out(response):
                continue
            passing = status in (502, 503, 504) or (reads and status >= 500)
            if passing and repeatable and self._pause(next(pauses, None)):
                continue
            answer = _parse(response)
            if status == 204 or (succeeded and answer is not None):
                return answer
            reason = str(answer.get("message", "")) if isinstance(answer, dict) else ""
            unsure = not reads and (status >= 500 or succeeded)
            message = f"{method} {path} {explain_answer(response, answer, self._secrets)}"
            raise (NoAnswer if unsure else CoderError)(message, status, reason)

    def _send(self, method: str, path: str, body: Any, timeout: float) -> Answer:
        target, content = quote(path, safe=_URL_SIGNS), None if body is None else encode(body)
        started, outcome = time.monotonic(), "no answer"
        try:
            with self._wire() as wire:
                response = wire.exchange(method, target, content, timeout)
            outcome = str(response.status)
        finally:
            if self._verbose:
                say(f"{method} {path} -> {outcome} in {(time.monotonic() - started) * 1000:.0f} ms")
        self.version = response.headers.get("x-coder-build-version", self.version)
        return response

    @contextmanager
    def _wire(self) -> Iterator[Wire]:
        with self._turns:
            try:
                wire = self._idle.pop()
            except IndexError:
                wire = self._new_wire()
            try:
                yield wire
            except BaseException:
                wire.close()  # it may be in the middle of an exchange
                raise
            self._idle.append(wire)

    def _pause(self, seconds: float | None) -> bool:
        if seconds is None or self.stopping.wait(seconds):
            return False
        self.waited_until = time.monotonic()
        return True

    def _wait_out(self, response: Answer) -> bool:
        """A 429 comes before Coder's handler, so any request may follow it again."""
        seconds = _retry_after(response.headers.get("retry-after", ""))
        if seconds > LONGEST_WAIT:
            return False
        if time.monotonic() >= self._announced_until:
            self._announced_until = time.monotonic() + seconds
            say(f"Coder's rate limit was reached. Waiting {seconds:.0f} seconds.")
        self.rate_limit_waits += 1
        return self._pause(seconds)


def encode(body: Any) -> bytes:
    """UTF-8, since escapes could take a legal prompt past Coder's cap on the request."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()


def _parse(response: Answer) -> Any:
    try:
        answer = json.loads(response.content)
    except ValueError:
        return None
    return answer if isinstance(answer, dict | list) else None


def _retry_after(header: str) -> float:
    if header.strip().isdecimal():
        return float(header)
    date = parsedate_tz(header)
    return max(0.0, mktime_tz(date) - time.time()) if date else PAUSES[-1]


def _proxy(url: str) -> str | None:
    """From HTTPS_PROXY, HTTP_PROXY and NO_PROXY."""
    parts = urlsplit(url)
    proxy = None if parts.hostname in UNPROXIED_HOSTS else getproxies().get(parts.scheme)
    if not proxy or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _tls_context(url: str) -> ssl.SSLContext | None:
    if url.startswith("http://"):
        return None
    authority, certificate, key = (os.environ.get(f"CODER_CLIENT_TLS_{part}_FILE") for part in ("CA", "CERT", "KEY"))
    if bool(certificate) != bool(key):
        raise ReconcilerError("Set both CODER_CLIENT_TLS_CERT_FILE and CODER_CLIENT_TLS_KEY_FILE, or neither.")
    try:
        context = ssl.create_default_context(cafile=authority or None)
        if certificate:
            context.load_cert_chain(certificate, key)
    except OSError as error:
        raise ReconcilerError(f"A file named by a CODER_CLIENT_TLS_* variable cannot be loaded: {error}") from None
    return context
