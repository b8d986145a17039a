"""Each guide's commands, in order, against the sandbox. UPDATE_GUIDES=1 writes their output into the page."""

import json
import logging
import os
import shutil
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from sse_starlette.sse import AppStatus

from reconciler.operations.demo import populate
from tests.guides.transcript import Reader
from tests.mcp_check import servers
from tests.support import ROOT

GUIDES = ROOT / "docs" / "guides"
WITH_SAMPLES = [ROOT / "docs" / name for name in ("check-mcp.md", "preview.md", "test.md")]
WIKI_TOOLS = (
    servers.tool("search", "Finds pages by their text.", read_only_hint=True),
    servers.tool("read_page", "Returns a page as Markdown.", read_only_hint=True),
    servers.tool("delete_page", "Deletes a page and its history.", read_only_hint=False, destructive_hint=True),
)


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@pytest.fixture
def reader(run, start, monkeypatch, tmp_path):
    """In an empty folder, with the names that the pages' `test:` comments use."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir("work")
    reader = Reader(run, monkeypatch)
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "reconciler").write_text(f'#!/bin/sh\nPYTHONPATH="{ROOT}" exec "{sys.executable}" -m reconciler "$@"\n')
    (programs / "reconciler").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    monkeypatch.setenv("CLONE", str(ROOT))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "tests")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tests@example.com")

    def sandbox(port, **options):
        coder = start(**{"experiments": ()} | options)
        reader.serves(port, coder.url)
        monkeypatch.setenv("CODER_TEST_TOKEN", coder.tokens["tester"])
        reader.names["coder"] = coder
        return coder

    def starting_point(**options):
        sandbox(3000, **options)
        reader.follow((GUIDES / "README.md").read_text().partition("## The starting point")[2])

    def wiki(port):
        monkeypatch.setattr(logging, "basicConfig", lambda **_: None)  # the SDK's server configures the root logger
        monkeypatch.setattr(AppStatus, "should_exit", False)
        reader.serves(port, stack.enter_context(servers.running())(*WIKI_TOOLS).origin)

    def webhook(variable):
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Webhook))
        server.posts = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}")
        return server.posts

    def needs(*programs):
        if missing := [program for program in programs if not shutil.which(program)]:
            pytest.skip(f"needs {', '.join(missing)}")

    reader.names |= {name.__name__: name for name in (sandbox, starting_point, populate, wiki, webhook, needs)}
    with ExitStack() as stack:
        yield reader


@pytest.mark.parametrize("page", [*sorted(GUIDES.glob("*.md")), *WITH_SAMPLES], ids=lambda page: page.stem)
def test_the_output_is_what_the_page_shows(reader, page):
    shown, end, rest = page.read_text().partition("<!-- end of the test -->")
    assert "```console" in shown
    captured = reader.follow(shown)
    if os.environ.get("UPDATE_GUIDES"):
        page.write_text(captured + end + rest)
    else:
        assert captured == shown, "run this test with UPDATE_GUIDES=1, and read the diff"
