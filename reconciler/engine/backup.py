"""The backup that comes before an apply's first write, and the command that restores it."""

import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reconciler.base.address import Address, format_address
from reconciler.base.errors import ReconcilerError
from reconciler.base.words import listed
from reconciler.base.writing import write_private
from reconciler.config.desired import DEFAULT_FILE
from reconciler.config.dump import document, to_file
from reconciler.engine.observe import Observation
from reconciler.engine.plan import Plan
from reconciler.engine.scope import target_flags
from reconciler.engine.snapshot import Snapshot, drops
from reconciler.resources.change import Change
from reconciler.resources.finding import Sort

FOLDER = Path(".reconciler", "backups")
KEPT = 20
MOST_FLAGS = 6  # past this, the addresses go in a file that the command names


class Backup(NamedTuple):
    path: Path
    undo: str
    """A shell command; empty if the run changes nothing that a backup holds."""
    lasting: list[str]
    """What restoring cannot bring back."""
    variables: list[str]
    """Those that restoring needs set."""


def back_up(seen: Observation, plan: Plan) -> Backup:
    snapshot, folder = Snapshot(seen, plan), _new_folder()
    state, path, undo = snapshot.state, folder / DEFAULT_FILE, ""
    if snapshot.targets:
        targets = _flags("--target", snapshot.targets, folder / "targets.txt")
        deletes = _flags("--allow-delete", state.absent, folder / "created.txt")
        undo = f"reconciler apply -c {shlex.quote(str(path))} {targets} {deletes}".strip()
    write_private(path, to_file(document(state), "What was live before a run. undo.txt has the command to restore it."))
    write_private(folder / "undo.txt", undo + "\n")
    _prune(keep=[folder, Path(plan.file).parent])

    changes = plan.writes
    lasting = ["secrets that are replaced or deleted"] if any(map(_loses_secret, changes)) else []
    lasting += (finding.text for change in changes for finding in change.found(Sort.LASTING))
    lasting += [f"{listed(snapshot.beyond)}, which Coder would refuse as the backup has it"] if snapshot.beyond else []
    return Backup(path, undo, list(dict.fromkeys(lasting)), snapshot.variables)


def _loses_secret(change: Change) -> bool:
    stored = (name for name, value in change.before.items() if value and change.kind.field(name).secret)
    return any(name in change.fields or drops(change, name) for name in stored)


def _flags(flag: str, addresses: Sequence[Address], listing: Path) -> str:
    if len(addresses) <= MOST_FLAGS:
        return target_flags(addresses, flag)
    write_private(listing, "".join(f"{format_address(address)}\n" for address in addresses))
    return f"{flag} {shlex.quote(f'@{listing}')}"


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
    return FOLDER / Path(tempfile.mkdtemp(prefix=stamp, dir=FOLDER)).name


def _prune(keep: Sequence[Path]) -> None:
    ours = sorted(path for path in FOLDER.iterdir() if re.fullmatch(r"\d{8}T\d{6}\.\d{3}Z-\w+", path.name))
    for path in ours[:-KEPT]:
        if not path.is_symlink() and not any(other.exists() and path.samefile(other) for other in keep):
            shutil.rmtree(path)
