"""YAML text to a tree, as Go's yaml.v3 reads it. That library descends from libyaml, which does the scanning here."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

_MAX_DEPTH = 10_000


class YamlError(Exception):
    """`line` counts from 1. The message quotes no value, since a value may be a secret."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class Node:
    """`kind` is scalar, sequence, mapping or alias. A mapping's `children` alternate between key and value."""

    __slots__ = ("children", "end", "kind", "plain", "source", "start", "tag", "text")

    def __init__(self, kind: str, source: str, start: int, end: int, text: str = "", tag: str = "") -> None:
        self.kind = kind
        self.source = source
        self.start = start
        self.end = end
        self.text = text
        self.tag = tag
        self.plain = False
        self.children: list[Node] = []

    @property
    def line(self) -> int:
        return _line(self.source, self.start)

    @property
    def target(self) -> "Node":
        return self.children[0] if self.kind == "alias" else self

    def pairs(self) -> Iterator[tuple["Node", "Node"]]:
        return zip(self.children[::2], self.children[1::2], strict=True)


def compose(source: str) -> Node | None:
    """The first document, or None if there is none. No recursion, so that depth is harmless."""
    data = source.encode(errors="surrogatepass")
    try:
        return _compose(source, yaml.parse(data, yaml.CBaseLoader))
    except yaml.MarkedYAMLError as error:
        mark: Any = error.problem_mark
        raise YamlError(str(error.problem), _line(source, mark.index)) from None
    except yaml.reader.ReaderError as error:
        raise YamlError(error.reason, data.count(b"\n", 0, error.position) + 1) from None


def _compose(source: str, events: Iterator[Any]) -> Node | None:
    root = Node("sequence", source, 0, 0)
    parents = [root]
    anchors: dict[str, Node] = {}
    for event in events:
        if isinstance(event, yaml.DocumentEndEvent):
            return root.children[0]
        if isinstance(event, yaml.CollectionEndEvent):
            parents.pop()
        elif isinstance(event, yaml.NodeEvent):
            node = _node(source, event, anchors)
            parents[-1].children.append(node)
            if isinstance(event, yaml.CollectionStartEvent):
                parents.append(node)
                if len(parents) > _MAX_DEPTH + 2:
                    raise YamlError(f"exceeded max depth of {_MAX_DEPTH}", node.line)
    return None


def _node(source: str, event: Any, anchors: dict[str, Node]) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.AliasEvent):
        node = Node("alias", source, start, end, str(event.anchor))
        if node.text not in anchors:
            raise YamlError("a value that starts with * names an unknown anchor", node.line)
        node.children.append(anchors[node.text])
        return node
    tag = "" if event.tag in (None, "!") else event.tag.replace("tag:yaml.org,2002:", "!!", 1)
    if isinstance(event, yaml.ScalarEvent):
        node = Node("scalar", source, start, end, event.value, tag)
        node.plain = not event.style
        if event.style == '"' and "\\/" in re.findall(r"\\.", source[start:end]):
            raise YamlError("found unknown escape character", node.line)
    else:
        node = Node("mapping" if isinstance(event, yaml.MappingStartEvent) else "sequence", source, start, end, "", tag)
    if event.anchor:
        anchors[event.anchor] = node
    return node


def _line(source: str, index: int) -> int:
    return source.count("\n", 0, index) + 1
