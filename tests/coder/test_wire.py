"""The same promises hold straight to Coder and through a proxy, which are two HTTP libraries."""

import gzip
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reconciler.base.errors import CoderError, NoAnswer
from reconciler.coder.client import Client
from reconciler.coder.credentials import Credentials


def answer(status=200, body=b"{}", *headers):
    head = [f"HTTP/1.1 {status} X", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(head).encode() + body


class Scripted(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.seen.append((self.path, self.headers, self.connection))
        reply = self.server.script.pop(0)
        if not reply.startswith(b"HTTP/1.1 413"):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.wfile.write(reply)
        self.close_connection = not reply.endswith(b"{}")

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(params=["direct", "proxy"])
def server(request, monkeypatch):
    """Gives the answers in its `script`, as Coder or as the proxy before it, to its `client`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.script, server.seen, server.origin = [], [], ""
        url = f"http://127.0.0.1:{server.server_port}"
        if request.param == "proxy":
            monkeypatch.setenv("HTTP_PROXY", url)
            url = server.origin = "http://coder.invalid"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        credentials = Credentials(f"{url}/under", "a-token", (("X-Twice", "1"), ("X-Twice", "2")))
        with Client(credentials, writable=True) as server.client:
            yield server
        server.shutdown()


def test_the_path_and_the_headers_arrive_as_given(server):
    server.script = [answer()]
    server.client.request("GET", "/a b/é/%2E?q=x%3Ay&limit=1")
    [(path, headers, _)] = server.seen
    assert path == f"{server.origin}/under/a%20b/%C3%A9/%2E?q=x%3Ay&limit=1"
    assert (headers["Coder-Session-Token"], headers.get_all("X-Twice")) == ("a-token", ["1", "2"])


def test_one_connection_serves_many_requests_and_keeps_no_cookie(server):
    server.script = [answer(200, b"{}", "Set-Cookie: coder_session_token=other"), answer()]
    server.client.request("GET", "/")
    server.client.request("GET", "/")
    (_, _, first), (_, headers, second) = server.seen
    assert first is second
    assert "Cookie" not in headers


def test_a_redirect_is_not_followed(server):
    server.script = [answer(307, b"", "Location: /elsewhere")]
    with pytest.raises(CoderError, match="never followed"):
        server.client.request("GET", "/")
    assert len(server.seen) == 1


def test_a_create_is_not_sent_down_a_connection_that_the_server_closed(server):
    server.script = [answer(), answer(201)]
    server.client.request("GET", "/")
    server.seen[0][2].shutdown(socket.SHUT_RDWR)
    assert server.client.request("POST", "/", {}) == {}


def test_compressed_and_chunked_answers(server):
    chunked = (
        b"HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n[2\r\n1\r\n]\r\n0\r\n\r\n"
    )
    server.script = [answer(200, gzip.compress(b"[1]"), "Content-Encoding: gzip", "Connection: close"), chunked]
    assert [server.client.request("GET", "/") for _ in range(2)] == [[1], [2]]


@pytest.mark.parametrize(
    "broken",
    [b"", b"not HTTP\r\n\r\n", answer()[:-1], answer(200, b"not gzip", "Content-Encoding: gzip", "Connection: close")],
)
def test_after_a_broken_answer_a_read_is_repeated_and_a_create_is_not(server, broken):
    server.script = [broken, answer(), broken]
    assert server.client.request("GET", "/") == {}
    with pytest.raises(NoAnswer, match="dropped before an answer came"):
        server.client.request("POST", "/", {})
    assert len(server.seen) == 3


def test_early_hints_are_not_taken_for_the_answer(server):
    server.script = [b"HTTP/1.1 103 Early Hints\r\n\r\n" + answer(200, b"[1]"), answer(200, b"[1]")]
    assert server.client.request("GET", "/") == [1]


def test_a_refusal_before_the_end_of_a_large_body_is_read(server):
    server.script = [answer(413, b'{"message": "Too large"}')]
    with pytest.raises(CoderError, match="413: Too large"):
        server.client.request("PUT", "/", {"text": "x" * 20_000_000})


@pytest.mark.parametrize("proxy", ["ftp://canary:canary@127.0.0.1:1", "http://canary:canary@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_named_and_not_quoted(run, proxy):
    env = {"CODER_URL": "http://coder.invalid", "CODER_SESSION_TOKEN": "a-token", "HTTP_PROXY": proxy}
    error = run("import", env=env, code=1).stderr
    assert "The proxy in HTTPS_PROXY or HTTP_PROXY cannot be used" in error
    assert "canary" not in error
