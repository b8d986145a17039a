"""Objects in the file's shape with every default written out, for rules and for other policy tools."""

from collections.abc import Iterable
from typing import Any

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.kinds.registry import ROOT, Level
from reconciler.resources.item import Declared, Item
from reconciler.resources.shape import Shape, Values


def filled(kind: Shape, key: str, values: Values) -> Any:
    """An unmanaged field stays out."""
    block = kind.block(key, values)
    for name, value in () if kind.is_scalar else values.items():
        if name in block:
            continue
        if "." in name:
            outer, _, inner = name.partition(".")
            block.setdefault(outer, {}).setdefault(inner, value)
        elif name != kind.key_field:
            block[name] = {"text": value} if (name,) == kind.text_block else value
    return block


def filled_item(item: Item) -> Any:
    block = filled(item.kind, item.key, item.values)
    return block | {"previously": item.previously} if isinstance(item, Declared) and item.previously else block


def tree_of(items: Iterable[Item], organizations: Iterable[str]) -> dict[str, Any]:
    """Each object goes by the key that Coder knows it by, so that no other spelling hides it."""
    tree: dict[str, Any] = {ORGANIZATIONS: {key: {} for key in organizations}}
    holders: dict[Address, tuple[dict[str, Any], Level]] = {(): (tree, ROOT)}

    def place(address: Address, block: Any) -> tuple[Any, Level]:
        if address[:-1] not in holders:
            holders[address[:-1]] = place(address[:-1], {})
        holder, outer = holders[address[:-1]]
        node = outer.child(address[-1]) or outer
        return holder.setdefault(node.kind.naming.fold(address[-1]) if node.kind else address[-1], block), node

    for item in sorted(items, key=lambda item: len(item.address)):
        place(item.address, filled_item(item))
    return tree
