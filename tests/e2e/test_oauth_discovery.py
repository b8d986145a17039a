"""A real Coder discovers an MCP server's OAuth settings, and registers with it. The sandbox contacts nothing."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.disposable import URL_VARIABLE
from tests.support import actions, servers, write_data

pytestmark = pytest.mark.skipif(not os.environ.get(URL_VARIABLE), reason="needs a real Coder: make e2e")
CLIENT_SECRET = "issued-by-the-mock-0123456789"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        document = self.server.documents.get(self.path)
        self.answer(200 if document else 404, document or {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/register":
            return self.answer(404, {})
        self.server.clients.append(body)
        issued = {"client_id": f"client-{len(self.server.clients)}", "client_secret": CLIENT_SECRET}
        return self.answer(201, body | issued)

    def answer(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def mock():
    """An MCP server that is its own authorization server: RFC 9728, RFC 8414 and RFC 7591."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = server.url = f"http://127.0.0.1:{server.server_port}"
        server.clients = []
        server.documents = {
            "/.well-known/oauth-protected-resource/mcp": {"resource": f"{url}/mcp", "authorization_servers": [url]},
            "/.well-known/oauth-authorization-server": {
                "issuer": url,
                "authorization_endpoint": f"{url}/authorize",
                "token_endpoint": f"{url}/token",
                "registration_endpoint": f"{url}/register",
                "scopes_supported": ["read", "write"],
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            },
        }
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def declare(mock, **fields):
    write_data(servers(wiki={"url": f"{mock.url}/mcp", "auth_type": "oauth2"} | fields))


def test_a_discovered_client_is_registered_once_and_then_kept(coder, run, mock):
    declare(mock)
    run("plan")
    assert mock.clients == []
    output = run("apply", "--auto-approve").output
    row = coder.servers()["wiki"]
    discovered = {
        "oauth2_client_id": "client-1",
        "oauth2_auth_url": f"{mock.url}/authorize",
        "oauth2_token_url": f"{mock.url}/token",
        "oauth2_scopes": "read write",
        "has_oauth2_secret": True,
    }
    assert discovered.items() <= row.items()
    assert row["id"] in mock.clients[0]["redirect_uris"][0]
    assert actions(run("plan", "--format", "json")) == {}

    declare(mock, description="The wiki")
    output += run("apply", "--auto-approve").output
    assert (discovered | {"description": "The wiki"}).items() <= coder.servers()["wiki"].items()

    Path("coder-agents.yaml").unlink()
    output += run("import").output + Path("coder-agents.yaml").read_text()
    assert actions(run("plan", "--format", "json")) == {}
    assert len(mock.clients) == 1
    assert CLIENT_SECRET not in output


def test_declared_scopes_win_over_the_advertised_ones(coder, run, mock):
    declare(mock, oauth2_scopes="read")
    run("apply", "--auto-approve")
    assert coder.servers()["wiki"]["oauth2_scopes"] == "read"
    assert actions(run("plan", "--format", "json")) == {}


def test_a_failed_discovery_gives_its_cause_and_leaves_no_server(coder, run, mock):
    del mock.documents["/.well-known/oauth-authorization-server"]["registration_endpoint"]
    declare(mock)
    assert "registration_endpoint" in run("apply", "--auto-approve", code=1).output
    assert coder.servers() == {}
