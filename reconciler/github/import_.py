"""Opens a pull request with the live configuration."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from reconciler.base.errors import ReconcilerError
from reconciler.base.terminal import say, visible_line
from reconciler.config.desired import Desired
from reconciler.config.load import load
from reconciler.engine.plan import Note, Plan
from reconciler.github.job import Job, variable
from reconciler.github.posts import BODY_LIMIT, body, digest
from reconciler.github.record import Records
from reconciler.operations.connection import Connection
from reconciler.operations.history import history_of
from reconciler.operations.import_ import import_files
from reconciler.operations.import_update import update_files
from reconciler.render.markdown import render_blocks
from reconciler.render.output import Output
from reconciler.render.sections import Block

_NO_CHECKS = "If no checks have started, approve this pull request's workflows, or else close and reopen it."


class _Proposal(NamedTuple):
    files: list[Path]
    variables: list[str]
    adopted: list[str]
    notes: list[Note]
    left: Plan | None = None
    """The drift that stays."""


def propose_import(job: Job) -> int:
    if job.git.tip(variable("GITHUB_REF_NAME")) != job.git.head():
        raise ReconcilerError("The branch has moved past this commit. Start a new run in place of this one.")
    desired = _declared(job)
    proposal = _update(job, desired) if desired else _import_anew(job)
    for address, text in proposal.notes:
        job.annotate("warning", f"{address}: {text}")
    blocks = {
        "Taken from the deployment": proposal.adopted,
        "To do by hand": [f"{address}: {text}" for address, text in proposal.notes],
        "Secret variables for the GitHub environment and `env:`, needed only to send a secret": proposal.variables,
    }
    shown = [Block(title, list(map(visible_line, entries))) for title, entries in blocks.items()]
    opening = [job.heading("Import into", job.environment), *render_blocks(shown, BODY_LIMIT // 2)]
    job.summarize(*opening)
    if proposal.left:
        Output().plan(proposal.left)
        job.publish("Drift that stays in", [proposal.left])
    job.output("changed", bool(proposal.files))
    if not proposal.files:
        job.annotate("notice", "No file changed, so there is no pull request.")
        return 0
    text = body(job, opening, proposal.left, [_NO_CHECKS]) if proposal.left else "\n\n".join([*opening, _NO_CHECKS])
    url = _open(job, proposal.files, text)
    say(f"The pull request is {url}")
    job.summarize(f"Review it in [the pull request]({url}).")
    job.output("pull-request", url)
    return 0


def _declared(job: Job) -> Desired | None:
    """None if there is no file, or one that says nothing, as `init` writes it."""
    if not (job.environment or job.config.exists()):
        return None
    desired = load(job.config, job.environment)
    return None if desired.is_blank and not job.environment else desired


def _import_anew(job: Job) -> _Proposal:
    """The starter files are replaced: the pull request shows that, and git keeps them."""
    with tempfile.TemporaryDirectory(dir=variable("RUNNER_TEMP")) as folder:
        imported = import_files(Path(folder, job.config.name), job.targets, Connection())
        files = [job.config.parent / path.relative_to(folder) for path in imported.files]
        for source, path in zip(imported.files, files, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            shutil.copyfile(source, path)
    return _Proposal(files, imported.variables, list(map(job.in_repository, files)), imported.warnings)


def _update(job: Job, desired: Desired) -> _Proposal:
    job.git.deepen()
    record = Records(job, desired).read()
    updated = update_files(
        job.config,
        job.environment,
        job.targets,
        Connection(),
        lambda file: history_of(file, record) if record else None,
    )
    return _Proposal(
        list(updated.files),
        list(updated.variables),
        [change.name for change in updated.folded],
        [Note(change.name, reason) for change, reason in updated.left],
        updated.plan._replace(changes=[change for change, _ in updated.left]) if updated.left else None,
    )


def _open(job: Job, files: list[Path], text: str) -> str:
    """The branch is named after its content, so a second run finds it, and nobody's commits are pushed over."""
    git, base = job.git, variable("GITHUB_REF_NAME")
    tree = git.tree_with(files)
    branch = f"reconciler/import-{digest(base, tree)}"
    title = visible_line(f"Adopt the live configuration in {job.subject(job.environment)}")[:200]
    if not git.tip(branch):
        git.push_tree(tree, title, branch)
    head = f"{variable('GITHUB_REPOSITORY').partition('/')[0]}:{branch}"
    pull = next(job.api.rows("pulls", state="open", head=head), None)
    pull = pull or job.api.call("POST", "pulls", {"title": title, "head": branch, "base": base, "body": text})
    return str(pull["html_url"])
