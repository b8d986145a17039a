"""A folder whose content is not trusted. Paths are relative to its root, with forward slashes."""

import os
import re
import stat
from itertools import islice
from pathlib import Path

from reconciler.config.files import repository_root

Entries = dict[str, os.DirEntry[str]]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


class Repository:
    """Only `resolve` follows links. The other methods take paths that have none."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._listings: dict[str, Entries] = {}

    def top(self) -> Path | None:
        """The top of the git repository, if the root is below it. In a worktree or submodule, `.git` is a file."""
        top = repository_root(self.root)
        return None if top == self.root else top

    def entries(self, folder: str, limit: int | None = None) -> Entries:
        """By exact name, since macOS and Windows hide wrong case. Empty if unreadable, or longer than `limit`."""
        if folder not in self._listings:
            try:
                with os.scandir(f"{self.root}/{folder}") as scan:
                    found = list(islice(scan, limit and limit + 1))
            except OSError:
                found = []
            if limit and len(found) > limit:
                return {}
            self._listings[folder] = {entry.name: entry for entry in sorted(found, key=lambda entry: entry.name)}
        return self._listings[folder]

    def resolve(self, path: str) -> str | None:
        """Where the path leads, or None if that is outside. `.git` is outside: in CI it holds a token."""
        target = Path(os.path.realpath(self.root / path))
        if not target.is_relative_to(self.root):
            return None
        parts = target.relative_to(self.root).parts
        return None if ".git" in map(str.lower, parts) else "/".join(parts)

    def size(self, file: str) -> int | None:
        """None unless it is a regular file."""
        try:
            status = os.lstat(f"{self.root}/{file}")
        except OSError, ValueError:
            return None
        return status.st_size if stat.S_ISREG(status.st_mode) else None

    def read(self, file: str, limit: int) -> str:
        """Up to `limit` bytes of a file that has a `size`. A byte that is not UTF-8 becomes a lone surrogate."""
        with (self.root / file).open("rb") as stream:
            return stream.read(limit).decode(errors="surrogateescape")


def as_received(text: str) -> str:
    """Text from `Repository.read` as Coder passes it on, with U+FFFD for each byte that is not UTF-8."""
    return re.sub("[\udc80-\udcff]", "\ufffd", text)
