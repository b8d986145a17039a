import logging
import socket
import threading
from base64 import b64encode

import anyio
import pytest
from mcp import MCPError
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response, StreamingResponse

from tests.support import write_data

SECRET = "s3cret.value-0123456789"
UNSUPPORTED = {"code": -32022, "message": "No", "data": {"supported": ["2026-07-28"], "requested": "2025-11-25"}}
ENV = {"RECONCILER_KEY": SECRET}
KEY = {"auth_type": "api_key", "api_key_header": "X-Key", "api_key_value": "Bearer ${RECONCILER_KEY}"}


def test_each_server_gets_its_own_headers_and_no_coder_token(check, serve, start, transport):
    coder = start()
    keyed, custom, plain = (serve("t", transport=transport) for _ in range(3))
    headers = {"X-Toolsets": "repos", "X-Other": "${RECONCILER_OTHER}"}
    servers = {
        "keyed": keyed.block(**KEY),
        "custom": custom.block(auth_type="custom_headers", custom_headers=headers),
        "plain": plain.block(forward_coder_headers=True),
    }
    check(servers, env=ENV | {"RECONCILER_OTHER": "öther", "CODER_HEADER": "X-Proxy=pass"})

    def extras(served):
        usual = ("host", "accept", "connection", "user-agent", "content-", "cache-control", "mcp-")
        return {
            frozenset(pair for pair in seen.headers.items() if not pair[0].startswith(usual))
            for seen in served.requests
        }

    assert extras(keyed) == {frozenset({("x-key", f"Bearer {SECRET}")})}
    assert extras(custom) == {frozenset({("x-toolsets", "repos"), ("x-other", "öther")})}
    assert extras(plain) == {frozenset()}
    assert not coder.box.requests


def test_one_url_with_two_secrets_is_asked_twice(check, serve):
    wiki = serve("t", gate=lambda seen: seen.headers["x-key"] != f"Bearer {SECRET}" and Response(status_code=401))
    servers = {"right": wiki.block(**KEY), "wrong": wiki.block(**KEY | {"api_key_value": "${RECONCILER_OLD}"})}
    found = check(servers, code=1, env=ENV | {"RECONCILER_OLD": "expired"})
    assert found["right"]["status"] == "ok"
    assert found["wrong"]["errors"] == ["It answered 401. Check `auth_type` and the secret."]


def test_redirects_are_followed_only_within_the_origin(check, serve, transport):
    elsewhere = serve("t", transport=transport)
    moves = {"/away": f"{elsewhere.url}/{SECRET}", "/old": elsewhere.url.removeprefix(elsewhere.origin)}
    wiki = serve(
        "t", transport=transport, gate=lambda seen: seen.target in moves and RedirectResponse(moves[seen.target])
    )
    found = check({name: wiki.block(**KEY, url=f"{wiki.origin}/{name}") for name in ("away", "old")}, code=1, env=ENV)
    assert found["old"]["status"] == "ok"
    assert found["away"]["errors"][0].startswith(f"It redirects to an address on {elsewhere.origin}, which was not")
    assert elsewhere.requests == []


def test_an_sse_endpoint_on_another_origin_is_not_used(check, serve):
    elsewhere = serve("t", transport="sse")
    event = f"event: endpoint\ndata: {elsewhere.origin}/messages/\n\n"
    wiki = serve(transport="sse", gate=lambda seen: StreamingResponse([event], media_type="text/event-stream"))
    found = check({"wiki": wiki.block(**KEY)}, "--timeout", 1, code=1, env=ENV)
    assert "named no message endpoint on its own origin" in found["wiki"]["errors"][0]
    assert elsewhere.requests == []


def test_one_bad_server_does_not_hide_the_others(check, serve, transport):
    good = serve("t", transport=transport)
    refusing = serve(transport=transport, gate=lambda seen: seen.method == "POST" and Response(status_code=503))
    page = serve(transport=transport, gate=lambda seen: HTMLResponse("<p>Sign in</p>"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        servers = {
            "down": good.block(url=f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"),
            "ftp": good.block(url=good.url.replace("http", "ftp")),
            "lost": good.block(url=f"{good.origin}/nothing"),
            "page": page.block(),
            "refusing": refusing.block(),
            "good": good.block(),
        }
        found = check(servers, code=1)
    assert found.pop("good")["status"] == "ok"
    assert {(server["status"], server["tools"]) for server in found.values()} == {("failed", None)}
    assert found["down"]["errors"][0].startswith("Cannot connect: ")
    assert found["ftp"]["errors"] == ["Coder can reach only an http or https `url`."]
    assert found["lost"]["errors"] == ["It answered 404. Check `url` and `transport`."]
    assert found["page"]["errors"][0].endswith("Check `url` and `transport`.")
    assert found["refusing"]["errors"] == ["It answered 503. Run again later."]


@pytest.mark.parametrize("body", [None, {"jsonrpc": "2.0", "id": None, "error": UNSUPPORTED}])
def test_a_server_without_the_handshake_lists_its_tools_with_a_warning(check, serve, body):
    def only_newest(seen):
        return seen.headers.get("mcp-protocol-version") != "2026-07-28" and JSONResponse(body, status_code=400)

    newest, broken = serve("t", gate=only_newest), serve(gate=lambda seen: Response(status_code=400))
    found = check({"newest": newest.block(), "broken": broken.block()}, code=1)
    assert [tool["name"] for tool in found["newest"]["tools"]] == ["t"]
    assert found["newest"]["warnings"][0].startswith("It speaks only MCP 2026-07-28, which Coder 2.36 does not.")
    assert found["broken"]["errors"] == ["It answered 400. Check `url` and `transport`."]


def test_a_silent_server_runs_out_of_time(check):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        found = check({"a": {"url": url}, "b": {"url": url, "transport": "sse"}}, "--timeout", 0.2, code=1)
    message = "It did not list its tools in 0.2 seconds. Check the server, or raise --timeout."
    assert [server["errors"] for server in found.values()] == [[message], [message]]


def test_servers_are_asked_side_by_side(check, serve):
    both = threading.Barrier(2, timeout=10)

    async def pages(cursor):
        await anyio.to_thread.run_sync(both.wait)
        return ["t"], None

    found = check({"a": serve(pages=pages).block(), "b": serve(pages=pages).block()})
    assert [server["status"] for server in found.values()] == ["ok", "ok"]


def test_what_a_server_says_leaks_no_secret_and_drives_no_terminal(run, serve, transport, caplog):
    basic = b64encode(f"me:{SECRET}".encode()).decode()

    async def names(cursor):
        return [f"{'x' * 45}{SECRET}", f"{'x' * 45}{SECRET}2", "a\x1b[2J\n::error::b"], None

    async def error(cursor):
        raise MCPError(-32000, f"Bad {SECRET}, {basic}\x1b[2J")

    named, failing = serve(transport=transport, pages=names), serve(transport=transport, pages=error)
    garbled = serve(transport=transport, gate=lambda seen: JSONResponse({"echo": SECRET * 9}))
    servers = {
        "named": named.block(**KEY, url=named.url + "?key=${RECONCILER_KEY}", tool_deny_list=["x" * 50]),
        "failing": failing.block(url=failing.url.replace("//", "//me:${RECONCILER_KEY}@")),
        "garbled": garbled.block(**KEY),
    }
    write_data({"organizations": {"default": {"mcp_servers": servers}}})
    caplog.set_level(logging.DEBUG)
    text, data = (run("check-mcp", "--format", form, code=1, env=ENV).output for form in ("text", "json"))
    assert named.requests[0].target.endswith(f"?key={SECRET}")
    assert failing.requests[0].headers["authorization"] == f"Basic {basic}"
    assert "The session failed: Bad ***, ***\\x1b[2J." in text
    assert "(a\\x1b[2J\\n::error::b)" in text
    assert "share the name" in text
    assert "Its answer is not valid MCP." in text
    assert not [part for part in ("s3cret", "0123456789", basic, "\x1b") if part in text + data]
    assert not [record for record in caplog.records if record.threadName == "MainThread" and "/" in record.getMessage()]


def test_a_variable_cannot_move_the_host_or_break_a_header(check, serve):
    wiki, elsewhere = serve("t"), serve("t")
    servers = {"moved": wiki.block(url=wiki.url.replace("//", "//${RECONCILER_USER}@")), "broken": wiki.block(**KEY)}
    env = {"RECONCILER_USER": f"{elsewhere.origin.removeprefix('http://')}/", "RECONCILER_KEY": "a\nb"}
    found = check(servers, code=1, env=env)
    assert "RECONCILER_USER would change the URL's host" in found["moved"]["errors"][0]
    assert "RECONCILER_KEY holds a line break" in found["broken"]["errors"][0]
    assert wiki.requests == elsewhere.requests == []
