"""A YAML text as nodes that know where they stand in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
BLOCK_HEADER = re.compile(r"[|>][-+0-9]*")
_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)


class Entry(NamedTuple):
    key: Written
    value: Written


@dataclass(eq=False, slots=True)
class Written:
    """`start` is past any anchor or tag, and `end` is before any comment or line break."""

    start: int
    end: int
    column: int
    text: str | None = None  # of a scalar
    style: str = ""
    flow: bool = False
    entries: dict[str, Entry] | None = None
    items: list[Written] | None = None
    alias: bool = False
    heirs: list[Written | None] = field(default_factory=list)
    """For each alias to it: the mapping that merges it, or None if it is used whole."""

    @property
    def is_block_scalar(self) -> bool:
        return self.style in ("|", ">")

    @property
    def is_block_collection(self) -> bool:
        return self.text is None and not (self.flow or self.alias)

    def family(self) -> list[Written]:
        """Itself, and all that it holds."""
        parts = self.items or [part for entry in (self.entries or {}).values() for part in entry]
        return [self, *(node for part in parts for node in part.family())]


def parse(text: str) -> Written:
    """The text must be one that `read_yaml` takes."""
    parser = _Parser(text)
    documents = [parser.node(next(parser.events)) for event in parser.events if type(event) is yaml.DocumentStartEvent]
    return next(node for node in documents if node.entries is not None)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.events: Iterator[Any] = yaml.parse(text, Loader=yaml.CSafeLoader)
        self.anchors: dict[str, Written] = {}

    def node(self, event: Any, heir: Written | None = None) -> Written:
        node = Written(event.start_mark.index, event.end_mark.index, event.start_mark.column)
        anchor: str = event.anchor
        if type(event) is yaml.AliasEvent:
            node.alias, node.text = True, self.anchors[anchor].text
            self.anchors[anchor].heirs.append(heir)
            return node
        if anchor:
            self.anchors[anchor] = node
        if (anchor or event.tag) and (properties := PROPERTIES.match(self.text, node.start)):
            node.start = properties.end()
        if type(event) is yaml.ScalarEvent:
            node.text, node.style = event.value, event.style or ""
            if node.is_block_scalar:
                node.end = self._block_end(node)
            return node
        node.flow = bool(event.flow_style)
        parts = []
        while type(part := next(self.events)) not in _ENDS:
            parts.append(self.node(part, heir if type(event) is yaml.SequenceStartEvent else None))
            if type(event) is yaml.MappingStartEvent:
                parts.append(self.node(next(self.events), node if parts[-1].text == "<<" else None))
        node.end = part.end_mark.index if node.flow else parts[-1].end
        if type(event) is yaml.SequenceStartEvent:
            node.items = parts
        else:
            node.entries = {k.text or "": Entry(k, v) for k, v in zip(parts[::2], parts[1::2], strict=True)}
        return node

    def _block_end(self, node: Written) -> int:
        """Blank lines after a block are part of it only with `+`."""
        written = self.text[node.start : node.end]
        if "+" in written[:3]:
            return node.start + len(written.removesuffix("\n").removesuffix("\r"))
        tail = re.split("[\r\n]", written[len(content := written.rstrip(" \r\n")) :])[0]
        return node.start + len(content + tail)
