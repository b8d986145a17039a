"""Nothing may be left pointing at an object that is gone."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from reconciler.base.address import Address, format_address
from reconciler.base.words import listed, suggestion
from reconciler.coder.abilities import Unsupported
from reconciler.engine.scope import target_flags
from reconciler.kinds.registry import child_sections, users_of
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, note, refusal
from reconciler.resources.item import Found, Item
from reconciler.resources.live import Live
from reconciler.resources.shape import Section


def live_users(live: Live, changes: Sequence[Change]) -> dict[Address, list[Found]]:
    """The live objects that use each changed one, in whichever organization, declared or not."""
    sections = {
        section
        for kind, near in {(change.kind, change.item.section.address) for change in changes}
        for user in users_of(kind)
        for section in live.sections(user, near)
    }

    def read(section: Section) -> list[Found]:
        try:
            return list(live.items(section).values())
        except Unsupported:
            return []

    users: dict[Address, list[Found]] = {change.address: [] for change in changes}
    live.fetch(sections)
    for items in map(read, sections):
        for item in items:
            users.get(item.reference or (), []).append(item)
    return users


def check_users(live: Live, changes: Sequence[Change]) -> Iterator[tuple[Change, Finding]]:
    """Refuses deletes, and notes disabling, that would leave something without what it uses."""
    retiring = [change for change in changes if change.action == "delete" or change.disables]
    users: dict[Address, list[Item]] = {
        address: [user for user in found if user.address not in live.changes]
        for address, found in live_users(live, retiring).items()
    }
    for change in changes if retiring else ():
        users.get(change.reference or (), []).append(change.item)
    for change in retiring:
        staying = users[change.address]
        if not staying:
            continue
        if change.want:
            yield change, note(f"Disabling it affects {_names(staying)}.")
        elif stuck := [user for user in staying if not _can_lose(live, user, change)]:
            why = (
                f"it would be deleted, but {_names(stuck)} would still use it. Point that elsewhere or remove it too, "
                "or keep this one: declare it, or list it under `unmanaged`."
            )
            yield change, refusal(why)
        else:
            yield change, note(f"{_names(staying)} points at it. Coder picks another, if any is left.")


def _can_lose(live: Live, user: Item, used: Change) -> bool:
    """Coder may pick another only if there is none to pick, or if the file's own choice is destroyed."""
    if not user.kind.falls_back:
        return False
    section = used.item.section
    addresses = {*live.items(section), *(item.address for item in live.declared.get(section, ()))}
    is_last = not any(live.values_after(used.kind, address) for address in addresses)
    return is_last or (live.destroying and live.declaration(user.address) is not None)


def _names(items: Sequence[Item]) -> str:
    return listed(sorted({item.name for item in items}))


def check_targets_exist(live: Live, changes: Sequence[Change]) -> Iterator[tuple[Change, Finding]]:
    """What a write points at, or lies in, must be live or made by the same plan."""
    created = {change.address for change in changes if change.action == "create"}
    for change in changes:
        kind = change.kind
        if change.want and change.want.previously is not None and not change.have:
            yield change, note("What `previously` names is not live, so this is a new object.")
        needed = [(kind.parent, change.address[: len(kind.parent.path)])] if kind.parent and change.want else []
        if kind.uses and change.reference and change.touches(kind.uses_field, *kind.relies_with):
            needed.append((kind.uses, change.reference))
        for other, address in needed:
            if address in created or live.find(other, address):
                continue
            if live.declaration(address):
                fix = f"Add {target_flags([address])}."
            else:
                keys = (found[-1] for found in live.items(other.section_at(address)))
                fix = f"It may be deleted, or disabled and so hidden from this token.{suggestion(address[-1], keys)}"
            yield change, refusal(f"needs {format_address(address)}, which is not live. {fix}")


def inside(live: Live, holders: Iterable[Found]) -> list[Found]:
    """What lies in these objects, with every readable value."""
    found: list[Found] = []
    for section in (section for holder in holders for section in child_sections(holder)):
        with suppress(Unsupported):
            found += live.items(section).values()
    return live.completed((item, None) for item in found)
