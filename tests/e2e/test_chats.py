"""`reconciler test` on a real Coder, whose provider is a mock on loopback. The sandbox calls no provider."""

import json
import os
import signal
import socket
import time

import pytest

from benchmarks.mock_model import KEY, Answer, mock_model
from tests.dashboard import SKILLS
from tests.support import commit, models, spawn, write_data

pytestmark = pytest.mark.skipif(not os.environ.get("E2E_CODER_URL"), reason="needs a real Coder")

MODELS = "organizations.default.models"


@pytest.fixture
def model(coder, monkeypatch):
    monkeypatch.setenv("CODER_TEST_TOKEN", coder.tokens["tester"])
    monkeypatch.setenv("RECONCILER_KEY", KEY)
    with mock_model() as model:
        yield model


def provider(url, keys=("${RECONCILER_KEY}",)):
    return {"type": "openai-compat", "base_url": url, "api_keys": list(keys)}


def deploy(run, model, **sections):
    write_data({"providers": {"mock": provider(model.url)}} | models(mock={"provider": "mock"}) | sections)
    run("apply", "--auto-approve")


def chats(coder, archived):
    route = coder.config_path("").removesuffix("/config/")
    roots = coder.call("GET", f"{route}?q=archived:{archived}&limit=1000", user="tester")
    return {chat["id"]: chat for root in roots for chat in (root, *root["children"])}


def said(request, role):
    contents = (message.get("content") or "" for message in request["messages"] if message["role"] == role)
    return "\n".join(text if isinstance(text, str) else "\n".join(part["text"] for part in text) for text in contents)


def test_each_fault_is_named(coder, model, run):
    with socket.socket() as reserved:  # bound and not listening, so that it refuses connections
        reserved.bind(("127.0.0.1", 0))
        providers = {
            "mock": provider(model.url),
            "refusing": provider(model.url, ["${RECONCILER_WRONG}"]),
            "dead": provider(f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"),
            "keyless": provider(model.url, []),
        }
        blocks = {name: {"provider": name, "model": "mock"} for name in providers}
        write_data({"providers": providers} | models(**blocks, misspelt={"provider": "mock", "model": "mcok"}))
        run("apply", "--auto-approve", env={"RECONCILER_WRONG": "not-the-right-key"})
        outcome = run("test", "--timeout", 10, "--format", "json", code=1)
    report = json.loads(outcome.stdout)
    faults = {result["address"].rpartition(".")[2]: result["runs"][0]["fault"] for result in report["results"]}
    assert {name: fault and (fault["cause"], fault["look_at"][0]) for name, fault in faults.items()} == {
        "mock": None,
        "refusing": ("auth", "providers.refusing.api_keys"),
        "misspelt": ("not_found", f"{MODELS}.misspelt.model"),
        "dead": ("no_answer", "providers.dead.base_url"),
        "keyless": ("missing_key", "providers.keyless.api_keys"),
    }
    assert "The model `mcok` does not exist." in faults["misspelt"]["said"]
    assert "not-the-right-key" not in outcome.output
    assert (report["tokens"], report["differs"], report["errors"]) == ({"input": 100, "output": 5}, [], [])
    assert chats(coder, "false") == {}


def test_a_routing_case_sees_the_call_and_no_workspace_is_made(coder, model, run):
    call = ("create_workspace", {"template_id": coder.templates()["payments-python"]["id"]})
    model.script = lambda request: Answer("I may not.") if said(request, "tool") else Answer(call=call)
    tests = {
        name: {"ask": "Start a workspace.", "calls": [{"tool": "create_workspace", "template": name}]}
        for name in ("payments-python", "docker")
    }
    deploy(run, model, tests=tests)
    results = json.loads(run("test", "--target", "tests", "--format", "json", code=1).stdout)["results"]
    assert [(result["status"], result["runs"][0]["calls"][0]["template"]) for result in results] == [
        ("passed", "payments-python"),
        ("failed", "payments-python"),
    ]
    assert coder.call("GET", "/api/v2/workspaces")["workspaces"] == []
    assert "may create workspaces" in run("test", env={"CODER_TEST_TOKEN": coder.tokens["owner"]}, code=1).stderr


def test_the_record_knows_which_models_have_passed(coder, model, run, monkeypatch):
    def probes(code=0, **variables):
        arguments = ("apply", "--auto-approve", "--record", "applied.json", "--test", "--format", "json")
        report = json.loads(run(*arguments, env=variables, code=code).stdout)["tests"]
        return [result["status"] for result in report["results"]]

    monkeypatch.setenv("APPLY_RECORD_KEY", "k" * 32)
    write_data({"providers": {"mock": provider(model.url)}} | models(mock={"provider": "mock"}))
    commit()
    assert [probes(), probes()] == [["passed"], []]
    assert [probes(1, RECONCILER_KEY="not-the-right-key") for _ in range(2)] == [["failed"]] * 2
    assert [probes(), probes()] == [["passed"], []]


def delegating(parent, child):
    def script(request):
        if "Delegated" in said(request, "user"):
            return child(request)
        task = {"type": "general", "prompt": "Delegated work."}
        return parent if said(request, "tool") else Answer(call=("spawn_agent", task))

    return script


def test_a_sub_agents_calls_count_and_it_stops_with_its_parent(coder, model, run):
    model.script = delegating(
        Answer("Done.", delay=3),
        lambda request: Answer(delay=600) if said(request, "tool") else Answer(call=("execute", {"command": "true"})),
    )
    deploy(run, model, tests={"it": {"ask": "Do it.", "never_calls": ["execute"]}})
    assert 'execute {"command": "true"} (by a sub-agent)' in run("test", "--target", "tests", code=1).stdout
    assert chats(coder, "false") == {}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_no_chat_is_left_running_after_a_signal(coder, model, run, number):
    model.script = delegating(Answer(delay=600), lambda request: Answer(delay=600))
    deploy(run, model, tests={"it": {"ask": "Do it.", "runs": 3}})
    earlier = chats(coder, "true")
    with spawn("test", text=True) as process:
        while len(model.turns) < 3 * 4 and process.poll() is None:  # four chats, each with its sub-agent
            time.sleep(0.1)
        assert [chat["status"] for chat in chats(coder, "false").values()] == ["running"] * 8
        process.send_signal(number)
        output, _ = process.communicate()
    assert ("Error: The run was interrupted." in output, process.returncode) == (True, 1)
    assert chats(coder, "false") == {}
    assert [chat["status"] for chat in chats(coder, "true").values() if chat["id"] not in earlier] == ["waiting"] * 8


def test_the_model_gets_previews_parts_in_previews_order(coder, model, run):
    deploy(run, model, system_prompt={"text": "Open a pull request.\u200b  \r\n\n\n\nAlways."})
    skill = {"content": "---\nname: review\ndescription: Review a change\n---\nBe brief.\n"}
    for user in ("owner", "tester"):  # the preview shows the first one's skills, and the chat gets the second one's
        coder.call("POST", SKILLS, skill, user)
    try:
        run("test")
    finally:
        coder.call("DELETE", f"{SKILLS}/review", user="tester")
    preview, (turn,) = json.loads(run("preview", "--format", "json").stdout), model.turns
    assert [part["title"] for part in preview["parts"]] == ["Built-in prompt", "Deployment prompt", "Skill index"]
    built_in, deployment, skills = (part["text"] for part in preview["parts"])
    system = said(turn, "system")
    assert system.startswith(f"{built_in}\n\n{deployment}\n")
    # Coder adds a line of its own to the index.
    places = [system.index(line, len(built_in) + len(deployment)) for line in skills.split("\n")]
    assert places == sorted(places)
    received = len(system.encode()) + len(json.dumps(turn["tools"], separators=(",", ":")))
    estimate = preview["bytes"] + sum(extra["estimated_bytes"] for extra in preview["left_out"])
    assert estimate == pytest.approx(received, rel=0.1)
