"""Coder's rules for a SKILL.md."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from reconciler.base.errors import ReconcilerError
from reconciler.coder.go_yaml.decoding import decode
from reconciler.coder.go_yaml.nodes import Node, YamlError, compose
from reconciler.coder.text import trim

NAME_PATTERN = "[a-z0-9]+(-[a-z0-9]+)*"
MAX_CONTENT_BYTES = 65_536
MAX_NAME_BYTES = 256
MAX_DESCRIPTION_BYTES = 4096

INVALID_CONTENT = "Invalid skill content."


class SkillError(ReconcilerError):
    """`message` is what Coder's API answers. `line` counts from 1 in the whole file."""

    def __init__(self, message: str, detail: str, line: int = 1) -> None:
        super().__init__(f"{message.removesuffix('.')}: {detail}")
        self.message = message
        self.detail = detail
        self.line = line


class SkillNameError(SkillError):
    def __init__(self, detail: str, line: int) -> None:
        super().__init__("Invalid skill name.", detail, line)


class Skill(NamedTuple):
    """`nodes` holds the top-level frontmatter values as written. `body_line` is the line after the closing `---`."""

    name: str
    description: str
    body: str
    frontmatter: dict[str, Any]
    nodes: dict[str, Node]
    body_line: int

    def line_of(self, key: str) -> int:
        return _line_of(self.nodes, key)


def is_valid_name(name: str) -> bool:
    return re.fullmatch(NAME_PATTERN, name) is not None


def parse_skill(content: str) -> Skill:
    """The rules that hold wherever a skill is kept."""
    header, rest = _split(content)
    try:
        root = compose("\n".join(header))
        frontmatter = decode(root)
    except YamlError as error:
        raise SkillError(INVALID_CONTENT, f"parse frontmatter YAML: {error}", error.line + 1) from None
    nodes = {key.text: value for key, value in root.pairs()} if root else {}
    name, description = frontmatter.get("name"), frontmatter.get("description", "")
    if not isinstance(name, str) or not name.rstrip("\r\n"):
        raise SkillNameError("frontmatter must contain a 'name' field", _line_of(nodes, "name"))
    if not isinstance(description, str):
        detail = 'frontmatter field "description" must be a string'
        raise SkillError(INVALID_CONTENT, detail, _line_of(nodes, "description"))
    body = trim(_without_comments(rest))
    return Skill(name.rstrip("\r\n"), description.rstrip("\r\n"), body, frontmatter, nodes, len(header) + 3)


def parse_stored_skill(content: str) -> Skill:
    """The stricter rules for a personal or project skill, in the order in which Coder's API applies them."""
    if detail := _too_large(content, MAX_CONTENT_BYTES):
        raise SkillError("Skill content is too large.", detail)
    skill = parse_skill(content)
    if not is_valid_name(skill.name):
        raise SkillNameError(f"the name must match ^{NAME_PATTERN}$", skill.line_of("name"))
    if detail := _too_large(skill.name, MAX_NAME_BYTES):
        raise SkillNameError(detail, skill.line_of("name"))
    if detail := _too_large(skill.description, MAX_DESCRIPTION_BYTES):
        raise SkillError("Skill description is too large.", detail, skill.line_of("description"))
    if not skill.body:
        raise SkillError("Skill body is required.", "the skill has no content after frontmatter", skill.body_line - 1)
    return skill


def comment_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the HTML comments are that Coder removes from a body. A regex would be quadratic on unclosed ones."""
    end = 0
    while (start := text.find("<!--", end)) >= 0 and (close := text.find("-->", start + 4)) >= 0:
        end = close + 3
        yield start, end


def _without_comments(text: str) -> str:
    edges = [0, *(edge for span in comment_spans(text) for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _split(content: str) -> tuple[list[str], str]:
    lines = content.removeprefix("\ufeff").split("\n")
    if trim(lines[0]) != "---":
        raise SkillError(INVALID_CONTENT, "missing opening frontmatter delimiter")
    for index in range(1, len(lines)):
        if trim(lines[index]) == "---":
            return lines[1:index], "\n".join(lines[index + 1 :])
    raise SkillError(INVALID_CONTENT, "missing closing frontmatter delimiter")


def _line_of(nodes: dict[str, Node], key: str) -> int:
    return nodes[key].line + 1 if key in nodes else 1


def _too_large(text: str, limit: int) -> str | None:
    size = len(text.encode(errors="surrogatepass"))
    return f"got {size} bytes, maximum is {limit} bytes" if size > limit else None
