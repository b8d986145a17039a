from contextlib import closing

import pytest

from reconciler.github import api
from tests.github.hub import Hub
from tests.github.runner import REFERENCE, Runner
from tests.support import git, servers, write, write_data


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setattr(api, "PAUSES", (0, 0))
    with closing(Hub()) as hub:
        yield hub


@pytest.fixture
def runner(hub, tmp_path_factory):
    git("init")
    return Runner(hub, tmp_path_factory.mktemp("runner"))


@pytest.fixture
def deploy(start, runner, monkeypatch):
    """Starts a Coder that only the jobs of one GitHub environment know of."""

    def deploy(environment="coder", user="owner", **secrets):
        coder = start()
        monkeypatch.delenv("CODER_URL")
        monkeypatch.delenv("CODER_SESSION_TOKEN")
        runner.connect(coder, environment, user, **secrets)
        return coder

    return deploy


@pytest.fixture
def repository(runner, run):
    """The workflows, a prompt and two MCP servers, on main and not yet applied."""
    write("Be brief.\n", "prompt.md")
    write_data({"system_prompt": {"file": "prompt.md"}} | servers(wiki={}, tickets={}))
    run("init", "--action", REFERENCE)
    return runner.push()


@pytest.fixture
def coder(repository, deploy, runner):
    """A deployment that `repository` has been applied to."""
    coder = deploy()
    runner.run("apply")
    return coder
