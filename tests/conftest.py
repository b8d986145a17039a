import os
import signal
from contextlib import ExitStack

import click
import pytest
from click.testing import CliRunner

from reconciler.cli.group import cli
from reconciler.coder import client
from reconciler.sandbox import Sandbox
from tests import disposable
from tests.dashboard import Dashboard
from tests.support import EXPERIMENTS, VERSIONS

REAL_URL = os.environ.get(disposable.URL_VARIABLE)


def pytest_configure(config):
    # A shell starts a background job with SIGINT ignored, and the commands that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", f"real: runs on the Coder that {disposable.URL_VARIABLE} names")
    if REAL_URL:
        try:
            disposable.loopback(REAL_URL)
        except click.ClickException as error:
            raise pytest.UsageError(f"{disposable.URL_VARIABLE}: {error.message}") from None


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path, tmp_path_factory):
    """An empty working folder, and none of the developer's credentials, proxies or CI variables."""
    for name in list(os.environ):
        if name.startswith(("CODER_", "RECONCILER_", "GITHUB_", "GIT_", "CI")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CODER_CONFIG_DIR", str(tmp_path_factory.getbasetemp() / "no-login"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setattr(client, "PAUSES", (0, 0, 0))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    """Runs the CLI in this process, and asserts its exit code unless `code` is None."""

    def run(*args, code=0, input=None, env=None):
        result = CliRunner().invoke(cli, [str(arg) for arg in args], input=input, env=env, prog_name="reconciler")
        assert code is None or result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def start(monkeypatch):
    """Starts a sandbox, with the arguments of `Sandbox`, and points the CLI at it as its owner."""
    with ExitStack() as stack:

        def start(version="2.39", **options):
            box = stack.enter_context(Sandbox(version=version, **{"experiments": EXPERIMENTS} | options))
            monkeypatch.setenv("CODER_URL", box.url)
            monkeypatch.setenv("CODER_SESSION_TOKEN", box.tokens["owner"])
            return Dashboard(box.url, box.tokens, box)

        yield start


@pytest.fixture(params=[pytest.param("real", marks=pytest.mark.real)] if REAL_URL else VERSIONS)
def coder(request, start, monkeypatch):
    """A fresh deployment of each version, or the disposable server that E2E_CODER_URL names, wiped."""
    if not REAL_URL:
        return start(request.param)
    tokens = {user: os.environ[disposable.token_variable(user)] for user in (disposable.OWNER, *disposable.ROLES)}
    monkeypatch.setenv("CODER_URL", REAL_URL)
    monkeypatch.setenv("CODER_SESSION_TOKEN", tokens["owner"])
    dashboard = Dashboard(REAL_URL, tokens)
    dashboard.wipe()
    return dashboard
