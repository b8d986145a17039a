"""Findings that several kinds share."""

from collections.abc import Iterator

from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, refusal
from reconciler.resources.item import Item
from reconciler.resources.live import Live
from reconciler.resources.urls import Url, malformed


def malformed_urls(item: Item) -> Iterator[Finding]:
    for name, field in item.kind.fields.items():
        if isinstance(field, Url) and name in item.values and (why := malformed(item.values[name])):
            yield refusal(f"Its `{name}` {why}.", name)


def over_limit(change: Change, live: Live, most: int, what: str, everywhere: int | None = None) -> Iterator[Finding]:
    """Said of the last create. The limit is for the section or, given how many exist `everywhere`, for the kind."""
    if change.action != "create":
        return
    section = change.item.section
    group = [other for other in live.changes.values() if other.kind is change.kind]
    group = [other for other in group if everywhere is not None or other.item.section == section]
    created = [other for other in group if other.action == "create"]
    present = len(live.items(section)) if everywhere is None else everywhere
    total = present + len(created) - sum(other.action == "delete" for other in group)
    if total > most and created[-1].address == change.address:
        yield refusal(f"this would make {total} {what}; Coder allows {most}.")
