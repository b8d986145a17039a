import os

import pytest
from click.testing import CliRunner

from reconciler.cli import cli


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path, tmp_path_factory):
    """An empty working folder, and none of the developer's credentials, proxies or CI variables."""
    for name in list(os.environ):
        if name.startswith(("CODER_", "RECONCILER_", "GITHUB_", "GIT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CODER_CONFIG_DIR", str(tmp_path_factory.getbasetemp() / "no-login"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    """Runs the CLI in this process, and asserts its exit code unless `code` is None."""

    def run(*args, code=0, input=None, env=None):
        result = CliRunner().invoke(cli, [str(arg) for arg in args], input=input, env=env, prog_name="reconciler")
        assert code is None or result.exit_code == code, result.output
        return result

    return run
