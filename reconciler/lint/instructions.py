"""Rules for AGENTS.md, CLAUDE.md and .cursorrules."""

import re
from collections.abc import Container, Iterator

from reconciler.base.words import count
from reconciler.coder.text import sanitize
from reconciler.lint.findings import Finding, line_at
from reconciler.lint.repository import Repository
from reconciler.lint.snapshot import Category, Snapshot
from reconciler.lint.text import code_mask


def check_instructions(snapshot: Snapshot) -> Iterator[Finding]:
    texts = {resource.file: resource.text or "" for resource in snapshot.loaded(Category.INSTRUCTIONS)}
    first_with: dict[str, str] = {}
    for file, text in texts.items():
        if (sent := sanitize(text)) and (original := first_with.setdefault(sent, file)) != file:
            message = f"This is a copy of {original}. Coder sends both, in every chat."
            yield Finding(file, 1, "duplicate-instructions", message, f"Replace it with a link to {original}.")
        if missed := _imports(snapshot.repository, text, texts):
            path, index = next(iter(missed.items()))
            message = f"Coder does not expand @ imports, so it leaves out {count(len(missed), 'file')}, first {path}."
            fix = "Tell the agent in words when to read each file, or move the text here."
            yield Finding(file, line_at(text, index), "unexpanded-import", message, fix)


def _imports(repository: Repository, text: str, loaded: Container[str]) -> dict[str, int]:
    """Each file that the text imports and Coder does not load anyway, with the place of its first import."""
    in_code = code_mask(text)
    imports: dict[str, int] = {}
    for found in re.finditer(r"(?<!\S)@([\w./-]{0,200}\.\w{1,9})\b", text):
        target = None if in_code[found.start()] else repository.resolve(found[1])
        if target and target not in loaded and repository.size(target):
            imports.setdefault(target, found.start())
    return imports
