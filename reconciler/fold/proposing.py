"""What the files must declare for each difference to go away."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from reconciler.base.address import Address
from reconciler.base.redact import VARIABLE_PREFIX, secret_in
from reconciler.base.trees import differences
from reconciler.engine.export import Exporter
from reconciler.engine.findings import by_section
from reconciler.engine.observe import Observation
from reconciler.fold.draft import Draft
from reconciler.fold.edits import Fold, Unfoldable
from reconciler.fold.placing import Placer
from reconciler.fold.references import with_references
from reconciler.resources.change import Change
from reconciler.resources.fields import Verdict
from reconciler.resources.item import Declared, Found
from reconciler.resources.kind import kind_of
from reconciler.resources.shape import Values

_UNAPPLIED = "Git changed this too, and that is not applied yet. Apply it, or merge the two by hand."


class Proposer:
    """A change reads from live to declared, so a `delete` is added to the files and a `create` is removed."""

    def __init__(self, seen: Observation, draft: Draft, unapplied: Mapping[Address, set[str]]) -> None:
        self.unapplied = unapplied
        self.seen, self.live, self.placer = seen, seen.live, Placer(draft)
        self.refused: dict[Change, list[str]] = {}
        self.aliases: dict[Address, Address] = {}
        self.whole: dict[Address, Found] = {}
        mentioned = (re.findall(rf"{VARIABLE_PREFIX}\w+".encode(), data) for data in draft.seen.values())
        taken = {*os.environ, *(name.decode() for names in mentioned for name in names)}
        self.exporter = Exporter(self._known, taken)

    def _known(self, item: Found) -> list[Values]:
        declared = self.live.declaration(item.address)
        return [declared.values] if declared else []

    def propose(self, changes: Sequence[Change]) -> list[Fold]:
        """In an order in which nothing is used before it is added, or after it is removed."""
        changes = [*changes, *self._also_needed(changes)]
        added = [change.have for change in changes if change.have and not change.want]
        self.whole = {item.address: item for item in self.live.completed((item, None) for item in added)}
        for section, group in by_section(change for change in changes if not change.want).items():
            items = [change.item for change in group]
            keys = kind_of(section).naming.import_keys(items, self.placer.keys_at(section.address))
            self.aliases |= {item.address: (*section.address, key) for item, key in zip(items, keys, strict=True)}
        folds = []
        for change in sorted(changes, key=_order):
            try:
                folds.append(self._fold(change))
            except Unfoldable as refusal:
                self.refused.setdefault(change, []).append(str(refusal))
        return [fold for fold in folds if fold.writes]

    def _also_needed(self, changes: Sequence[Change]) -> Iterator[Change]:
        """Undeclared objects that these use, and that --target left out."""
        known = {change.address for change in changes}
        waiting = [change.have for change in changes if change.have]
        for user in waiting:
            kind, address = user.kind.uses, user.reference
            if not (kind and address) or address in known or self.live.declaration(address):
                continue
            known.add(address)
            used = kind.section_at(address) in self.seen.desired.sections and self.live.find(kind, address)
            if used and not used.foreign and not self.seen.scope.unmanaged.cover(address):
                waiting.append(used)
                yield Change(None, used)

    def _fold(self, change: Change) -> Fold:
        want, have = change.want, change.have
        if not (want and have) and change.address in self.unapplied:
            raise Unfoldable(_UNAPPLIED)
        if not have:
            return Fold(change, change.address, None, self.placer.remove(change.address))
        if want and (declared := self.live.declaration(want.address)):
            return self._update(change, declared, have)
        if change.address in self.seen.desired.absent:
            raise Unfoldable("It is listed under `absent`. To keep it, remove that entry and update again.")
        if want:  # a wildcard declared it, so it gets an entry of its own
            item = Declared(want.kind, want.address, {name: have.values[name] for name in want.values})
        else:
            item = self.exporter.item(
                replace(self._aliased(self.whole[have.address]), address=self.aliases[have.address])
            )
        self._check_no_secret(item.values.values(), ())
        return Fold(change, item.address, item, self.placer.add(item))

    def _aliased(self, have: Found) -> Found:
        alias = self.aliases.get(have.reference or ())
        return replace(have, values=have.values | {have.kind.uses_field: alias[-1]}) if alias else have

    def _update(self, change: Change, declared: Declared, have: Found) -> Fold:
        """All at once or else field by field, so that one that cannot be folded stops no other."""
        kind, have = declared.kind, self._aliased(have)
        arrived = [name for name in have.values if not kind.applies(name, declared.values)]
        departed = [name for name in declared.values if not kind.applies(name, have.values)]
        fold = Fold(replace(change, fields={}), change.address, declared)
        names = list(dict.fromkeys([*change.fields, *arrived, *departed]))
        with suppress(Unfoldable):
            return self._with(fold, change, have, names)
        # These make sense only together, and with the field that decides which of them the object has.
        bound = {*arrived, *departed, *(change.fields.keys() - have.values.keys())}
        live = (name for name in names if name in have.values)
        bound |= {name for name in live if kind.decides(declared.values, {name: have.values[name]}, bound)}
        steps = [[name for name in names if name in bound], *([name] for name in names if name not in bound)]
        for step in filter(None, steps):
            try:
                fold = self._with(fold, change, have, step)
            except Unfoldable as refusal:
                self.refused.setdefault(change, []).append(str(refusal))
        return fold

    def _with(self, fold: Fold, change: Change, have: Found, names: list[str]) -> Fold:
        """The fold with these fields too."""
        item = fold.item
        assert item
        values = {name: value for name, value in item.values.items() if name not in names}
        after = replace(item, values=values | self._live_values(item, have, names))
        self._check_no_secret(after.values.values(), item.values.values())
        writes = dict(fold.writes)
        for edit in differences(item.block(), after.block()):
            writes |= self.placer.change(after, edit._replace(path=item.address + edit.path))
        folded = {name: change.fields[name] for name in names if name in change.fields}
        return Fold(replace(change, fields={**fold.change.fields, **folded}), fold.address, after, writes)

    def _live_values(self, declared: Declared, have: Found, names: list[str]) -> Values:
        kind = declared.kind
        if self.unapplied.get(declared.address, set()).intersection(names):
            raise Unfoldable(_UNAPPLIED)
        if kind.key_field in names:
            raise Unfoldable("The file renames it with `previously`. Apply that, or take the old name back.")
        exportable = kind.exported(have.values)
        values: Values = {}
        for name in filter(exportable.__contains__, names):
            field, live, written = kind.field(name), have.values[name], declared.values.get(name)
            if written is not None and field.secret:
                raise Unfoldable(f"The secret `{name}` differs, and Coder does not give secrets back.")
            values |= self._exported(have, name, written)
            if field.style == "names" and written:
                present = set(live)
                values[name] = list(dict.fromkeys([*filter(present.__contains__, written), *live]))
            if written and field.variables(written) and field.compare(live, values[name]) is Verdict.DIFFERENT:
                raise Unfoldable(f"A variable in `{name}` has another value on the server. Change the variable.")
        return values

    def _exported(self, have: Found, name: str, written: Any) -> Values:
        field, live = have.kind.field(name), have.values[name]
        exported = self.exporter.item(replace(have, values={name: live})).values.get(name)
        if exported and written and field.variables(written):
            fitting = (text for text in with_references(written, exported) if field.rotatable(live, text))
            exported = next(fitting, exported)
        return {} if exported is None else {name: exported}

    def _check_no_secret(self, new: Iterable[Any], old: Iterable[Any]) -> None:
        if what := secret_in(list(new), list(old)):
            raise Unfoldable(f"It holds {what}, which must not be written to a file.")


def _order(change: Change) -> tuple[int, int]:
    depth, kind = 0, change.kind
    while kind.uses:
        depth, kind = depth + 1, kind.uses
    return (0, depth) if change.have else (1, -depth)
