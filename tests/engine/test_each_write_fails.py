"""One plan with every kind and every action. Each of its writes fails in turn, and a second apply must converge."""

import time

import pytest

from reconciler.sandbox import Fault
from tests.dashboard import SKILLS
from tests.support import actions, example, spawn

APPLY = ("apply", "--auto-approve", "--allow-delete", "*")
PROJECTS = "/api/experimental/organizations/default/chats/projects"
WRITES = 40


@pytest.fixture
def scene(start, monkeypatch):
    coder, secrets = start(), example("every-kind")
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    coder.add_provider("anthropic", api_keys=["an-old-key-that-is-replaced"])
    coder.add_provider("retired")
    coder.add_model("old", "retired")
    coder.add_model("claude-sonnet-4-5", "anthropic", context_limit=1)
    coder.add_server("code")
    coder.add_server("pastebin")
    coder.call("POST", SKILLS, {"content": "---\nname: terse-reviews\n---\nOld.\n"})
    project = f"{PROJECTS}/{coder.call('POST', PROJECTS, {'name': 'Billing rewrite'})['id']}"
    coder.call("POST", f"{project}/skills", {"content": "---\nname: old\n---\nOld.\n"})
    coder.call("POST", f"{project}/memories", {"name": "freeze-dates", "description": "Old", "body": "Old."})
    return coder, secrets


def assert_converges(run, coder, secrets):
    coder.box.clear_faults()
    run(*APPLY)
    assert actions(run("plan", "--format", "json")) == {}
    assert sorted(row["model"] for row in coder.model_list()) == ["claude-opus-4-5", "claude-sonnet-4-5"]
    assert len(coder.call("GET", "/api/experimental/chats/projects")) == 1
    assert sorted(coder.box.provider_keys("anthropic")) == [
        secrets[f"RECONCILER_ANTHROPIC{n}_KEY"] for n in ("", "_SPARE")
    ]
    assert coder.box.bedrock_secrets("aws")["access_key_secret"] == secrets["RECONCILER_AWS_SECRET"]
    assert coder.box.mcp_secrets("coder", "wiki")["api_key_value"] == f"Bearer {secrets['RECONCILER_WIKI_TOKEN']}"


def test_the_plan_has_this_many_writes(scene, run):
    run(*APPLY)
    assert len(scene[0].writes) == WRITES


@pytest.mark.parametrize("index", range(WRITES))
@pytest.mark.parametrize("after_commit", [False, True], ids=["before-commit", "after-commit"])
def test_a_write_fails(scene, run, index, after_commit):
    coder, secrets = scene
    coder.box.inject(Fault(writes=True, skip=index, status=500, after_commit=after_commit))
    if run(*APPLY, code=None).exit_code != 1:  # it may look up a create, and finish the job
        assert actions(run("plan", "--format", "json")) == {}
    assert 500 in [request.status for request in coder.writes]
    assert_converges(run, coder, secrets)


@pytest.mark.parametrize("index", range(WRITES))
def test_the_process_is_killed(scene, run, index):
    coder, secrets = scene
    coder.box.inject(Fault(writes=True, skip=index, after_commit=True, hook=lambda _: (process.kill(), process.wait())))
    with spawn(*APPLY) as process:
        process.communicate()
    assert process.returncode == -9
    seen = None
    while seen != (seen := [request.finished for request in coder.box.requests]) or not all(seen):
        time.sleep(0.02)  # its other writes may still be on their way in
    assert_converges(run, coder, secrets)
