"""What Coder does with a server's tools, and where that is not what the file meant."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from reconciler.base.address import Address
from reconciler.base.words import count, listed, suggestion
from reconciler.coder.text import MAX_TOOL_NAME, tool_name, trim
from reconciler.kinds.mcp_servers.kind import TOOL_LISTS
from reconciler.mcp_check.results import LONGEST_NAME, Result, Tool
from reconciler.resources.item import Declared

ALLOW, DENY = TOOL_LISTS


def is_offered(server: Declared, tool: str) -> bool:
    """With an allow list, Coder does not look at the deny list."""
    allowed = server.values[ALLOW]
    return tool in allowed if allowed else tool not in server.values[DENY]


def unknown_names(server: Declared, tools: list[Tool]) -> Iterator[str]:
    known = {tool.name for tool in tools}
    prefixed = {tool_name(server.values["slug"], tool.name): tool for tool in tools}
    for field, outcome in ((ALLOW, "allows"), (DENY, "denies")):
        for name in server.values[field]:
            if name in known:
                continue
            if name in prefixed:
                fix = f" Write the server's own name for it: {prefixed[name].shown}."
            else:
                fix = suggestion(name, (tool.shown for tool in tools)) or " Correct or remove it."
            yield f"`{field}` names {name}, which the server does not have, so that entry {outcome} nothing.{fix}"


def forced_risks(result: Result) -> Iterator[str]:
    if result.server.values["availability"] != "force_on":
        return
    for effect, why in (
        ("destructive", "that it calls destructive"),
        ("no hints", "without hints, which may be destructive"),
    ):
        if names := [tool.shown[:LONGEST_NAME] for tool in result.offered if tool.effect == effect]:
            yield (
                f"It is forced on in every chat, and offers {count(len(names), 'tool')} {why}: {listed(names)}. "
                f"List only the tools that every chat needs in `{ALLOW}`."
            )


def read_only_allow_list(result: Result) -> list[str] | None:
    """Never wider than what is offered now. None rather than empty, since an empty allow list allows everything."""
    names = (tool.name for tool in result.offered if tool.effect == "read-only" and tool.name == tool.shown)
    return [name for name in names if 0 < len(name) <= LONGEST_NAME and name == trim(name)] or None


def collisions(results: Iterable[Result]) -> Iterator[tuple[Result, str]]:
    """Offered tools that the model sees under one name, within an organization. Each server involved is told."""
    sharing: dict[tuple[Address, str], list[tuple[Result, Tool]]] = defaultdict(list)
    for result in results:
        for tool in result.offered:
            name = tool_name(result.server.values["slug"], tool.name)
            sharing[result.server.section.address, name].append((result, tool))
    for group in sharing.values():
        if len(group) < 2:
            continue
        involved = dict(group)
        names = listed(tool.shown + (f" of {of.server.key}" if len(involved) > 1 else "") for of, tool in group)
        for result, tool in involved.items():
            name = tool_name(result.server.values["slug"], tool.shown)
            fix = "Shorten the slug" if len(name) == MAX_TOOL_NAME else "Rename a slug" if len(involved) > 1 else ""
            fix = f"{fix}, or offer only one." if fix else "Offer only one."
            yield result, f"{names} share the name {name}, so agents can reach only one of them. {fix}"
