import json

import yaml

from tests.mcp_check.servers import tool
from tests.support import write_data

TOOLS = (
    tool("search", "Finds pages.\n\n  Takes a query.", read_only_hint=True, destructive_hint=True),
    tool("read_secrets", read_only_hint=True),
    tool("add", read_only_hint=False, destructive_hint=False),
    tool("edit", read_only_hint=False),
    tool("purge", "Deletes a space.", destructive_hint=True),
    "other",
)


def declare(**servers):
    write_data({"organizations": {"default": {"mcp_servers": servers}}})


def test_shows_descriptions_hints_and_an_allow_list_that_widens_nothing(run, serve, transport):
    declare(wiki=serve(*TOOLS, transport=transport).block(tool_deny_list=["read_secrets"]))
    assert run("check-mcp").stdout.splitlines()[2:-2] == [
        "  Agents get 5 of 6 tools.",
        "    + wiki__add [writes]",
        "    + wiki__edit [destructive]",
        "    + wiki__other [no hints]",
        "    + wiki__purge [destructive]",
        "        | Deletes a space.",
        "    + wiki__search [read-only]",
        "        | Finds pages. Takes a query.",
        "    - read_secrets (withheld) [read-only]",
        "  To offer only those that it calls read-only:",
        '    tool_allow_list: ["search"]',
    ]


def test_the_printed_allow_list_can_be_pasted(run, check, serve):
    names = ["a, b", "no", "x\U0001f600\x1b", '##[q"]', "1"]
    wiki = serve(*(tool(name, read_only_hint=True) for name in (*names, " padded ")), "other")
    declare(wiki=wiki.block())
    pasted = yaml.safe_load(run("check-mcp").stdout.splitlines()[-3])
    found = check({"wiki": wiki.block(**pasted)})["wiki"]
    assert [each["name"] for each in found["tools"] if each["offered"]] == sorted(names)
    assert "tool_allow_list" not in run("check-mcp").stdout


def test_no_allow_list_is_given_when_it_would_be_empty(run, check, serve):
    assert check({"wiki": serve("other").block()})["wiki"]["read_only_allow_list"] is None
    assert "tool_allow_list" not in run("check-mcp").stdout


def test_only_a_forced_server_that_offers_such_tools_is_warned_of(check, serve):
    wiki = serve(*TOOLS)
    found = check(
        {
            "forced": wiki.block(availability="force_on"),
            "narrow": wiki.block(availability="force_on", tool_allow_list=["search", "add"]),
            "optional": wiki.block(availability="default_on"),
        }
    )
    destructive, unknown = found["forced"]["warnings"]
    assert "offers 2 tools that it calls destructive: edit and purge." in destructive
    assert "offers 1 tool without hints, which may be destructive: other." in unknown
    assert found["narrow"]["warnings"] == found["optional"]["warnings"] == []
    assert found["forced"]["read_only_allow_list"] == ["read_secrets", "search"]
    assert found["forced"]["tools"][3] == {
        "name": "purge",
        "model_name": "forced__purge",
        "offered": True,
        "description": "Deletes a space.",
        "read_only_hint": None,
        "destructive_hint": True,
    }


def test_a_description_stays_short_and_stays_text(run, serve):
    secret = "s3cret.value-0123456789"
    wiki = serve(tool("huge", "x" * 3990 + secret + "y" * 1_000_000), tool("odd", "a\x1b[2J\n::error::\u202e##[b"))
    declare(wiki=wiki.block())
    text, data = (run("check-mcp", "--format", f, env={"RECONCILER_KEY": secret}).stdout for f in ("text", "json"))
    assert f"| {'x' * 160}...\n" in text
    assert "| a\\x1b[2J ::error::\\u202e##\\u005bb\n" in text
    assert json.loads(data)["servers"][0]["tools"][0]["description"] == "x" * 3990 + "***yyyyyyy..."
