"""Objects in the file's shape with every default written out, for rules and for other policy tools."""

from collections.abc import Iterable
from typing import Any

from reconciler.base.address import ORGANIZATIONS
from reconciler.kinds.registry import ROOT
from reconciler.resources.item import Declared, Item
from reconciler.resources.shape import Shape, Values


def filled(kind: Shape, key: str, values: Values) -> Any:
    """An unmanaged field stays out."""
    block = kind.block(key, values)
    for name, value in () if kind.is_scalar else values.items():
        if "." in name:
            outer, _, inner = name.partition(".")
            block.setdefault(outer, {}).setdefault(inner, value)
        elif name not in block and name != kind.key_field:
            block[name] = {"text": value} if (name,) == kind.text_block else value
    return block


def filled_item(item: Item) -> Any:
    block = filled(item.kind, item.key, item.values)
    return block | {"previously": item.previously} if isinstance(item, Declared) and item.previously else block


def tree_of(items: Iterable[Item], organizations: Iterable[str]) -> dict[str, Any]:
    """Each object goes by the key that Coder knows it by, so that no other spelling hides it."""
    tree: dict[str, Any] = {ORGANIZATIONS: {key: {} for key in organizations}}
    for item in sorted(items, key=lambda item: len(item.address)):
        holder, node = tree, ROOT
        for depth, key in enumerate(item.address, 1):
            node = node.child(key) or node
            key = node.kind.naming.fold(key) if node.kind else key
            holder = holder.setdefault(key, {} if depth < len(item.address) else filled_item(item))
    return tree
