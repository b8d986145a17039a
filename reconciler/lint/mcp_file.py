"""Reads `.mcp.json` as Coder does, and reports what costs it every server in the file."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from reconciler.lint.findings import Finding
from reconciler.lint.json_tree import Value, parse
from reconciler.lint.text import described

FIELDS = {"type": "string", "command": "string", "url": "string", "args": "list", "env": "object", "headers": "object"}
# These may hold a `command` or a `url` without being servers.
_METADATA = ("inputs", "author", "owner", "repository", "bugs", "license", "metadata")
# By the text at which the parser stopped.
_SYNTAX_FIXES = {
    r"\A\ufeff": "The file starts with a byte order mark. Save it as UTF-8 without one.",
    r"\A(?:\udcff\udcfe|\udcfe\udcff)": "The file is UTF-16. Save it as UTF-8.",
    r"```": "Remove the Markdown fence around the JSON.",
    r"//|/\*|#": "Remove the comment.",
    r",\s*[\]}]": "Remove the comma after the last item.",
    r"'": "Use double quotes.",
    r"\\": "Double each backslash.",
}
_ALL_LOST = "so Coder starts none of the servers in this file."


type Flaw = tuple[int, str, str, str]
"""What is wrong with one server: the line, rule, message and fix."""


class ServerEntry(NamedTuple):
    """`fields` has lower-case keys, since Coder ignores their case."""

    name: str
    line: int
    fields: dict[str, Value]

    def text(self, field: str) -> str:
        return self.fields[field].text if field in self.fields else ""

    def items(self, field: str) -> list[Value]:
        return self.fields[field].children if field in self.fields else []

    @property
    def command_line(self) -> str:
        return " ".join([self.text("command"), *(value.text for value in self.items("args"))])

    @property
    def transport(self) -> str:
        return self.text("type") or ("stdio" if self.text("command") else "http" if self.text("url") else "")


def read_servers(file: str, text: str) -> tuple[list[ServerEntry], list[Finding]]:
    try:
        document = parse(text)
    except json.JSONDecodeError as error:
        message = f"This is not strict JSON at column {error.colno}, {_ALL_LOST}"
        return [], [Finding(file, error.lineno, "mcp-json", message, _syntax_fix(text, error.pos))]
    section = _fields(document).get("mcpservers")
    findings = list(_check_shape(file, document, section))
    entries: dict[str, Value] = {}
    for entry in section.children if section and section.kind == "object" else []:
        if earlier := entries.get(entry.key):
            message = f'"{entry.key}" is defined again on line {entry.line}, so Coder ignores this definition.'
            findings.append(Finding(file, earlier.line, "mcp-server", message, "Rename or remove one of the two."))
        entries[entry.key] = entry
    servers = [ServerEntry(entry.key, entry.line, _fields(entry)) for entry in entries.values()]
    for server in servers:
        for line, problem, fix in _entry_faults(server, entries[server.name]):
            findings.append(Finding(file, line, "mcp-entry", f"{problem}, {_ALL_LOST}", fix))
    return servers, findings


def _syntax_fix(text: str, index: int) -> str:
    if not text.strip():
        return 'The file is empty. Remove it, or write {"mcpServers": {}}.'
    for pattern, fix in _SYNTAX_FIXES.items():
        if re.compile(pattern).match(text, index):
            return fix
    if not text[index : index + 1].isascii():
        return f"There is {described(text[index])} here. Use plain spaces and straight double quotes."
    return "Look for a missing comma, bracket or double quote here or just before."


def _fields(parent: Value) -> dict[str, Value]:
    """Go decodes a repeated key over the earlier one: objects merge, and null leaves a string as it was."""
    fields: dict[str, Value] = {}
    for value in parent.children if parent.kind == "object" else []:
        name = value.key.casefold()
        earlier = fields.get(name)
        if earlier and earlier.kind == value.kind == "object":
            fields[name] = value._replace(children=earlier.children + value.children)
        elif not (earlier and earlier.kind == "string" and value.kind == "null"):
            fields[name] = value
    return fields


def _check_shape(file: str, document: Value, section: Value | None) -> Iterator[Finding]:
    fix = 'Write the file as {"mcpServers": {"NAME": {...}}}.'
    for value in (document, *(child for child in document.children if child.key.casefold() == "mcpservers")):
        if value.kind not in ("object", "null"):
            message = f"Expected an object and found a {value.kind}, {_ALL_LOST}"
            yield Finding(file, value.line, "mcp-json", message, fix)
    known = {entry.key for entry in section.children} if section else set()
    for value in document.children:
        beside = value.key and value.key.casefold() not in ("mcpservers", *_METADATA)
        if beside and any(stray.key not in known for stray in _servers_in(value)):
            message = f'Coder looks only under "mcpServers", so it starts nothing under "{value.key}".'
            yield Finding(file, value.line, "mcp-json", message, fix)
    if looks_like_server(document) and not known:
        yield Finding(file, document.line, "mcp-json", 'Coder starts only servers that are under "mcpServers".', fix)


def _servers_in(value: Value, depth: int = 3) -> Iterator[Value]:
    if looks_like_server(value):
        yield value
    elif depth:
        for child in value.children:
            yield from _servers_in(child, depth - 1)


def looks_like_server(value: Value) -> bool:
    return any(
        child.key.casefold() in ("command", "url", "serverurl", "httpurl") and child.kind != "object"
        for child in value.children
    )


def _entry_faults(server: ServerEntry, entry: Value) -> Iterator[tuple[int, str, str]]:
    name = f'"{server.name}"'
    if entry.kind != "object":
        yield entry.line, f"{name} is not an object", 'Write it as {"command": ...} or {"url": ...}, or remove it.'
        return
    if "__" in server.name or server.name != server.name.strip("_"):
        yield entry.line, f"{name} has __ in it, or _ at one end", "Rename the server."
    wrong_types = list(_wrong_types(name, entry))
    yield from wrong_types
    if not server.transport and not wrong_types:
        yield entry.line, f"{name} has no command and no url", "Add one of them, or remove the entry."


def _wrong_types(name: str, entry: Value) -> Iterator[tuple[int, str, str]]:
    for field in entry.children:
        expected = FIELDS.get(field.key.casefold())
        if expected and field.kind not in (expected, "null"):
            yield field.line, f'"{field.key}" of {name} is not a JSON {expected}', f"Write it as a JSON {expected}."
        elif expected:
            for item in field.children:
                if item.kind not in ("string", "null"):
                    yield item.line, f'A value in "{field.key}" of {name} is not a string', "Put it in double quotes."
