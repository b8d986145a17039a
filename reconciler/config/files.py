"""The files that a configuration may name: text and YAML, inside its repository."""

import os
from pathlib import Path

from reconciler.base.errors import Invalid, Place, Problem
from reconciler.config import limits

TEXT_SUFFIXES = (".md", ".txt", ".j2")
YAML_SUFFIXES = (".yaml", ".yml")


class Unreadable(Exception):
    """The message reads on from the file's name."""


def repository_root(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


class Files:
    """The working tree. Paths are as the user would type them, so they also serve in messages."""

    def __init__(self, config: Path) -> None:
        self.config = config
        folder = config.parent.resolve()
        self.root = repository_root(folder) or folder
        self.seen: dict[str, bytes] = {}

    def locate(self, written: str, named_in: str) -> str:
        """The path of a file that another one names."""
        return os.path.normpath(Path(named_in).parent / written.replace("\\", "/"))

    def text(self, path: str, suffixes: tuple[str, ...] = (), *, exact: bool = False) -> str:
        """`exact` keeps a byte order mark."""
        if suffixes and not path.lower().endswith(suffixes):
            raise Unreadable(f"is not a {' or '.join(suffixes)} file.")
        if path not in self.seen:
            self.seen[path] = self.content(path, suffixes)
        data = self.seen[path]
        try:
            text = data.decode("utf-8" if exact else "utf-8-sig")
        except UnicodeDecodeError as error:
            place = Place(path, data.count(b"\n", 0, error.start) + 1)
            raise Invalid([Problem("this file is not UTF-8. Save it again as UTF-8.", place)]) from None
        if "\0" in text:
            place = Place(path, text.count("\n", 0, text.index("\0")) + 1)
            raise Invalid([Problem("this file holds a NUL character. Save it as UTF-8 text.", place)])
        return text

    def inside(self, real: Path) -> Path:
        if not real.is_relative_to(self.root) or ".git" in map(str.lower, real.relative_to(self.root).parts):
            where = "repository" if (self.root / ".git").exists() else "folder"
            raise Unreadable(f"lies outside the configuration's {where}, or links to a file that does.")
        return real.relative_to(self.root)

    def check_size(self, size: int) -> None:
        if size > limits.FILE_BYTES:
            raise Unreadable(f"is {size:,} bytes, past the limit of {limits.FILE_BYTES // limits.MIB} MiB.")

    def content(self, path: str, suffixes: tuple[str, ...]) -> bytes:
        try:
            real = Path(os.path.realpath(path))
            self.inside(real)
            if suffixes and not real.name.lower().endswith(suffixes):
                raise Unreadable(f"links to a file that is not {' or '.join(suffixes)}.")
            if not real.is_file():
                raise Unreadable("is not a file." if real.exists() else "does not exist.")
            self.check_size(real.stat().st_size)
            return real.read_bytes()
        except OSError as error:
            raise Unreadable(f"cannot be read: {error.strerror}.") from None
        except UnicodeEncodeError:
            raise Unreadable("cannot be named under this locale. Set LC_ALL=C.UTF-8.") from None
