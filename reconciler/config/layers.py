"""Puts a configuration's files and one of its environments together into one document."""

import os
from typing import Any

from reconciler.base.address import ORGANIZATIONS
from reconciler.base.errors import Invalid, Place, Problem, ReconcilerError
from reconciler.base.words import listed, suggestion
from reconciler.config.files import YAML_SUFFIXES, Files, Unreadable
from reconciler.config.yaml_reader import Map, place_of, read_yaml

ENVIRONMENTS = "environments"


def read_main(files: Files, problems: list[Problem]) -> Map:
    name = str(files.config)
    try:
        document = read_yaml(files.text(name), name, problems)
    except Unreadable as error:
        raise ReconcilerError(f"{name} {error}{_where_else(files)}") from None
    if not isinstance(document, Map):
        raise Invalid([Problem("the file must be a mapping that starts with `version: 1`.", Place(name, 1))])
    return _without_extensions(document)


def _where_else(files: Files) -> str:
    if files.config.exists():
        return ""
    folders = (folder for folder in files.config.resolve().parents if folder.is_relative_to(files.root))
    if above := next((path for folder in folders if (path := folder / files.config.name).is_file()), None):
        return f" Did you mean -c {os.path.relpath(above)}?"
    return " Write one with `reconciler import` or `reconciler init`, or name it with -c."


def _without_extensions(document: Map) -> Map:
    return Map.of(document, *(key for key in document if key.startswith("x-")))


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


def compose(document: Map, environment: str | None, files: Files, problems: list[Problem]) -> Map:
    environments = environments_of(document)
    if environment is None and environments:
        raise ReconcilerError(f"{files.config} has environments, so choose one with --env: {', '.join(environments)}.")
    if environment is not None and environment not in environments:
        known = f"It has {listed(environments)}." if environments else "It has none, so leave out --env."
        raise ReconcilerError(
            f"{files.config} has no environment {environment}. {known}{suggestion(environment, environments)}"
        )
    base = Map.of(document, ENVIRONMENTS)
    if environment is None:
        return _with_organization_files(base, files, problems)
    overlay = _without_extensions(environments[environment])
    if isinstance(ours := base.get(ORGANIZATIONS), Map) and isinstance(theirs := overlay.get(ORGANIZATIONS), Map):
        # An environment that names another file for an organization means that file alone.
        base[ORGANIZATIONS] = Map.of(ours, *(key for key in theirs if _names_file(theirs[key])))
    return _merge(*(_with_organization_files(layer, files, problems) for layer in (base, overlay)))


def _names_file(block: Any) -> bool:
    return isinstance(block, Map) and "file" in block


def _with_organization_files(document: Map, files: Files, problems: list[Problem]) -> Map:
    if not isinstance(document.get(ORGANIZATIONS), Map):
        return document
    document = Map.of(document)
    organizations = document[ORGANIZATIONS] = Map.of(document[ORGANIZATIONS])
    for key, block in organizations.items():
        if not _names_file(block):
            continue
        place, organizations[key] = block.places["file"], Map()
        if len(block) > 1 or not isinstance(block["file"], str):
            problems.append(Problem(f"organizations.{key}: `file` takes a path, and no other key beside it.", place))
            continue
        path = files.locate(block["file"], place.file)
        try:
            content = read_yaml(files.text(path, YAML_SUFFIXES), path, problems)
        except Unreadable as error:
            problems.append(Problem(f"organizations.{key}: {path} {error}", place))
        except Invalid as error:
            problems += error.problems
        else:
            if isinstance(content, Map):
                organizations[key] = _without_extensions(content)
            else:
                problems.append(
                    Problem("this file must hold one organization's block. For none, write {}.", Place(path, 1))
                )
    return document


def _merge(base: Map, overlay: Map) -> Map:
    merged = Map.of(base)
    for key, value in overlay.items():
        if value is None and key not in overlay.blank:
            merged.pop(key, None)
            continue
        below, place = merged.get(key), place_of(merged, key)
        merged.take(overlay, key)
        if isinstance(value, Map):
            merged[key] = _merge(below if isinstance(below, Map) else Map(), value)
            merged.places[key] = place or merged.places[key]
    return merged
