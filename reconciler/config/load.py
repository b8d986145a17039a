"""From a configuration's files, or a saved document, to a Desired. Every problem is reported at once."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from reconciler.base.address import Address, Patterns, format_address, organization_of, parse_address
from reconciler.base.errors import Invalid, Place, Problem, ReconcilerError
from reconciler.base.redact import VARIABLE_PREFIX, key_variables
from reconciler.base.variables import protect_values
from reconciler.base.words import suggestion
from reconciler.coder.credentials import normal_url
from reconciler.coder.text import is_id
from reconciler.config.backups import BACKUP_FILE
from reconciler.config.binding import bind_team_files, broken_rules
from reconciler.config.cases import read_cases, unknown_models
from reconciler.config.declarations import Declarations
from reconciler.config.desired import FORMAT_VERSION, STEERED, Desired
from reconciler.config.files import Files
from reconciler.config.layers import compose, environments_of, read_main, urls_of
from reconciler.config.repeats import once_each
from reconciler.config.rule_spec import read_rules
from reconciler.kinds.registry import all_kinds, kind_at
from reconciler.resources.kind import kind_of
from reconciler.resources.shape import Undeclared
from reconciler.yaml_text.reader import Map, place_of
from reconciler.yaml_text.values import as_data


def load(path: Path, environment: str | None = None, *, bound: bool = True) -> Desired:
    if path.name == BACKUP_FILE:
        raise ReconcilerError(f"{path} is a backup. Give it to `plan -c` or `apply -c`, with at most --target.")
    files = Files(path)
    problems: list[Problem] = []
    desired = load_from(files, main := read_main(files, problems), environment, problems, bound=bound, current=True)
    # Loading tells which variables are secrets. One that looks like a key is hidden whoever uses it.
    others = {name for name in os.environ if name.startswith(VARIABLE_PREFIX)}
    others -= {*desired.variables(), *key_variables()}
    for name in desired.environments.keys() - {environment} if others else ():
        with suppress(ReconcilerError):
            load_from(Files(path), main, name, [])
    return desired


def environment_names(path: Path) -> list[str]:
    """In declared order; empty if the file has none."""
    return list(environments_of(read_main(Files(path), [])))


def load_from(
    files: Files,
    main: Map,
    environment: str | None,
    problems: list[Problem],
    *,
    bound: bool = False,
    current: bool = False,
) -> Desired:
    """A file that is to be applied is `bound` by its rules and the limits on teams' files.

    An earlier one is not, and unlike the `current` one it may have rules that cannot be read.
    """
    desired = Desired(str(files.config), environment, sources=files.seen, environments=urls_of(main))
    problems += _shared_urls(main)
    composed = compose(main, environment, files, problems)
    _fill(desired, composed.document, files, problems)
    whole = not problems
    desired.rules = read_rules(composed.document, problems if bound or current else [])
    if bound:
        problems += bind_team_files(desired, composed)
        problems += broken_rules(desired, composed, whole=whole) if desired.rules else ()
    if problems:
        raise Invalid(once_each(problems))
    return desired


def load_document(document: dict[str, Any], name: str) -> Desired:
    """A document that stands alone, as `dump.document` makes them."""
    desired, problems = Desired(name), list[Problem]()
    _fill(desired, {key: part for key, part in document.items() if key != STEERED}, None, problems)
    try:
        desired.steered = {parse_address(at): frozenset(names) for at, names in document.get(STEERED, {}).items()}
    except AttributeError, TypeError:
        problems.append(Problem(f"{STEERED}: must be a mapping of addresses to lists."))
    if problems:
        raise Invalid(problems)
    return desired


def _fill(desired: Desired, document: dict[str, Any], files: Files | None, problems: list[Problem]) -> None:
    if str(document.get("version")) != str(FORMAT_VERSION):
        newer = str(document.get("version")).isdecimal() and "Upgrade reconciler, or write"
        place = place_of(document, "version", Place(desired.name, 1))
        problems.append(Problem(f"version: this release reads format 1. {newer or 'Write'} `version: 1`.", place))
    if "url" in document:
        try:
            desired.url = normal_url(document["url"] if isinstance(document["url"], str) else "")
        except ValueError as error:
            problems.append(Problem(f"url: {error}.", place_of(document, "url")))
    desired.vars = _variables(document, problems)
    declarations = Declarations(desired, files, problems)
    declarations.read(document)
    problems += _read_unmanaged(desired, document)
    problems += _read_absent(desired, document)
    problems += _dangling(desired, declarations.broken)
    desired.tests = read_cases(document, problems)
    if files:  # a saved plan may hold only some of the file's sections
        problems += unknown_models(desired.tests, {item.address for item in desired.items()} | declarations.broken)
    secret = sorted({name for item in desired.items() for name in item.secret_variables()})
    protect_values(secret, desired.sources.values() if files else [repr(document).encode()])


def _shared_urls(main: Map) -> Iterator[Problem]:
    owners: dict[str, str] = {}
    for name, url in urls_of(main).items():
        if (first := owners.setdefault(url, name)) != name:
            place = environments_of(main)[name].places["url"]
            yield Problem(f"environments.{name}: has the same `url` as {first}. Each needs its own.", place)


def _variables(document: dict[str, Any], problems: list[Problem]) -> dict[str, Any]:
    variables = document.get("vars", {})
    if not isinstance(variables, dict):
        problems.append(Problem("vars: must be a mapping of `name: value` lines.", place_of(document, "vars")))
        return {}
    for name, value in variables.items():
        if value is None:
            problems.append(Problem(f'vars.{name}: has no value. For empty text write "".', place_of(variables, name)))
    data: dict[str, Any] = as_data(variables, as_typed=True)
    return data


def _entries(document: dict[str, Any], key: str) -> list[tuple[str, Place | None]] | None:
    entries = document.get(key, [])
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        return None
    return [(str(entry), place_of(entries, index)) for index, entry in enumerate(entries)]


def _read_unmanaged(desired: Desired, document: dict[str, Any]) -> Iterator[Problem]:
    entries = _entries(document, "unmanaged")
    if entries is None:
        yield Problem("unmanaged: must be a list of addresses or patterns.", place_of(document, "unmanaged"))
    for text, place in entries or ():
        try:
            pattern = Patterns([text])
        except ReconcilerError as error:
            yield Problem(f"unmanaged: {error}", place)
            continue
        address = () if "*" in text else parse_address(text)
        if (kind := kind_at(address)) and not kind.naming.may_be_live(address[-1]):
            yield Problem(f'unmanaged: {text} is an alias, which Coder does not know. Write "provider/model".', place)
        elif any(pattern.fit(kind.path) for kind in all_kinds()):
            desired.unmanaged.append(text)
        else:
            near = suggestion(text, (".".join(kind.path) for kind in all_kinds()))
            yield Problem(f"unmanaged: {text} can match nothing.{near}", place)
    unmanaged = Patterns(desired.unmanaged)
    for item in desired.items() if unmanaged else ():
        if unmanaged.cover_literally(item.address) and item.key != "*":
            yield item.problem("is both declared and `unmanaged`. Remove one of the two.")


def _read_absent(desired: Desired, document: dict[str, Any]) -> Iterator[Problem]:
    entries = _entries(document, "absent")
    if entries is None:
        yield Problem("absent: must be a list of addresses.", place_of(document, "absent"))
    declared = {item.address for item in desired.items()} if entries else set()
    unmanaged = Patterns(desired.unmanaged)
    for text, place in entries or ():
        try:
            address = parse_address(text)
        except ReconcilerError as error:
            yield Problem(f"absent: {error}", place)
            continue
        kind = kind_at(address)
        if not kind or kind.undeclared is Undeclared.IGNORED:
            yield Problem(f"absent: {text} is not the address of something that can be deleted.", place)
        elif address in declared or unmanaged.cover_literally(address):
            yield Problem(f"absent: {text} is also declared or `unmanaged`. Remove one of the two.", place)
        else:
            desired.absent.append(address)
            if organization := organization_of(address):
                desired.organizations.setdefault(organization, place)


def _dangling(desired: Desired, broken: set[Address]) -> Iterator[Problem]:
    """References that no server could satisfy. An id stands for something that was deleted, as an import found it."""
    declared = {item.address for item in desired.items()} | broken
    unmanaged = Patterns(desired.unmanaged)
    for item in desired.items():
        used, address = kind_of(item).uses, item.reference
        if not used or not address or address in declared or is_id(address[-1]):
            continue
        section = used.section_at(address)
        siblings = desired.sections.get(section)
        if used.naming.may_be_live(address[-1]) and (siblings is None or unmanaged.cover(address)):
            continue
        near = suggestion(address[-1], (other[-1] for other in declared if other[:-1] == section.address))
        if alias := dict(zip(used.naming.live_keys(siblings or []), siblings or (), strict=True)).get(address[-1]):
            fix = f"Write its key here: {alias.key}."
        elif used.naming.may_be_live(address[-1]):
            fix = f"It would be deleted if it is live. Declare it, or list it under `unmanaged`.{near}"
        else:
            fix = f"Declare it, or name one that is live as provider/model.{near}"
        yield item.problem(f"uses {format_address(address)}, which is not declared. {fix}")
