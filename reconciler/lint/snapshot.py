"""What a workspace agent finds when the repository is its working directory, and which of it reaches a chat."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from reconciler.base.words import count
from reconciler.coder.skills import MAX_CONTENT_BYTES, Skill
from reconciler.lint.findings import Finding
from reconciler.lint.repository import Repository, join
from reconciler.lint.skills import load_skill

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".cursorrules")
MCP_FILE = ".mcp.json"
SKILL_FILE = "SKILL.md"
CONTAINERS = (".agents/skills", ".claude/skills", ".codex/skills", "skills")

MAX_RESOURCES = 500
MAX_TOTAL_BYTES = 2_097_152

_SCAN_ROOTS = ("", ".agents/skills")
# Coder starts the servers of a `.mcp.json` of any size, so this limit is ours.
_MAX_MCP_BYTES = 262_144


class Category(IntEnum):
    INSTRUCTIONS = 1
    SKILL = 2
    MCP = 3


@dataclass
class Resource:
    """`source` is what Coder sorts by: for a skill, its folder. `file` is where the text is, with links resolved."""

    kind: Category
    source: str
    file: str
    size: int = 0
    text: str | None = None
    skill: Skill | None = None
    ok: bool = False


class Snapshot:
    """`findings` says why each resource that is not `ok` was dropped. `containers` have their links resolved."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.findings: list[Finding] = []
        self.containers: set[str] = set()
        found: dict[tuple[Category, bytes], Resource] = {}
        for root in _SCAN_ROOTS:
            for resource in self._scan(root):
                found.setdefault((resource.kind, os.fsencode(resource.source)), resource)
        self.resources = [found[key] for key in sorted(found)]
        self._apply_caps()

    def loaded(self, kind: Category) -> list[Resource]:
        return [resource for resource in self.resources if resource.ok and resource.kind is kind]

    def skills(self) -> dict[str, Resource]:
        """By name. The first of a name hides the others."""
        return {resource.skill.name: resource for resource in reversed(self.loaded(Category.SKILL)) if resource.skill}

    def _scan(self, root: str) -> Iterator[Resource]:
        folder = self._folder(root)
        if folder is None:
            return
        kinds = dict.fromkeys(INSTRUCTION_FILES, Category.INSTRUCTIONS) | ({} if root else {MCP_FILE: Category.MCP})
        for name, entry in self.repository.entries(folder).items():
            if name in kinds and not entry.is_dir(follow_symlinks=False):
                yield self._read(Resource(kinds[name], join(root, name), join(folder, name)), entry, folder)
        itself = [""] if not root and self.repository.root.name == "skills" else []
        for container in (*itself, *CONTAINERS):
            yield from self._skills_in(join(root, container), folder)

    def _skills_in(self, container: str, root: str) -> Iterator[Resource]:
        folder = self._folder(container)
        if folder is None:
            return
        self.containers.add(folder)
        for name, child in self.repository.entries(folder).items():
            path = join(folder, name)
            if child.is_dir(follow_symlinks=False) and (entry := self.repository.entries(path).get(SKILL_FILE)):
                resource = self._read(
                    Resource(Category.SKILL, join(container, name), f"{path}/{SKILL_FILE}"), entry, root
                )
                if resource.text is not None:
                    resource.skill, faults = load_skill(resource.file, name, resource.text)
                    resource.ok = resource.skill is not None
                    self.findings += faults
                yield resource

    def _folder(self, path: str) -> str | None:
        """The folder with links resolved, if it exists in this letter case and in the repository."""
        folder = ""
        for name in filter(None, path.split("/")):
            entry = self.repository.entries(folder).get(name)
            if entry is None:
                return None
            folder = join(folder, name)
            if entry.is_symlink():
                target = self.repository.resolve(folder)
                if target is None:
                    self._not_checked(folder)
                    return None
                if not (self.repository.root / target).exists():
                    message = "The link is broken, so Coder finds no skills here."
                    self.findings.append(Finding(folder, 1, "symlink", message, "Point it at a folder, or remove it."))
                folder = target
        return folder

    def _read(self, resource: Resource, entry: os.DirEntry[str], root: str) -> Resource:
        if entry.is_symlink() and not self._follow(resource, root):
            return resource
        size = self.repository.size(resource.file)
        if size is None:
            self._report(resource, "unreadable-file", "This is not a regular file, so Coder drops it.", "Replace it.")
            return resource
        resource.size = size
        if size > MAX_CONTENT_BYTES and resource.kind is not Category.MCP:
            message = f"The file has {size:,} bytes, over the cap of {MAX_CONTENT_BYTES:,}, so Coder drops all of it."
            self._report(resource, "file-too-large", message, "Move detail into other files, and refer to them.")
        elif size > _MAX_MCP_BYTES:
            message = f"The file has {size:,} bytes. Coder starts its servers, but it is too large to check."
            self._report(resource, "unchecked-file", message, f"Keep it under {MAX_CONTENT_BYTES:,} bytes.")
        else:
            try:
                resource.text = self.repository.read(resource.file, size)
                resource.ok = True
            except OSError as error:
                message = f"The file cannot be read ({error.strerror}), so Coder drops it."
                self._report(resource, "unreadable-file", message, "Make it readable.")
        return resource

    def _follow(self, resource: Resource, root: str) -> bool:
        target = self.repository.resolve(resource.file)
        if target is None and resource.kind is Category.MCP:
            self._not_checked(resource.file)
        elif target is None or not target.startswith(join(root, "")):
            message = f"The link leads out of {root or 'the repository'}, so Coder drops it."
            self._report(resource, "symlink", message, "Replace the link with the file.")
        elif self.repository.size(target) is None:
            message = "The link does not lead to a regular file, so Coder drops it."
            self._report(resource, "symlink", message, "Point it at a file, or remove it.")
        else:
            resource.file = target
            if resource.kind is Category.INSTRUCTIONS:
                resource.source = target
            return True
        return False

    def _apply_caps(self) -> None:
        total, excluded = 0, []
        for resource in self.resources[:MAX_RESOURCES]:
            if resource.ok and resource.kind is not Category.MCP:
                if total + resource.size > MAX_TOTAL_BYTES:
                    excluded.append(resource)
                else:
                    total += resource.size
        cap = f"{MAX_TOTAL_BYTES:,} bytes of instructions and skills"
        self._exclude(excluded, "total-too-large", cap, "Move detail from SKILL.md files into files beside them.")
        cap = f"{MAX_RESOURCES} files"
        self._exclude(self.resources[MAX_RESOURCES:], "too-many-resources", cap, "Merge or remove skills.")

    def _exclude(self, resources: list[Resource], rule: str, cap: str, fix: str) -> None:
        for resource in resources:
            resource.ok = False
        if resources:
            message = f"Coder takes at most {cap}, so it drops {count(len(resources), 'file')}, starting with this one."
            self._report(resources[0], rule, message, fix)

    def _not_checked(self, link: str) -> None:
        message = "The link leads out of the repository. Coder follows it, but what it finds there is not checked."
        self.findings.append(Finding(link, 1, "unchecked-file", message, "Keep the content in the repository."))

    def _report(self, resource: Resource, rule: str, message: str, fix: str) -> None:
        self.findings.append(Finding(resource.file, 1, rule, message, fix))
