"""Files that are meant for an agent and lie where Coder does not look."""

import os
import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Iterator

from reconciler.base.words import count, listed
from reconciler.coder.skills import MAX_CONTENT_BYTES, SkillError, parse_skill
from reconciler.lint.findings import Finding
from reconciler.lint.repository import Repository, join
from reconciler.lint.snapshot import CONTAINERS, INSTRUCTION_FILES, MCP_FILE, SKILL_FILE, Category, Snapshot

# The search is bounded, so that its cost does not grow with the repository.
_MAX_DEPTH = 5
_MAX_FOLDERS = 2000
_MAX_ENTRIES = 2000
_NOT_OURS = {
    *("node_modules", "vendor", "third_party", "venv", "site-packages", "__pycache__", "build", "dist", "target"),
    *("test", "tests", "testdata", "fixtures", "example", "examples", "templates"),
}
_TOOL_FOLDER = r"\.(agents?|claude|codex|coder|cursor|gemini|github|opencode|skills|vscode|windsurf)"
_TOP_LEVEL = {name.lower(): name for name in (*INSTRUCTION_FILES, MCP_FILE)}
_NEAR_INSTRUCTIONS = rf"agent\.md|agents\.override\.md|{_TOOL_FOLDER}/((agents|claude|copilot-instructions)\.md|rules)"
_NEAR_MCP = rf"mcp\.json|{_TOOL_FOLDER}/(skills/)?\.?mcp\.json"


class Placement:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.repository = snapshot.repository
        self.files = {resource.file for resource in snapshot.resources}
        self.kinds = {resource.kind for resource in snapshot.resources}
        skills = [resource for resource in snapshot.resources if resource.kind is Category.SKILL]
        self.skill_names = {resource.source.rpartition("/")[2] for resource in skills}
        self.instructions = "\n".join(resource.text or "" for resource in snapshot.loaded(Category.INSTRUCTIONS))

    def check(self) -> Iterator[Finding]:
        """One finding for each mistake in each top-level folder: a set of plugins repeats one hundreds of times."""
        alike: dict[tuple[str, str], list[Finding]] = defaultdict(list)
        for finding in self._each_file():
            alike[finding.file.partition("/")[0], finding.rule + finding.message].append(finding)
        return (_as_one(sorted(findings)) for findings in alike.values())

    def _each_file(self) -> Iterator[Finding]:
        for folder, entry in self._walk():
            path, name = join(folder, entry.name), entry.name.lower()
            if entry.is_symlink() and folder in self.snapshot.containers and _is_folder(entry):
                yield from self._linked_skill(path, entry.name)
            elif path in self.files or (entry.is_symlink() and self.repository.resolve(path) in self.files):
                continue
            elif name == SKILL_FILE.lower() or self._is_misnamed_skill(folder, entry.name):
                yield from self._skill(folder, entry.name)
            elif not folder and name in _TOP_LEVEL and entry.name != _TOP_LEVEL[name]:
                yield _wrong_case(path, _TOP_LEVEL[name])
            elif name in _TOP_LEVEL or not folder or folder.startswith("."):
                yield from self._other(path, entry.name)

    def _walk(self) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Breadth first, and never through a link, into a skill that Coder found, or into another repository."""
        starts = sorted({"", *self.snapshot.containers})
        queue = deque((folder, 0) for folder in starts)
        budget = _MAX_FOLDERS
        while queue and budget:
            folder, depth = queue.popleft()
            entries = self.repository.entries(folder, _MAX_ENTRIES)
            if depth and SKILL_FILE in entries and folder.rpartition("/")[0] in self.snapshot.containers:
                continue
            budget -= 1
            if depth and (".git" in entries or "pyvenv.cfg" in entries):
                continue
            for name, entry in entries.items():
                yield folder, entry
                path = join(folder, name)
                if not entry.is_dir(follow_symlinks=False) or depth >= _MAX_DEPTH or path in starts:
                    continue
                if folder in self.snapshot.containers or _is_ours(name):
                    queue.append((path, depth + 1))

    def _linked_skill(self, path: str, name: str) -> Iterator[Finding]:
        target = self.repository.resolve(path)
        if name in self.skill_names:
            return
        if target is None or (
            SKILL_FILE in self.repository.entries(target) and join(target, SKILL_FILE) not in self.files
        ):
            message = "Coder skips a skill folder that is a link, so the agent never sees this skill."
            fix = "Move the folder here, or link the whole skills folder or only SKILL.md."
            yield Finding(path, 1, "symlink", message, fix)

    def _is_misnamed_skill(self, folder: str, name: str) -> bool:
        containers = self.snapshot.containers
        near = name.lower().endswith(".md") and (folder in containers or folder.rpartition("/")[0] in containers)
        return near and _is_skill(self.repository, join(folder, name))

    def _skill(self, folder: str, name: str) -> Iterator[Finding]:
        path = join(folder, name)
        parent, _, skill = folder.rpartition("/")
        containers = self.snapshot.containers
        if skill in self.skill_names:
            return
        if parent in containers and folder and name.lower() == SKILL_FILE.lower():
            yield _wrong_case(path, SKILL_FILE)
        elif parent.lower() in CONTAINERS and parent not in containers:
            yield _wrong_case(path, f"{parent.lower()}/{skill}/{SKILL_FILE}")
        else:
            meant = any(path.startswith(join(container, "")) for container in containers)
            meant = meant or re.match(rf"(?i){_TOOL_FOLDER}/|skill/|skill\.md", path) is not None
            message = "Coder does not look for a skill here, so the agent never sees it."
            fix = f"Move it to {CONTAINERS[0]}/NAME/{SKILL_FILE}."
            if meant or _is_skill(self.repository, path):
                yield Finding(path, 1, "misplaced-file" if meant else "unread-file", message, fix)

    def _other(self, path: str, name: str) -> Iterator[Finding]:
        """Another tool's file is no mistake once Coder has one of its own, or is told where to look."""
        near = re.fullmatch(_NEAR_MCP, path.lower())
        if near or (name == MCP_FILE and "/" in path):
            if Category.MCP not in self.kinds:
                meant = near and not re.match(r"\.(cursor|vscode|gemini|windsurf)/", path)
                rule = "misplaced-file" if meant else "unread-file"
                message = f"Coder starts only the servers in {MCP_FILE} at the top of the repository."
                yield Finding(path, 1, rule, message, f"Declare these servers in {MCP_FILE}.")
        elif re.fullmatch(_NEAR_INSTRUCTIONS, path.lower()):
            if Category.INSTRUCTIONS not in self.kinds:
                message = "Coder does not read instructions from here, and finds no others."
                yield Finding(path, 1, "misplaced-file", message, "Put them in AGENTS.md at the top of the repository.")
        elif name in INSTRUCTION_FILES and "/" in path and not self._is_pointed_to(path.rpartition("/")[0], name):
            message = "Coder reads instruction files only at the top of the repository, so no chat is told of this one."
            yield Finding(path, 1, "unread-file", message, "Name its path in the top-level AGENTS.md.")

    def _is_pointed_to(self, folder: str, name: str) -> bool:
        """A folder is reported once, however many of the names it uses."""
        present = [file for file in INSTRUCTION_FILES if file in self.repository.entries(folder)]
        return name != present[0] or any(join(folder, file) in self.instructions for file in present)


def _as_one(findings: list[Finding]) -> Finding:
    first, *others = findings
    if not others:
        return first
    folder = posixpath.commonpath(finding.file for finding in findings)
    names = listed((finding.file.removeprefix(f"{folder}/") for finding in others), most=3)
    more = count(len(others), "more file")
    return first._replace(message=f"{first.message} The same goes for {more} in {folder}/: {names}.")


def _wrong_case(path: str, expected: str) -> Finding:
    message = "Letter case matters in a workspace, so Coder never finds this file."
    return Finding(path, 1, "wrong-case", message, f"Rename it to {expected} with `git mv`.")


def _is_ours(name: str) -> bool:
    return re.fullmatch(_TOOL_FOLDER, name.lower()) is not None if name.startswith(".") else name not in _NOT_OURS


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _is_skill(repository: Repository, file: str) -> bool:
    try:
        return bool(repository.size(file) and parse_skill(repository.read(file, MAX_CONTENT_BYTES)).description)
    except OSError, SkillError:
        return False
