"""One connection to a deployment, and one exchange at a time on it. Neither way follows a redirect or keeps a cookie.

A cookie would outrank the token.
"""

import http.client
import selectors
import ssl
import time
import zlib
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

lazy import httpx

from reconciler.base.errors import ReconcilerError

# Servers and load balancers close idle connections, and a write that meets the close cannot be told from a lost one.
LONGEST_IDLE = 5.0

type Headers = Sequence[tuple[str, str]]


class Answer(NamedTuple):
    status: int
    headers: dict[str, str]
    """By their names in lower case."""
    content: bytes


class Silence(Exception):
    """No whole answer came. `unsent` means that the server cannot have seen the request."""

    def __init__(self, cause: Exception, *, unsent: bool, timed_out: bool) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.unsent, self.timed_out, self.tls_failed = unsent, timed_out, _is_tls_error(cause)


def _is_tls_error(error: BaseException | None) -> bool:
    while error:
        if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
            return True
        error = error.__cause__ or error.__context__
    return False


class Direct:
    """By the standard library, which loads in a quarter of httpx's time and spends a third of it on a request."""

    def __init__(self, url: str, headers: Headers, tls: ssl.SSLContext) -> None:
        parts = urlsplit(url)
        self._prefix = parts.path
        self._headers = http.client.HTTPMessage()  # unlike a dict, it can hold a name twice
        for name, value in headers:
            self._headers[name] = value
        self._http = (
            http.client.HTTPSConnection(parts.netloc, context=tls)
            if parts.scheme == "https"
            else http.client.HTTPConnection(parts.netloc)
        )
        self._used_at = 0.0

    def exchange(self, method: str, path: str, content: bytes | None, timeout: float) -> Answer:
        unsent = True
        try:
            self._connect(timeout)
            unsent = False
            # A server may refuse a large body and hang up before its end. Its answer can still be read.
            with suppress(ConnectionError, ssl.SSLEOFError):
                self._http.request(method, self._prefix + path, content, self._headers)  # type: ignore[arg-type]
            return self._read()
        except (OSError, UnicodeError, http.client.HTTPException, zlib.error) as error:
            self.close()
            raise Silence(error, unsent=unsent, timed_out=isinstance(error, TimeoutError)) from error

    def close(self) -> None:
        self._http.close()

    def _connect(self, timeout: float) -> None:
        if self._http.sock and (time.monotonic() - self._used_at > LONGEST_IDLE or self._hung_up()):
            self.close()
        if not self._http.sock:
            self._http.timeout = timeout
            self._http.connect()
        elif self._http.sock.gettimeout() != timeout:
            self._http.sock.settimeout(timeout)

    def _hung_up(self) -> bool:
        """An idle connection has something to read only when the server has closed it."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._http.sock, selectors.EVENT_READ)
            return bool(selector.select(0))

    def _read(self) -> Answer:
        with self._http.getresponse() as response:
            if response.status < 200:  # the real answer is still to come, and the next request would get it
                raise http.client.HTTPException(f"an interim answer, {response.status}")
            content = response.read()
        self._used_at = time.monotonic()
        headers = {name.lower(): value for name, value in response.headers.raw_items()}
        if content and headers.get("content-encoding", "").lower() == "gzip":
            content = zlib.decompress(content, wbits=16 + zlib.MAX_WBITS)
        return Answer(response.status, headers, content)


class Routed:
    """By httpx, for what the standard library lacks: proxies, also over TLS, and today's rules for non-ASCII hosts."""

    def __init__(self, url: str, headers: Headers, tls: ssl.SSLContext, proxy: str | None) -> None:
        self._url, self._headers = url, headers
        limits = httpx.Limits(keepalive_expiry=LONGEST_IDLE)
        try:
            self._transport = httpx.HTTPTransport(verify=tls, proxy=proxy, limits=limits)
        except ValueError, ImportError, httpx.InvalidURL:  # its message would quote the proxy's user
            raise ReconcilerError(
                "The proxy in HTTPS_PROXY or HTTP_PROXY cannot be used. Write it as http://host:port or "
                "https://host:port. A SOCKS proxy needs `pip install httpx[socks]`."
            ) from None

    def exchange(self, method: str, path: str, content: bytes | None, timeout: float) -> Answer:
        timeouts = {"timeout": httpx.Timeout(timeout).as_dict()}
        request = httpx.Request(method, self._url + path, headers=self._headers, content=content, extensions=timeouts)
        try:
            with closing(self._transport.handle_request(request)) as response:
                return Answer(response.status_code, dict(response.headers), response.read())
        except httpx.RequestError as error:
            unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
            raise Silence(error, unsent=unsent, timed_out=isinstance(error, httpx.TimeoutException)) from error

    def close(self) -> None:
        self._transport.close()


type Wire = Direct | Routed


def new_wire(url: str, headers: Headers, tls: ssl.SSLContext, proxy: str | None) -> Wire:
    return Direct(url, headers, tls) if url.isascii() and not proxy else Routed(url, headers, tls, proxy)
