"""`import`: the live configuration as new files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from reconciler.config.dump import document, to_file
from reconciler.config.schema import SCHEMA_FILE, SCHEMA_LINE, json_schema
from reconciler.config.texts import move_texts_out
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
