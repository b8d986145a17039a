"""What is live before a run, as a configuration, and the addresses in it that undo the run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from reconciler.base.address import Address
from reconciler.coder.abilities import Unsupported
from reconciler.engine.export import Exporter, child_sections
from reconciler.engine.findings import by_section
from reconciler.engine.observe import Observation
from reconciler.engine.plan import Plan
from reconciler.engine.references import live_users
from reconciler.resources.change import Change
from reconciler.resources.finding import Sort
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.kind import kind_of
from reconciler.resources.live import Live
from reconciler.resources.shape import Section, Undeclared, Values


def drops(change: Change, name: str) -> bool:
    """Whether the change takes the field away altogether, so that restoring must send it anew."""
    return not change.want or not change.kind.applies(name, change.after)


class Snapshot:
    """`state` holds each section that the run writes to. `beyond` names what Coder would not take back."""

    def __init__(self, observation: Observation, plan: Plan) -> None:
        self._seen, seen = observation, observation.live
        # The same answers that the plan was made from, with an alias for every model.
        self._live = Live(seen.server, seen.organizations, seen.declared, importing=True)
        self._by_id: dict[Section, dict[str, Found]] = {}

        changes = [change for change in plan.writes if not change.only_resends]
        self._touched = {self._same(change.have): change for change in changes if change.have}
        users = live_users(seen, [change for change in changes if not change.want]).values()
        affected = list(dict.fromkeys([*self._touched, *(self._same(user) for group in users for user in group)]))
        sections = self._with_context([*by_section(plan.writes), *(item.section for item in affected)])

        items = [item for section in sections for item in self._live.items(section).values()]
        for item in self._live.completed((item, self._wanted(item)) for item in items):
            self._live.remember(item)
        self.state = Exporter(self._known, observation.desired.variables()).sections(self._live, sections)
        exported = {item.address: item for item in self.state.items()}
        for item in items:
            if item.address in exported:
                exported[item.address] = self._trim(exported[item.address], self._touched.get(item))
        for group in self.state.sections.values():
            group[:] = [exported[item.address] for item in group]

        lost = {item for item in affected if not self._restorable(item)}
        self.beyond = [self._touched.get(item, item).name for item in affected if item in lost]
        self.state.absent = self._created(changes, [self._touched[item] for item in lost if item in self._touched])
        rewritten = ((exported[item.address], change) for item, change in self._touched.items() if item not in lost)
        self.variables = sorted(
            {v for item, c in rewritten for v in item.variables(n for n in item.values if n in c.fields or drops(c, n))}
        )
        self.targets = [*(exported[item.address].address for item in affected if item not in lost), *self.state.absent]

    def _same(self, item: Found) -> Found:
        """An object of the plan's view, in this one."""
        if item.section not in self._by_id:
            self._by_id[item.section] = {found.id: found for found in self._live.items(item.section).values()}
        return self._by_id[item.section][item.id]

    def _wanted(self, item: Found) -> Values | None:
        change = self._touched.get(item)
        return (None if item.kind.personal else {}) if not change else change.want.values if change.want else None

    def _with_context(self, sections: Iterable[Section]) -> list[Section]:
        """Adds what the sections lie in and use, and what goes with a deleted object."""
        found: dict[Section, None] = {}
        waiting = [*dict.fromkeys(sections), *self._inside_deleted()]
        while waiting:
            kind, address = section = waiting.pop()
            if section in found or (kind.parent and not self._live.find(kind.parent, address[:-1])):
                continue
            found[section] = None
            if kind.parent:
                waiting.append(kind.parent.section_at(address))
            # A token that could not plan a section cannot export it, and needs to only for its aliases.
            if (uses := kind_of(section).uses) and (
                not uses.naming.may_be_live("alias") or uses.section_at(address) in self._seen.sections
            ):
                waiting.append(uses.section_at(address))
        return list(found)

    def _inside_deleted(self) -> Iterator[Section]:
        for item, change in self._touched.items():
            for section in () if change.want else child_sections(item):
                try:
                    self._live.items(section)
                except Unsupported:
                    continue
                yield section

    def _known(self, item: Item) -> list[Values]:
        declared = self._live.declaration(item.address)
        pair = self._seen.pairs.get(item.aka or item.address)
        return [*filter(None, pair.earlier if pair else ()), *([declared.values] if declared else [])]

    def _trim(self, item: Declared, change: Change | None) -> Declared:
        """A secret that survives the run is left out, so that restoring needs no variable and sends none."""
        kind = item.kind
        for name in [name for name, value in item.values.items() if value and kind.field(name).secret]:
            if not change or not drops(change, name):
                del item.values[name]
        for name, value in item.values.items():  # a secret may have been pasted into any text
            if isinstance(value, str) and not kind.field(name).templates(value):
                item.values[name] = kind.field(name).shown(value, [known.get(name) for known in self._known(item)])
        if not change or not change.want:
            return item
        for name in change.fields:
            if kind.field(name).secret and change.before.get(name) is False:
                item.values[name] = type(change.after[name])()  # it had none
        identity = kind_of(item).naming.identity
        if change.have and identity(change.have) != identity(change.want):
            key = change.before.get(kind.key_field, item.key)
            return replace(item, address=(*item.address[:-1], key), previously=identity(change.want))
        return item

    def _restorable(self, item: Found) -> bool:
        """Not if it would mean writing an odd value, or pointing at something that was gone already."""
        kind, change = item.kind, self._touched.get(item)

        def rewritten(*names: str) -> bool:
            return not change or not change.want or change.touches(*names)

        if change and any(
            rewritten(*f.fields) for f in kind_of(item).check(item, self._live) if f.sort is Sort.REFUSAL
        ):
            return False
        if change and change.found(Sort.IRREVERSIBLE):
            return False
        address = item.reference
        if not (kind.uses and address and rewritten(kind.uses_field, *kind.relies_with)):
            return True
        used = self._live.find(kind.uses, address)
        return used is not None and self._restorable(used)

    def _created(self, changes: Sequence[Change], staying: list[Change]) -> list[Address]:
        """What undoing deletes: not what lies in another such object, nor what a change that stays needs."""
        made = {c.address: c for c in changes if not c.have and c.kind.undeclared is not Undeclared.IGNORED}
        addresses: dict[Address, Address] = {}
        for section, group in by_section(made.values()).items():
            if section.address[:-1] not in made:
                keys = kind_of(section).naming.live_keys([change.item for change in group])
                addresses |= {change.address: (*section.address, key) for change, key in zip(group, keys, strict=True)}
        for change in staying:
            needed = made.get(change.reference or ())
            if needed and addresses.pop(needed.address, None):
                staying.append(needed)
        return list(addresses.values())
