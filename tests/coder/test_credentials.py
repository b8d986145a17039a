import os
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import write

LOGGED_IN = {"CODER_URL": None, "CODER_SESSION_TOKEN": None, "CODER_CONFIG_DIR": "login"}


@pytest.fixture
def coder(start):
    write("providers: {}")
    return start()


def test_what_coder_login_stored_goes_only_to_its_own_url(start, coder, run):
    write(f"{coder.url}/\n", "login/url")
    write(f"{coder.tokens['owner']}\n", "login/session")
    run("plan", env=LOGGED_IN)
    other = start()
    assert "is sent nowhere else" in run("plan", env=LOGGED_IN | {"CODER_URL": other.url}, code=1).stderr
    assert other.box.requests == []


def test_a_token_in_the_keyring_comes_from_the_coder_command(coder, run):
    write(coder.url, "login/url")
    write(f'#!/bin/sh\n[ "$*" = "login token" ] && echo {coder.tokens["owner"]}', "bin/coder").chmod(0o700)
    assert run("plan", env=LOGGED_IN | {"PATH": f"{Path('bin').resolve()}:{os.defpath}"}).stdout == "No changes.\n"


def test_the_file_never_chooses_where_the_token_goes(coder, run):
    write(f"url: {coder.url}")
    assert "No Coder deployment is set" in run("plan", env={"CODER_URL": None}, code=1).stderr
    assert coder.box.requests == []


def test_extra_headers(coder, run):
    run("plan", env={"CODER_HEADER": 'A=1=2,"B=x,y"', "CODER_HEADER_COMMAND": "echo C=$CODER_URL"})
    assert {tuple(request.headers[name] for name in "ABC") for request in coder.box.requests} == {
        ("1=2", "x,y", coder.url)
    }


@pytest.mark.parametrize(
    "env",
    [
        {"CODER_HEADER": "canary"},
        {"CODER_HEADER_COMMAND": "echo A=canary; exit 3"},
        {"CODER_SESSION_TOKEN": "canary\nX-Other: 1"},
        {"CODER_URL": "https://me:canary@127.0.0.1"},
        {"CODER_URL": "http://127.0.0.1:1/canary\x01"},
        {"CODER_URL": "https://.canary.invalid"},
    ],
)
def test_a_bad_variable_is_refused_without_being_repeated(coder, run, env):
    assert "canary" not in run("plan", env=env, code=1).output
    assert coder.box.requests == []


@contextmanager
def tls_server(cert, key):
    """Answers every request as a Coder with no organizations would. It wants the client to show its own certificate."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"[]")

        def log_message(self, *_):
            pass

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    context.load_cert_chain(cert, key)
    context.verify_mode = ssl.CERT_REQUIRED
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_tls(run, certificate):
    write("")
    cert, key = certificate
    with tls_server(cert, key) as url:
        env = {"CODER_URL": url, "CODER_SESSION_TOKEN": "a-token"}
        assert "certificate verify failed" in run("plan", env=env, code=1).stderr
        env |= {"CODER_CLIENT_TLS_CA_FILE": cert, "CODER_CLIENT_TLS_CERT_FILE": cert}
        assert "or neither" in run("plan", env=env, code=1).stderr
        assert run("plan", env=env | {"CODER_CLIENT_TLS_KEY_FILE": key}).stdout == "No changes.\n"
