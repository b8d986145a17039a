"""Gives exported texts files of their own."""

from collections.abc import Mapping
from typing import Any

from reconciler.base.address import Address
from reconciler.base.words import slug
from reconciler.config.desired import Desired


def move_texts_out(state: Desired, data: dict[str, Any]) -> dict[str, str]:
    """Puts `file` in place of each `text` in the document. Returns the files, by relative path."""
    texts: dict[str, str] = {}
    for item in state.items():
        if item.kind.text_block is None:
            continue
        block = data
        for key in (*item.address, *item.kind.text_block):
            block = block.get(key, {})
        if text := block.get("text"):
            name = _file_name(item.kind.text_file(item.address), texts)
            texts[name] = text if item.kind.exact_text else text + "\n"
            rest = {key: block.pop(key) for key in list(block)}
            block |= {"file": name} | {key: value for key, value in rest.items() if key != "text"}
    return texts


def _file_name(parts: Address, taken: Mapping[str, str]) -> str:
    """Folders are named after the server's text, so they keep only what is safe on any disk."""
    *folders, last = parts
    stem = "/".join(slug(folder)[:80] or "unnamed" for folder in folders)
    name, number = f"{stem}/{last}".lstrip("/"), 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}/{last}"
    return name
