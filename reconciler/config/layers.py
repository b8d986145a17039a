"""Puts a configuration's files and one of its environments together into one document."""

import os
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from reconciler.base.address import ORGANIZATIONS
from reconciler.base.errors import Invalid, Place, Problem, ReconcilerError
from reconciler.base.words import listed, suggestion
from reconciler.coder.credentials import normal_url
from reconciler.config.backups import BACKUP_FILE
from reconciler.config.files import Files, Unreadable
from reconciler.config.merging import merge
from reconciler.config.stacks import BASELINES, ENVIRONMENTS, Stack, Stacks, without_extensions
from reconciler.yaml_text.reader import Map, mapping_at, read_yaml


class Composed(NamedTuple):
    document: Map
    stacks: dict[str, Stack]
    """Where each organization's block came from."""


def read_main(files: Files, problems: list[Problem]) -> Map:
    name = str(files.config)
    try:
        document, repeated = _parsed(files.text(name), name)
    except Unreadable as error:
        raise ReconcilerError(f"{name} {error}{_where_else(files)}") from None
    problems += repeated
    if not isinstance(document, Map):
        raise Invalid([Problem("the file must be a mapping that starts with `version: 1`.", Place(name, 1))])
    if "sha256" in document and "objects" in document:
        raise ReconcilerError(f"{name} is a backup. To undo with it, name it {BACKUP_FILE}, and run `apply -c` on it.")
    return without_extensions(document)


@lru_cache(maxsize=2)
def _parsed(text: str, name: str) -> tuple[object, list[Problem]]:
    """Each environment reads the same text, and so does the base if only a prompt changed. The result is shared."""
    problems: list[Problem] = []
    return read_yaml(text, name, problems), problems


def _where_else(files: Files) -> str:
    if files.config.exists():
        return ""
    folders = (folder for folder in files.config.resolve().parents if folder.is_relative_to(files.root))
    if above := next((path for folder in folders if (path := folder / files.config.name).is_file()), None):
        return f" Did you mean -c {os.path.relpath(above)}?"
    return " Write one with `reconciler import` or `reconciler init`, or name it with -c."


def environments_of(document: Map) -> dict[str, Map]:
    """In declared order."""
    if ENVIRONMENTS not in document:
        return {}
    environments = document[ENVIRONMENTS]
    if not isinstance(environments, Map):
        raise Invalid([Problem("environments: must be a mapping of names.", document.places[ENVIRONMENTS])])
    problems = []
    for name, overlay in environments.items():
        if not isinstance(overlay, Map) or not overlay.get("url"):
            problems.append(
                Problem(f"environments.{name}: each environment needs its own `url`.", environments.places[name])
            )
        elif ENVIRONMENTS in overlay:
            problems.append(Problem(f"environments.{name}: environments do not nest.", overlay.places[ENVIRONMENTS]))
    if problems:
        raise Invalid(problems)
    return environments


def compose(document: Map, environment: str | None, files: Files, problems: list[Problem]) -> Composed:
    environments = environments_of(document)
    if environment is None and environments:
        raise ReconcilerError(f"{files.config} has environments, so choose one with --env: {', '.join(environments)}.")
    if environment is not None and environment not in environments:
        known = f"It has {listed(environments)}." if environments else "It has none, so leave out --env."
        raise ReconcilerError(
            f"{files.config} has no environment {environment}. {known}{suggestion(environment, environments)}"
        )
    overlay = Map() if environment is None else without_extensions(environments[environment])
    stacks = Stacks(document, overlay, environment, files, problems).organizations()
    merged = merge(Map.of(document, ENVIRONMENTS, BASELINES), Map.of(overlay, BASELINES))
    if stacks:
        merged[ORGANIZATIONS] = Map.of(mapping_at(merged, ORGANIZATIONS))
        merged[ORGANIZATIONS].update({name: stack.merged() for name, stack in stacks.items()})
    return Composed(merged, stacks)


def urls_of(document: Map) -> dict[str, str]:
    """Of each environment, spelt so that they can be compared."""
    return {name: _spelt(str(overlay["url"])) for name, overlay in environments_of(document).items()}


def _spelt(url: str) -> str:
    with suppress(ValueError):
        url = normal_url(url)
    return url.lower().rstrip("/")
