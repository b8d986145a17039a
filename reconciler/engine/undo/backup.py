"""The backup on disk: made before an apply's first write, and read by the command that restores it."""

import hashlib
import json
import os
import re
import shlex
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
lazy import shutil

from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import known_variables
from reconciler.base.variables import protect_values
from reconciler.base.writing import write_private
from reconciler.config import limits
from reconciler.config.backups import BACKUP_FILE, UNDO_FILE
from reconciler.engine.apply import Outcome
from reconciler.engine.plan import Plan
from reconciler.engine.undo.capture import Captured
from reconciler.engine.undo.entry import Entry
from reconciler.engine.undo.withholding import Withheld

FOLDER = Path(".reconciler", "backups")
KEPT = 20
PRIVATE_DAYS = 30  # for the private part of a backup that is no longer where it was made
FORMAT_VERSION = 2
MOST_BYTES = 256 * limits.MIB
_STAMP = r"\d{8}T\d{6}\.\d{3}Z-\w+"


class Backup(NamedTuple):
    path: Path
    undo: str
    """A shell command."""
    lasting: list[str]
    """What restoring cannot bring back."""
    variables: list[str]
    """Those that restoring needs set."""


class Stored(NamedTuple):
    """A backup as it was read."""

    file: str
    url: str
    owner: str | None
    entries: Sequence[Entry]
    withheld: Withheld


def back_up(captured: Captured, plan: Plan) -> Backup:
    folder = _new_folder()
    path = folder / BACKUP_FILE
    if captured.withheld.private:
        _keep_private(folder, captured.withheld)
    _write(path, plan, captured.entries.values(), captured.withheld)
    undo = f"reconciler apply -c {shlex.quote(str(path))}"
    write_private(folder / UNDO_FILE, undo + "\n")
    _prune(keep=[folder, Path(plan.file).parent])
    return Backup(path, undo, [": ".join(filter(None, note)) for note in plan.lasting], captured.variables)


def complete(backup: Backup, captured: Captured, plan: Plan, outcome: Outcome) -> None:
    """What the run created gets its id. What it never changed is not the undo's, whoever makes or edits it later."""
    unmade = (change for change in plan.writes if not change.have and outcome.status(change) == "not_tried")
    spared = {change.address for change in (*unmade, *outcome.without_effect)}
    going = {change.address for change in outcome.without_effect if not change.want}
    ids = {change.address: made.id for change, made in outcome.done.items() if made and not change.have}
    entries = {
        address: entry._replace(id=ids.get(address, entry.id))
        for address, entry in captured.entries.items()
        if address not in spared and address[:-2] not in going
    }
    if entries != captured.entries:
        _write(backup.path, plan, entries.values(), captured.withheld)


def _write(path: Path, plan: Plan, entries: Iterable[Entry], withheld: Withheld) -> None:
    content = {
        "format_version": FORMAT_VERSION,
        "name": path.parent.name,
        "url": plan.url,
        "owner": plan.owner,
        "variables": known_variables(),
        "objects": [{name: part for name, part in e._asdict().items() if part or name == "values"} for e in entries],
        "withheld": withheld.public,
    }
    write_private(path, json.dumps(content | {"sha256": _checksum(content)}, indent=1, ensure_ascii=False) + "\n")


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def read_backup(path: Path) -> Stored:
    """Its values go to the server unchecked, so one that is not as it was written is refused."""
    if not path.is_file():
        raise ReconcilerError(f"{path} does not exist. Only the newest {KEPT} backups are kept.")
    if path.stat().st_size > MOST_BYTES:
        raise ReconcilerError(f"{path} is past the limit of {MOST_BYTES // limits.MIB} MiB for a backup.")
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise ReconcilerError(f"{path} was made by a newer release. Upgrade reconciler.")
        if content.pop("sha256") != _checksum(content) or not re.fullmatch(_STAMP, content["name"]):
            raise ValueError
        protect_values(content["variables"], ())  # what was secret in the run is so in its undo
        entries = [Entry(**entry) for entry in content["objects"]]
        private = _private_file(content["name"])
        parts = json.loads(private.read_bytes())["parts"] if private.is_file() else {}
        return Stored(str(path), content["url"], content["owner"], entries, Withheld(content["withheld"], parts))
    except ValueError, LookupError, TypeError, RecursionError:
        raise ReconcilerError(
            f"{path} is not a backup, or was edited or damaged. To restore only a part of one, use --target."
        ) from None


def _private_file(name: str) -> Path:
    """Outside the working folder, which CI jobs upload and pull requests can write to."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(state, "reconciler", f"{name}.json")


def _keep_private(folder: Path, withheld: Withheld) -> None:
    path = _private_file(folder.name)
    try:
        if not path.is_absolute():
            raise OSError(0, "that is not an absolute path")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(path, json.dumps({"backup": str(folder.absolute()), "parts": withheld.private}))
    except OSError as error:
        folder.rmdir()
        raise ReconcilerError(
            f"The backup's private part cannot be kept in {path.parent}: {error.strerror}. Nothing was applied. "
            "Set XDG_STATE_HOME to a folder of your own that is not uploaded."
        ) from None
    for other in path.parent.glob("*.json"):
        with suppress(OSError, ValueError, LookupError):  # another run may be tidying too
            is_old = re.fullmatch(_STAMP, other.stem) and time.time() - other.stat().st_mtime > PRIVATE_DAYS * 86_400
            if is_old and not Path(json.loads(other.read_bytes())["backup"]).exists():
                other.unlink()


def _new_folder() -> Path:
    for folder in (FOLDER.parent, FOLDER):
        if folder.is_symlink():
            raise ReconcilerError(
                f"{folder} is a link, so no backup is written there and nothing was applied. Remove it."
            )
        folder.mkdir(mode=0o700, exist_ok=True)
    write_private(FOLDER.parent / ".gitignore", "*\n")
    now = time.time()
    stamp = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}.{int(now % 1 * 1000):03d}Z-"
    (folder := FOLDER / f"{stamp}{os.urandom(4).hex()}").mkdir(mode=0o700)
    return folder


def _prune(keep: Sequence[Path]) -> None:
    ours = sorted(path for path in FOLDER.iterdir() if re.fullmatch(_STAMP, path.name))
    for path in ours[:-KEPT]:
        if not path.is_symlink() and not any(other.exists() and path.samefile(other) for other in keep):
            shutil.rmtree(path)
            _private_file(path.name).unlink(missing_ok=True)
