"""No chat outlives the run, and nothing but a chat is written."""

import os
import pty
import signal
import time

import pytest

from reconciler.base.errors import ReconcilerError
from reconciler.chats import conversation, runner
from reconciler.chats.client import ChatClient
from reconciler.coder.credentials import Credentials
from reconciler.sandbox import FOREVER, Fault, Reply, ToolCall
from tests.support import spawn, write_data

CHATS = "/api/v2/chats"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_and_archives_every_chat_and_starts_no_more(deploy, number):
    box = deploy().box
    box.script(lambda turn: Reply(sub_agents=[Reply(delay=FOREVER)], delay=FOREVER))
    write_data({"tests": {name: {"ask": "Hi", "runs": 10} for name in "abc"}})
    with spawn("test", text=True) as process:
        while len(box.chats()) < 2 * runner.AT_ONCE and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(number)
        assert [process.stderr.readline().split()[0] for _ in range(2)] == ["Starting", "Stopping"]
        process.send_signal(number)
        output, _ = process.communicate()
    assert "Error: The run was interrupted." in output
    assert "4 not tested" in output
    assert process.returncode in (1, -number)  # the second signal may come after the report
    assert [(chat["status"], chat["archived"]) for chat in box.chats()] == [("waiting", True)] * 2 * runner.AT_ONCE


def test_an_agent_that_keeps_working_is_interrupted(deploy, run):
    box = deploy().box
    box.script(lambda turn: Reply(calls=[ToolCall("execute")], delay=FOREVER))
    write_data({})
    assert "The agent was still at work" in run("test", "--timeout", 0.3, code=1).stdout
    assert [chat["archived"] for chat in box.chats()] == [True]


def test_a_chat_whose_creation_got_no_answer_is_found_and_stopped(deploy, run):
    box = deploy().box
    box.script(lambda turn: Reply(delay=FOREVER))
    box.inject(Fault(method="POST", path=f"{CHATS}$", drop=True, after_commit=True))
    write_data({})
    assert "A request to Coder failed." in run("test", code=1).stdout
    assert [chat["archived"] for chat in box.chats()] == [True]


def test_a_chat_whose_state_cannot_be_read_is_stopped_all_the_same(deploy, run):
    box = deploy().box
    box.script(lambda turn: Reply(delay=FOREVER))
    box.inject(Fault(method="GET", path=f"{CHATS}/[0-9a-f-]{{36}}$", body={}, times=None))
    write_data({})
    assert "A request to Coder failed." in run("test", code=1).stdout
    assert [chat["archived"] for chat in box.chats()] == [True]


def test_a_chat_that_cannot_be_archived_is_named(deploy, run, monkeypatch):
    box = deploy().box
    monkeypatch.setattr(conversation, "CLOSING_SECONDS", 0.1)
    box.inject(Fault(method="PATCH", status=500, times=None))
    write_data({})
    output = run("test", code=1).stdout
    assert f"1 chat could not be archived, and may still run: {box.chats()[0]['id']}." in output


def test_the_client_writes_only_to_its_own_chats(deploy):
    coder = deploy()
    fields = {"organization_id": coder.model_list()[0]["organization_id"], "content": [{"type": "text", "text": "Hi"}]}
    other = coder.call("POST", CHATS, fields)["id"]
    with ChatClient(Credentials(coder.url, coder.tokens["owner"])) as client:
        client.route = CHATS
        own = client.start(fields, lambda: None)
        client.family(other)
        coder.box.requests.clear()
        for method, path, body in [
            ("PUT", f"{CHATS}/config/system-prompt", {}),
            ("POST", CHATS, fields),
            ("POST", f"{CHATS}/{other}/interrupt", None),
            ("PATCH", f"{CHATS}/{other}", {"archived": True}),
            ("PATCH", f"{CHATS}/{own}", {"labels": {}}),
            ("POST", f"{CHATS}/{own}/messages", {}),
            ("DELETE", f"{CHATS}/{own}", None),
        ]:
            with pytest.raises(ReconcilerError, match="only to its own chats"):
                client.request(method, path, body)
    assert coder.box.requests == []


@pytest.mark.parametrize(("answer", "owners"), [("yes", ["owner"]), ("no", [])])
def test_at_a_terminal_a_person_may_run_the_probes_but_no_case(deploy, monkeypatch, answer, owners):
    box = deploy().box
    monkeypatch.delenv("CODER_TEST_TOKEN")
    write_data({"tests": {"it": {"ask": "Start a workspace."}}})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    with spawn("test", stdin=terminal, stderr=terminal, text=True) as process:
        output, _ = process.communicate()
    assert "Probe the models as owner?" in os.read(keyboard, 4096).decode()
    os.close(keyboard)
    os.close(terminal)
    assert [chat["owner_username"] for chat in box.chats()] == owners
    assert ("1 case did not run" in output, process.returncode) == (bool(owners), int(not owners))
