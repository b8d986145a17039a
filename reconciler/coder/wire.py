"""One connection to a deployment, and one exchange at a time on it. Neither way follows a redirect or keeps a cookie.

A cookie would outrank the token.
"""

import socket
import time
from collections.abc import Sequence
from contextlib import closing
from urllib.parse import urlsplit
lazy import ssl

lazy import httpx

from reconciler.base.errors import ReconcilerError
from reconciler.coder.answers import Answer, Garbled, read_answer

# Servers and load balancers close idle connections, and a write that meets the close cannot be told from a lost one.
LONGEST_IDLE = 5.0

type Headers = Sequence[tuple[str, str]]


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
    """A socket and a parser in C. httpx and `http.client` take several times as long to load, and for each request."""

    def __init__(self, url: str, headers: Headers, tls: ssl.SSLContext | None) -> None:
        parts = urlsplit(url)
        # As text, the host's name would load the tables for those that are not ASCII.
        self._host, self._port = str(parts.hostname).encode(), parts.port or (443 if tls else 80)
        self._prefix, self._tls = parts.path, tls
        host = [] if any(name.lower() == "host" for name, _ in headers) else [("Host", parts.netloc)]
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in (*host, *headers))
        self._socket: socket.socket | None = None
        self._used_at = 0.0

    def exchange(self, method: str, path: str, content: bytes | None, timeout: float) -> Answer:
        length = "" if method == "GET" else f"Content-Length: {len(content or b'')}\r\n"
        head = f"{method} {self._prefix}{path} HTTP/1.1\r\n{self._headers}{length}\r\n"
        unsent = True
        try:
            connection = self._connect(timeout)
            unsent = False
            _send(connection, head.encode() + (content or b""))
            answer, reusable = read_answer(connection)
        except (OSError, Garbled) as error:
            self.close()
            raise Silence(error, unsent=unsent, timed_out=isinstance(error, TimeoutError)) from error
        self._used_at = time.monotonic()
        if not reusable:
            self.close()
        return answer

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def _connect(self, timeout: float) -> socket.socket:
        if self._socket and (time.monotonic() - self._used_at > LONGEST_IDLE or _hung_up(self._socket)):
            self.close()
        if not self._socket:
            self._socket = socket.create_connection((self._host, self._port), timeout)  # type: ignore[arg-type]
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            if self._tls:
                self._socket = self._tls.wrap_socket(self._socket, server_hostname=self._host)
        self._socket.settimeout(timeout)
        return self._socket


def _send(connection: socket.socket, request: bytes) -> None:
    try:
        connection.sendall(request)
    except OSError as error:
        # A server may refuse a large body and hang up before its end. Its answer can still be read.
        if not isinstance(error, ConnectionError | ssl.SSLEOFError):
            raise


def _hung_up(idle: socket.socket) -> bool:
    """An idle connection has something to read only when the server has closed it."""
    idle.settimeout(0)
    try:
        idle.recv(1)
    except BlockingIOError:
        return False
    except OSError as error:
        return not isinstance(error, ssl.SSLWantReadError)
    return True


class Routed:
    """By httpx, for what takes more than a socket: proxies, also over TLS, and the rules for non-ASCII hosts."""

    def __init__(self, url: str, headers: Headers, tls: ssl.SSLContext | None, proxy: str | None) -> None:
        self._url, self._headers = url, headers
        limits = httpx.Limits(keepalive_expiry=LONGEST_IDLE)
        tls = tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # else httpx loads certificates that go unused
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


def new_wire(url: str, headers: Headers, tls: ssl.SSLContext | None, proxy: str | None) -> Wire:
    return Direct(url, headers, tls) if url.isascii() and not proxy else Routed(url, headers, tls, proxy)
