"""What a case can expect, and how a failure is shown in each format."""

import json
from xml.etree import ElementTree

import pytest

from reconciler.sandbox import FOREVER, Failure, Reply, ToolCall
from tests.support import VERSIONS, write, write_data


def case(**block):
    write_data({"tests": {"it": {"ask": "How do I ship it?"} | block}})


def verdict(run, code=None):
    return json.loads(run("test", "--target", "tests", "--format", "json", code=code).stdout)["results"][0]


def answering(turn):
    calls = [ToolCall("create_workspace", {"template_id": turn.templates["docker"], "name": "My-Ledger"})]
    helper = Reply(calls=[ToolCall("wiki__search", {"query": "ship"})], delay=FOREVER)
    return Reply("Open a Pull\nRequest. Don\u2019t push.", calls, [helper])


@pytest.mark.parametrize(
    ("key", "met", "unmet"),
    [
        ("says", "pull request", "merge"),
        ("says", "don't PUSH", "do push"),
        ("never_says", "push to main", "open A"),
        ("matches", r"(?i)^open\b", "^open"),
        ("never_matches", r"\d", r"Pull\sRequest"),
        ("calls", "create_workspace", "execute"),
        ("calls", {"tool": "create_workspace", "template": "docker"}, {"tool": "*", "template": "payments-python"}),
        ("calls", {"tool": "*", "arguments": {"name": "ledger"}}, {"tool": "*", "arguments": {"name": "ship"}}),
        ("never_calls", "execute", "wiki__*"),
    ],
)
def test_an_expectation(deploy, run, key, met, unmet):
    deploy().box.script(answering)
    write_data({"tests": {name: {"ask": "Hi", key: [value]} for name, value in (("met", met), ("unmet", unmet))}})
    first, second = json.loads(run("test", "--target", "tests", "--format", "json", code=1).stdout)["results"]
    assert (first["status"], second["status"]) == ("passed", "failed")
    assert second["reason"].startswith(f"{key}: ")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_failure_shows_question_reply_calls_and_expectation(deploy, run, version):
    coder = deploy(version)
    coder.add_server("wiki")
    coder.box.script(lambda turn: answering(turn) if turn.servers == ("wiki",) else None)
    case(says=["merge"], mcp_servers=["wiki"], never_calls=[{"tool": "*", "template": "docker"}])
    lines = run("test", "--target", "tests.it", code=1).stdout.splitlines()
    assert lines[0].startswith("FAILED      tests.it (")
    assert lines[1:-2] == [
        '    Model: organizations.default.models."claude/sonnet"',
        "    Question (coder-agents.yaml:3):",
        "      | How do I ship it?",
        "    Reply:",
        "      | Open a Pull",
        "      | Request. Don\u2019t push.",
        "    Tool calls:",
        f'      create_workspace {{"template_id": "{coder.templates()["docker"]["id"]}", "name": "My-Ledger"}}'
        " (template docker)",
        '      spawn_agent {"type": "general", "prompt": "How do I ship it?"}',
        '      wiki__search {"query": "ship"} (by a sub-agent)',
        '    Failed says: the reply lacks "merge".',
        "    Failed never_calls: there was a call of * with template docker.",
    ]
    assert lines[-1].startswith("Tests: 1 failed. 1 chat in ")
    assert [chat["archived"] for chat in coder.box.chats()] == [True, True]


@pytest.mark.parametrize(("must_pass", "status"), [({"must_pass": 2}, "passed"), ({}, "failed")])
def test_runs(deploy, run, must_pass, status):
    replies = iter(["yes", "no", "yes"])
    deploy().box.script(lambda turn: next(replies))
    case(says=["yes"], runs=3, **must_pass)
    result = verdict(run, code=int(status == "failed"))
    assert (result["status"], sorted(attempt["reply"] for attempt in result["runs"])) == (status, ["no", "yes", "yes"])
    assert all(attempt["tokens"]["input"] > 0 for attempt in result["runs"])


def test_a_chat_that_fails_meets_no_expectation(deploy, run):
    deploy().box.script(lambda turn: Reply(failure=Failure("overloaded", 529)))
    case(never_says=["push"])
    assert verdict(run, code=1)["reason"] == "The provider is overloaded."


def test_a_call_on_an_earlier_page_counts(deploy, run):
    calls = [ToolCall("execute"), *[ToolCall("read_file")] * 250]
    deploy().box.script(lambda turn: Reply("Done.", calls))
    case(never_calls=["execute"])
    assert len(verdict(run, code=1)["runs"][0]["calls"]) == 251


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        ({"organization": "nowhere"}, "There is no organization nowhere"),
        ({"model": "claude/opus"}, "tester sees no model claude/opus"),
        ({"mcp_servers": ["wiki"]}, "tester sees no enabled MCP server wiki"),
        ({"never_calls": [{"tool": "create_workspace", "template": "doker"}]}, "Did you mean docker?"),
    ],
)
def test_a_case_that_cannot_run_fails_the_run(deploy, run, block, reason):
    deploy()
    case(**block)
    probe, result = json.loads(run("test", "--format", "json", code=1).stdout)["results"]
    assert (probe["status"], result["status"]) == ("passed", "not_tested")
    assert reason in result["reason"]


@pytest.mark.parametrize("form", ["text", "markdown", "json", "junit"])
def test_what_the_server_says_stays_text_and_holds_no_secret(deploy, run, form):
    coder = deploy()
    secrets = ["the-value-of-a-variable", coder.tokens["tester"], "sk-ant-" + "aB3" * 12]
    unknown = "0123456789abcdef0123456789abcdef"
    hostile = f"\x1b[2J\x00\n::error::x\n```\n</failure>]]> {' '.join(secrets)}"
    replies = {
        "A": Reply("x" * 3990 + secrets[0]),
        "B": Reply(hostile, [ToolCall(hostile, {hostile: hostile})]),
        "C": Reply(failure=Failure("generic", 500, f"{hostile} {unknown}")),
    }
    coder.box.script(lambda turn: replies.get(turn.question))
    write_data({"tests": {name: {"ask": name, "says": ["nothing"]} for name in replies}})
    output = run("test", "--format", form, env={"RECONCILER_KEY": secrets[0]}, code=1).stdout
    assert [text for text in (*secrets, "the-value", unknown, "\x1b", "\x00") if text in output] == []
    assert not any(line.lstrip().startswith("::") for line in output.splitlines())
    if form == "junit":
        assert ElementTree.fromstring(output)[0].attrib.items() >= {"tests": "4", "failures": "3"}.items()
    if form == "markdown":
        assert [line for line in output.splitlines() if line.startswith("```")] == [
            "````text",
            "````",
            "```text",
            "```",
        ]


def test_junit_tells_a_hidden_model_from_a_case_that_cannot_run(deploy, run):
    deploy()
    write("""
        organizations: {default: {models: {new: {provider: claude, model: new, context_limit: 1000}}}}
        tests: {it: {ask: Hi, model: new}}
    """)
    suite = ElementTree.fromstring(run("test", "--format", "junit", code=1).stdout)[0]
    assert [[child.tag for child in test] for test in suite.findall("testcase")] == [[], ["skipped"], ["error"]]


@pytest.mark.parametrize("reply", ["Just **push** to `main`.", "Just _push to_ ~~main~~.", "Just push to *main*."])
def test_markdown_hides_no_phrase(deploy, run, reply):
    deploy().box.script(lambda turn: reply)
    case(says=["push to main"])
    assert verdict(run, code=0)["status"] == "passed"
    case(never_says=["push to main"])
    assert verdict(run, code=1)["reason"].startswith("never_says: ")
