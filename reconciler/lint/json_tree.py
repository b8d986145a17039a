"""Strict JSON, with the line of each value and with repeated keys kept."""

import json
import re
from typing import NamedTuple

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_KINDS = {"{": "object", "[": "list", '"': "string", "t": "boolean", "f": "boolean", "n": "null"}


class Value(NamedTuple):
    """A member of an object has a `key`, and its `line` is the key's. `text` is set for strings and booleans."""

    kind: str
    line: int
    key: str
    text: str
    children: list[Value]


def parse(text: str) -> Value:
    """Raises JSONDecodeError."""
    try:
        json.loads(text, parse_int=str)
    except RecursionError:
        raise json.JSONDecodeError("Nested too deeply", text, 0) from None
    parents = [Value("list", 1, "", "", [])]
    line, key = 1, None
    for token in re.finditer(rf"{_STRING}|[\w.+-]+|[\[\]{{}}\n]", text):
        word = token[0]
        if word == "\n":
            line += 1
        elif word in ("]", "}"):
            parents.pop()
        elif word in ("NaN", "Infinity", "-Infinity"):
            raise json.JSONDecodeError("Expecting value", text, token.start())
        elif parents[-1].kind == "object" and key is None:
            key = (line, json.loads(word))
        else:
            kind = _KINDS.get(word[0], "number")
            content = json.loads(word) if kind == "string" else word if kind == "boolean" else ""
            key_line, name = key or (line, "")
            value = Value(kind, key_line, name, content, [])
            parents[-1].children.append(value)
            key = None
            if kind in ("object", "list"):
                parents.append(value)
    return parents[0].children[0]
