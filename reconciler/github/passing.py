"""Which of a file's secret variables the repository's workflows do not pass to the action."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from reconciler.base.errors import Invalid, Place, Problem
from reconciler.base.redact import texts_in
from reconciler.base.words import listed
from reconciler.config.desired import DEFAULT_FILE, Desired
from reconciler.config.files import YAML_SUFFIXES, Files, Unreadable, repository_root
from reconciler.yaml_text.reader import place_of, read_yaml

FOLDER = ".github/workflows"
_EXPRESSION = "${{"


class Step(NamedTuple):
    """A use of the action that reaches Coder, in a workflow that `init` wrote or in the user's own."""

    job: str
    position: int
    place: Place | None
    environments: list[str | None]
    """Those of the file that it may be for."""
    missing: list[str]


class Workflow(NamedTuple):
    path: Path
    text: str
    steps: list[Step]


class Survey(NamedTuple):
    workflows: list[Workflow]
    """Those with a step for the file."""
    unread: list[Problem]


def repository_of(config: Path) -> Path:
    """Before `git init`, the working folder is the repository to be."""
    folder, here = config.parent.resolve(), Path.cwd().resolve()
    return repository_root(folder) or (here if folder.is_relative_to(here) else folder)


def inside(root: Path, path: Path | str) -> str:
    """The path as a workflow names it."""
    return (Path(path).parent.resolve() / Path(path).name).relative_to(root).as_posix()


def survey(config: Path, loaded: Sequence[Desired]) -> Survey:
    root = repository_of(config)
    files, found = Files(root / DEFAULT_FILE), Survey([], [])
    for name in sorted(os.path.relpath(path) for path in root.glob(f"{FOLDER}/*") if path.suffix in YAML_SUFFIXES):
        try:
            text = files.text(name, exact=True)
            data = read_yaml(files.text(name), name, repeated := list[Problem]())
        except Unreadable as error:
            found.unread.append(Problem(f"{name} {error}"))
        except Invalid as error:
            found.unread.append(error.problems[0])
        else:
            if steps := list(_steps(_mapping(data), inside(root, config), loaded)):
                found.unread.extend(repeated)
                found.workflows.append(Workflow(Path(name), text, steps))
    return found


def warnings_about_workflows(config: Path, loaded: Sequence[Desired]) -> list[str]:
    if not any(desired.variables() for desired in loaded):
        return []
    found = survey(config, loaded)
    command = shlex.join(
        ["reconciler", "init", "--update", *([] if config == Path(DEFAULT_FILE) else ["-c", str(config)])]
    )
    return [f"{problem} Its variables were not checked." for problem in found.unread] + [
        f"{step.place}: the job {step.job} does not pass {listed(step.missing)}. Run `{command}`."
        for workflow in found.workflows
        for step in workflow.steps
        if step.missing
    ]


def _steps(workflow: dict[str, Any], config: str, loaded: Sequence[Desired]) -> Iterator[Step]:
    for name, job in _mapping(workflow.get("jobs")).items():
        steps = _mapping(job).get("steps")
        # An earlier step that names a variable is taken to export it, as one that reads a secret store does.
        earlier: set[str] = set()
        for position, step in enumerate(map(_mapping, steps) if isinstance(steps, list) else ()):
            levels = [holder.get("env") for holder in (workflow, job, step)]
            passed = earlier.union(*map(_mapping, levels))
            inputs = _mapping(step.get("with"))
            if not _reaches_coder(inputs, passed):
                earlier.update(re.findall(r"\w+", " ".join(texts_in(step))))
            elif os.path.normpath(str(inputs.get("config") or DEFAULT_FILE)) == os.path.normpath(config):
                named = str(inputs.get("environment") or "")
                served = [one for one in loaded if _EXPRESSION in named or named == (one.environment or "")]
                computed = any(isinstance(level, str) for level in levels)
                missing = set() if computed else {variable for one in served for variable in one.variables()} - passed
                environments = [one.environment for one in served]
                yield Step(name, position, place_of(steps, position), environments, sorted(missing))


def _reaches_coder(inputs: dict[str, Any], passed: set[str]) -> bool:
    """The action lives under any name, so it is known by its inputs. Another with a `command` must get no secret."""
    command, live = inputs.get("command"), str(inputs.get("live") or "false").lower() != "false"
    needs_server = command in ("apply", "drift", "import") or (command == "plan" and live)
    return needs_server and ("record-key" in inputs or "CODER_SESSION_TOKEN" in passed)


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
