"""How a new value is written. Lines end in a line feed here, whatever the file uses."""

import json
import re
from typing import Any, NamedTuple

from reconciler.yaml_text.values import Stub
from reconciler.yaml_text.writer import FLOW_WIDTH, to_yaml

_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def inline(value: Any, style: str = "", *, in_flow: bool = False) -> str:
    """On one line, with the quotes of `style` if they can hold it."""
    if isinstance(value, dict):
        pairs = ((key, part) for key, part in value.items() if not isinstance(part, Stub))
        return "{" + ", ".join(flow_entry(*pair) for pair in pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(part, style, in_flow=True) for part in value) + "]"
    if isinstance(value, str):
        if style == '"' or not value.isprintable() or (in_flow and not style and re.search(r"[][{},:?]", value)):
            quoted = json.dumps(value, ensure_ascii=False)
            return "".join(c if c.isprintable() else json.dumps(c)[1:-1] if c <= "\uffff" else c for c in quoted)
        if style == "'":
            return "'" + value.replace("'", "''") + "'"
        # The dumper would escape an emoji, which is as safe as a letter.
        stand_in = re.sub("[\U00010000-\U0010ffff]", "x", value)
        if stand_in != value:
            return value if inline(stand_in) == stand_in else inline(value, '"')
    return to_yaml({"k": value})[len("k: ") : -1]


def flow_entry(key: str, value: Any) -> str:
    return f"{inline(key, in_flow=True)}: {inline(value, in_flow=True)}"


def fits_block(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip()) and not _NEEDS_ESCAPE.search(value)


def block_header(text: str, step: int) -> str:
    indentation = str(step) if text.lstrip("\n")[0] in " \t" else ""
    return "|" + indentation + ("+" if text.endswith("\n\n") else "" if text.endswith("\n") else "-")


def block_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


class Layout(NamedTuple):
    """How far a file indents a mapping's keys, and a list's dashes."""

    step: int = 2
    dash: int = 2

    def entry(self, key: str, value: Any, column: int) -> str:
        if isinstance(value, Stub):
            text = to_yaml({"k": 0, key: value}).partition("\n")[2]  # alone, a stub would be written as {}
            return _indented(block_lines(text), column)
        head, body = self.value(value, column)
        return f"{' ' * column}{inline(key)}:{head and ' '}{head}\n{body}"

    def value(self, value: Any, column: int, style: str = "") -> tuple[str, str]:
        """What follows a key at `column` on its own line, and the lines below it."""
        if isinstance(value, dict) and value:
            head = "{}" if all(isinstance(part, Stub) for part in value.values()) else ""
            return head, "".join(self.entry(key, part, column + self.step) for key, part in value.items())
        if fits_block(value) and "\n" in value and not value.endswith("\n\n"):
            return block_header(value, self.step), _indented(block_lines(value), column + self.step)
        text = inline(value, style)
        if isinstance(value, list) and len(text) > FLOW_WIDTH:
            return "", _indented([f"- {inline(part, style)}" for part in value], column + self.dash)
        return text, ""


def _indented(lines: list[str], column: int) -> str:
    return "".join(f"{line and ' ' * column}{line}\n" for line in lines)
