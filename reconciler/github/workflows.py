"""The four workflows, fitted to one configuration."""

import json
import re
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import jinja2
import yaml

from reconciler.base.errors import ReconcilerError
from reconciler.base.words import slug
from reconciler.config.desired import DEFAULT_FILE, Desired
from reconciler.github.passing import FOLDER

PLACEHOLDER = "OWNER/REPO@REF"
FLOWS = ("plan", "apply", "drift", "import")


class ApplyJob(NamedTuple):
    """One of the file's environments, or the file itself if it has none."""

    name: str | None
    job: str
    github_environment: str
    variables: list[str]


class Workflows(NamedTuple):
    config: str
    """Relative to the repository."""
    stages: list[ApplyJob]
    organization: str | None
    action: str
    branch: str
    enterprise_server: bool
    only: str | None
    """The one environment that they are limited to."""

    def files(self) -> dict[str, str]:
        """Contents by path. A second file in the repository gets workflows under other names."""
        if not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+", self.action, re.ASCII):
            raise ReconcilerError(f"--action takes {PLACEHOLDER}, where REF is a commit or a tag.")
        own = re.sub(rf"(^|/){re.escape(DEFAULT_FILE)}$|\.ya?ml$", "", self.config)
        stem = _slug("coder-agents", own, self.only)
        values = self._asdict() | {"stem": stem, "label": " ".join(filter(None, ["Coder Agents", own, self.only]))}
        return {f"{FOLDER}/{stem}-{flow}.yml": from_template(f"{flow}.yml", **values) for flow in FLOWS}


def stages_of(loaded: Sequence[Desired], organization: str | None) -> list[ApplyJob]:
    stages: list[ApplyJob] = []
    for desired in loaded:
        name = desired.environment
        stage = ApplyJob(name, _slug("apply", name), _slug("coder", organization, name), desired.variables())
        if twin := next((other for other in stages if other.job == stage.job), None):
            raise ReconcilerError(f"GitHub could not tell the environments {twin.name} and {name} apart. Rename one.")
        stages.append(stage)
    return stages


def installed_from() -> str | None:
    """The action's reference, if this package was installed from a repository on GitHub."""
    try:
        origin = json.loads(metadata.distribution("coder-reconciler").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    found = re.fullmatch(r"\w+://(?:[^/]*@)?github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?", origin.get("url", ""))
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"{found[1]}@{commit}" if found and commit else None


def from_template(name: str, /, **values: object) -> str:
    return _templates().get_template(f"{name}.j2").render(values)


@cache
def _templates() -> jinja2.Environment:
    """Templates mark values as <<name>> and statements as <% ... %>, since GitHub has the braces."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["scalar"] = _scalar
    return templates


def _slug(*parts: str | None) -> str:
    return slug("-".join(filter(None, parts)))


def _scalar(text: str) -> str:
    """A workflow has no way to quote `${{`, so what is not plainly a name is refused."""
    if not re.fullmatch(r"\w[\w ./-]*|\.[\w./-]+", text):
        raise ReconcilerError(f"{text} cannot go in a workflow. Use letters, digits, spaces and . _ - / only.")
    return text if yaml.safe_load(text) == text else json.dumps(text, ensure_ascii=False)
