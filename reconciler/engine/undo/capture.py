"""What undoing a plan will take, and what no undo brings back. Nothing here is written yet."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from reconciler.base import variables
from reconciler.base.address import Address, format_address
from reconciler.base.words import listed
from reconciler.engine.compare import texts_of
from reconciler.engine.export import VariableNames
from reconciler.engine.observe import Observation
from reconciler.engine.plan import Note, Plan
from reconciler.engine.references import inside, live_users
from reconciler.engine.scope import target_flags
from reconciler.engine.undo.entry import Entry, Run
from reconciler.engine.undo.withholding import Withheld
from reconciler.kinds.registry import kind_at
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, Sort
from reconciler.resources.item import Found, Item
from reconciler.resources.kind import kind_of
from reconciler.resources.secrets import UNKNOWN, Headers, KeyPool
from reconciler.resources.shape import OTHERS, Section, Undeclared, Values
from reconciler.resources.urls import WithVariables
from reconciler.yaml_text.values import Stub


class Captured(NamedTuple):
    entries: dict[Address, Entry]
    """By their address in the plan. Texts refer to `withheld` in place of what may be secret."""
    withheld: Withheld
    lasting: list[Note]
    variables: list[str]
    """Those that restoring needs set."""


def capture(seen: Observation, plan: Plan) -> Captured:
    return _Capture(seen, plan.writes).captured()


class _Capture:
    def __init__(self, seen: Observation, writes: Sequence[Change]) -> None:
        self.seen, self.live = seen, seen.live
        self.changes = {change.address: change for change in writes}
        self.names, self.withheld = VariableNames(seen.desired.variables()), Withheld()
        self.lasting = [Note("", finding.text) for change in writes for finding in change.found(Sort.LASTING)]
        self.variables: set[str] = set()
        self.staying: set[Address] = set()
        """Objects that an undo leaves pointing where the run points them."""
        self._twins: dict[Section, dict[str, list[str]]] = {}

    def captured(self) -> Captured:
        deletes = [change for change in self.changes.values() if change.have and not change.want]
        gone = [change.have for change in deletes if change.have]
        gone = [*self.live.completed((have, None) for have in gone), *inside(self.live, gone)]
        entries = {have.address: self._deleted(have) for have in gone}
        for have, names in self._touched(deletes):
            entries[have.address] = self._deleted(have) if self._is_made_anew(have) else self._changed(have, names)
        entries |= {change.address: self._created(change) for change in self._removable()}
        kept = {address: self._sealed(address, entry) for address, entry in entries.items() if entry}
        needed = sorted(self.variables | self.withheld.variables)
        return Captured(kept, self.withheld, list(dict.fromkeys(self.lasting)), needed)

    def _is_made_anew(self, have: Found) -> bool:
        """Then the update deletes it first, and may get no further."""
        change = self.changes.get(have.address)
        return change is not None and any(not finding.values for finding in change.interim)

    def _touched(self, deletes: list[Change]) -> Iterator[tuple[Found, list[str]]]:
        """Each object that stays, with the fields that the run writes or that Coder changes along with them."""
        touched = {c.address: (c.have, list(c.fields)) for c in self.changes.values() if c.have and c.want}

        def add(item: Found | None, names: Sequence[str]) -> None:
            if item and names and (item.address in touched or item.address not in self.changes):
                touched.setdefault(item.address, (item, []))[1].extend(name for name in names if name in item.values)

        for change in self.changes.values():
            # A text goes with every write, also one that differs only in what the comparison ignores.
            sent = kind_of(change).texts if change.want else ()
            add(change.have, [name for name in sent if change.before.get(name) != change.after.get(name)])
            for finding in change.interim:
                if kind := kind_at(finding.about):
                    add(self.live.find(kind, finding.about), list(finding.values))
            if change.kind.is_collection and change.kind.undeclared is Undeclared.IGNORED:
                add(self.live.find(change.kind, (*change.address[:-1], OTHERS)), list(change.fields))
        for users in live_users(self.live, deletes).values():
            for user in users:
                add(user, [user.kind.uses_field])
        return ((have, list(dict.fromkeys(names))) for have, names in touched.values())

    def _removable(self) -> Iterator[Change]:
        """What undoing deletes: not what lies in another such object, nor what something that stays needs."""
        made = {a: c for a, c in self.changes.items() if not c.have and c.kind.undeclared is not Undeclared.IGNORED}
        waiting = [self.changes[address] for address in sorted(self.staying) if address in self.changes]
        for change in waiting:
            if needed := made.pop(change.reference or (), None):
                self.lasting.append(Note(needed.name, f"it stays, since {change.name} will still use it"))
                waiting.append(needed)
        return (change for change in made.values() if change.item.holder not in made)

    def _created(self, change: Change) -> Entry:
        return self._entry(change.item, change.item, "created", {})

    def _deleted(self, have: Found) -> Entry | None:
        values = have.kind.exported(have.values)
        if have.address in self.changes:  # asked again, now that its details are read
            values = values | self._instead(kind_of(have).consequences(Change(None, have), self.live))
        if why := self._obstacle(have, list(values)):
            self.lasting.append(Note(have.name, f"all of it: {why}"))
            return None
        if have.unknown:
            self.lasting.append(Note(have.name, f"{listed(have.unknown)}, which this release does not know"))
        readable = {name: value for name, value in values.items() if not have.kind.field(name).secret}
        return self._entry(have, have, "deleted", readable)._replace(secrets=self._lost_secrets(have, list(values)))

    def _changed(self, have: Found, names: list[str]) -> Entry | None:
        kind, change = have.kind, self.changes.get(have.address)
        dropped = change.dropped if change else []
        if change and (why := self._obstacle(have, dropped)):
            bound = [name for name in (*names, *dropped) if _is_bound_up(change, name)]
            self.lasting.append(Note(have.name, f"{listed(dict.fromkeys(bound))}: {why}"))
            names, dropped = [name for name in names if name not in bound], []
        values: Values = {}
        pointing = [name for name in names if name in (kind.uses_field, *kind.relies_with)]
        if pointing and (why := self._dead_reference(have)):
            # What pointed at nothing usable did nothing, so the nearest thing to it is to point nowhere.
            values = dict(kind_of(have).reset(have.values) or {})
            instead = ". It is cleared instead" if values else ""
            self.lasting.append(Note(have.name, f"{listed(pointing)}: {why}{instead}"))
            self.staying |= set() if values else {have.address}
            names = [name for name in names if name not in pointing]
        for name in [name for name in names if name in kind.never_cleared and not have.values[name]]:
            self.lasting.append(Note(have.name, f"its empty {name}: Coder cannot clear one"))
            names.remove(name)

        for name in filter(have.values.__contains__, (*names, *dropped)):
            if not kind.field(name).secret:
                values[name] = have.values[name]
            elif change and name not in dropped:
                values |= self._replaced_secret(change, name)
        values |= self._instead(change.findings if change else ())
        secrets = self._lost_secrets(have, dropped)
        after = replace(have, values=change.after) if change else have
        return self._entry(have, after, "changed", values)._replace(secrets=secrets) if values else None

    def _instead(self, findings: Iterable[Finding]) -> Values:
        partly = [finding for finding in findings if finding.sort is Sort.LASTING and finding.values]
        self.lasting += (Note("", finding.text) for finding in partly)
        return {name: value for finding in partly for name, value in finding.values.items()}

    def _obstacle(self, have: Found, anew: list[str]) -> str:
        """Why Coder would not take the object back, if these fields must be sent anew."""
        change = self.changes.get(have.address)
        headers = [name for name in anew if isinstance(have.kind.field(name), Headers)]
        for name in headers:
            if not any(self._written(have.address, name)):
                return f"Coder never showed its {name}"
        if change and change.found(Sort.IRREVERSIBLE):
            return "Coder would not take it back"
        return self._dead_reference(have) if have.kind.uses_field in anew else ""

    def _dead_reference(self, have: Found) -> str:
        if not (have.kind.uses and have.reference):
            return ""
        used = self.live.find(have.kind.uses, have.reference)
        if not used:
            return f"what it used was gone already, and Coder refuses such a `{have.kind.uses_field}`"
        change = self.changes.get(used.address)
        if change and not change.want and self._obstacle(used, list(used.values)):
            return f"it used {used.name}"
        if not have.kind.falls_back and self._dead_reference(used):
            return f"it used {used.name}, which cannot serve chats"
        return ""

    def _written(self, address: Address, name: str) -> list[Any]:
        """How the file and its earlier commits write the field, what is likeliest to be live first."""
        pair, declared = self.seen.pairs.get(address), self.live.declaration(address)
        return texts_of([*(pair.earlier if pair else ()), declared.values if declared else None], name)

    def _lost_secrets(self, have: Found, names: list[str]) -> Values:
        secrets: Values = {}
        for name in names:
            field, stored = have.kind.field(name), have.values[name]
            if not (field.secret and stored):
                continue
            written = field.exported(stored, self._written(have.address, name), partial(self.names.new, have))
            if isinstance(written, Stub):
                self.lasting.append(Note(have.name, f"{name}, if it had one: Coder does not say"))
                continue
            secrets[name] = written
            self.variables.update(field.variables(written))
            self.lasting.append(Note(have.name, f"{name}, except from {listed(field.variables(written))}"))
        return secrets

    def _replaced_secret(self, change: Change, name: str) -> Values:
        field, stored = change.kind.field(name), change.before[name]
        if not stored:
            return {name: type(change.after[name])()}
        sending = change.fields[name]
        if isinstance(field, KeyPool) and not (sending.resend or sending.forced or sending.renewed):
            keys = [key for pool in self._written(change.address, name) for key in pool]
            if pool := field.as_stored(stored, keys):
                self.variables.update(variables.names(*pool))
                return {name: pool}
        how = "" if sending.resend else f" with {target_flags([change.address], '--rotate')}"
        earlier = f"the earlier {name}" + (", if it was another" if stored == UNKNOWN or sending.resend else "")
        self.lasting.append(Note(change.name, f"{earlier}. To send it again, set its variable and apply{how}"))
        return {}

    def _entry(self, before: Item, after: Item, run: Run, values: Values) -> Entry:
        kind, uses = kind_of(before), ""
        used = kind.uses and before.reference and self.live.find(kind.uses, before.reference)
        if used and values.get(kind.uses_field):
            values, uses = values | {kind.uses_field: _own_key(used)}, used.id
        identity = kind.naming.identity(after)
        traits = identity | {"display_name": after.values.get("display_name", "")} if isinstance(identity, dict) else {}
        details = [name for name in kind.details if name in before.values]
        twins = self._alike(after) if traits else []
        key = _own_key(after)
        return Entry(self._own_address(before), run, values, before.id, {}, details, uses, key, traits, twins)

    def _alike(self, item: Item) -> list[str]:
        if item.section not in self._twins:
            groups = self._twins[item.section] = {}
            for found in self.live.items(item.section).values():
                groups.setdefault(_own_key(found), []).append(found.id)
        return [id_ for id_ in self._twins[item.section].get(_own_key(item), ()) if id_ != item.id]

    def _own_address(self, item: Item) -> Address:
        holder = self.live.find(item.kind.parent, item.holder) if item.kind.parent and item.holder else None
        start = (*self._own_address(holder), *item.address[len(holder.address) : -1]) if holder else item.address[:-1]
        return (*start, _own_key(item))

    def _sealed(self, address: Address, entry: Entry) -> Entry:
        kind = kind_at(address)
        assert kind
        seal = self.withheld.seal
        values = {n: seal(value, kind.field(n), self._written(address, n)) for n, value in entry.values.items()}
        names = {part: seal(getattr(entry, part)) for part in ("address", "key", "traits")}
        if os.environ.get("CI") and self.withheld.is_local([values, names]):
            why = "except on this runner: it holds what may be a credential, which the uploaded backup leaves out"
            self.lasting.append(Note(format_address(address), why))
        return entry._replace(values=values, **names)


def _is_bound_up(change: Change, name: str) -> bool:
    """Whether the field has to do with how the object signs in, and so cannot go back while the rest of that stays."""
    kind, before, after = change.kind, change.before, change.after
    if name not in before or not kind.applies(name, after):
        return True
    selects = kind.decides(after, {name: before[name]}, after)
    return selects or kind.field(name).secret or isinstance(kind.field(name), WithVariables)


def _own_key(item: Item) -> str:
    """The name that Coder knows it by, where the file has another."""
    return str(item.values.get(item.kind.key_field) or kind_of(item).naming.live_keys([item])[0])
