"""Tells a backup from a configuration, by where it is and never by what a pull request could put in one."""

from pathlib import Path

BACKUP_FILE = "backup.json"
UNDO_FILE = "undo.txt"
_FORMAT_1 = b"# What was live before a run."


def is_backup(path: Path) -> bool:
    if path.name == BACKUP_FILE:
        return True
    if not (path.is_file() and (path.parent / UNDO_FILE).is_file()):
        return False
    with path.open("rb") as file:
        return _FORMAT_1 in file.readline(64)
