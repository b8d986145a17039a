"""YAML text to a tree, as Go's yaml.v3 reads it. That library descends from libyaml, which does the scanning here."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import yaml

# Go allows ten times as much, but newer releases of libyaml stop here.
_MAX_DEPTH = 1000

# Stand-ins from Unicode's noncharacters, which are set aside for such use. libyaml reads them as letters.
_BACKSLASH, _SLASH, _COLON, _BOM = _STAND_INS = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_ORIGINALS = str.maketrans("".join(_STAND_INS), "\\/:\ufeff")
_ESCAPES = {"\\'": f"{_BACKSLASH}'", "\\/": f"\\{_SLASH}"}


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
    def target(self) -> Node:
        return self.children[0] if self.kind == "alias" else self

    def pairs(self) -> Iterator[tuple[Node, Node]]:
        return zip(self.children[::2], self.children[1::2], strict=True)


def compose(source: str) -> Node | None:
    """The first document, or None if there is none. No recursion, so that depth is harmless."""
    source = source.removeprefix("\ufeff")
    data = _disguise(source).encode(errors="surrogatepass")
    try:
        return _compose(source, data)
    except yaml.MarkedYAMLError as error:
        mark: Any = error.problem_mark
        # An unclosed quote, bracket or key is noticed late, and is best shown where it opens.
        if error.context_mark and re.search("end of stream|expected ',|expected ':", str(error.problem)):
            mark = error.context_mark
        raise YamlError(str(error.problem), _line(source, mark.index)) from None
    except yaml.reader.ReaderError as error:
        problem = "found a control character, or text that is not UTF-8"
        raise YamlError(problem, data.count(b"\n", 0, error.position) + 1) from None


def _disguise(source: str) -> str:
    """Text of the same length, on which libyaml gives Go's verdict where the two would differ."""
    if "\\" in source:
        # Go knows the escape \' and does not know \/.
        source = re.sub(r"\\.", lambda found: _ESCAPES.get(found[0], found[0]), source)
    if "\t" in source:
        # Go allows tabs between one comment line and the next.
        source = re.sub(r"(?m)^#.*(\n[ \t\r\n]*#.*)+", lambda run: re.sub(r"(?m)^[ \t]+", _spaces, run[0]), source)
    # To Go, a colon that ends a word before a comma or bracket is part of the word, and so is a later BOM.
    return re.sub(r""":(?<=[^\s"'\[\]{},]:)(?=[,?\[\]{}])""", _COLON, source).replace("\ufeff", _BOM)


def _spaces(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _compose(source: str, data: bytes) -> Node | None:
    root = Node("sequence", source, 0, 0)
    parents = [root]
    open_brackets = 0
    anchors: dict[str, Node] = {}
    for event in yaml.parse(data, yaml.CBaseLoader):
        if isinstance(event, yaml.DocumentEndEvent):
            _look_ahead(source, data, event)
            return root.children[0]
        if isinstance(event, yaml.CollectionEndEvent):
            parents.pop()
            open_brackets = max(open_brackets - 1, 0)
        elif isinstance(event, yaml.NodeEvent):
            node = _node(source, event, anchors)
            parents[-1].children.append(node)
            if open_brackets and node.plain and _has_question_mark(node, parents[-1]):
                raise YamlError("found ? in an unquoted value between brackets", node.line)
            if isinstance(event, yaml.CollectionStartEvent):
                parents.append(node)
                open_brackets += bool(event.flow_style)
                if len(parents) - 1 > _MAX_DEPTH:
                    raise YamlError(f"exceeded max depth of {_MAX_DEPTH}", node.line)
    return None


def _has_question_mark(node: Node, parent: Node) -> bool:
    """Go refuses `[a?]` and `[?]`."""
    is_empty_key = node.start == node.end and parent.children[0] is node and node.source[parent.start] == "?"
    return is_empty_key or "?" in node.text


def _look_ahead(source: str, data: bytes, document_end: Any) -> None:
    """Go scans two tokens past the one that ends the document, and fails if it cannot."""
    end = document_end.start_mark.index
    if end < len(source):
        tokens: Iterator[Any] = yaml.scan(data, yaml.CBaseLoader)
        list(islice((token for token in tokens if token.end_mark.index > end), 3))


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
        text = event.value.replace(_BACKSLASH, "") if event.style == '"' else event.value
        node = Node("scalar", source, start, end, text if text.isascii() else text.translate(_ORIGINALS), tag)
        node.plain = not event.style
    else:
        node = Node("mapping" if isinstance(event, yaml.MappingStartEvent) else "sequence", source, start, end, "", tag)
    if event.anchor:
        anchors[event.anchor] = node
    return node


def _line(source: str, index: int) -> int:
    return source.count("\n", 0, index) + 1
