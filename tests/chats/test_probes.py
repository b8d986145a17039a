"""Which models are probed, as whom, and how each fault is named."""

import json
import re

import pytest

from reconciler.chats import suite
from reconciler.sandbox import Failure, Fault, Reply
from tests.support import VERSIONS, models, write, write_data

MODELS = "organizations.default.models"


def results(outcome):
    return {result["address"].removeprefix(f"{MODELS}."): result for result in json.loads(outcome.stdout)["results"]}


@pytest.mark.parametrize("version", VERSIONS)
def test_each_fault_names_its_cause_and_field(deploy, run, version):
    coder = deploy(version)
    coder.add_provider("refusing", api_keys=["a-wrong-key"])
    coder.add_provider("dead", api_keys=["a-good-key"], base_url="https://llm.invalid")
    coder.add_provider("keyless")
    blocks = {name: {"provider": name} for name in ("refusing", "dead", "keyless")}
    write_data(models(sonnet={}, misspelt={}, off={"enabled": False}, **blocks))
    run("apply", "--auto-approve")
    outcome = run("test", "--timeout", 0.5, "--format", "json", code=1)
    faults = {name: result["runs"][0]["fault"] for name, result in results(outcome).items()}
    assert {name: fault and (fault["cause"], fault["look_at"][0]) for name, fault in faults.items()} == {
        "sonnet": None,
        "refusing": ("auth", "providers.refusing.api_keys"),
        "misspelt": ("not_found", f"{MODELS}.misspelt.model"),
        "dead": ("no_answer", "providers.dead.base_url"),
        "keyless": ("missing_key", "providers.keyless.api_keys"),
    }
    assert "provider credentials unavailable" in faults["keyless"]["said"]
    assert "a-wrong-key" not in outcome.output
    assert "[5/5]" in outcome.stderr
    assert [(chat["archived"], list(chat["labels"])) for chat in coder.box.chats()] == [(True, ["reconciler-test"])] * 4


def test_the_ordinary_token_only_reads_and_is_not_needed(deploy, run):
    coder = deploy()
    write_data(models(sonnet={"context_limit": 1000}))
    coder.box.requests.clear()
    assert f"it differs from the file in {MODELS}.sonnet." in run("test").stdout
    assert {chat["owner_username"] for chat in coder.box.chats()} == {"tester"}
    assert [request.method for request in coder.writes] == ["POST", "PATCH"]
    alone = run("test", env={"CODER_SESSION_TOKEN": None}).stdout
    assert f"passed      {MODELS}.sonnet" in alone
    assert "was not compared with the file" in alone
    assert "was not compared" in run("test", env={"CODER_SESSION_TOKEN": "an-expired-token"}).stdout


@pytest.mark.parametrize("signed_in", [True, False])
def test_a_model_that_the_user_cannot_see_is_not_tested(deploy, run, signed_in):
    coder = deploy()
    write_data(models(sonnet={}, opus={"access": {"users": ["member"], "groups": []}}))
    run("apply", "--auto-approve")
    env = {} if signed_in else {"CODER_SESSION_TOKEN": None}
    found = results(run("test", "--format", "json", env=env))
    assert {name: result["status"] for name, result in found.items()} == {"opus": "not_tested", "sonnet": "passed"}
    assert "`access`" in found["opus"]["reason"]
    assert "nothing is proven" in run("test", "--target", f"{MODELS}.opus", env=env, code=1).stdout
    assert len(coder.box.chats()) == 1


def test_models_that_the_file_does_not_manage_are_probed_too(deploy, run):
    deploy()
    write("system_prompt: {text: ''}")
    assert results(run("test", "--format", "json"))['"claude/sonnet"']["status"] == "passed"


def test_targets(deploy, run):
    coder = deploy()
    coder.add_provider("other", api_keys=["a-good-key"])
    write_data(models(sonnet={}, gpt={"provider": "other"}) | {"tests": {"hello": {"ask": "Hello"}}})
    run("apply", "--auto-approve")
    for target, names in {"providers.other": ["gpt"], MODELS: ["gpt", "sonnet"], "tests": ["tests.hello"]}.items():
        assert list(results(run("test", "--target", target, "--format", "json"))) == names
    assert "Did you mean tests.hello?" in run("test", "--target", "hello", code=1).stderr


@pytest.mark.parametrize(
    ("token", "message"),
    [
        (None, "CODER_TEST_TOKEN is not set"),
        ("not-a-token", "Coder refused CODER_TEST_TOKEN"),
        ("two words", "CODER_TEST_TOKEN holds a space"),
        ("owner", "owner may create workspaces"),
        ("member", "member may create workspaces"),
    ],
)
def test_no_chat_starts_without_a_harmless_user(deploy, run, token, message):
    coder = deploy()
    write_data(models(sonnet={}))
    assert message in run("test", env={"CODER_TEST_TOKEN": coder.tokens.get(token, token)}, code=1).stderr
    assert coder.box.chats() == []


def test_each_organization_is_judged_alone(deploy, run):
    coder = deploy("main", organizations=["payments", "open", "closed"])
    banned = ("agents-access", "organization-workspace-creation-ban")
    token = coder.box.add_user("bot", org_roles={"default": banned, "payments": banned, "open": "agents-access"})
    block = models(sonnet={})["organizations"]["default"]
    write_data(
        {"organizations": dict.fromkeys(("default", "payments", "open", "closed"), block)}
        | {"tests": {"it": {"ask": "Hi", "organization": "Payments", "model": "sonnet"}}}
    )
    run("apply", "--auto-approve")
    found = results(run("test", "--format", "json", env={"CODER_TEST_TOKEN": token}))
    assert found["tests.it"]["model"] == "organizations.payments.models.sonnet"
    assert "bot may create workspaces in open" in found["organizations.open.models.sonnet"]["reason"]
    assert "not a member" in found["organizations.closed.models.sonnet"]["reason"]
    assert [result["status"] for result in found.values()] == ["passed"] * 2 + ["not_tested"] * 2 + ["passed"]
    assert len(coder.box.chats()) == 3


def test_a_case_in_another_organization_uses_the_deployments_models_on_2_36(deploy, run):
    coder = deploy("2.36", organizations=["payments"])
    write_data(models(sonnet={}) | {"tests": {"it": {"ask": "Hi", "organization": "payments", "model": "sonnet"}}})
    run("test")
    assert len({chat["organization_id"] for chat in coder.box.chats()}) == 2


def test_a_user_who_may_not_chat(deploy, run):
    coder = deploy("2.36")
    token = coder.box.add_user("mute", org_roles={"default": "organization-workspace-creation-ban"})
    write_data(models(sonnet={}))
    assert "the role agents-access" in run("test", env={"CODER_TEST_TOKEN": token}, code=1).stderr


def test_a_file_for_another_deployment_sends_nothing(deploy, run):
    coder = deploy()
    write("url: https://coder.example.com")
    coder.box.requests.clear()
    assert "Nothing was sent" in run("test", code=1).stderr
    assert coder.box.requests == []


def test_a_personal_key_is_pointed_out(deploy, run):
    coder = deploy()
    provider = coder.providers()["claude"]["id"]
    coder.call("PUT", f"/api/v2/users/me/ai-provider-keys/{provider}", {"api_key": "a-personal-key"}, "tester")
    write_data(models(sonnet={}))
    assert f"tester has a personal key for {MODELS}.sonnet, so the central key" in run("test").stdout


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(""), "empty_reply"),
        (Reply(failure=Failure("rate_limit", 429)), "rate_limit"),
        (Reply(failure=Failure("generic", 400, "Bad temperature.")), "bad_request"),
        (Reply(failure=Failure("a_kind_of_next_year", 418)), "error"),
    ],
)
def test_other_faults(deploy, run, reply, cause):
    deploy().box.script(lambda turn: reply)
    write_data(models(sonnet={}))
    assert results(run("test", "--format", "json", code=1))["sonnet"]["runs"][0]["fault"]["cause"] == cause


def test_a_chat_that_is_refused_for_want_of_a_key(deploy, run):
    coder = deploy()
    coder.edit_provider("claude", api_keys=[])
    coder.box.inject(Fault(method="POST", path="/chats$", status=400))
    write_data(models(sonnet={}))
    assert "The provider has no key.\n    Look at providers.claude.api_keys." in run("test", code=1).stdout


def test_too_many_chats_are_refused_before_the_first(deploy, run):
    coder = deploy()
    write_data({"tests": {f"case-{number}": {"ask": "Hi", "runs": 10} for number in range(20)}})
    assert f"201 chats, and the most in one run is {suite.MOST_CHATS}" in run("test", code=1).stderr
    assert coder.box.chats() == []


@pytest.mark.parametrize(
    ("route", "name"),
    [
        (r"/chats", "id"),
        (r"/chats/[\w-]{36}", "status"),
        (r".*/messages", "messages"),
        (r".*/messages", "role"),
        (r".*/messages", "type"),
        (r".*/ai-provider-keys", "has_provider_api_key"),
    ],
)
def test_an_answer_that_lacks_a_field_names_it(deploy, run, route, name):
    coder = deploy()
    write_data(models(sonnet={}))
    waiting = [name]

    def without(value):
        if isinstance(value, dict):
            return {key: without(part) for key, part in value.items() if key != name}
        return list(map(without, value)) if isinstance(value, list) else value

    def once(method, path, body):
        return without(body) if re.search(f"{route}$", path) and waiting and waiting.pop() else body

    coder.box.rewrite(once)
    assert f"without `{name}`" in run("test", code=1).output
    assert all(chat["archived"] for chat in coder.box.chats())


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("signed_in", [True, False])
def test_a_disabled_provider_stops_no_other_probe(deploy, run, version, signed_in):
    coder = deploy(version)
    coder.add_provider("other", api_keys=["a-good-key"])
    write_data(models(sonnet={}, gpt={"provider": "other"}))
    run("apply", "--auto-approve")
    coder.edit_provider("other", enabled=False)
    found = results(run("test", "--format", "json", env={} if signed_in else {"CODER_SESSION_TOKEN": None}))
    assert {name: result["status"] for name, result in found.items()} == {"gpt": "not_tested", "sonnet": "passed"}


def test_a_key_that_only_coder_has_is_hidden_in_a_providers_error(deploy, run):
    key = "wJalr7UtnF/K7MDENG/bPxRf1CYz9Qm4Lk2V"
    deploy().box.script(lambda turn: Reply(failure=Failure("generic", 400, detail=f"The key {key} is not valid.")))
    write_data({})
    assert "The key *** is not valid." in run("test", code=1).output
