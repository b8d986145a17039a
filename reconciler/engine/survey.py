"""Reads sections from the server, and stops unless the token and the server give a whole view of each."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from reconciler.base.address import Address, format_address, organization_of
from reconciler.base.errors import CoderError, Invalid, Place, Problem, ReconcilerError
from reconciler.base.threads import together
from reconciler.base.words import listed, suggestion
from reconciler.coder.abilities import Need, Unsupported
from reconciler.engine.scope import target_flags
from reconciler.resources.change import Change
from reconciler.resources.kind import Use, kind_of
from reconciler.resources.live import Live
from reconciler.resources.shape import Section, Values

Wanted = Callable[[Section], Iterable[Values | None]]
"""For a section, the values that will be compared. None stands for every readable value."""


def survey(
    live: Live,
    sections: Sequence[Section],
    wanted: Wanted,
    places: Mapping[str, Place | None],
    *,
    skip_unsupported: bool = False,
) -> list[Section]:
    """Returns the sections that were read. The token's rights are asked for in the same round trip as the lists."""
    strangers = {key for s in sections if (key := organization_of(s.address)) and key not in live.organizations}
    known = [section for section in sections if organization_of(section.address) not in strangers]
    needs = {section: _read_needs(live, section, wanted(section)) for section in known}

    def read(section: Section) -> Exception | None:
        try:
            live.items(section)
        except ReconcilerError as error:
            return error
        return None

    unmet, _ = together(lambda: live.server.unmet(set().union(*needs.values())), lambda: live.fetch(known))
    errors = {section: error for section in known if (error := read(section))}
    lacking = {section: error for section, error in errors.items() if isinstance(error, Unsupported)}
    denied = {section: missing for section in known if (missing := needs[section] & unmet) and section not in lacking}

    problems = [_stranger(live, key, places.get(key)) for key in strangers]
    problems += _denials("read all of", {section.address: missing for section, missing in denied.items()})
    readable = [section for section in known if section not in denied and section not in lacking]
    if problems:
        others = [section.address for section in sections if section not in readable and section not in lacking]
        raise Invalid(
            [
                *problems,
                *_way_forward(
                    [s.address for s in readable], others, [] if skip_unsupported else [s.address for s in lacking]
                ),
            ]
        )
    if not skip_unsupported:
        problems += [Problem(f"{format_address(s.address)} {error}", _place(live, s)) for s, error in lacking.items()]
    for section in readable:
        if isinstance(error := errors.get(section), Invalid):
            problems += error.problems
        elif isinstance(error, CoderError):
            raise CoderError(
                f"{format_address(section.address)} could not be read. {error}", error.status, error.reason
            )
        elif error:
            raise error
    if problems:
        raise Invalid(problems)
    return readable


def check_rights(live: Live, changes: Sequence[Change]) -> None:
    needs = {
        change: set(kind_of(change).needs(live, Use(change.item.section, change.after, change))) for change in changes
    }
    unmet = live.server.unmet(need for wants in needs.values() for need in wants)
    denied: dict[Address, set[Need]] = {}
    for change, wants in needs.items():
        if missing := wants & unmet:
            denied[change.address] = missing
    if denied:
        allowed = [change.address for change in changes if change.address not in denied]
        raise Invalid([*_denials("change", denied), *_way_forward(allowed, list(denied), [])])


def _read_needs(live: Live, section: Section, wanted: Iterable[Values | None]) -> set[Need]:
    compared = list(wanted)
    names = None if None in compared else {name: None for values in compared for name in values or ()}
    return set(kind_of(section).needs(live, Use(section, names)))


def _place(live: Live, section: Section) -> Place | None:
    declared = live.declared.get(section)
    return declared[0].place if declared else None


def _stranger(live: Live, key: str, place: Place | None) -> Problem:
    names = [organization.name for organization in live.organizations.values()]
    return Problem(
        f"organizations.{key}: there is no such organization, or this token needs to be an owner's, or an admin's of "
        f"it. It sees {listed(names) or 'none'}.{suggestion(key, names)}",
        place,
    )


def _denials(verb: str, denied: Mapping[Address, set[Need]]) -> list[Problem]:
    by_role: dict[str, list[str]] = {}
    for address, missing in denied.items():
        role = min(missing, key=lambda need: (need.auditor, need.admin, need.role)).role
        by_role.setdefault(role, []).append(format_address(address))
    return [
        Problem(f"This token cannot {verb} {listed(names, 12)}. That takes {role}.") for role, names in by_role.items()
    ]


def _way_forward(allowed: Sequence[Address], denied: Sequence[Address], neutral: Sequence[Address]) -> list[Problem]:
    """The fewest targets that take in everything allowed and nothing else."""
    blocked = {address[:end] for address in (*denied, *neutral) for end in range(1, len(address) + 1)}
    shortest = (
        next(
            (address[:end] for end in range(min(2, len(address)), len(address) + 1) if address[:end] not in blocked),
            None,
        )
        for address in allowed
    )
    targets = dict.fromkeys(filter(None, shortest))
    return [Problem(f"Nothing was done. This would work: {target_flags(targets)}")] if targets else []
