"""Runs every rule over a repository."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from reconciler.base.errors import ReconcilerError
from reconciler.base.secret_forms import credentials_by_form
from reconciler.base.words import count, suggestion
from reconciler.lint.findings import RULES, Finding, line_at
from reconciler.lint.instructions import check_instructions
from reconciler.lint.mcp_file import ServerEntry, read_servers
from reconciler.lint.mcp_servers import check_server
from reconciler.lint.placement import Placement
from reconciler.lint.repository import Repository
from reconciler.lint.skills import check_skill
from reconciler.lint.snapshot import MAX_RESOURCES, Category, Resource, Snapshot
from reconciler.lint.text import check_characters

_REFUSED_ABOVE = 1000


class Report(NamedTuple):
    """The files of `findings` are relative to `root`, which is as the user gave it."""

    root: Path
    files: int
    findings: list[Finding]
    top: Path | None
    """The top of the git repository, if `root` is below it."""

    def total(self, level: str) -> int:
        return sum(finding.level == level for finding in self.findings)


def lint(root: Path, disabled: Iterable[str] = ()) -> Report:
    off = {_known(rule.strip()) for rules in disabled for rule in rules.split(",")}
    snapshot = Snapshot(Repository(root))
    findings = {finding for finding in check(snapshot) if finding.rule not in off}
    return Report(
        root, len({resource.file for resource in snapshot.resources}), sorted(findings), snapshot.repository.top()
    )


def check(snapshot: Snapshot) -> Iterator[Finding]:
    yield from snapshot.findings
    yield from Placement(snapshot).check()
    yield from check_instructions(snapshot)
    yield from _shadowed(snapshot)
    servers: list[ServerEntry] = []
    for resource in snapshot.resources:
        if resource.text is None:
            continue
        findings: list[Finding] = []
        if resource.kind is Category.MCP:
            servers, findings = read_servers(resource.file, resource.text)
            findings += [
                finding for server in servers for finding in check_server(snapshot.repository, resource.file, server)
            ]
        else:
            findings += check_characters(resource.file, resource.text, sanitized=resource.kind is Category.INSTRUCTIONS)
        if resource.skill:
            findings += check_skill(snapshot.repository, resource.file, resource.text, resource.skill)
        yield from findings
        yield from _credentials(resource.file, resource.text, findings)
    yield from _counts(snapshot.resources, len(servers))


def _known(rule: str) -> str:
    if rule in RULES:
        return rule
    hint = suggestion(rule, RULES) or f" The rules are: {', '.join(sorted(RULES))}."
    raise ReconcilerError(f'There is no rule "{rule}".{hint}')


def _shadowed(snapshot: Snapshot) -> Iterator[Finding]:
    """A link or an exact copy loses nothing."""
    winners = snapshot.skills()
    for resource in snapshot.loaded(Category.SKILL):
        if (skill := resource.skill) and (winner := winners[skill.name]).text != resource.text:
            message = f"{winner.source} has the same name and comes first, so the agent never sees this version."
            fix = "Rename or remove one of the two."
            yield Finding(resource.file, skill.line_of("name"), "skill-shadowed", message, fix)


def _credentials(file: str, text: str, reported: list[Finding]) -> Iterator[Finding]:
    lines = {finding.line for finding in reported if finding.rule == "credential"}
    for kind, found in credentials_by_form(text):
        if (line := line_at(text, found.start())) not in lines:
            message = f"This looks like {kind}, which anyone with the repository can use."
            yield Finding(file, line, "credential", message, "Revoke it, and keep the new one in a user secret.")


def _counts(resources: list[Resource], servers: int) -> Iterator[Finding]:
    """Each server takes a slot too, after all the files."""
    total = len(resources) + servers
    if lost := min(servers, max(total - MAX_RESOURCES, 0)):
        message = f"Coder takes at most {MAX_RESOURCES} files and servers, so it drops {count(lost, 'server')}."
        yield Finding(resources[-1].file, 1, "too-many-resources", message, "Merge or remove skills.")
    if total > _REFUSED_ABOVE:
        message = f"With {total:,} files and servers, over {_REFUSED_ABOVE:,}, Coder refuses every one of them."
        yield Finding(resources[-1].file, 1, "snapshot-refused", message, "Merge or remove skills.")
