"""`import`: the live configuration as new files."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from reconciler.address import Address
from reconciler.config.desired import Desired
from reconciler.config.dump import document, to_file
from reconciler.config.schema import SCHEMA_FILE, SCHEMA_LINE, json_schema
from reconciler.engine.export import import_live
from reconciler.engine.plan import Note
from reconciler.errors import ReconcilerError
from reconciler.operations.connection import Connection
from reconciler.words import listed


class Imported(NamedTuple):
    objects: int
    files: list[Path]
    variables: list[str]
    warnings: list[Note]


def import_files(config: Path, targets: tuple[str, ...], connection: Connection) -> Imported:
    """Texts go beside `config`."""
    _refuse_existing([config])
    with connection.open(None) as server:
        state, warnings = import_live(server, targets)
    data = document(state)
    texts = move_texts_out(state, data)
    contents = {config.parent / name: text for name, text in texts.items()} | {config: to_file(data, SCHEMA_LINE)}
    if not os.path.lexists(config.parent / SCHEMA_FILE):
        contents = {config.parent / SCHEMA_FILE: json_schema()} | contents
    write_new(contents)
    return Imported(sum(1 for _ in state.items()), sorted(contents), state.variables(), warnings)


def move_texts_out(state: Desired, data: dict[str, Any]) -> dict[str, str]:
    """Gives each text in the document a file of its own. Returns their contents, by relative path."""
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
    stem = "/".join(re.sub(r"[^a-z0-9]+", "-", folder.lower()).strip("-")[:80] or "unnamed" for folder in folders)
    name, number = f"{stem}/{last}".lstrip("/"), 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}/{last}"
    return name


def write_new(contents: Mapping[Path, str]) -> None:
    """All of the files or, if one exists, none."""
    _refuse_existing(list(contents))
    for path, text in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(text.encode())


def _refuse_existing(paths: list[Path]) -> None:
    if existing := [str(path) for path in paths if os.path.lexists(path)]:
        raise ReconcilerError(
            f"{listed(existing)} already {'exists' if len(existing) == 1 else 'exist'}, and import overwrites nothing. "
            "Fold live values into your files with --update, or write elsewhere with --out DIR."
        )
