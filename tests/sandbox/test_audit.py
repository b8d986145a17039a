import pytest

from tests.sandbox.helpers import CODER, PAYMENTS, PROMPT, V2, add_provider, add_server, column, refusal, status


def rows(box, query="", user="owner"):
    return box.call("GET", f"{V2}/audit?q={query}", user=user)["audit_logs"]


def test_a_row_says_who_changed_what_and_with_which_client(box):
    server = add_server(box, auth_type="api_key", api_key_header="X-Key", api_key_value="old")
    body = {"description": "Docs", "api_key_value": "new"}
    response = box.http("PATCH", f"{CODER}/mcp-servers/{server['id']}", body, "org-admin", {"User-Agent": "robot"})
    patched, created = rows(box, f"resource_id:{server['id']}")

    assert patched["diff"] == {
        "description": {"old": "", "new": "Docs", "secret": False},
        "api_key_value": {"old": "", "new": "", "secret": True},
    }
    assert (patched["user"]["username"], patched["user_agent"]) == ("org-admin", "robot")
    assert patched["request_id"] == response.headers["X-Coder-Request-Id"]
    assert (created["action"], created["user_agent"][:8]) == ("create", "Mozilla/")


def test_an_unchanged_prompt_leaves_no_row(box):
    for text in ("Be brief.", "Be brief.\n"):
        box.call("PUT", PROMPT, {"system_prompt": text})

    assert len(rows(box)) == 1


def test_settings_are_told_apart_by_diff_key(box):
    box.call("PUT", f"{V2}/chats/config/workspace-ttl", {"workspace_ttl_ms": 3_600_000})

    assert column(rows(box, "resource_type:chat_operational_settings"), "diff") == [
        {"workspace_ttl": {"old": "0s", "new": "1h0m0s", "secret": False}}
    ]


def test_a_key_is_logged_masked(box):
    add_provider(box, api_keys=["demo-0123456789-abcdefgh"])

    assert rows(box, "resource_type:ai_provider_key")[0]["diff"]["api_key"]["new"] == "demo...efgh"
    assert "0123456789-" not in str(rows(box))


def test_readers_and_filters(box):
    add_provider(box)
    add_server(box, "wiki")
    add_server(box, "ledger", f"{PAYMENTS}/mcp-servers")

    assert column(rows(box, user="auditor"), "resource_target") == ["Ledger", "Wiki", "claude"]
    assert column(rows(box, user="org-admin"), "resource_target") == ["Wiki"]
    assert status(box, "GET", f"{V2}/audit", user="member") == 403
    assert column(rows(box, "organization:payments action:create username:OWNER"), "resource_target") == ["Ledger"]
    assert column(rows(box, "date_from:2020-01-01&limit=1&offset=1"), "resource_target") == ["Wiki"]
    assert rows(box, "date_to:2020-01-01") == rows(box, "resource_target:Wiki") == []


@pytest.mark.parametrize(
    "query", ["colour:red", "action:write action:create", "date_to:soon", "resource_type:mcp_server_config"]
)
def test_bad_searches_on_2_36(start, query):
    assert refusal(rows, start("2.36"), query) == (400, "Invalid audit search query.")
