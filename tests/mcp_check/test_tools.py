import json
import sys

from tests.support import write, write_data


def offered(server):
    return [tool["model_name"] for tool in server["tools"] if tool["offered"]]


def test_lists_what_agents_get_and_calls_nothing(run, serve, transport):
    wiki = serve("search", "read.page", "delete_page", transport=transport)
    write(f"""
        organizations:
          default:
            mcp_servers:
              wiki: {{url: "{wiki.url}", transport: {transport}, tool_deny_list: [delete_page]}}
    """)
    assert run("check-mcp").output == (
        "organizations.default.mcp_servers.wiki: ok\n"
        f"  {wiki.url} (coder-agents.yaml:5)\n"
        "  Agents get 2 of 3 tools.\n"
        "    + wiki__read_page (read.page) [no hints]\n"
        "    + wiki__search [no hints]\n"
        "    - delete_page (withheld) [no hints]\n\n"
        "Checked 1 of 1 server: 0 errors, 0 warnings.\n"
    )
    assert wiki.calls == ["initialize", "notifications/initialized", "tools/list"]


def test_lists_are_checked_against_the_server(check, serve):
    wiki = serve("search", "delete_page")
    found = check(
        {
            "typo": wiki.block(tool_deny_list=["delete_pgae", "typo__search"]),
            "gone": wiki.block(tool_allow_list=["zzz"]),
            "both": wiki.block(tool_allow_list=["delete_page"], tool_deny_list=["delete_page"]),
            "moot": wiki.block(tool_allow_list=["search"], tool_deny_list=["delete_page"]),
        },
        code=1,
    )
    assert offered(found["typo"]) == ["typo__delete_page", "typo__search"]
    assert found["typo"]["errors"] == [
        "`tool_deny_list` names delete_pgae, which the server does not have, so that entry denies nothing. "
        "Did you mean delete_page?",
        "`tool_deny_list` names typo__search, which the server does not have, so that entry denies nothing. "
        "Write the server's own name for it: search.",
    ]
    assert found["gone"]["errors"][0].endswith("allows nothing. Correct or remove it.")
    assert found["gone"]["warnings"] == ["Agents get no tool from it."]
    assert offered(found["both"]) == ["both__delete_page"]
    assert "is exposed" in found["both"]["errors"][0]
    assert (found["moot"]["status"], offered(found["moot"])) == ("ok", ["moot__search"])
    assert "ignores `tool_deny_list`" in found["moot"]["warnings"][0]


def test_names_collide_after_the_replacement_and_the_cut(check, serve):
    odd, long = serve("a.b", "a_b"), serve("x" * 58 + "1", "x" * 58 + "2")
    servers = {"odd": odd.block(), "fine": odd.block(tool_deny_list=["a.b"]), "four": long.block(), "3ch": long.block()}
    found = check(servers, code=1)
    assert found["odd"]["errors"] == [
        "a.b and a_b share the name odd__a_b, so agents can reach only one of them. Offer only one."
    ]
    assert f"share the name four__{'x' * 58}, so" in found["four"]["errors"][0]
    assert "Shorten the slug" in found["four"]["errors"][0]
    assert found["fine"]["status"] == found["3ch"]["status"] == "ok"


def test_names_collide_across_servers_but_not_across_organizations(run, serve):
    one, other = serve("b__c"), serve("c")
    servers = {"default": {"a": one.block(), "a__b": other.block()}, "payments": {"a": one.block()}}
    write_data({"organizations": {name: {"mcp_servers": block} for name, block in servers.items()}})
    report = json.loads(run("check-mcp", "--format", "json", code=1).stdout)
    message = (
        "b__c of a and c of a__b share the name a__b__c, so agents can reach only one of them. "
        "Rename a slug, or offer only one."
    )
    assert [server["errors"] for server in report["servers"]] == [[message], [message], []]
    assert (report["format_version"], report["checked"], report["errors"]) == (1, 3, 2)
    assert one.calls.count("initialize") == 1


def test_pages_are_followed_but_not_forever(check, serve, transport, monkeypatch):
    monkeypatch.setattr("reconciler.mcp_check.client.MOST_PAGES", 3)
    monkeypatch.setattr("reconciler.mcp_check.client.MOST_TOOLS", 4)

    async def three(cursor):
        return {None: (["a"], "2"), "2": (["a", "b"], "3"), "3": (["c"], "")}[cursor]

    async def endless(cursor):
        return ["a"], "again"

    async def crowded(cursor):
        return list("abcde"), None

    servers = {pages.__name__: serve(transport=transport, pages=pages).block() for pages in (three, endless, crowded)}
    found = check(servers, code=1)
    assert offered(found["three"]) == ["three__a", "three__b", "three__c"]
    assert found["endless"]["tools"] is None
    assert "did not end after 3 pages" in found["endless"]["errors"][0]
    assert "more than 4 tools" in found["crowded"]["errors"][0]


def test_a_skip_is_no_pass(run, check, serve):
    wiki = serve("search")
    key = {"auth_type": "api_key", "api_key_header": "X-Key"}
    servers = {
        "oauth": wiki.block(auth_type="oauth2"),
        "oidc": wiki.block(auth_type="user_oidc"),
        "key": wiki.block(**key),
        "headers": wiki.block(auth_type="custom_headers"),
        "unset": wiki.block(**key, api_key_value="${RECONCILER_KEY}", url=wiki.url + "?t=${RECONCILER_T}"),
        "off": wiki.block(enabled=False),
    }
    found = check(servers)
    assert {slug: server["skipped"] for slug, server in found.items()} == {
        "oauth": "it needs a user's sign-in (oauth2).",
        "oidc": "it needs a user's sign-in (user_oidc).",
        "key": "the file does not declare its `api_key_value`.",
        "headers": "the file does not declare its `custom_headers`.",
        "unset": "RECONCILER_KEY and RECONCILER_T are not set.",
        "off": "it is disabled.",
    }
    assert {(server["status"], server["tools"]) for server in found.values()} == {("skipped", None)}
    output = run("check-mcp").stdout
    assert output.count("  Not checked: ") == 6
    assert output.endswith("\nChecked 0 of 6 servers. 6 went unchecked: 6 skipped, 0 failed.\n")
    assert wiki.requests == []


def test_target_and_env_choose_the_servers(run, serve):
    wiki, other = serve("search"), serve("search")
    staging = {"url": "https://coder.example.com", "organizations": {"Pay": {"mcp_servers": {"wiki": wiki.block()}}}}
    write_data({"organizations": {"Pay": {"mcp_servers": {"other": other.block()}}}, "environments": {"s": staging}})
    assert "Checked 1 of 1 server" in run("check-mcp", "--env", "s", "--target", "organizations.pay.*.wiki").stdout
    assert other.requests == []
    assert run("check-mcp", "--env", "s", "--target", "organizations.Pay.mcp_servers.wikki", code=1).stderr.endswith(
        "matches no declared MCP server. Did you mean organizations.Pay.mcp_servers.wiki?\n"
    )


def test_a_file_without_servers(run):
    write("version: 1", "other.yaml")
    assert run("check-mcp", "-c", "other.yaml").stdout == "The file declares no MCP server, so nothing was checked.\n"


def test_without_the_sdk_it_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    write("")
    assert run("check-mcp", code=1).stderr.endswith("run: pip install '.[mcp]'\n")
