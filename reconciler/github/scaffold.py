"""`init`: a starter file, a prompt, the workflows and `.prettierignore`. It replaces only its placeholder."""

import os
import re
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from reconciler.base.address import organization_of
from reconciler.base.errors import ReconcilerError
from reconciler.base.git import Git
from reconciler.base.terminal import say, show, visible_line
from reconciler.base.words import listed
from reconciler.base.writing import write_new, write_private
from reconciler.coder.text import is_name
from reconciler.config.desired import Desired
from reconciler.config.files import TEXT_SUFFIXES
from reconciler.config.schema import SCHEMA_FILE, SCHEMA_LINE, json_schema
from reconciler.engine.scope import DEFAULT, declared_sections
from reconciler.github.passing import inside, repository_of, warnings_about_workflows
from reconciler.github.workflows import PLACEHOLDER, Workflows, from_template, installed_from, stages_of
from reconciler.operations.validate import load_all

PROMPT_FILE = "system-prompt.md"
_UNNAMED = f"uses: {PLACEHOLDER}".encode()


class Initialized(NamedTuple):
    written: list[Path]
    kept: list[Path]
    workflows: Workflows
    is_starter: bool
    has_placeholder: bool
    warnings: list[str]


def initialize(
    config: Path,
    environment: str | None,
    organization: str | None,
    action: str | None,
    branch: str | None,
    enterprise_server: bool,
) -> Initialized:
    if organization is not None and not is_name(organization):
        raise ReconcilerError("--organization takes an organization's name: letters, digits and single hyphens.")
    root = repository_of(config)
    contents: dict[Path, str] = {}
    is_starter = not (os.path.lexists(config) or environment)
    if is_starter:
        values = {"organization": organization, "schema_line": SCHEMA_LINE, "prompt": PROMPT_FILE}
        contents[config] = from_template("starter.yaml", **values)
        contents[config.parent / PROMPT_FILE] = from_template("starter.md", **values)
        contents[config.parent / SCHEMA_FILE] = json_schema()
        loaded, texts = [Desired()], [inside(root, config.parent / PROMPT_FILE)]
    else:
        loaded = load_all(config, environment)
        texts = [
            inside(root, path) for desired in loaded for path in desired.sources if path.lower().endswith(TEXT_SUFFIXES)
        ]
    if organization:
        _require_only(organization, loaded)

    workflows = Workflows(
        inside(root, config),
        stages_of(loaded, organization),
        organization,
        action or installed_from() or PLACEHOLDER,
        branch or (_default_branch(Git(root)) if (root / ".git").exists() else "main"),
        enterprise_server,
        environment,
    )
    top = Path(os.path.relpath(root))
    flows = {top / name: text for name, text in workflows.files().items()}
    contents |= flows
    kept = [path for path in contents if os.path.lexists(path)]
    new = {path: text for path, text in contents.items() if path not in kept}
    write_new(new)
    unnamed = [path for path in flows if path.is_file() and _UNNAMED in path.read_bytes()]
    named = [] if workflows.action == PLACEHOLDER else unnamed
    for path in named:
        text = path.read_bytes().replace(_UNNAMED, f"uses: {workflows.action}".encode())
        write_private(path.resolve(), text.decode(), stat.S_IMODE(path.stat().st_mode))
    ignore = top / ".prettierignore"
    written = [*new, *named, *([ignore] if _ignore(ignore, texts) else ())]
    kept = [path for path in kept if path not in named]
    return Initialized(written, kept, workflows, is_starter, unnamed != named, warnings_about_workflows(config, loaded))


def _require_only(organization: str, loaded: Sequence[Desired]) -> None:
    """Without a server, `default` may be any one organization."""
    sections = (section.address for desired in loaded for section in declared_sections(desired))
    keys = {address: (organization_of(address) or "").lower() for address in sections}
    own = organization.lower() if organization.lower() in keys.values() else DEFAULT
    outside = {".".join(address[:2]) for address, key in keys.items() if key != own}
    if outside:
        raise ReconcilerError(
            f"{loaded[0].name} declares {listed(sorted(outside))}, which an admin of {organization} cannot manage. "
            "Leave out --organization, or give the organization a file of its own with -c."
        )


def _default_branch(git: Git) -> str:
    if remote := git.ask("symbolic-ref", "refs/remotes/origin/HEAD"):
        return remote.removeprefix("refs/remotes/origin/")
    usual = git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/main", "refs/heads/master").split()
    return next(iter(usual), git("branch", "--show-current") or "main")


def _ignore(file: Path, paths: Iterable[str]) -> bool:
    """Prettier would rewrite a prompt's lists and emphasis, and so change what agents are told."""
    before = file.read_bytes() if file.exists() else b""
    patterns = (os.fsencode("/" + re.sub(r"[][*?\\]", r"\\\g<0>", path)) for path in dict.fromkeys(paths))
    missing = [pattern for pattern in patterns if pattern not in before.splitlines()]
    if missing:
        gap = [b""] if before and not before.endswith(b"\n") else []
        with file.open("ab") as stream:
            stream.write(b"\n".join([*gap, b"# Coder Agents read these as they are written.", *missing, b""]))
    return bool(missing)


def show_initialized(done: Initialized) -> None:
    workflows = done.workflows
    lines = [*(f"Wrote {path}" for path in done.written), *(f"Kept {path}, which exists" for path in done.kept)]
    whose = f"an admin of {workflows.organization}" if workflows.organization else "an owner"
    for stage in workflows.stages:
        lines += [
            "",
            f"On GitHub, make the environment {stage.github_environment}, limited to {workflows.branch}, with:",
        ]
        lines += [
            "  variable  CODER_URL",
            f"  secret    CODER_SESSION_TOKEN  a token of {whose}",
            "  secret    APPLY_RECORD_KEY     from `openssl rand -hex 32`",
            *(f"  secret    {name}" for name in stage.variables),
        ]
    if done.has_placeholder:
        lines += [
            "",
            "The workflows cannot run yet: this copy was not installed from GitHub, so they do not name the action.",
            f"Run this again with --action {PLACEHOLDER}, which is the action's repository and commit.",
        ]
    if done.is_starter:
        lines += [
            "",
            f"{workflows.config} manages nothing yet, so merging it changes nothing.",
            "Then run the import workflow to start from what is live, or uncomment what git should own.",
        ]
    show("\n".join(map(visible_line, lines)))
    for warning in done.warnings:
        say(f"Warning: {warning}")
