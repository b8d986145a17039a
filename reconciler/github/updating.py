"""`init --update`: adds the variables that the workflows do not pass, and changes no other character."""

import json
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reconciler.base.errors import Invalid, Problem, ReconcilerError
from reconciler.base.terminal import say, show, visible_line
from reconciler.base.words import listed
from reconciler.base.writing import write_private
from reconciler.github.passing import FOLDER, Step, Workflow, survey
from reconciler.operations.validate import load_all
from reconciler.yaml_editor.editor import edited
from reconciler.yaml_editor.source import Source


class UpdatedWorkflows(NamedTuple):
    changed: list[Workflow]
    unserved: list[str]
    """The file's environments that no workflow has a step for."""


def update_workflows(config: Path, environment: str | None) -> UpdatedWorkflows:
    """All of the workflows or, if one cannot be read or edited, none."""
    loaded = load_all(config, environment)
    workflows, unread = survey(config, loaded)
    if unread:
        raise Invalid(unread)
    if not workflows:
        raise ReconcilerError(f"No workflow in {FOLDER} runs {config}. Leave out --update to write them.")
    changed = [workflow for workflow in workflows if any(step.missing for step in workflow.steps)]
    texts = {workflow.path.resolve(): _with_variables(workflow) for workflow in changed}
    for path, text in texts.items():
        write_private(path, text, stat.S_IMODE(path.stat().st_mode))
    served = {name for workflow in workflows for step in workflow.steps for name in step.environments}
    return UpdatedWorkflows(
        changed, [one.environment or str(config) for one in loaded if one.environment not in served]
    )


def _with_variables(workflow: Workflow) -> str:
    """Steps that share lines through an anchor are edited only if each of them wants the same."""
    name, text = str(workflow.path), workflow.text
    steps = [step for step in workflow.steps if step.missing]
    wanted = json.loads(json.dumps(Source(name, text).data))  # a copy in which nothing is shared
    for step in steps:
        lines = {variable: f"${{{{ secrets.{variable} }}}}" for variable in step.missing}
        holder = wanted["jobs"][step.job]["steps"][step.position]
        if not isinstance(holder.get("env") or {}, dict):
            raise Invalid([Problem("this step's `env` must be a mapping of `NAME: value` lines.", step.place)])
        holder["env"] = (holder.get("env") or {}) | lines
        if source := _rooted_at(Source(name, text), step):
            text = edited(source, {("env", variable): value for variable, value in lines.items()})
    if Source(name, text).data != wanted:
        raise Invalid(
            Problem(
                f"add {listed(step.missing)} under `env` yourself: an edit would change more, as through an anchor.",
                step.place,
            )
            for step in steps
        )
    return text


def _rooted_at(source: Source, step: Step) -> Source | None:
    """The editor follows keys from the root, and a step is in a list. None if its `env` is written elsewhere."""
    node = source.root
    for key in ("jobs", step.job, "steps"):
        if not node.entries or key not in node.entries:
            return None
        node = node.entries[key].value
    if not node.items:
        return None
    source.root = node = node.items[step.position]
    return source if node.entries and not ("env" in node.entries and node.entries["env"].value.alias) else None


def show_updated(done: UpdatedWorkflows) -> None:
    lines = [f"Added {_missing(workflow.steps)} to {workflow.path}" for workflow in done.changed]
    steps = [step for workflow in done.changed for step in workflow.steps if step.missing]
    for name in dict.fromkeys(name for step in steps for name in step.environments):
        secrets = _missing([step for step in steps if name in step.environments])
        lines.append(f"On GitHub, the environment{f' for {name}' if name else ''} needs a secret for {secrets}.")
    show("\n".join(map(visible_line, lines or ["Each job already passes the variables that it needs."])))
    if done.unserved:
        say(
            f"Warning: no job runs {listed(done.unserved)}. For new jobs, delete the workflows, run `reconciler init`, "
            "and take your own edits back from git."
        )


def _missing(steps: Sequence[Step]) -> str:
    return ", ".join(sorted({name for step in steps for name in step.missing}))
