"""Writes files so that nothing is lost: whole or not at all, and never over one that should stay."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import known_spans
from reconciler.base.words import listed


def write_private(path: Path, text: str, mode: int = 0o600) -> None:
    """Replaces the file in one step. By default only its owner may read it."""
    _refuse_secrets(path, text)
    temporary = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode())
        temporary.chmod(mode)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_new(contents: Mapping[Path, str], instead: str = "") -> None:
    """All of the files or, if one exists, none."""
    refuse_existing(contents, instead)
    for path, text in contents.items():
        _refuse_secrets(path, text)
    for path, text in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(text.encode())


def _refuse_secrets(path: Path, text: str) -> None:
    """The last guard. A secret that somebody typed into a file does not keep that file from being edited."""
    for start, end, name in known_spans(text):
        if not (path.is_file() and text[start:end].encode() in path.read_bytes()):
            raise ReconcilerError(
                f"{path} is not written, as it would hold a secret: {name}. Look for it in the names and texts of "
                "the objects, remove it there, and rotate it."
            )


def refuse_existing(paths: Iterable[Path], instead: str) -> None:
    if existing := [str(path) for path in paths if os.path.lexists(path)]:
        verb = "exists" if len(existing) == 1 else "exist"
        raise ReconcilerError(f"{listed(existing)} already {verb}. {instead}".strip())
