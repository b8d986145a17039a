"""The same promises hold straight to Coder, with and without TLS, and through a proxy, which takes another library."""

import gzip
import socket
import ssl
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
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.seen.append((self.path, self.headers, self.connection))
        reply = self.server.script.pop(0)
        if not reply.startswith(b"HTTP/1.1 413"):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for start in range(0, len(reply), self.server.piece):
            self.wfile.write(reply[start : start + self.server.piece])
        self.close_connection = not reply.endswith(b"{}")

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(params=["direct", "tls", "proxy"])
def server(request, monkeypatch):
    """Gives the answers in its `script`, as Coder or as the proxy before it, to its `client`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.script, server.seen, server.origin, server.piece = [], [], "", 2**30
        url = f"http://127.0.0.1:{server.server_port}"
        if request.param == "tls":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            cert, key = request.getfixturevalue("certificate")
            context.load_cert_chain(cert, key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            monkeypatch.setenv("CODER_CLIENT_TLS_CA_FILE", cert)
            url = url.replace("http", "https")
        elif request.param == "proxy":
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
    assert headers.get_all("Host") == [server.client.url.split("/")[2]]


def test_a_host_header_of_the_user_replaces_ours(server):
    server.script = [answer()]
    with Client(Credentials(server.client.url, "a-token", (("host", "inner.example.com"),))) as client:
        client.request("GET", "/")
    assert server.seen[0][1].get_all("Host") == ["inner.example.com"]


@pytest.mark.parametrize("server", ["tls"], indirect=True)
def test_the_token_does_not_go_to_a_server_whose_certificate_has_another_name(server):
    with (
        Client(Credentials(server.client.url.replace("127.0.0.1", "localhost"), "a-token")) as client,
        pytest.raises(CoderError, match=r"TLS with .* failed: .*Hostname mismatch"),
    ):
        client.request("GET", "/")
    assert server.seen == []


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


CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n[1\r\n1\r\n]\r\n"
EARLY_HINTS = b"HTTP/1.1 103 Early Hints\r\nContent-Encoding: gzip\r\n\r\n"
PACKED = gzip.compress(b"[1]")
WHOLE = {
    "compressed": answer(200, PACKED, "CONTENT-ENCODING:  GZip "),
    "chunked": CHUNKED + b"0\r\n\r\n",
    "with a trailer": CHUNKED + b"0\r\nContent-Encoding: gzip\r\n\r\n",
    "ended by hanging up": b"HTTP/1.0 200 OK\r\n\r\n[1]",
    "after early hints": EARLY_HINTS + answer(200, b"[1]"),
    "with an empty header": answer(200, PACKED, "X-Empty:", "Content-Encoding: gzip"),
    "with an offer of HTTP/2": answer(200, b"[1]", "Upgrade: h2", "Connection: Upgrade"),
    "with a header that is not ASCII": answer(200, b"[1]", "Server: é"),
    "with a folded header": answer(200, b"[1]", "Content-Security-Policy: default-src 'self';\r\n  img-src *"),
}
SLOPPY = {
    "folded at a bare line feed": answer(200, b"[1]", "Content-Security-Policy: default-src 'self';\n  img-src *"),
    "a control character": answer(200, b"[1]", "Server: \x01"),
    "bare line feeds": answer(200, b"[1]").replace(b"\r", b""),
    "a space after a chunk's size": CHUNKED.replace(b"\n2\r", b"\n2 \r") + b"0\r\n\r\n",
    "a length beside chunks": CHUNKED.replace(b"OK\r\n", b"OK\r\nContent-Length: 1\r\n") + b"0\r\n\r\n",
    "an encoding that is none": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: identity\r\n\r\n[1]",
}
BROKEN = {
    "nothing": b"",
    "not HTTP": b"not HTTP\r\n\r\n",
    "half a head": b"HTTP/1.1 200 OK\r\nServer: x\r\n",
    "only early hints": EARLY_HINTS,
    "another protocol": b"HTTP/1.1 101 X\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n",
    "cut short": answer()[:-1],
    "without its last chunk": CHUNKED,
    "not gzip": answer(200, b"not gzip", "Content-Encoding: gzip"),
}


@pytest.mark.parametrize("piece", [1, 1000])
@pytest.mark.parametrize("name", WHOLE)
def test_each_form_of_a_whole_answer(server, name, piece):
    server.script, server.piece = [WHOLE[name]], piece
    assert server.client.request("POST", "/", {}) == [1]


@pytest.mark.parametrize("server", ["direct"], indirect=True)
@pytest.mark.parametrize("name", SLOPPY)
def test_a_sloppy_answer_from_a_proxy_in_front_of_coder(server, name):
    server.script = [SLOPPY[name]]
    assert server.client.request("POST", "/", {}) == [1]


@pytest.mark.parametrize("server", ["direct", "tls"], indirect=True)
@pytest.mark.parametrize("more", [answer(500), b"stray {}"])
def test_what_follows_an_answer_is_part_of_neither_it_nor_the_next(server, more):
    server.script = [answer(200, b"[1]") + more, answer(200, b"[2]")]
    assert [server.client.request("POST", "/", {}) for _ in range(2)] == [[1], [2]]


@pytest.mark.parametrize("broken", BROKEN.values(), ids=BROKEN)
def test_after_a_broken_answer_a_read_is_repeated_and_a_create_is_not(server, broken):
    server.script = [broken, answer(), broken]
    assert server.client.request("GET", "/") == {}
    with pytest.raises(NoAnswer, match="dropped before an answer came"):
        server.client.request("POST", "/", {})
    assert len(server.seen) == 3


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
