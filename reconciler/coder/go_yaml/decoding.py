"""A YAML tree to values, with the verdicts of Go's yaml.v3 when it decodes into a map with string keys."""

import binascii
from collections.abc import Generator
from typing import Any

from reconciler.coder.go_yaml.nodes import Node, YamlError
from reconciler.coder.go_yaml.scalars import Timestamp, resolve

# A step yields each step whose result it needs. `_run` keeps them on a list, so depth never meets Python's stack.
Step = Generator[Any, Any, Any]

_TYPES = {"!!null": type(None), "!!bool": bool, "!!int": int, "!!float": float, "!!timestamp": Timestamp}


def decode(root: Node | None) -> dict[str, Any]:
    if root is None or (root.kind == "scalar" and _scalar(root) is None):
        return {}
    if root.kind != "mapping":
        raise YamlError("expected lines of `key: value`", root.line)
    values: dict[str, Any] = {}
    _run(_Decoder().value(root, _Target(values, text_keys=True)))
    return values


def _run(first: Step) -> None:
    steps, result = [first], None
    while steps:
        try:
            steps.append(steps[-1].send(result))
            result = None
        except StopIteration as done:
            steps.pop()
            result = done.value


class _Target:
    """The dict that a mapping fills. Once merging starts, `taken` holds the keys that may not be replaced."""

    def __init__(self, values: dict[Any, Any], text_keys: bool) -> None:
        self.values = values
        self.text_keys = text_keys
        self.taken: set[object] | None = None


class _Decoder:
    def __init__(self) -> None:
        self.open_aliases: set[Node] = set()
        self.visits = 1
        self.aliased_visits = 0

    def value(self, node: Node, target: _Target | None = None) -> Step:
        self._count(node)
        if node.kind == "scalar":
            return _scalar(node)
        if node.kind == "mapping":
            return (yield from self._mapping(node, target or _Target({}, all(map(_is_text, node.children[::2])))))
        if node.kind == "sequence":
            items = []
            for child in node.children:
                items.append((yield self.value(child)))
            return items
        if node in self.open_aliases:
            raise YamlError("an anchor's value contains itself", node.line)
        self.open_aliases.add(node)
        result = yield self.value(node.target, target)
        self.open_aliases.remove(node)
        return result

    def _count(self, node: Node) -> None:
        """Stops an alias bomb. The share of nodes that aliases may supply falls as the document grows."""
        self.visits += 1
        self.aliased_visits += bool(self.open_aliases)
        if self.visits > 1000 and self.aliased_visits > 100:
            growth = min(max(self.visits - 400_000, 0) / 3_600_000, 1)
            if self.aliased_visits / self.visits > 0.99 - 0.89 * growth:
                raise YamlError("document contains excessive aliasing", node.line)

    def _mapping(self, node: Node, target: _Target) -> Step:
        _refuse_duplicates(node)
        merged = None
        for key_node, value_node in node.pairs():
            if _is_merge(key_node):
                merged = value_node
                continue
            key = yield from self._key(key_node)
            if target.text_keys and not isinstance(key, str):
                if key is None:
                    continue
                key = key_node.target.text
            if target.taken is not None:
                if key in target.taken:
                    continue
                target.taken.add(key)
            target.values[key] = yield self.value(value_node)
        if merged is not None:
            yield from self._merge(node, merged, target)
        return target.values

    def _key(self, node: Node) -> Step:
        if node.target.kind != "scalar":
            raise YamlError("a key must not be a list or a mapping", node.line)
        return (yield self.value(node))

    def _merge(self, parent: Node, merged: Node, target: _Target) -> Step:
        if target.taken is None:
            target.taken = set()
            for key_node in parent.children[::2]:
                target.taken.add((yield from self._key(key_node)))
        for source in merged.children if merged.kind == "sequence" else [merged]:
            if source.target.kind != "mapping":
                raise YamlError("<< takes a mapping or a list of mappings", source.line)
            yield self.value(source, target)


def _refuse_duplicates(mapping: Node) -> None:
    seen = set()
    for key in mapping.children[::2]:
        if (key.kind, key.text) in seen:
            raise YamlError("this key is already defined", key.line)
        seen.add((key.kind, key.text))


def _is_merge(key: Node) -> bool:
    return key.kind == "scalar" and key.text == "<<" and (key.tag == "!!merge" if key.tag else key.plain)


def _is_text(key: Node) -> bool:
    key = key.target
    if key.tag:
        return key.tag in ("!!str", "!!merge")
    return key.kind == "scalar" and isinstance(_scalar(key), str)


def _scalar(node: Node) -> object:
    if not node.tag:
        return resolve(node.text) if node.plain else node.text
    if node.tag == "!!binary":
        return _binary(node)
    if node.tag not in _TYPES:
        return node.text
    value = resolve(node.text)
    if node.tag == "!!float" and type(value) is int and value < 2**63:
        return float(value)
    if type(value) is not _TYPES[node.tag]:
        raise YamlError(f"the value is not a {node.tag}", node.line)
    return value


def _binary(node: Node) -> str:
    digits = node.text.replace("\r", "").replace("\n", "")
    try:
        data = binascii.a2b_base64(digits, strict_mode=True)
    except ValueError:
        data = None
    if data is None or len(digits) != (len(data) + 2) // 3 * 4:
        raise YamlError("!!binary value contains invalid base64 data", node.line)
    return data.decode(errors="replace")
