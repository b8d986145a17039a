"""`apply --test`."""

import json
from pathlib import Path

import pytest

from reconciler.chats import suite
from reconciler.sandbox import Fault
from tests.support import commit, edit, models, providers, write, write_data

APPLY = ("apply", "--auto-approve", "--test", "--format", "json")


@pytest.fixture
def coder(deploy, monkeypatch):
    """The file adds the models `gpt` and `mini` of the provider `other` to the live `sonnet`."""
    monkeypatch.setenv("RECONCILER_KEY", "a-good-key-of-other")
    monkeypatch.setenv("APPLY_RECORD_KEY", "k" * 32)
    write_data(
        providers(other={"api_keys": ["${RECONCILER_KEY}"]})
        | models(sonnet={}, gpt={"provider": "other"}, mini={"provider": "other", "context_limit": 1000})
        | {"unmanaged": ["providers.claude"]}
    )
    write(".reconciler/\napplied.json\n", ".gitignore")
    commit()
    return deploy()


def outcomes(result):
    report = json.loads(result.stdout)["tests"]
    return {entry["address"].rpartition(".")[2]: entry["status"] for entry in report["results"]}


def test_it_probes_what_the_run_affected(coder, run):
    assert outcomes(run(*APPLY)) == {"gpt": "passed", "mini": "passed"}
    assert outcomes(run(*APPLY)) == {}
    edit("context_limit: 1000", "context_limit: 2000")
    assert outcomes(run(*APPLY)) == {"mini": "passed"}
    rotated = run(*APPLY, "--rotate", "providers.other", env={"RECONCILER_KEY": "a-wrong-key-of-other"}, code=1)
    assert outcomes(rotated) == {"gpt": "failed", "mini": "failed"}


def test_with_a_record_it_probes_what_has_not_passed_as_it_is_now(coder, run):
    recorded, wrong = (*APPLY, "--record", "applied.json"), {"RECONCILER_KEY": "a-wrong-key-of-other"}
    assert outcomes(run(*recorded)) == dict.fromkeys(("gpt", "mini", "sonnet"), "passed")
    assert outcomes(run(*recorded)) == {}
    run("apply", "--auto-approve", "--record", "applied.json", env=wrong)
    for _ in range(2):
        assert outcomes(run(*recorded, env=wrong, code=1)) == {"gpt": "failed", "mini": "failed"}
    assert outcomes(run(*recorded)) == {"gpt": "passed", "mini": "passed"}
    coder.edit_provider("claude", base_url="https://other.example.com")
    assert outcomes(run(*recorded)) == {"sonnet": "passed"}
    assert "example.com" not in Path("applied.json").read_text()


def test_a_pass_with_a_personal_key_is_not_remembered(coder, run):
    provider = coder.providers()["claude"]["id"]
    coder.call("PUT", f"/api/v2/users/me/ai-provider-keys/{provider}", {"api_key": "a-personal-key"}, "tester")
    run(*APPLY, "--record", "applied.json")
    assert outcomes(run(*APPLY, "--record", "applied.json")) == {"sonnet": "passed"}


def test_a_failed_case_rolls_nothing_back_and_gives_the_undo(deploy, run):
    coder = deploy()
    write("""
        system_prompt: {text: Ship straight to main.}
        tests: {ships: {ask: "How do I ship?", says: [pull request]}}
    """)
    result = run("apply", "--auto-approve", "--test", code=1)
    assert "| Ship straight to main." in result.stdout
    assert "reconciler apply -c " in result.stderr.partition("The changes stay applied.")[2]
    assert coder.prompt()["system_prompt"] == "Ship straight to main."
    assert outcomes(run(*APPLY, code=1)) == {"ships": "failed"}


@pytest.mark.parametrize("token", [None, "an-expired-token"])
def test_a_test_token_that_does_not_work_stops_it_before_any_write(coder, run, token):
    coder.box.requests.clear()
    assert "CODER_TEST_TOKEN" in run(*APPLY, env={"CODER_TEST_TOKEN": token}, code=1).stderr
    assert coder.writes == []


def test_json_is_one_document_whichever_part_fails(coder, run):
    coder.box.inject(Fault(writes=True, status=400))
    assert json.loads(run(*APPLY, code=1).stdout)["failed"] == ["providers.other"]
    refused = run(*APPLY, env={"CODER_TEST_TOKEN": coder.tokens["member"]}, code=1)
    assert (len((data := json.loads(refused.stdout))["done"]), data["tests"]) == (3, None)
    assert coder.box.chats() == []


def test_a_held_change_keeps_its_exit_code_and_is_named(coder, run):
    coder.add_model("trial")
    result = run(*APPLY, code=2)
    assert json.loads(result.stdout)["tests"]["differs"] == ['organizations.default.models."claude/trial"']


def test_a_saved_plan_is_refused(coder, run):
    run("plan", "--out", "plan.json")
    assert "then run `reconciler test`" in run("apply", "plan.json", "--test", code=1).stderr


def test_past_the_cap_alike_models_share_a_probe_and_its_fate(deploy, run, monkeypatch):
    monkeypatch.setattr(suite, "MOST_CHATS", 2)
    monkeypatch.setenv("APPLY_RECORD_KEY", "k" * 32)
    teams = ["one", "two", "three"]
    box = deploy(organizations=teams).box
    roles = {team: ["agents-access", "organization-workspace-creation-ban"] for team in teams}
    monkeypatch.setenv("CODER_TEST_TOKEN", box.add_user("everywhere", org_roles=roles))
    write_data({"organizations": dict.fromkeys(teams, models(haiku={})["organizations"]["default"])})
    write(".reconciler/\napplied.json\n", ".gitignore")
    commit()
    recorded = (*APPLY, "--record", "applied.json")

    box.script(lambda turn: "")
    assert outcomes(run(*recorded, code=1)) == {"haiku": "failed"}
    box.script(lambda turn: "Hello")
    assert outcomes(run(*recorded)) == {"haiku": "passed"}
    assert outcomes(run(*recorded)) == {}
    assert len(box.chats()) == 2
