"""The rules, and what they report. An error means that Coder drops a file or a server, or changes a setting."""

from typing import NamedTuple

RULES = {
    "misplaced-file": "error",
    "wrong-case": "error",
    "symlink": "error",
    "unreadable-file": "error",
    "encoding": "error",
    "file-too-large": "error",
    "total-too-large": "error",
    "too-many-resources": "error",
    "snapshot-refused": "error",
    "skill-frontmatter": "error",
    "skill-name": "error",
    "skill-shadowed": "error",
    "description-cut": "error",
    "mcp-json": "error",
    "mcp-entry": "error",
    "mcp-server": "error",
    "mcp-variable": "error",
    "credential": "warning",
    "invisible-character": "warning",
    "description-missing": "warning",
    "comment-in-code": "warning",
    "supporting-file": "warning",
    "duplicate-instructions": "warning",
    "unexpanded-import": "warning",
    "unread-file": "warning",
    "unchecked-file": "warning",
    "mcp-env": "warning",
    "mcp-ignored-field": "warning",
    "mcp-relative-path": "warning",
    "mcp-platform": "warning",
    "mcp-arguments": "warning",
    "mcp-transport": "warning",
}


class Finding(NamedTuple):
    """`message` says what is wrong and what follows from it. It may quote a name, but never a value."""

    file: str
    line: int
    rule: str
    message: str
    fix: str

    @property
    def level(self) -> str:
        return RULES[self.rule]


def line_at(text: str, index: int) -> int:
    return text.count("\n", 0, index) + 1
