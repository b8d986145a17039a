"""The configuration as git has it: at a base commit, and at each commit since."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, override

from reconciler.base.errors import Invalid, ReconcilerError
from reconciler.base.git import Git
from reconciler.base.words import listed
from reconciler.config.desired import NOTHING_YET, Desired
from reconciler.config.files import YAML_SUFFIXES, Files, Unreadable, repository_root
from reconciler.config.layers import read_main, urls_of
from reconciler.config.load import load_from

Blobs = tuple[IO[bytes], IO[bytes]]
"""The pipes to and from `git cat-file`."""

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


def load_history(desired: Desired, ref: str, end: str = "HEAD") -> list[Desired]:
    """The configuration at `ref`, then each other version on the way to `desired`, or to the commit `end`."""
    base = load_commit(desired, ref)
    if base.commit == NOTHING_YET:
        return [base]
    versions, config = [base], Path(desired.name)
    root = Files(config).root
    with _blobs(root) as blobs:
        for commit in Git(root)("rev-list", "--first-parent", "--reverse", f"{base.commit}..{end}").split():
            for path in dict.fromkeys([config, Path(base.name) if base.sources else config]):  # it may have moved
                files = _CommitFiles(path, commit, blobs)
                if files.holds(versions[-1].sources) or (end == "HEAD" and files.holds(desired.sources)):
                    break
                with suppress(ReconcilerError):  # then it says nothing about any object
                    versions.append(_version(files, desired))
                    break
    return versions


def load_commit(desired: Desired, ref: str) -> Desired:
    if ref == _EMPTY_TREE or (len(ref) >= 40 and not ref.strip("0")):
        return Desired(commit=NOTHING_YET)  # git's own ways to say "nothing yet"
    root = Files(Path(desired.name)).root
    try:
        commit = Git(root)("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except ReconcilerError as error:
        raise ReconcilerError(
            f"The base {ref} cannot be read ({error}). Check its spelling. In a shallow clone, fetch it first, "
            "as with `fetch-depth: 0`."
        ) from None
    seconds, _ = Git(root)("rev-list", "--timestamp", "--max-count=1", commit, "--").split()
    with _blobs(root) as blobs:
        try:
            return replace(_base_version(desired, commit, blobs), commit=commit, committed_at=int(seconds))
        except ReconcilerError as error:
            raise ReconcilerError(f"The base {ref} cannot be read. In that commit:\n{error}") from None


def committed_as(desired: Desired) -> str:
    """HEAD, if it has the files exactly as they were read."""
    config = Path(desired.name)
    root = Files(config).root
    head = Git(root).ask("rev-parse", "--verify", "HEAD^{commit}")
    edited = list(desired.sources)
    if head:
        with _blobs(root) as blobs:
            files = _CommitFiles(config, head, blobs)
            edited = [path for path, data in desired.sources.items() if not files.holds({path: data})]
    if edited:
        raise ReconcilerError(f"A record names commits, and {listed(edited)} is not committed as it is. Commit first.")
    return head


def _version(files: Files, desired: Desired) -> Desired:
    """The same deployment's configuration, even if environments were added, renamed or removed since."""
    main = read_main(files, [])
    urls = urls_of(main)
    for name, url in urls.items():
        if url == (desired.url or "").lower():
            return load_from(files, main, name, [])
    # Its URL may have changed, unless another environment has the earlier one now.
    if desired.environment in urls and urls[desired.environment] not in desired.environments.values():
        return load_from(files, main, desired.environment, [])
    if not urls:
        version = load_from(files, main, None, [])
        if version.url == desired.url or not (version.url and desired.environment):
            return version
        urls = {"": (version.url or "").lower()}
    if not desired.environment:
        raise ReconcilerError("it has environments, and none is for this file's `url`.")
    return Desired(sources=files.seen, environments=urls)


def _base_version(desired: Desired, commit: str, blobs: Blobs) -> Desired:
    """The file may have moved since. Taking it for a new one would overwrite every dashboard edit."""
    config = Path(desired.name)
    root = Files(config).root
    name = (config.parent.resolve() / config.name).relative_to(root).as_posix()
    if Git(root)("ls-tree", "--name-only", commit, "--", name):
        return _version(_CommitFiles(config, commit, blobs), desired)
    gone = Git(root)("diff", "--name-only", "-z", "--no-renames", "--diff-filter=D", commit, "--").split("\0")
    found = {}
    for old in (path for path in gone if path.lower().endswith(YAML_SUFFIXES)):
        with suppress(ReconcilerError):  # then it was no configuration, or none that could have been applied
            found[old] = _version(_CommitFiles(root / old, commit, blobs), desired)
    likely = [old for old, version in found.items() if version.sections.keys() & desired.sections.keys()] or list(found)
    if len(likely) > 1:
        raise ReconcilerError(f"{name} may have been any of {listed(likely)}. Move one configuration in each commit.")
    return found[likely[0]] if likely else Desired()


@contextmanager
def _blobs(root: Path) -> Iterator[Blobs]:
    command = ["git", "-C", str(root), "cat-file", "--batch", "--follow-symlinks"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        yield process.stdin, process.stdout


class _CommitFiles(Files):
    def __init__(self, config: Path, commit: str, blobs: Blobs) -> None:
        super().__init__(config)
        self.commit, self.blobs = commit, blobs

    def holds(self, sources: dict[str, bytes]) -> bool:
        try:
            return bool(sources) and all(self._holds(path, data) for path, data in sources.items())
        except Unreadable, Invalid:
            return False

    def _holds(self, path: str, data: bytes) -> bool:
        return self.content(path, ()) == data or (b"\r\n" in data and self.content(path, (Path(path).suffix,)) == data)

    @override
    def content(self, path: str, suffixes: tuple[str, ...]) -> bytes:
        relative = os.path.relpath(path, self.config.parent)
        name = self.inside(Path(os.path.normpath(self.config.parent.resolve() / relative))).as_posix()
        if "\n" in name:
            raise Unreadable("has a line break in its name.")
        holder = repository_root((self.root / name).parent) or self.root
        data = self._blob(self.blobs, self.commit, name) if holder == self.root else self._in_submodule(holder, name)
        self.check_size(len(data))
        # Git may convert line endings on checkout. That is no edit.
        if suffixes and (checked_out := self._checked_out(path)) != data == checked_out.replace(b"\r\n", b"\n"):
            return data if Git(self.root)("diff", "--name-only", self.commit, "--", name) else checked_out
        return data

    def _checked_out(self, path: str) -> bytes:
        try:
            return super().content(path, ())
        except Unreadable:
            return b""

    def _in_submodule(self, submodule: Path, name: str) -> bytes:
        link = submodule.relative_to(self.root).as_posix()
        commit = Git(self.root).ask("rev-parse", "--verify", f"{self.commit}:{link}")
        with _blobs(submodule) as blobs:
            return self._blob(blobs, commit or self.commit, name.removeprefix(f"{link}/"))

    def _blob(self, blobs: Blobs, commit: str, name: str) -> bytes:
        requests, answers = blobs
        requests.write(os.fsencode(f"{commit}:{name}\n"))
        requests.flush()
        header = answers.readline().split()
        if not header or not header[-1].isdigit():
            raise Unreadable("does not exist.")
        data = answers.read(int(header[-1]) + 1)[:-1]
        if header[-2] != b"blob":
            raise Unreadable("is not a file of this repository.")
        return data
