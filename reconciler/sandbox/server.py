"""HTTP/1.1 on the loopback interface, one thread per connection."""

import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.client import responses
from http.server import BaseHTTPRequestHandler
from typing import Any, override

from reconciler.sandbox.wire import Request, Response

HOST = "127.0.0.1"


class Listener(socketserver.TCPServer):
    """`respond` returns None to close the connection without an answer."""

    allow_reuse_address = sys.platform != "win32"
    request_queue_size = 1024

    def __init__(self, port: int, respond: Callable[[Request], Response | None]) -> None:
        super().__init__((HOST, port), _Connection)
        self.respond = respond
        self.port: int = self.socket.getsockname()[1]
        self.stopping = threading.Event()
        self._open: dict[socket.socket, threading.Thread] = {}
        self._acceptor = threading.Thread(target=self._accept, name="sandbox", daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        self.stopping.set()
        # A connection wakes the acceptor at once, where `serve_forever` would poll.
        with socket.socket() as waker:
            waker.connect_ex((HOST, self.port))
            self._acceptor.join()
        self.server_close()
        for connection, thread in self._open.copy().items():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            if thread is not threading.current_thread():
                thread.join()

    def _accept(self) -> None:
        while not self.stopping.is_set():
            self.handle_request()

    @override
    def process_request(self, request: Any, client_address: Any) -> None:
        thread = threading.Thread(target=self._serve, args=(request, client_address), name="sandbox", daemon=True)
        self._open[request] = thread
        thread.start()

    def _serve(self, connection: socket.socket, address: Any) -> None:
        try:
            with suppress(OSError):  # the client went away
                self.finish_request(connection, address)
        finally:
            self.shutdown_request(connection)
            del self._open[connection]


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def _exchange(self) -> None:
        try:
            raw = self._read_body()
        except ValueError:
            self.send_error(400)
            return
        response = self.server.respond(Request.parse(self.command, self.path, self.headers, raw))
        if response is None:
            self.close_connection = True
        else:
            self.wfile.write(self._encode(response))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _exchange

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self._read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass
        return b"".join(chunks)

    def _read(self, size: int) -> bytes:
        if not 0 <= size < 1 << 30:
            raise ValueError(size)
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionAbortedError
        return data

    def _encode(self, response: Response) -> bytes:
        bodiless = response.status in (204, 304)
        headers = response.headers if bodiless else {"Content-Length": len(response.content), **response.headers}
        lines = [f"HTTP/1.1 {response.status} {responses.get(response.status, '')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        head = "\r\n".join([*lines, "", ""]).encode()
        return head if bodiless or self.command == "HEAD" else head + response.content

    @override
    def log_message(self, format: str, *args: Any) -> None:
        """The sandbox keeps its own list of requests and prints nothing."""
