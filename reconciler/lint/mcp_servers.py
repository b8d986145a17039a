"""Rules for one server in `.mcp.json`."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from reconciler.base.secret_forms import holds_secret, is_secret
from reconciler.base.words import suggestion
from reconciler.coder.text import MAX_TOOL_NAME, is_header_name, tool_name
from reconciler.lint.findings import Finding
from reconciler.lint.json_tree import Value
from reconciler.lint.mcp_commands import USE_A_SHELL, VARIABLE, check_command
from reconciler.lint.mcp_file import FIELDS, Flaw, ServerEntry, looks_like_server
from reconciler.lint.repository import Repository

_NEEDS = {"stdio": "command", "http": "url", "sse": "url"}
_CONTROL = r"[\x00-\x08\n-\x1f\x7f]"
_ALWAYS_SET = ("HOME", "PATH", "USER")
_ORGANIZATION_SERVER = "Declare it as an organization MCP server"

# Keys are matched in lower case, without their punctuation.
_NOTES = r"[_$/#].*|description|name|title|label|notes?|comments?|icon|version|autoapprove|alwaysallow|trust"
_IGNORED = {
    "cwd|workingdir(ectory)?": ("the server starts in another folder", USE_A_SHELL),
    "envfile|envvars|environment": (
        "the server starts without those variables",
        "Set them in the template or as user secrets.",
    ),
    "disabled|enabled": ("the server starts anyway", "Remove the server."),
    "o?auth.*|clientid|clientsecret|scopes?|bearertoken.*|apikey|headershelper": (
        "it connects without signing in",
        f"{_ORGANIZATION_SERVER}, which can sign in.",
    ),
    ".*tools": ("agents get every tool", f"{_ORGANIZATION_SERVER}, with a `tool_allow_list`."),
    ".*timeout.*": ("its own limits apply: 30 seconds to connect, and 60 for a call", "Remove it."),
    "transport(type)?": ("it may connect in another way", 'Write "type" instead.'),
}


def check_server(repository: Repository, file: str, server: ServerEntry) -> Iterator[Finding]:
    own = (
        [*check_command(repository, server), *_environment(server)] if server.transport == "stdio" else _remote(server)
    )
    for line, rule, message, fix in (*_connection(server), *own, *_ignored_fields(server), *_secrets(server)):
        yield Finding(file, line, rule, f'Server "{server.name}": {message}', fix)


def _connection(server: ServerEntry) -> Iterator[Flaw]:
    if not server.name:
        yield server.line, "mcp-server", "the name is empty, so Coder offers none of its tools.", "Name it."
    elif len(tool_name(server.name, "")) == MAX_TOOL_NAME:
        message = f"tool names are cut to {MAX_TOOL_NAME} characters, and the server's name takes them all."
        yield server.line, "mcp-server", message, "Shorten the name."
    needed = _NEEDS.get(server.transport)
    if server.transport and not needed:
        fix = 'Use "stdio", "http" (which is streamable HTTP) or "sse".'
        yield server.fields["type"].line, "mcp-server", "Coder does not know this type, so it never connects.", fix
    elif needed and not server.text(needed):
        yield server.line, "mcp-server", f"it has no {needed}, so Coder never connects.", f'Add "{needed}".'


def _remote(server: ServerEntry) -> Iterator[Flaw]:
    url = server.fields.get("url")
    for value in (url, *server.items("headers")):
        if value and re.search(VARIABLE, value.text):
            message = "variables expand only in env, so Coder sends this one as it is written."
            fix = "Write the value out. If it is secret, declare an organization MCP server instead."
            yield value.line, "mcp-variable", message, fix
    if url and url.text and server.transport in _NEEDS and not re.search(VARIABLE, url.text):
        if not _is_reachable(url.text):
            message = "this is not a valid http or https URL, so Coder never connects."
            yield url.line, "mcp-server", message, "Write all of it, such as https://example.com/mcp."
        elif not server.text("type") and urlsplit(url.text).path.rstrip("/").endswith("/sse"):
            message = "the URL looks like SSE, and without a type Coder tries only streamable HTTP."
            yield url.line, "mcp-transport", message, 'Add "type": "sse", or "type": "http" if that is right.'
    for header in server.items("headers"):
        if not is_header_name(header.key) or re.search(_CONTROL, header.text):
            message = "HTTP does not allow this header, so Coder never connects."
            yield header.line, "mcp-server", message, "Use a name without spaces or colons, and a value on one line."


def _is_reachable(url: str) -> bool:
    """Go's parser refuses what Python's strips or lets through."""
    try:
        parts = urlsplit(url)
        whole = (
            parts.scheme in ("http", "https") and parts.port != 0 and re.fullmatch(r"[\w.:%-]+", parts.hostname or "")
        )
    except ValueError:
        return False
    return bool(whole) and not re.search(rf"^ |\t|{_CONTROL}", url) and not re.search("%(?![0-9A-Fa-f]{2})", parts.path)


def _environment(server: ServerEntry) -> Iterator[Flaw]:
    for value in server.items("env"):
        names = [braced or bare for braced, bare in re.findall(r"\$(?:\{([^}$]*)\}|([A-Za-z_]\w*))", value.text)]
        if "\0" in value.key + value.text:
            yield value.line, "mcp-server", "no variable can hold a NUL, so it never starts.", "Remove the \\u0000."
        elif re.search(r"\$(?:[0-9*#$@!?-]|\{(?![A-Za-z_]\w*\})|\{workspaceFolder\})", value.text):
            message = f"Coder expands only $NAME and ${{NAME}}, and drops any other $ form from {value.key}."
            fix = "Use no default, prefix or editor variable. Set a value that holds a $ in the template instead."
            yield value.line, "mcp-variable", message, fix
        elif any(name not in _ALWAYS_SET for name in names):
            message = (
                f"{value.key} is expanded without the template's variables and user secrets, "
                "so it may be empty, and then hides the workspace's own value."
            )
            fix = f"Remove the line and set {value.key} in the workspace. The server inherits it."
            yield value.line, "mcp-env", message, fix


def _ignored_fields(server: ServerEntry) -> Iterator[Flaw]:
    for name, field in server.fields.items():
        ignores = f'Coder ignores "{field.key}"'
        if name in FIELDS:
            unused = ("url", "headers") if server.transport == "stdio" else ("command", "args", "env")
            if name in unused and (field.text or field.children) and server.text(_NEEDS.get(server.transport, "")):
                kind = "starts a command" if server.transport == "stdio" else "connects to a URL"
                yield field.line, "mcp-ignored-field", f"{ignores}, since this entry {kind}.", "Remove it."
        elif not _changes_nothing(server, name, field):
            bare = re.sub("[_-]", "", name)
            if known := next((why for pattern, why in _IGNORED.items() if re.fullmatch(pattern, bare)), None):
                yield field.line, "mcp-ignored-field", f"{ignores}, so {known[0]}.", known[1]
            elif looks_like_server(field):
                message = f'"{field.key}" is inside this server, so Coder does not start it.'
                yield field.line, "mcp-json", message, 'Move it directly under "mcpServers".'
            else:
                fix = suggestion(name, FIELDS).strip() or "Remove it, unless another tool reads it."
                yield field.line, "mcp-ignored-field", f"{ignores}.", fix


def _changes_nothing(server: ServerEntry, name: str, field: Value) -> bool:
    """Whether a field that Coder ignores is a note, is empty, or asks for what Coder does anyway."""
    anyway = {"disabled": "false", "enabled": "true", "oauth": "false", "tools": "*", "transport": server.transport}
    return (
        re.fullmatch(_NOTES, name, re.DOTALL) is not None
        or not (field.text or field.children or field.kind == "number")
        or [value.text for value in field.children or [field]] == [anyway.get(name)]
    )


def _secrets(server: ServerEntry) -> Iterator[Flaw]:
    values = [*server.fields.values(), *server.items("env"), *server.items("headers")]
    lines = [value.line for value in values if is_secret(value.key, value.text) or holds_secret(value.text)]
    flag = ""
    for argument in server.items("args"):
        if holds_secret(f"{flag} {argument.text}"):
            lines.append(argument.line)
        flag = argument.text if re.fullmatch(r"--[\w-]+", argument.text) else ""
    for line in lines:
        fix = "Revoke it. Set it as a user secret, or declare an organization MCP server."
        yield line, "credential", "this looks like a credential, which anyone with the repository can use.", fix
