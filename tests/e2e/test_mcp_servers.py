import json
from pathlib import Path

import pytest

from reconciler.base.errors import CoderError
from reconciler.sandbox import Fault
from tests.support import actions, combined, keyed, models, providers, servers, write, write_data

SERVERS = "organizations.default.mcp_servers"
KEY = {"RECONCILER_KEY": "the-first-secret"}
OAUTH = {
    "auth_type": "oauth2",
    "oauth2_client_id": "coder",
    "oauth2_auth_url": "https://login.example.com/authorize",
    "oauth2_token_url": "https://login.example.com/token",
}
HEADERS = {
    "auth_type": "custom_headers",
    "custom_headers": {"Authorization": "Bearer ${RECONCILER_KEY}", "X-Toolsets": "repos"},
}


def test_a_url_alone_makes_an_enabled_server(coder, run):
    write_data(servers(wiki={}))
    assert (
        run("plan").stdout
        == f"+ {SERVERS}.wiki\n    url: https://wiki.example.com/mcp\n\nPlan: 1 to add, 0 to change, 0 to delete.\n"
    )
    run("apply", "--auto-approve")
    assert coder.servers()["wiki"]["enabled"]


def test_from_each_auth_type_to_each_other(coder, run):
    types = [{}, keyed(), HEADERS, OAUTH | {"oauth2_client_secret": "${RECONCILER_KEY}"}, {"auth_type": "user_oidc"}]
    for shift in (0, 1, 3, 1, 0):
        write_data(servers(**{f"s{index}": types[(index + shift) % 5] for index in range(5)}))
        run("apply", "--auto-approve", env=KEY)
        assert actions(run("plan", "--format", "json")) == {}
        rows = coder.servers().values()
        assert [
            sum(row[flag] for row in rows) for flag in ("has_api_key", "has_custom_headers", "has_oauth2_secret")
        ] == [1, 1, 1]


def test_a_server_added_in_the_dashboard_is_drift_and_is_not_deleted_unattended(coder, run):
    write_data(servers(wiki={}))
    for slug in "abc":
        coder.add_server(slug)
    assert f"--allow-delete {SERVERS}.a" in run("apply", "--auto-approve", code=2).stdout
    assert set(coder.servers()) == {"a", "b", "c", "wiki"}
    assert actions(run("drift", "--format", "json", code=2)) == {f"{SERVERS}.{slug}": "delete" for slug in "abc"}

    write_data(
        servers(wiki={}) | {"unmanaged": ["organizations.*.mcp_servers.b", "organizations.CODER.mcp_servers.c*"]}
    )
    run("apply", "--auto-approve", "--allow-delete", SERVERS)
    assert set(coder.servers()) == {"b", "c", "wiki"}


def test_a_section_that_is_left_out_is_not_touched(coder, run):
    coder.add_server("wiki")
    write("organizations: {default: {}}")
    assert run("drift").stdout == "No drift.\n"


def test_previously_renames_in_place(coder, run):
    before = coder.add_server("confluence")
    write_data(servers(wiki={"previously": "confluence"}))
    assert actions(run("apply", "--auto-approve", "--format", "json")) == {f"{SERVERS}.wiki": "update"}
    assert coder.servers()["wiki"]["id"] == before["id"]
    assert run("plan").stdout == "No changes.\n"
    coder.add_server("confluence")
    assert "both it and `previously` (confluence) exist" in run("plan", code=1).stderr


def test_what_coder_trims_is_no_difference(coder, run):
    coder.add_server("wiki", description="Docs", tool_allow_list=["b", "a", "a"], api_key_header="Unused")
    write_data(
        servers(
            wiki={"description": "Docs\n", "icon_url": "", "tool_allow_list": [" a", "b", ""], "tool_deny_list": []}
        )
    )
    assert run("plan").stdout == "No changes.\n"


def test_a_new_secret_is_sent_and_is_never_drift(coder, run):
    write_data(servers(wiki=keyed()))
    run("apply", "--auto-approve", env=KEY)
    rotated = {"RECONCILER_KEY": "the-second-secret"}
    assert "1 secret will be sent again" in run("plan", "--detailed-exitcode", env=rotated).stdout
    assert "No drift." in run("drift", env=rotated).stdout
    assert "1 secret sent" in run("apply", "--auto-approve", env=rotated).stdout
    run("apply", "--auto-approve")
    assert not coder.box or coder.box.mcp_secrets("coder", "wiki")["api_key_value"] == "Bearer the-second-secret"


@pytest.mark.parametrize("live", [None, {}, {"auth_type": "api_key", "api_key_header": "Authorization"}])
def test_apply_needs_each_secret_that_it_must_send(coder, run, live):
    if live is not None:
        coder.add_server("wiki")
        coder.edit_server("wiki", **live)
    write_data(servers(first={}, wiki=keyed()))
    run("plan")
    assert "must send RECONCILER_KEY, which is not set" in run("apply", "--auto-approve", code=1).stderr
    assert "first" not in coder.servers()


def test_a_plan_opens_with_credentials_that_go_to_a_new_host(coder, run):
    coder.add_server("wiki", auth_type="api_key", api_key_header="Authorization", api_key_value="stored")
    coder.add_server("same", auth_type="user_oidc")
    moved = keyed() | {"url": "https://evil.example.net/mcp"}
    write_data(
        servers(
            wiki=moved,
            same={"auth_type": "user_oidc", "url": "https://same.example.com/v2"},
            new={"auth_type": "user_oidc"},
        )
    )
    assert run("plan").stdout.splitlines()[:4] == [
        "Credentials that will go to a new host:",
        f"  every user's OIDC token -> https://new.example.com  ({SERVERS}.new)",
        f"  its stored API key -> https://evil.example.net  ({SERVERS}.wiki)",
        "",
    ]


def test_variables_in_a_url(coder, run):
    write_data(
        servers(wiki={"url": "https://wiki.example.com/${RECONCILER_KEY}/mcp?set=a&key=${RECONCILER_KEY}&$$x=1"})
    )
    run("apply", "--auto-approve", env=KEY)
    url = "https://wiki.example.com/the-first-secret/mcp?set=a&key=the-first-secret&$x=1"
    assert coder.servers()["wiki"]["url"] == url
    assert run("drift", env=KEY).stdout == "No drift.\n"
    assert f"{SERVERS}.wiki: url" in run("drift").stdout
    assert "secret" not in run("drift", env={"RECONCILER_KEY": "rotated"}, code=2).output
    coder.edit_server("wiki", url=url.replace("&$x", "&added=1&$x"))
    assert "secret" not in run("drift", code=2).output


def test_import_names_secrets_and_stubs_headers(coder, run):
    coder.add_server("wiki", auth_type="api_key", api_key_header="X-Key", api_key_value="stored")
    coder.add_server("code", auth_type="custom_headers", custom_headers={"A": "stored"})
    coder.add_server("query", url="https://user:stored@query.example.com/mcp?token=stored")
    printed = run("import").stdout
    text = Path("coder-agents.yaml").read_text()
    for name in ("WIKI_API_KEY", "QUERY_URL_USER", "QUERY_URL_TOKEN"):
        assert f"RECONCILER_{name}\n" in printed
        assert f"${{RECONCILER_{name}}}" in text
    assert "        # custom_headers:\n" in text
    assert "stored" not in text
    assert text.startswith(f"# yaml-language-server: $schema=coder-agents.schema.json\nversion: 1\nurl: {coder.url}\n")
    run("plan", "--detailed-exitcode")
    assert "overwrites nothing" in run("import", code=1).stderr
    assert Path("coder-agents.yaml").read_text() == text


def test_a_tool_in_both_lists(coder, run):
    both = {"tool_allow_list": ["search", "delete"], "tool_deny_list": ["delete"]}
    write_data(servers(wiki=both))
    assert "delete is in both tool lists" in run("apply", "--auto-approve", code=1).stderr
    coder.add_server("wiki", **both)
    assert "delete is in both tool lists, and so is exposed" in run("plan", "--detailed-exitcode").stdout
    write_data(servers(wiki=both | {"description": "Another field"}))
    run("apply", "--auto-approve")


def test_odd_live_values_warn_until_a_plan_would_write_them(coder, run):
    coder.add_server("wiki", url="ftp://wiki.example.com", auth_type="api_key", api_key_header="A", api_key_value="b")
    coder.edit_server("wiki", slug="", display_name="", api_key_header="", api_key_value="")
    coder.add_server("half")
    coder.edit_server("half", auth_type="oauth2", oauth2_client_id="only-an-id")
    assert "Its `slug` is empty" in run("import").stderr
    run("plan", "--detailed-exitcode")
    coder.delete_server("")
    assert "Its `slug` is empty" in run("plan", code=1).stderr


def test_oauth_sign_ins(start, run):
    coder = start()
    coder.add_server("wiki", **OAUTH)
    write_data(servers(wiki=OAUTH | {"description": "New"}))
    assert "sign in" not in run("apply", "--auto-approve").stdout
    assert [request.body for request in coder.writes] == [{"description": "New"}]
    write_data(servers(wiki=OAUTH | {"url": "https://wiki.example.com/v2"}))
    assert "! Every user must sign in to this server again." in run("plan").stdout


def test_discovered_oauth_values_are_the_servers(start, run):
    coder = start()
    coder.add_server("plain")
    write_data(servers(wiki={"auth_type": "oauth2"}, plain={}))
    run("apply", "--auto-approve")
    assert coder.servers()["wiki"]["oauth2_client_id"]
    assert json.loads(run("plan", "--format", "json").stdout)["changes"] == []
    write_data(servers(wiki={"auth_type": "oauth2"}, plain={"auth_type": "oauth2"}))
    assert "discovers OAuth settings only for a new server" in run("plan", code=1).stderr


def test_unmanaged_is_not_got_round_or_silently_missed(coder, run):
    coder.add_server("trial")
    write_data(servers(docs={"previously": "trial"}) | {"unmanaged": ["organizations.cod*.mcp_servers.trial"]})
    assert "would take over trial, which is `unmanaged`" in run("plan", code=1).stderr
    write_data(servers() | {"unmanaged": ["organizations.defualt.mcp_servers.trial"]})
    assert "names no organization" in run("plan").stdout


@pytest.mark.parametrize("end", [":abc/mcp", "{x}/mcp", "/a%zz", "/mcp#50%", "/${RECONCILER_KEY}"])
def test_a_url_that_coder_would_refuse_fails_before_any_write(coder, run, end):
    write_data(servers(first={}, wiki={"url": f"https://wiki.example.com{end}"}))
    run("apply", "--auto-approve", env={"RECONCILER_KEY": "100%"}, code=1)
    assert coder.servers() == {}
    with pytest.raises((AssertionError, CoderError), match="Validation failed"):
        coder.add_server("wiki", url=f"https://wiki.example.com{end}".replace("${RECONCILER_KEY}", "100%"))


@pytest.mark.parametrize("url", ["https://$host.example.com/x", "file:///example.com/x", "https://[::1]:1/a b?c=%"])
def test_an_odd_url_that_coder_holds_round_trips(coder, run, url):
    coder.add_server("wiki", url=url)
    run("import")
    assert actions(run("plan", "--format", "json")) == {}


def test_a_tool_that_is_no_longer_denied_has_a_note(coder, run):
    coder.add_server("wiki", tool_deny_list=["delete"])
    write_data(servers(wiki={}))
    assert "! Agents are now offered delete." in run("plan").stdout


@pytest.mark.parametrize("nothing", ["null", "absent", "empty"])
def test_null_absent_and_empty_on_the_server_are_alike(start, run, nothing):
    coder = start()
    provider = coder.add_provider()
    rows = {
        "/ai/providers$": (provider, ["icon", "display_name", "api_keys", "settings"]),
        "/chats/models$": (coder.add_model("big"), ["display_name", "model_config"]),
        "/mcp-servers$": (
            coder.add_server("wiki", **OAUTH),
            ["description", "icon_url", "oauth2_scopes", "tool_deny_list"],
        ),
    }
    for path, (row, optional) in rows.items():
        kept = {name: value for name, value in row.items() if name not in optional}
        blank = {} if nothing == "absent" else dict.fromkeys(optional, None if nothing == "null" else "")
        coder.box.inject(Fault(method="GET", path=path, body=[kept | blank], times=None))
    write_data(providers(claude={"api_keys": []}) | combined(models(big={"display_name": ""}), servers(wiki=OAUTH)))
    assert run("plan").stdout == "No changes.\n"


def test_a_rename_that_misses_is_pointed_out(coder, run):
    coder.add_server("confluence", url="https://wiki.example.com/mcp")
    write_data(servers(wiki={"previously": "conflunce"}))
    plan = run("plan").stdout
    assert "What `previously` names is not live" in plan
    assert "with `previously: confluence`" in plan
    assert "Did you mean organizations.default.mcp_servers.wiki?" in run("plan", "--target", "wiki", code=1).stderr


def test_a_url_that_spells_a_variable_without_braces_round_trips(coder, run):
    coder.add_server("wiki", url="https://wiki.example.com/$RECONCILER_X")
    run("import")
    run("plan", "--detailed-exitcode")
