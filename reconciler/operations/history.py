"""What a run counts as applied: a commit, or a record that is kept in a file."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reconciler.base.errors import ReconcilerError
from reconciler.base.git import Git
from reconciler.base.terminal import say
from reconciler.base.writing import write_private
from reconciler.config import limits
from reconciler.config.desired import NOTHING_YET, Desired
from reconciler.config.files import Files
from reconciler.config.history import committed_as, load_commit, load_history
from reconciler.engine.lineage import History
from reconciler.engine.record import SHORTEST_KEY, Record, decode, encode, is_signed, sign

KEY_VARIABLE = "APPLY_RECORD_KEY"
MOST_BYTES = 64 * limits.MIB
_AFRESH = "To start it afresh, name the last commit that was applied with --base."


class Recorder(NamedTuple):
    """Where an apply notes what it does with the files of `commit`."""

    commit: str
    keep: Callable[[Record], None]


def history_of(desired: Desired, base: str | Record) -> History:
    if isinstance(base, str):
        return History(base, load_history(desired, base))
    try:
        applied, *_ = versions = load_history(desired, base.commit)
        # A run was made from that commit, so if it has neither this name nor this URL, both have changed since.
        gone = set(applied.environments.values()) - set(desired.environments.values())
        if base.deployment and not applied.url and len(gone) == 1:
            desired = replace(desired, url=gone.pop())
            versions = load_history(desired, base.commit)
        older = {commit: load_commit(desired, commit) for commit in base.older_commits}
        return History(base.commit, versions, base, older)
    except ReconcilerError as error:
        raise ReconcilerError(f"The record names a commit that cannot be used. {error}\n{_AFRESH}") from None


def record_key(text: str, name: str) -> bytes:
    if len(key := os.fsencode(text.strip())) < SHORTEST_KEY:
        raise ReconcilerError(
            f"{name} needs a secret of {SHORTEST_KEY} or more characters, to sign the record of what was applied. Make "
            f"one with `openssl rand -hex 32`, and store it as {KEY_VARIABLE} beside the Coder token."
        )
    return key


def chosen_history(
    desired: Desired, base: str | None, path: Path | None, *, writing: bool = False
) -> tuple[History | None, Recorder | None]:
    """From --base and --record."""
    if not path:
        return None if base is None else history_of(desired, base), None
    key, head = record_key(os.environ.get(KEY_VARIABLE, ""), KEY_VARIABLE), committed_as(desired)
    data = _read(path)
    if base is not None:
        record = Record(key, load_commit(desired, base).commit)
    elif data is None:
        say(f"There is no record at {path} yet, so the base is empty: nothing counts as applied.")
        record = Record(key)
    else:
        record = _verified(path, key, data)
    history = history_of(desired, record)
    git = Git(Files(Path(desired.name)).root)
    # A branch that forked earlier lacks merged changes too, and applying it would take them back.
    if (
        base is None
        and record.commit not in (head, NOTHING_YET)
        and (not git.reaches(head, record.commit) if writing else git.reaches(record.commit, head))
    ):
        raise ReconcilerError(
            f"{path} has seen {record.commit[:12]}, which the older commit {head[:12]} lacks. Run on the branch's "
            f"newest commit; to roll back, revert in git. After a force-push, add --base {record.commit[:12]}."
        )
    return history, Recorder(head, lambda record: _write(path, record))


def _read(path: Path) -> dict[str, object] | None:
    """Whatever is there must be a record, since an apply replaces it."""
    if not os.path.lexists(path):
        return None
    if path.is_symlink() or not path.is_file() or path.stat().st_size > MOST_BYTES:
        raise ReconcilerError(f"{path} is not a record, which is a plain file of up to {MOST_BYTES // limits.MIB} MiB.")
    try:
        data = json.loads(path.read_bytes())
    except ValueError, RecursionError:
        data = None
    if not isinstance(data, dict) or "signature" not in data:
        raise ReconcilerError(f"{path} is not a record, or is damaged. Name another file, or delete it. {_AFRESH}")
    return data


def _verified(path: Path, key: bytes, data: dict[str, object]) -> Record:
    signature = data.pop("signature")
    if not is_signed(key, data, signature):
        raise ReconcilerError(f"{path} was edited, or is not signed with this {KEY_VARIABLE}. {_AFRESH}")
    return decode(key, data)


def _write(path: Path, record: Record) -> None:
    data = encode(record)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_private(path, json.dumps(data | {"signature": sign(record.key, data)}) + "\n")
