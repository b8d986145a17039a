"""Rules for the command of a server in `.mcp.json`. Coder runs it as it is written, with no shell."""

import re
from collections.abc import Iterator

from reconciler.lint.json_tree import Value
from reconciler.lint.mcp_file import Flaw, ServerEntry
from reconciler.lint.repository import Repository

VARIABLE = r"\$\{[^}$]+\}|\$[A-Z_][A-Z0-9_]+\b|%[A-Z_]{4,}%|\{env:\w+\}"
USE_A_SHELL = 'Start the server through a shell: "command": "sh", "args": ["-c", "..."].'

_SHELL = r"(?:^|[ /])(?:(?:ba|z|da|fi)?sh(?: -\w+){0,5} -\w*c|cmd(?:\.exe)? /[cC]|(?:pwsh|powershell)(?:\.exe)?) "
# It expands variables in its own arguments.
_BRIDGE = r"(?:^|[ /])mcp-remote(?:@\S{0,99})? "
_EDITOR_VARIABLE = (
    r"\$\{(?:workspace(?:Folder|Root)|userHome|input:|env:)|\$\{?CLAUDE_P(?:ROJECT_DIR|LUGIN_ROOT)(?!:?-)"
)
_BUILT_IN = r"cd|source|\.|export|exec|eval|\w+=.*"
_OPERATOR = r"&&?|\|\|?|[12]?>>?(?:&[12]|/dev/null)?|<"
_PATH_START = r"\.{0,2}/|[A-Za-z]:[\\/]"
_OTHER_SYSTEM = r"(?:^|=)(?:[A-Za-z]:[\\/]|/(?:Users|Applications|opt/homebrew)/)"
_WINDOWS_PROGRAM = r"(?i)cmd|powershell|wsl|.*\.(?:exe|cmd|bat)"
# After one of these, a relative path is no longer relative to where Coder starts the server.
_OWN_FOLDER = r"(?:^| )(?:--directory|--cwd|--chdir|-C)[ =]/"


def check_command(repository: Repository, server: ServerEntry) -> Iterator[Flaw]:
    command, args = server.fields.get("command"), server.items("args")
    if not command or not command.text:
        return
    if any("\0" in value.text for value in (command, *args)):
        yield command.line, "mcp-server", "no command can hold a NUL, so it never starts.", "Remove the \\u0000."
    elif command.text != command.text.strip():
        message = "there is a space before or after the command, so Coder finds no such program."
        yield command.line, "mcp-server", message, "Remove the space."
    elif _is_command_line(command.text):
        message = "Coder uses no shell and takes all of the command as a program's name, so it never starts."
        yield (
            command.line,
            "mcp-server",
            message,
            'Keep only the program in "command", and put each argument in "args".',
        )
    elif re.fullmatch(_BUILT_IN, command.text):
        yield command.line, "mcp-server", "only a shell can run this command, so it never starts.", USE_A_SHELL
    else:
        yield from _variables(server, command, args)
        yield from _paths(repository, server, command, args)
        yield from _arguments(server, command, args)


def _is_command_line(command: str) -> bool:
    """A space may also be part of a folder's name, as in `/opt/My Tools/server`."""
    if command[0] in "'\"":
        return True
    if not re.match(_PATH_START, command):
        return len(command.split()) > 1
    program = re.split(r"[\\/]", command)[-1]
    return len(program.split()) > 1 or re.search(r"\s[-/.@]|/bin/[\w.-]+\s", command) is not None


def _variables(server: ServerEntry, command: Value, args: list[Value]) -> Iterator[Flaw]:
    expands = re.search(f"{_SHELL}|{_BRIDGE}", server.command_line)
    for value in (command, *args):
        if re.search(_EDITOR_VARIABLE, value.text):
            message = "this variable belongs to another tool, and has no value in Coder."
            yield value.line, "mcp-variable", message, "Write the value out, with paths as they are in the workspace."
        elif (value is command or not expands) and re.search(rf"{VARIABLE}|^(?:--[\w-]+=)?~(?:/|$)", value.text):
            message = "variables and ~ do not expand in command or args, so Coder passes this as it is written."
            yield value.line, "mcp-variable", message, USE_A_SHELL


def _paths(repository: Repository, server: ServerEntry, command: Value, args: list[Value]) -> Iterator[Flaw]:
    foreign = [command] if re.fullmatch(_WINDOWS_PROGRAM, command.text) else []
    foreign += [value for value in (command, *args) if re.search(_OTHER_SYSTEM, value.text)]
    if foreign:
        message = "this is written for Windows or macOS, so it will not work in a Linux workspace."
        yield (
            foreign[0].line,
            "mcp-platform",
            message,
            "Name a program on the workspace's PATH, and paths that exist there.",
        )
    relative = [command] if re.match(r"[\w.-]+/", command.text) else []
    if not re.search(_OWN_FOLDER, server.command_line):
        relative += [value for value in args if _is_relative(repository, value.text, _is_container(command))]
    for value in relative:
        message = (
            "Coder 2.36 and 2.37 do not start it in the repository, so this relative path may not be found. "
            "Later versions start servers in the workspace's folder."
        )
        yield value.line, "mcp-relative-path", message, "On those versions, use the absolute path in the workspace."


def _is_relative(repository: Repository, argument: str, in_container: bool) -> bool:
    """Without `./`, only a file of the repository is known to be a path and not, say, a package."""
    path = re.sub(r"^--[\w-]+=", "", argument)
    if re.match(r"\.\.?(?:[/:]|$)", path):
        return True
    if in_container or not re.fullmatch(r"[\w.][\w./-]{0,200}\.\w+", path, re.ASCII):
        return False
    return (file := repository.resolve(path)) is not None and repository.size(file) is not None


def _is_container(command: Value) -> bool:
    return command.text.rpartition("/")[2] in ("docker", "podman")


def _arguments(server: ServerEntry, command: Value, args: list[Value]) -> Iterator[Flaw]:
    words = [value.text for value in args]
    interactive = any(re.fullmatch(r"-[dtPq]*+i[dtiPq]*|--interactive(?:=true)?", word) for word in words)
    if _is_container(command) and words[:1] in (["run"], ["exec"]) and not interactive:
        message = "without -i the container gets no input, so Coder cannot talk to the server."
        yield args[0].line, "mcp-arguments", message, f'Add "-i" after "{words[0]}".'
    if re.search(_SHELL, server.command_line):
        if len(words) > 2 and words[0] in ("-c", "-lc") and re.fullmatch(r"[\w./-]+", words[1]):
            message = "the shell runs only the first argument after -c, so the program gets none of the others."
            yield args[2].line, "mcp-arguments", message, "Join them into one string."
        return
    for value in args:
        if re.fullmatch(_OPERATOR, value.text):
            message = "Coder uses no shell, so the program gets this operator as an argument."
            yield value.line, "mcp-arguments", message, USE_A_SHELL
        elif re.match(r"--?[A-Za-z][\w-]* \S", value.text):
            message = "Coder does not split an argument at spaces, so the program gets this as one option."
            yield value.line, "mcp-arguments", message, 'Make each word its own item of "args".'
