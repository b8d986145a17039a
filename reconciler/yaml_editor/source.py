"""One YAML file: what it says, and which of its keys can change without changing another."""

from functools import cached_property
from typing import Any

from reconciler.base.trees import MISSING, Path
from reconciler.yaml_editor.lines import BOM, newline_of
from reconciler.yaml_editor.spelling import Layout
from reconciler.yaml_editor.syntax import Written, parse
from reconciler.yaml_text.reader import read_yaml


class Anchored(Exception):
    """An anchor ties a key to another. The message says how, as a sentence."""


class Source:
    """`text` has no byte order mark, and always ends in a line break."""

    def __init__(self, name: str, written: str) -> None:
        self.name = name
        self.bom = BOM if written.startswith(BOM) else ""
        self.newline = newline_of(written)
        self.unfinished = not written.endswith(("\r", "\n"))
        self.text = written.removeprefix(BOM) + self.newline * self.unfinished
        self.data = read_yaml(written.removeprefix(BOM), name, [])

    @cached_property
    def root(self) -> Written:
        return parse(self.text)

    @cached_property
    def layout(self) -> Layout:
        steps, dashes = [], []
        for node in self.root.family():
            for key, value in (node.entries or {}).values():
                if value.is_block_collection and value.entries:
                    steps.append(next(iter(value.entries.values())).key.column - key.column)
                elif value.is_block_collection and value.items:
                    line = self.text[self.line_start(value.items[0].start) : value.items[0].start]
                    dashes.append(len(line) - len(line.lstrip(" ")) - key.column)
        step = next(iter(steps), Layout().step)
        return Layout(step, next(iter(dashes), step))

    def line_start(self, index: int) -> int:
        return self.text.rfind(self.newline[-1], 0, index) + 1

    def line_end(self, index: int) -> int:
        """Past the line break."""
        return self.text.find(self.newline[-1], index) + 1 or len(self.text)

    def reach(self, path: Path) -> tuple[int, Any]:
        """How many of the keys are there, with aliases followed, and the value of the last of those."""
        value = self.data
        for depth, key in enumerate(path):
            if not isinstance(value, dict) or key not in value:
                return depth, value
            value = value[key]
        return len(path), value

    def get(self, path: Path) -> Any:
        depth, value = self.reach(path)
        return value if depth == len(path) else MISSING

    def check_own(self, path: Path, new: Any) -> None:
        """Raises Anchored if an anchor ties the key to any other."""
        borrowed = Anchored(f"Its value comes from an anchor or a merge key in {self.name}.")
        lent = Anchored(f"Its value is shared through an anchor in {self.name}.")
        node, present = self.root, self.reach(path)[0]
        for depth, key in enumerate(path):
            if node.alias:
                raise borrowed
            if any(heir is None or key not in (heir.entries or ()) for heir in node.heirs):
                raise lent
            if key not in (node.entries or ()):
                if depth < present:
                    raise borrowed
                return
            assert node.entries
            node = node.entries[key].value
        family = node.family()
        if any(member.heirs for member in family):
            raise lent
        if new is not MISSING and any(member.alias for member in family):
            raise borrowed
