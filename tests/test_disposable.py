"""What `make e2e` refuses. Its success needs a real Coder, which .github/workflows/e2e.yml starts."""

import os
import socket
import subprocess
import sys

import httpx
import pytest
from click.testing import CliRunner

from reconciler.sandbox import Fault
from tests import disposable
from tests.support import ROOT

COMMANDS = pytest.mark.parametrize("command", ["prepare", "test"])


def refusal(command, url):
    result = CliRunner().invoke(disposable.main, [command, url])
    assert (result.exit_code, result.stdout) == (1, "")
    return result.stderr


@COMMANDS
@pytest.mark.parametrize(
    "url",
    [
        "https://coder.example.com",
        "http://192.0.2.1:3000",
        "http://[2001:db8::1]:3000",
        "http://0.0.0.0:3000",
        "http://127.0.0.1.example.com",
        "http://localhost.example.com",
        "http://127.0.0.1:3000@coder.example.com",
        "http://coder.example.com#@127.0.0.1",
        "ftp://127.0.0.1",
        "127.0.0.1:3000",
        "http://127.0.0.1:port",
        "",
    ],
)
def test_a_url_off_loopback_is_refused_before_any_request(monkeypatch, command, url):
    monkeypatch.setattr(httpx, "Client", lambda **_: pytest.fail("It made a client."))
    assert "is not a URL on loopback" in refusal(command, url)


@pytest.mark.parametrize("url", ["http://127.0.0.1:3000", "http://localhost:3000", "https://[::1]:3000"])
def test_loopback_as_people_type_it(url):
    assert disposable.loopback(url) == disposable.loopback(f"{url.upper()}/") == url


@COMMANDS
@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/users/first$", 200, "already has a user"),
        ("/users/first$", 500, "does not say whether it has a user (500)"),
        ("/users/first$", 302, "does not say whether it has a user (302)"),
        ("/buildinfo$", 404, "/api/v2/buildinfo answered 404"),
    ],
)
def test_only_a_coder_that_says_it_has_no_user_is_written_to(start, command, path, status, message):
    coder = start()
    coder.box.inject(Fault(method="GET", path=path, status=status, body={"message": "As the test says."}))
    assert message in refusal(command, coder.url)
    assert coder.writes == []


def test_a_server_that_is_not_running():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "does not answer" in refusal("prepare", f"http://127.0.0.1:{closed.getsockname()[1]}")


def test_pytest_itself_refuses_a_url_off_loopback():
    command = [sys.executable, "-m", "pytest", "--collect-only", __file__]
    variables = os.environ | {disposable.URL_VARIABLE: "https://coder.example.com"}
    done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "is not a URL on loopback" in done.stderr
