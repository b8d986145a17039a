import pytest
from starlette.responses import RedirectResponse, Response

from tests.mcp_check.servers import tool
from tests.support import write_data

TOKEN = "gho_0123456789abcdef"
SERVERS = "organizations.default.mcp_servers"
LEND = ("--token-from", f"{SERVERS}.wiki=MY_TOKEN")


@pytest.mark.parametrize("value", [TOKEN, f"Bearer {TOKEN}\n"])
def test_only_the_named_server_gets_the_token_and_no_output_does(run, check, serve, transport, value):
    wiki, other = serve(tool(TOKEN, f"For {TOKEN}", read_only_hint=True), transport=transport), serve("t")
    client = {
        "oauth2_client_id": "id",
        "oauth2_client_secret": "${RECONCILER_NOT_SET}",
        "oauth2_auth_url": f"{other.origin}/authorize",
        "oauth2_token_url": f"{other.origin}/token",
    }
    servers = {
        "wiki": wiki.block(auth_type="oauth2", **client),
        "twin": wiki.block(auth_type="oauth2"),
        "other": other.block(),
    }
    found = check(servers, *LEND, env={"MY_TOKEN": value})
    assert {slug: each["status"] for slug, each in found.items()} == {"wiki": "ok", "twin": "skipped", "other": "ok"}
    assert {seen.headers["authorization"] for seen in wiki.requests} == {f"Bearer {TOKEN}"}
    assert TOKEN not in repr(other.requests) + repr(found)
    text = run("check-mcp", *LEND, env={"MY_TOKEN": value}).output
    assert TOKEN not in text
    assert f"--token-from {SERVERS}.twin=VARIABLE\n" in text


def test_the_token_follows_no_redirect_to_another_origin(check, serve):
    elsewhere = serve("t")
    wiki = serve(gate=lambda seen: RedirectResponse(elsewhere.url))
    found = check({"wiki": wiki.block(auth_type="user_oidc")}, *LEND, code=1, env={"MY_TOKEN": TOKEN})
    assert "which was not followed" in found["wiki"]["errors"][0]
    assert elsewhere.requests == []


def test_a_refused_token_leaves_the_server_unchecked(run, serve):
    block = serve(gate=lambda seen: Response(status_code=401)).block(auth_type="oauth2")
    write_data({"organizations": {"default": {"mcp_servers": {"wiki": block, "twin": block}}}})
    output = run("check-mcp", *LEND, code=1, env={"MY_TOKEN": TOKEN}).stdout
    assert "It answered 401. Check that the token from --token-from" in output
    assert output.endswith("Checked 0 of 2 servers: 1 error, 0 warnings. 2 went unchecked: 1 skipped, 1 failed.\n")


@pytest.mark.parametrize(
    ("loans", "message"),
    [
        ([TOKEN], "takes ADDRESS=VARIABLE"),
        ([f"{TOKEN}=="], "takes ADDRESS=VARIABLE"),
        ([f"{SERVERS}.wiki={TOKEN}"], "Never put the token itself"),
        (["MY_TOKEN"], "takes ADDRESS=VARIABLE"),
        ([f"{SERVERS}.*=MY_TOKEN"], "lends to one server"),
        ([f"{SERVERS}.wikki=MY_TOKEN"], f"Did you mean {SERVERS}.wiki?"),
        ([f"{SERVERS}.open=MY_TOKEN"], "needs no sign-in"),
        ([f"{SERVERS}.plain=MY_TOKEN"], "unencrypted"),
        ([f"{SERVERS}.wiki=MY_TOKEN"] * 2, "twice"),
        ([f"{SERVERS}.wiki=BROKEN"], "BROKEN holds a space"),
        ([f"{SERVERS}.wiki=CODER_SESSION_TOKEN"], "holds your Coder token"),
    ],
)
def test_a_bad_loan_is_refused_before_anything_is_sent(run, serve, loans, message):
    wiki = serve("t")
    servers = {
        "wiki": wiki.block(auth_type="oauth2"),
        "open": wiki.block(),
        "plain": {"url": "http://mcp.invalid/", "auth_type": "oauth2", "enabled": False},
    }
    write_data({"organizations": {"default": {"mcp_servers": servers}}})
    env = {"MY_TOKEN": TOKEN, "BROKEN": f"{TOKEN}\nx", "CODER_SESSION_TOKEN": "owner-token"}
    result = run("check-mcp", *(f"--token-from={loan}" for loan in loans), code=1, env=env)
    assert message in result.stderr
    assert TOKEN not in result.output
    assert wiki.requests == []
