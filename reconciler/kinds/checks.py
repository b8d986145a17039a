"""Findings that several kinds share."""

from collections.abc import Callable, Iterator, Sized
from dataclasses import replace

from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, Sort, note, refusal
from reconciler.resources.item import Declared, Item
from reconciler.resources.kind import kind_of
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.urls import Url, malformed


def malformed_urls(item: Item) -> Iterator[Finding]:
    for name, field in item.kind.fields.items():
        if isinstance(field, Url) and name in item.values and (why := malformed(item.values[name])):
            yield refusal(f"Its `{name}` {why}.", name)


def knock_on(change: Change, outlook: Outlook) -> Iterator[Finding]:
    """What an update newly makes odd in the declared objects that rely on it, and have no change to say so."""
    if not (change.want and change.have) or change.only_resends:
        return
    after = [(item, notes) for item in _relying_on(change.want, outlook) if (notes := _notes(item, outlook))]
    if after:
        undone = Change(replace(change.want, values=change.before), change.have)
        earlier = outlook.expecting([*outlook.changes.values(), undone])
        for item, notes in after:
            yield from (note(f"{item.name}: {text}") for text in notes if text not in _notes(item, earlier))


def _relying_on(used: Item, outlook: Outlook) -> Iterator[Declared]:
    for section, items in outlook.declared.items():
        if section.kind.uses is used.kind:
            for item in items:
                if item.reference == used.address and item.address not in outlook.changes:
                    yield item
                    yield from _relying_on(item, outlook)


def _notes(item: Declared, outlook: Outlook) -> list[str]:
    return [finding.text for finding in kind_of(item).check(item, outlook) if finding.sort is Sort.NOTE]


def over_limit(
    change: Change, live: Live, most: int, what: str, everywhere: Callable[[], Sized] | None = None
) -> Iterator[Finding]:
    """Said of the last create. The limit is for the section or, given what exists `everywhere`, for the kind."""
    if change.action != "create":
        return
    section = change.item.section
    group = [other for other in live.changes.values() if other.kind is change.kind]
    group = [other for other in group if everywhere or other.item.section == section]
    created = [other for other in group if other.action == "create"]
    if created[-1].address != change.address:
        return
    if (total := len(live.declared.get(section, ()))) <= most:  # or else the file alone shows it
        present = everywhere() if everywhere else live.items(section)
        total = len(present) + len(created) - sum(other.action == "delete" for other in group)
    if total > most:
        yield refusal(f"this would make {total} {what}; Coder allows {most}.")
