"""The configuration as git has it: at a base commit, and at each commit since."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from reconciler.config.desired import Desired
from reconciler.config.files import Files, Unreadable
from reconciler.config.layers import environments_of, read_main
from reconciler.config.load import load_from
from reconciler.errors import Invalid, ReconcilerError
from reconciler.git import Git

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


def load_history(desired: Desired, ref: str) -> list[Desired]:
    """The base first. Then each other version on the way to HEAD, any of which a failed run may have half applied."""
    if ref == _EMPTY_TREE or (len(ref) >= 40 and not ref.strip("0")):
        return [Desired()]  # git's own ways to say "nothing yet"
    config = Path(desired.name)
    root = Files(config).root
    try:
        base = Git(root)("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except ReconcilerError as error:
        raise ReconcilerError(
            f"--base {ref} cannot be read ({error}). In a shallow clone, fetch it first, as with `fetch-depth: 0`."
        ) from None
    with _blobs(root) as blobs:
        try:
            earlier = _path_at(root, base, config)
            versions = [_version(_CommitFiles(earlier, base, blobs), desired) if earlier else Desired()]
        except ReconcilerError as error:
            raise ReconcilerError(f"--base {ref} cannot be read. In that commit:\n{error}") from None
        for commit in Git(root)("rev-list", "--first-parent", "--reverse", f"{base}..HEAD").split():
            files = _CommitFiles(config, commit, blobs)
            if not any(files.holds(known.sources) for known in (versions[-1], desired)):
                try:
                    versions.append(_version(files, desired))
                except ReconcilerError:
                    continue  # it could not have been applied either
    return versions


def _version(files: Files, desired: Desired) -> Desired:
    """The same deployment's configuration, even if environments were added, renamed or removed since."""
    main = read_main(files, [])
    environments = environments_of(main)
    if desired.environment in environments:
        return load_from(files, main, desired.environment, [])
    for name in environments or [None]:
        version = load_from(files, main, name, [])
        if version.url == desired.url or not (environments or (version.url and desired.environment)):
            return version
    if not desired.environment:
        raise ReconcilerError("it has environments, and none is for this file's `url`.")
    return Desired(sources=files.seen)


def _path_at(root: Path, commit: str, config: Path) -> Path | None:
    """Where the configuration was. Taking a moved file for a new one would overwrite every dashboard edit."""
    name = (config.parent.resolve() / config.name).relative_to(root).as_posix()
    if Git(root)("ls-tree", "--name-only", commit, "--", name):
        return config
    fields = Git(root)("diff", "--name-status", "-z", "--find-renames", "--diff-filter=R", commit, "--").split("\0")
    return next((root / old for old, new in zip(fields[1::3], fields[2::3], strict=False) if new == name), None)


@contextmanager
def _blobs(root: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    command = ["git", "-C", str(root), "cat-file", "--batch", "--follow-symlinks"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        yield process.stdin, process.stdout


class _CommitFiles(Files):
    def __init__(self, config: Path, commit: str, blobs: tuple[IO[bytes], IO[bytes]]) -> None:
        super().__init__(config)
        self.commit = commit
        self.requests, self.answers = blobs

    def holds(self, sources: dict[str, bytes]) -> bool:
        try:
            return bool(sources) and all(self.content(path, ()) == data for path, data in sources.items())
        except (Unreadable, Invalid):
            return False

    def content(self, path: str, suffixes: tuple[str, ...]) -> bytes:
        relative = os.path.relpath(path, self.config.parent)
        name = self.inside(Path(os.path.normpath(self.config.parent.resolve() / relative))).as_posix()
        if "\n" in name:
            raise Unreadable("has a line break in its name.")
        self.requests.write(os.fsencode(f"{self.commit}:{name}\n"))
        self.requests.flush()
        header = self.answers.readline().split()
        if not header or not header[-1].isdigit():
            raise Unreadable("does not exist.")
        data = self.answers.read(int(header[-1]) + 1)[:-1]
        if header[-2] != b"blob":
            raise Unreadable("is not a file of this repository.")
        self.check_size(len(data))
        return data
