"""Rules for one server in `.mcp.json`."""

import re
from collections.abc import Iterator

from reconciler.base.secret_forms import holds_secret, is_secret
from reconciler.coder.tool_names import MAX_TOOL_NAME, leaves_no_room
from reconciler.lint.findings import Finding
from reconciler.lint.mcp_file import Server

Flaw = tuple[int, str, str, str]

_NEEDS = {"stdio": "command", "http": "url", "sse": "url"}
_VARIABLE = r"\$\{[^}$]+\}|\$[A-Z_][A-Z0-9_]+\b"
# Programs that expand variables in their own arguments.
_EXPANDERS = r"(?:^|[ /])(?:(?:ba|z|da|fi)?sh(?: -\w+){0,5} -\w*c|mcp-remote(?:@\S*)?) "
_ALWAYS_SET = ("HOME", "PATH", "USER")
_USE_A_SHELL = 'Start the server through a shell: "command": "sh", "args": ["-c", "..."].'
_IGNORED = {
    "cwd": ("the server starts in another folder", _USE_A_SHELL),
    "envfile": ("the server starts without those variables", "Set them in the template or as user secrets."),
}


def check_server(file: str, server: Server) -> Iterator[Finding]:
    for check in (_connection, _literal_fields, _environment, _ignored_fields, _secrets):
        for line, rule, message, fix in check(server):
            yield Finding(file, line, rule, f'Server "{server.name}": {message}', fix)


def _connection(server: Server) -> Iterator[Flaw]:
    if not server.name:
        yield server.line, "mcp-server", "the name is empty, so Coder offers none of its tools.", "Name it."
    elif leaves_no_room(server.name):
        message = f"tool names are cut to {MAX_TOOL_NAME} characters, and the server's name takes them all."
        yield server.line, "mcp-server", message, "Shorten the name."
    needed = _NEEDS.get(server.transport)
    if server.transport and not needed:
        fix = 'Use "stdio", "http" (which is streamable HTTP) or "sse".'
        yield server.fields["type"].line, "mcp-server", "Coder does not know this type, so it never connects.", fix
    elif needed and not server.text(needed):
        yield server.line, "mcp-server", f"it has no {needed}, so Coder never connects.", f'Add "{needed}".'


def _literal_fields(server: Server) -> Iterator[Flaw]:
    if server.transport != "stdio":
        for value in (server.fields.get("url"), *server.items("headers")):
            if value and re.search(_VARIABLE, value.text):
                message = "variables expand only in env, so Coder sends this one as it is written."
                fix = "Write the value out. If it is secret, declare an organization MCP server instead."
                yield value.line, "mcp-variable", message, fix
    elif command := server.fields.get("command"):
        expands = re.search(_EXPANDERS, _command_line(server))
        for value in (command, *([] if expands else server.items("args"))):
            if re.search(_VARIABLE, value.text) or value.text.startswith("~/"):
                message = "variables and ~ do not expand in command or args, so Coder passes this as it is written."
                yield value.line, "mcp-variable", message, _USE_A_SHELL
            elif value.text.startswith(("./", "../")):
                message = "Coder does not start it in the repository, so this relative path may not be found."
                yield value.line, "mcp-relative-path", message, "Use the absolute path in the workspace."


def _environment(server: Server) -> Iterator[Flaw]:
    for value in server.items("env") if server.transport == "stdio" else []:
        names = [braced or bare for braced, bare in re.findall(r"\$(?:\{([^}$]*)\}|([A-Za-z_]\w*))", value.text)]
        if re.search(r"\$(?:[0-9*#$@!?-]|\{(?![A-Za-z_]\w*\})|\{workspaceFolder\})", value.text):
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


def _ignored_fields(server: Server) -> Iterator[Flaw]:
    ignored = dict(_IGNORED)
    if server.text("disabled") == "true":
        ignored["disabled"] = ("the server starts anyway", "Remove the server.")
    if server.text("enabled") == "false":
        ignored["enabled"] = ("the server starts anyway", "Remove the server.")
    if server.transport in ("http", "sse") and server.items("env"):
        ignored["env"] = ("a remote server never gets these values", "Remove it.")
    for name, (consequence, fix) in ignored.items():
        if field := server.fields.get(name):
            yield field.line, "mcp-ignored-field", f'Coder ignores "{field.key}", so {consequence}.', fix


def _secrets(server: Server) -> Iterator[Flaw]:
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


def _command_line(server: Server) -> str:
    return " ".join([server.text("command"), *(value.text for value in server.items("args"))])
