"""Nothing may be left pointing at an object that is gone."""

from collections.abc import Iterator, Mapping, Sequence

from reconciler.base.address import Address, format_address
from reconciler.base.errors import Problem
from reconciler.base.words import listed, suggestion
from reconciler.coder.abilities import Unsupported
from reconciler.engine.scope import target_flags
from reconciler.kinds.registry import users_of
from reconciler.resources.item import Change, Item, Section
from reconciler.resources.live import Live


def live_users(live: Live, changes: Sequence[Change]) -> dict[Address, list[Item]]:
    """The live objects that use each changed one, in whichever organization, declared or not."""
    sections = {
        section
        for kind, near in {(change.kind, change.item.section.address) for change in changes}
        for user in users_of(kind)
        for section in live.sections(user, near)
    }

    def read(section: Section) -> list[Item]:
        try:
            return list(live.items(section).values())
        except Unsupported:
            return []

    users: dict[Address, list[Item]] = {change.address: [] for change in changes}
    live.fetch(sections)
    for items in map(read, sections):
        for item in items:
            users.get(item.kind.reference(item.address, item.values) or (), []).append(item)
    return users


def check_users(live: Live, changes: Sequence[Change]) -> Iterator[Problem]:
    """Refuses deletes, and notes disabling, that would leave something without what it uses."""
    retiring = [change for change in changes if change.action == "delete" or change.disables]
    by_address = {change.address: change for change in changes}
    users = live_users(live, retiring)
    for change in changes:
        used = change.kind.reference(change.address, change.after)
        if change.touches(change.kind.uses_field) and used in users and change.want:
            users[used].append(change.want)
    for change in retiring:
        staying = [user for user in users[change.address] if _still_uses(user, change.address, by_address)]
        if change.action == "update":
            if staying:
                change.notes.append(f"Disabling it affects {_names(staying)}.")
        elif stuck := [user for user in staying if not user.kind.can_lose(live, user, by_address)]:
            yield Problem(
                f"{change.name} would be deleted, but {_names(stuck)} would still use it. Point that elsewhere or "
                "remove it too, or keep this one: declare it, or list it under `unmanaged`.",
                change.item.place,
            )
        elif staying:
            change.notes.append(f"{_names(staying)} points at it. Coder picks another, if any is left.")


def _still_uses(user: Item, used: Address, changes: Mapping[Address, Change]) -> bool:
    change = changes.get(user.address)
    return not change or user.kind.reference(user.address, change.after) == used


def _names(items: Sequence[Item]) -> str:
    return listed(sorted({item.name for item in items}))


def check_targets_exist(live: Live, changes: Sequence[Change]) -> Iterator[Problem]:
    """What a write points at, or lies in, must be live or made by the same plan."""
    created = {change.address for change in changes if change.action == "create"}
    for change in changes:
        kind = change.kind
        needed = [(kind.parent, change.address[: len(kind.parent.path)])] if kind.parent and change.want else []
        if kind.uses and change.touches(kind.uses_field, *kind.relies_with):
            needed += [(kind.uses, used) for used in [kind.reference(change.address, change.after)] if used]
        for other, address in needed:
            if address in created or live.find(other, address):
                continue
            if live.declaration(address):
                fix = f"Add {target_flags([address])}."
            else:
                keys = (found[-1] for found in live.items(other.section_at(address)))
                fix = f"It may be deleted, or disabled and so hidden from this token.{suggestion(address[-1], keys)}"
            yield change.item.problem(f"needs {format_address(address)}, which is not live. {fix}")
