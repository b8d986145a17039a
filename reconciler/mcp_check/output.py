"""Prints the results as text or JSON."""

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click
import yaml

from reconciler.base.terminal import show, visible_line
from reconciler.base.words import count
from reconciler.coder.text import tool_name
from reconciler.mcp_check.endpoint import needs_sign_in
from reconciler.mcp_check.results import LONGEST_NAME, Result, Tool
from reconciler.mcp_check.rules import ALLOW, read_only_allow_list

_COLOURS = {"ok": "green", "failed": "red", "skipped": "yellow"}
_LONGEST_LINE = 160


def print_results(results: Sequence[Result], form: str) -> None:
    totals = {
        "checked": sum(result.tools is not None for result in results),
        "skipped": sum(bool(result.skipped) for result in results),
        "unchecked": sum(result.tools is None for result in results),
        "errors": sum(len(result.errors) for result in results),
        "warnings": sum(len(result.warnings) for result in results),
    }
    if form == "json":
        show(json.dumps({"format_version": 1, **totals, "servers": list(map(_as_data, results))}, indent=2))
    else:
        show("\n\n".join([*map(_as_text, results), _summary(len(results), **totals)]))


def _seen_as(result: Result, tool: Tool) -> str:
    return tool_name(result.server.values["slug"], tool.shown)


def _as_data(result: Result) -> dict[str, Any]:
    server = result.server
    tools = [
        {
            "name": tool.shown,
            "model_name": _seen_as(result, tool),
            "offered": tool.offered,
            "description": tool.description,
            "read_only_hint": tool.read_only_hint,
            "destructive_hint": tool.destructive_hint,
        }
        for tool in result.tools or ()
    ]
    return {
        "address": server.name,
        "file": server.place and server.place.file,
        "line": server.place and server.place.line,
        "url": server.values["url"],
        "status": result.status,
        "skipped": result.skipped or None,
        "tools": None if result.tools is None else tools,
        "read_only_allow_list": read_only_allow_list(result),
        "errors": result.errors,
        "warnings": result.warnings,
    }


def _as_text(result: Result) -> str:
    status = click.style(result.status, fg=_COLOURS[result.status])
    heading = f"{visible_line(result.server.name)}: {status}"
    return "\n".join([heading, *(f"  {visible_line(line)}" for line in _details(result))])


def _details(result: Result) -> Iterator[str]:
    yield f"{result.server.values['url']} ({result.server.place})"
    if result.skipped:
        yield f"Not checked: {result.skipped}"
    if result.skipped and needs_sign_in(result.server) and result.server.values["enabled"]:
        yield f"To lend it your token: --token-from {shlex.quote(f'{result.server.name}=VARIABLE')}"
    if result.tools is not None:
        yield f"Agents get {len(result.offered):,} of {count(len(result.tools), 'tool')}."
    for tool in result.offered:
        seen_as = _seen_as(result, tool)
        unchanged = seen_as == f"{result.server.values['slug']}__{tool.shown}"
        yield from _described(f"+ {seen_as}" + ("" if unchanged else f" ({tool.shown[:LONGEST_NAME]})"), tool)
    for tool in result.withheld:
        yield from _described(f"- {tool.shown[:LONGEST_NAME]} (withheld)", tool)
    names = read_only_allow_list(result)
    if names and set(names) != set(result.server.values[ALLOW]):
        written = yaml.safe_dump(names, default_flow_style=True, default_style='"', width=sys.maxsize)
        yield "To offer only those that it calls read-only:"
        yield f"  {ALLOW}: {written.strip()}"
    yield from (f"Error: {error}" for error in result.errors)
    yield from (f"Warning: {warning}" for warning in result.warnings)


def _described(heading: str, tool: Tool) -> Iterator[str]:
    """The bar keeps a description from passing for a line of ours."""
    yield f"  {heading} [{tool.effect}]"
    if text := visible_line(" ".join(tool.description.split())):
        yield f"      | {text[:_LONGEST_LINE]}{'...' if len(text) > _LONGEST_LINE else ''}"


def _summary(servers: int, checked: int, skipped: int, unchecked: int, errors: int, warnings: int) -> str:
    if not servers:
        return "The file declares no MCP server, so nothing was checked."
    found = f"{count(errors, 'error')}, {count(warnings, 'warning')}"
    summary = f"Checked {checked:,} of {count(servers, 'server')}" + (f": {found}." if checked or errors else ".")
    if not unchecked:
        return summary
    return f"{summary} {unchecked:,} went unchecked: {skipped:,} skipped, {unchecked - skipped:,} failed."
