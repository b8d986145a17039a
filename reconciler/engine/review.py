"""Everything that is said about a plan's changes, and every reason to refuse them before the first write."""

from collections.abc import Iterable, Iterator, Sequence

from reconciler.base import variables
from reconciler.base.errors import Invalid, Problem, ReconcilerError
from reconciler.base.threads import concurrently, together
from reconciler.base.words import listed
from reconciler.coder.audit import find_authors
from reconciler.engine.references import check_targets_exist, check_users
from reconciler.engine.survey import check_rights
from reconciler.resources.item import Change, Item, Section
from reconciler.resources.live import Live


def by_section(changes: Iterable[Change]) -> dict[Section, list[Change]]:
    grouped: dict[Section, list[Change]] = {}
    for change in changes:
        grouped.setdefault(change.item.section, []).append(change)
    return grouped


def annotate(changes: Sequence[Change]) -> None:
    """The notes that need no server."""
    for change in changes:
        change.notes += change.kind.consequences(change)
        if change.want and not change.only_resends:
            change.notes += change.want.cautions()
    for section, group in by_section(changes).items():
        section.kind.advise(group)


def refusals(change: Change) -> list[str]:
    """Why no server should be given this change."""
    faults = change.kind.faults(change.want.values) if change.want else ()
    return [*(fault.message for fault in faults if change.touches(*fault.fields)), *change.kind.refusals(change)]


def review(live: Live, changes: Sequence[Change], *, reporting: bool, writing: bool, authors: bool) -> None:
    """Asks the server, in one round trip. With `reporting`, what merely could not be written becomes a note."""
    running = [change for change in changes if not change.held]
    live.changes = {change.address: change for change in running}

    def ask(entry: tuple[Section, list[Change]]) -> list[Problem]:
        return list(entry[0].kind.review(live, *entry))

    _, broken, missing, refused, _ = together(
        lambda: check_rights(live, running) if writing and running else None,
        lambda: list(check_users(live, changes)),
        lambda: list(check_targets_exist(live, running)),
        lambda: concurrently(ask, by_section(running).items()),
        lambda: attribute(live, changes) if authors else None,
    )
    problems = [change.item.problem(why) for change in running for why in refusals(change)]
    problems += [*missing, *(problem for group in refused for problem in group)]
    if reporting:
        for problem in problems:
            change = next(change for change in running if problem.message.startswith(f"{change.name}: "))
            change.notes.append(f"Apply would refuse this: {problem.message.removeprefix(f'{change.name}: ')}")
        problems = []
    if writing:
        problems += (problem for change in running for problem in _unsendable(change))
    if broken or problems:
        raise Invalid([*broken, *problems])


def attribute(live: Live, changes: Sequence[Change]) -> None:
    suspects = [change for change in changes if change.origin != "git" and _differs(change)]
    trails = {change: list(change.kind.trails(live, change)) for change in suspects}
    authors = find_authors(live.server, (trail for group in trails.values() for trail in group))
    for change, group in trails.items():
        found = (authors[trail] for trail in group if trail in authors)
        change.author = max(found, key=lambda author: author.time, default=None)


def _differs(change: Change) -> bool:
    return change.action != "update" or not all(field.resend or field.forced for field in change.fields.values())


def _unsendable(change: Change) -> Iterator[Problem]:
    if not change.want:
        return
    if unset := variables.unset(change.want.variables(change.fields)):
        names = dict.fromkeys(unset)
        fix = "which is not set. Set it" if len(names) == 1 else "which are not set. Set them"
        yield change.item.problem(f"this change must send {listed(names)}, {fix}, and apply again.")
        return
    try:
        change.kind.wire(change)
    except ReconcilerError as error:
        yield change.item.problem(str(error))
    for name in change.want.variables(change.fields):
        if not variables.value(name).isprintable():
            yield change.item.problem(f"{name} holds a line break, or another character that cannot be sent.")


def partly_set(item: Item) -> Iterator[str]:
    """A key pool or a header map is sent whole or not at all."""
    for name in item.kind.fields.keys() & item.values.keys():
        field = item.kind.field(name)
        names = field.variables(item.values[name]) if field.secret else []
        if (unset := variables.unset(names)) and len(unset) < len(names):
            yield f"`{name}` is only partly set, and is sent whole or not at all. Set {listed(unset)} too."
