"""The backup that comes before an apply's first write, and the command that restores it."""

import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reconciler.address import Address, format_address
from reconciler.coder.abilities import Unsupported
from reconciler.config.desired import DEFAULT_FILE, Desired
from reconciler.config.dump import document, to_file
from reconciler.engine.export import Exporter, child_sections
from reconciler.engine.planner import Planner
from reconciler.engine.references import live_users
from reconciler.engine.review import by_section
from reconciler.engine.scope import target_flags
from reconciler.errors import ReconcilerError
from reconciler.private import write_private
from reconciler.resources.item import Change, Item, Section, Values
from reconciler.resources.kind import Undeclared
from reconciler.resources.live import Live

FOLDER = Path(".reconciler", "backups")
KEPT = 20
MOST_FLAGS = 60  # past this, the addresses go in a file that the command names


class Backup(NamedTuple):
    path: Path
    undo: str
    """A shell command; empty if the run changes nothing that a backup holds."""
    lasting: list[str]
    """What restoring cannot bring back."""
    variables: list[str]
    """Those that restoring needs set."""


def back_up(planner: Planner) -> Backup:
    changes = planner.plan.writes
    state, targets = _Snapshot(planner, [change for change in changes if not change.only_resends]).take(changes)
    folder = _new_folder()
    path = folder / DEFAULT_FILE
    flags = [
        _flags("--target", targets, folder / "targets.txt"),
        _flags("--allow-delete", state.absent, folder / "created.txt"),
    ]
    undo = " ".join(filter(None, ["reconciler apply -c", shlex.quote(str(path)), *flags])) if targets else ""
    write_private(
        path, to_file(document(state), "What was live before an apply. undo.txt has the command that restores it.")
    )
    write_private(folder / "undo.txt", undo + "\n")
    _prune(keep=[folder, Path(planner.plan.file).parent])

    lasting = [what for change in changes for what in change.kind.lasting(change)]
    if any(map(_loses_secret, changes)):
        lasting.insert(0, "secrets that are replaced or deleted")
    aimed = set(targets)
    needed = (name for item in state.items() if item.address in aimed for name in item.variables())
    return Backup(path, undo, list(dict.fromkeys(lasting)), sorted(set(needed)))


def _loses_secret(change: Change) -> bool:
    stored = (name for name, value in change.before.items() if value and change.kind.field(name).secret)
    return any(name in change.fields or _drops(change, name) for name in stored)


def _drops(change: Change, name: str) -> bool:
    """Whether the change takes the field away altogether, so that restoring must send it anew."""
    return not change.want or not change.kind.applies(name, change.after)


class _Snapshot:
    def __init__(self, planner: Planner, changes: Sequence[Change]) -> None:
        self.planner, self.changes = planner, changes
        seen = planner.live
        # The same answers that the plan was made from, with an alias for every model.
        self.live = Live(seen.server, seen.organizations, seen.declared, importing=True)
        self.twins: dict[Section, dict[str, Item]] = {}

    def _same(self, item: Item) -> Item:
        """An object of the plan's view, in this one."""
        if item.section not in self.twins:
            self.twins[item.section] = {found.id: found for found in self.live.items(item.section).values()}
        return self.twins[item.section][item.id]

    def take(self, writes: Sequence[Change]) -> tuple[Desired, list[Address]]:
        deleted = [change for change in self.changes if not change.want]
        bystanders = [user for users in live_users(self.planner.live, deleted).values() for user in users]
        touched = {self._same(change.have): change for change in self.changes if change.have}
        restored = [*touched, *map(self._same, bystanders)]
        gone = [item for item, change in touched.items() if not change.want]
        sections = self._with_context([*by_section(writes), *(item.section for item in restored), *self._inside(gone)])

        def wanted(item: Item) -> Values | None:
            change = touched.get(item)
            return {} if not change else change.want.values if change.want else None

        self.live.read_details(
            (item, wanted(item)) for section in sections for item in self.live.items(section).values()
        )
        state = Exporter(self._known, self.planner.desired.variables()).sections(self.live, sections)
        by_address = {item.address: change for item, change in touched.items()}
        for item in state.items():
            self._trim(item, by_address.get(item.address))
        state.absent = self._created()
        renamed = {item.aka: item.address for item in state.items() if item.aka}
        return state, list(
            dict.fromkeys([*(renamed.get(item.address, item.address) for item in restored), *state.absent])
        )

    def _inside(self, gone: Sequence[Item]) -> list[Section]:
        sections = []
        for section in (section for item in gone for section in child_sections(item)):
            try:
                self.live.items(section)
                sections.append(section)
            except Unsupported:
                continue
        return sections

    def _with_context(self, sections: Sequence[Section]) -> list[Section]:
        """Adds what the sections lie in, and those whose aliases they use. Drops those of a holder to be made."""
        found: dict[Section, None] = {}
        for section in dict.fromkeys(sections):
            kind = section.kind
            if kind.parent and not self.live.find(kind.parent, section.address[:-1]):
                continue
            found[section] = None
            for other in (kind.parent, kind.uses):
                if other and (other is kind.parent or not other.may_be_live("alias")):
                    found[other.section_at(section.address)] = None
        return list(found)

    def _known(self, item: Item) -> list[Values]:
        declared = self.live.declaration(item.address)
        return [*self.planner.versions.values_of(item), *([declared.values] if declared else [])]

    def _trim(self, item: Item, change: Change | None) -> None:
        """A secret that survives the run is left out, so that restoring needs no variable and sends none."""
        for name in [name for name, value in item.values.items() if value and item.kind.field(name).secret]:
            if not change or not _drops(change, name):
                del item.values[name]
        if change and change.want:
            for name in change.fields:
                if item.kind.field(name).secret and change.before.get(name) is False:
                    item.values[name] = type(change.after[name])()  # it had none
            if item.kind.identity(change.before) != item.kind.identity(change.after):
                if item.kind.key_field:
                    item.aka, item.address = item.address, (*item.address[:-1], change.before[item.kind.key_field])
                item.previously = item.kind.identity(change.after)

    def _created(self) -> list[Address]:
        made = [c for c in self.changes if not c.have and c.kind.undeclared is not Undeclared.IGNORED]
        holders = {change.address for change in made}
        addresses = []
        for section, group in by_section(made).items():
            if section.address[:-1] not in holders:
                addresses += [(*section.address, key) for key in section.kind.live_keys([c.item for c in group])]
        return addresses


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
