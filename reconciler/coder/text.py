"""Coder's rules for text and names. Python's own idea of whitespace and of a line is wider than Go's."""

import re

WHITESPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
DEFAULT_PROMPT_CAP = 131_072
MAX_TOOL_NAME = 64

_DELETED = "[\xad\u034f\u061c\u180e\u200b\u200d-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff\ufff9-\ufffb]"


def trim(text: str) -> str:
    return text.strip(WHITESPACE)


def sanitize(text: str) -> str:
    """The text as Coder stores a prompt. The order of the steps is part of the rule."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        text = re.sub(_DELETED, "", text)
    text = "\n".join(line.rstrip(WHITESPACE) for line in text.split("\n"))
    return trim(re.sub("\n{3,}", "\n\n", text))


def one_line(text: str) -> str:
    """Sanitized, with each run of whitespace as one space."""
    return re.sub(f"[{WHITESPACE}]+", " ", sanitize(text))


def byte_size(text: str) -> int:
    return len(text.encode())


def is_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text) is not None


def is_name(text: str) -> bool:
    """Whether a user or an organization could have it."""
    return re.fullmatch(r"[A-Za-z0-9]+(-[A-Za-z0-9]+)*", text) is not None


def is_header_name(text: str) -> bool:
    return re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", text, re.ASCII) is not None


def tool_name(server: str, tool: str) -> str:
    """The name under which Coder shows an MCP tool to the model."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{tool}")[:MAX_TOOL_NAME]
