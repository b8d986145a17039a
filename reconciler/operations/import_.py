"""`import`: the live configuration as new files."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from reconciler.base.errors import Invalid, ReconcilerError
from reconciler.base.words import listed
from reconciler.base.writing import refuse_existing, write_new
from reconciler.config.desired import Desired
from reconciler.config.dump import document, to_file
from reconciler.config.load import environment_names, load
from reconciler.config.schema import SCHEMA_FILE, SCHEMA_LINE, json_schema
from reconciler.config.texts import move_texts_out
from reconciler.engine.export import import_live
from reconciler.engine.plan import Note
from reconciler.operations.connection import Connection
from reconciler.yaml_text.values import Stub

_INSTEAD = "Import overwrites nothing: fold live values into your files with --update, or write elsewhere with --out."


class Imported(NamedTuple):
    objects: int
    files: list[Path]
    variables: list[str]
    warnings: list[Note]
    stubs: list[Note]
    """Each names the fields of one object that are only a comment in the file."""


def refuse_blank(desired: Desired) -> None:
    if desired.is_blank:
        raise ReconcilerError(
            f"{desired.name} declares nothing yet, and import overwrites nothing. To start from what is live, delete "
            "it and the starter prompt beside it, then run `reconciler import`."
        )


def import_files(config: Path, targets: tuple[str, ...], connection: Connection) -> Imported:
    """Texts go beside `config`."""
    if config.is_file():
        with suppress(Invalid):
            refuse_blank(load(config, next(iter(environment_names(config)), None)))
    refuse_existing([config], _INSTEAD)
    with connection.open(None) as server:
        state, warnings = import_live(server, targets)
    data = document(state)
    texts = move_texts_out(state, data)
    contents = {config.parent / name: text for name, text in texts.items()} | {config: to_file(data, SCHEMA_LINE)}
    if not os.path.lexists(config.parent / SCHEMA_FILE):
        contents = {config.parent / SCHEMA_FILE: json_schema()} | contents
    write_new(contents, _INSTEAD)
    stubs = [
        Note(item.name, listed(names))
        for item in state.items()
        if (names := [name for name, value in item.values.items() if isinstance(value, Stub)])
    ]
    return Imported(sum(1 for _ in state.items()), sorted(contents), state.variables(), warnings, stubs)
