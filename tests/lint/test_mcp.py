import json

import pytest

from tests.lint.files import TOKEN, write

URL = "https://mcp.example.com/mcp"
NOT_PROGRAMS = (
    "npx -y notes-server",
    "/usr/bin/node dist/a.js",
    "./a --stdio",
    "npx ",
    " ",
    "'npx'",
    "cd",
    "A=b",
    "a\0",
)
NOT_URLS = (
    *("mcp.example.com/mcp", "localhost:3000", "ws://a/mcp", "https://", "https://<host>/mcp", "https://a:port/"),
    *(f" {URL}", f"{URL}\n", f"{URL}/100%", "http://[::1"),
)
IGNORED = (
    *({"oauth": {"clientId": "a"}}, {"headersHelper": "a"}, {"bearer_token_env_var": "MY_TOKEN"}, {"args": ["a"]}),
    *({"disabledTools": ["a"]}, {"timeout": 5}, {"transport": "sse"}, {"enabled": False}, {"header": {"A": "b"}}),
)


def declare(entry, name="a"):
    write(".mcp.json", f'{{"mcpServers": {{\n"good": {{"command": "good"}},\n"{name}": {json.dumps(entry)}\n}}}}')


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "1 mcp-json"),
        ("\ufeff{}", "1 mcp-json"),
        ("{\n// note\n}", "2 mcp-json"),
        ('{\n"a": NaN}', "2 mcp-json"),
        ("[]", "1 mcp-json"),
        ("[" * 50_000, "1 mcp-json"),
        ('{\n"mcpServers": []}', "2 mcp-json"),
        ('{\n"servers": {"a": {"command": "a"}}}', "2 mcp-json"),
        ('{\n"a": {"command": "a"}}', "2 mcp-json"),
        ('{"mcpServers": {"a": {"command": "a"}},\n"b": {"command": "b"}}', "2 mcp-json"),
        ('{"mcpServers": {"a": {"command": "a"}},\n"mcp": {"servers": {"b": {"URL": "b"}}}}', "2 mcp-json"),
        ('{"mcpServers": {"a": {"command": "a",\n"b": {"command": "b"}}}}', "2 mcp-json"),
        ('{"command": "a"}', "1 mcp-json"),
        ('{"mcpServers": {"a": {"command": "a"}}, "servers": {"a": {"command": "a"}}}', None),
        ('{"mcpServers": {"a": {"command": "a"}}, "inputs": [{"command": "pick"}], "author": {"url": "b"}}', None),
        ('{"mcpServers": {\n"a": 1,\n"a": {"command": "a"}}}', "2 mcp-server"),
        ('{"mcpServers": {"a": {"command": "a", "args": [\n"-p",\n80]}}}', "3 mcp-entry"),
        (" " * 300_000, "1 unchecked-file"),
        ('{"MCPSERVERS": {"a": {"Command": "a", "args": [null], "env": null}}}', None),
        ('{"mcpServers": null}', None),
        ("{}" + " " * 70_000, None),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_the_file(lint, text, expected):
    write(".mcp.json", text)
    assert lint() == ([f".mcp.json:{expected}"] if expected else [])


@pytest.mark.parametrize(
    ("entry", "rule"),
    [
        (None, "mcp-entry"),
        ({}, "mcp-entry"),
        ({"command": ["a"]}, "mcp-entry"),
        ({"command": "a", "args": "-v"}, "mcp-entry"),
        ({"command": "a", "env": {"PORT": 80}}, "mcp-entry"),
        ({"type": "streamable-http", "url": URL}, "mcp-server"),
        ({"type": "http", "command": "a"}, "mcp-server"),
        ({"url": URL, "headers": {"Authorization": "Bearer ${TOKEN}"}}, "mcp-variable"),
        ({"url": "${BASE}/mcp"}, "mcp-variable"),
        ({"command": "~/bin/a"}, "mcp-variable"),
        ({"command": "a", "args": ["$HOME/data"]}, "mcp-variable"),
        *(({"command": "a", "env": {"A": value}}, "mcp-variable") for value in ("${A:-d}", "${env:A}", "a$$b", "${A")),
        ({"command": "a", "env": {"TOKEN": "${TOKEN}"}}, "mcp-env"),
        *(({"command": command}, "mcp-server") for command in NOT_PROGRAMS),
        *(({"url": url}, "mcp-server") for url in NOT_URLS),
        ({"command": "a", "env": {"A": "b\0"}}, "mcp-server"),
        ({"url": URL, "headers": {"X-Team:": "a"}}, "mcp-server"),
        ({"url": URL, "headers": {"X-Team": "a\n"}}, "mcp-server"),
        ({"command": "a", "args": ["--dir=~/a"]}, "mcp-variable"),
        ({"command": "a", "args": ["%APPDATA%"]}, "mcp-variable"),
        ({"command": "sh", "args": ["-c", "${CLAUDE_PLUGIN_ROOT}/a"]}, "mcp-variable"),
        ({"url": "https://mcp.example.com/sse/?a=b"}, "mcp-transport"),
        ({"command": "cmd", "args": ["/c", "npx", "%APPDATA%"]}, "mcp-platform"),
        ({"command": "C:\\Program Files\\nodejs\\node.exe"}, "mcp-platform"),
        ({"command": "node", "args": ["/Users/me/a.js"]}, "mcp-platform"),
        ({"command": "npx", "args": ["-y notes-server"]}, "mcp-arguments"),
        ({"command": "a", "args": ["build", "&&", "b"]}, "mcp-arguments"),
        ({"command": "sh", "args": ["-c", "npx", "notes-server"]}, "mcp-arguments"),
        ({"command": "docker", "args": ["run", "--rm", "notes"]}, "mcp-arguments"),
        ({"command": "./a"}, "mcp-relative-path"),
        ({"command": ".venv/bin/python"}, "mcp-relative-path"),
        *(({"command": "a", "args": [path]}, "mcp-relative-path") for path in (".", "--dir=../a", "tools/server.py")),
        *(({"url": URL, **field}, "mcp-ignored-field") for field in IGNORED),
        ({"command": "a", "url": URL}, "mcp-ignored-field"),
        ({"command": "a", "headers": {"A": "b"}}, "mcp-ignored-field"),
        ({"command": "/opt/My Tools/server", "args": ["--title", "Two words", "--note=a b", "owner/other.js"]}, None),
        ({"command": "uv", "args": ["--directory", "/srv/a", "run", "tools/server.py"]}, None),
        ({"command": "docker", "args": ["run", "-i", "notes", "tools/server.py"]}, None),
        ({"url": "HTTP://[::1]:8080/mcp", "description": "A", "_why": "B", "tools": ["*"], "args": []}, None),
        ({"type": "http", "url": "https://mcp.example.com/sse", "transport": "http", "disabledTools": []}, None),
        ({"command": "a", "disabled": True}, "mcp-ignored-field"),
        ({"command": "a", "cwd": "/srv"}, "mcp-ignored-field"),
        ({"url": URL, "env": {"A": "b"}}, "mcp-ignored-field"),
        ({"command": "a", "env": {"A": TOKEN}}, "credential"),
        ({"command": "a", "env": {"GITHUB_TOKEN": TOKEN}}, "credential"),
        ({"command": "a", "args": ["--api-key", "8f3k2j9d0s"]}, "credential"),
        ({"command": "a", "args": ["postgres://app:8f3k2j9d0s@db/app"]}, "credential"),
        ({"url": f"{URL}?a=b&token=8f3k2j9d0s"}, "credential"),
        ({"url": URL, "headers": {"Authorization": "Bearer 8f3k2j9d0s"}}, "credential"),
        (
            {"command": "a", "env": {"API_KEY": "YOUR_API_KEY", "SSH_KEY": "/etc/ssh/id", "MAX_TOKENS": "10000000"}},
            None,
        ),
        ({"command": "a", "env": {"DATA": "${HOME}/data", "PRICE": "5$"}, "disabled": False}, None),
        ({"command": "/bin/bash", "args": ["-lc", "exec a --token $TOKEN"]}, None),
        ({"command": "npx", "args": ["mcp-remote", URL, "--header", "Authorization:${AUTH}"]}, None),
        ({"type": "sse", "url": f"{URL}?$filter=a", "headers": {"X-Toolsets": "repositories"}}, None),
    ],
)
def test_an_entry(lint, entry, rule):
    declare(entry)
    write("tools/server.py")
    assert lint() == ([f".mcp.json:3 {rule}"] if rule else [])


@pytest.mark.parametrize(
    ("name", "rule"),
    [("a__b", "mcp-entry"), ("_a", "mcp-entry"), ("a_", "mcp-entry"), ("", "mcp-server"), ("a" * 62, "mcp-server")],
)
def test_a_name(lint, name, rule):
    declare({"command": "a"}, name)
    assert lint() == [f".mcp.json:3 {rule}"]


def test_one_bad_entry_is_said_to_cost_the_others(run):
    declare({})
    assert "Coder starts none of the servers in this file." in run("lint", code=1).stdout


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"command": "npx -y notes-server"}, "Coder uses no shell"),
        ({"url": URL, "oauth": {"clientId": "a"}}, 'Coder ignores "oauth", so it connects without signing in.'),
        ({"command": "a", "arg": ["b"]}, "Fix: Did you mean args?"),
        ({"command": "a", "args": ["./site"]}, "Later versions start servers in the workspace's folder."),
    ],
)
def test_a_finding_names_its_cause(run, entry, words):
    declare(entry)
    assert words in run("lint", code=None).stdout


@pytest.mark.parametrize(
    ("content", "fix"),
    [
        ("\n", "The file is empty."),
        ("\ufeff{}", "The file starts with a byte order mark."),
        ("{}".encode("utf-16"), "The file is UTF-16."),
        ("```json\n{}\n```", "Remove the Markdown fence"),
        ("// Ours\n{}", "Remove the comment."),
        ('{"mcpServers": {},\n}', "Remove the comma"),
        ("{'mcpServers': {}}", "Use double quotes."),
        ('{"a": "C:\\Users"}', "Double each backslash."),
        ('{"mcpServers":\xa0{}}', "There is U+00A0 (no-break space) here."),
        ("{\u201cmcpServers\u201d: {}}", "There is U+201C (left double quotation mark) here."),
        ('{"mcpServers": {', "Look for a missing comma, bracket"),
        ('{"mcpServers": {"a": {"command": " npx "}}}', "Remove the space."),
    ],
    ids=ascii,
)
def test_a_file_as_people_save_it_gets_its_own_fix(run, content, fix):
    write(".mcp.json", content)
    assert f"Fix: {fix}" in run("lint", code=1).stdout
