"""From differences to a plan: what is spared, what is held, and what is said of each change."""

from collections.abc import Iterator

from reconciler.engine import holding
from reconciler.engine.compare import outline
from reconciler.engine.destinations import destinations
from reconciler.engine.pairing import Pairing
from reconciler.engine.plan import Destination, Note, Plan
from reconciler.engine.releases import released
from reconciler.engine.review import annotate, review
from reconciler.engine.scope import target_flags
from reconciler.kinds.registry import file_order
from reconciler.resources.item import Change


class Planner(Pairing):
    def make(self) -> Plan:
        self.check_flags()
        changes = self.differences()
        if self.options.destroy:
            changes = self._spare_the_unnamed(changes)
        overwrites = self.options.overwrite_drift or not (self.options.unattended or self.options.drift)
        for change in changes if self.versions else ():
            change.origin = holding.origin(change, self.versions, self.absent)
            if change.origin == "drift" and overwrites:
                holding.resend_overwritten(change)
        return self.finish(changes)

    def finish(self, changes: list[Change]) -> Plan:
        plan, options = self.plan, self.options
        going = {change.address for change in changes if change.action == "delete"}
        changes = [c for c in changes if c.item.holder not in going]
        changes.sort(key=lambda change: file_order(change.address))
        if options.unattended and not options.destroy:
            holding.hold(changes, options, self.scope.patterns(options.allow_delete))
        annotate(changes)
        for change in changes:
            if not change.have and change.item.previously is not None:
                change.notes.append("What `previously` names is not live, so this is a new object.")
        review(self.live, changes, reporting=options.drift, writing=options.writing, authors=not options.destroy)

        plan.changes = [change for change in changes if not change.only_resends]
        if not options.drift:
            plan.resends = [change for change in changes if change.only_resends and change.fields]
        else:
            plan.unverified += (Note(c.name, ", ".join(c.fields)) for c in changes if c.only_resends and c.fields)
        found = () if options.destroy else self._destinations(changes)
        rank = {change.name: index for index, change in enumerate(changes)}
        plan.destinations = sorted(found, key=lambda destination: rank.get(destination.address, len(rank)))
        for change in plan.changes:
            if options.drift and not change.want:
                change.fields = outline(change.item)
        if self.versions:
            for change in changes:
                if change.held and self.versions.changed_in_git(change) is not None:
                    plan.behind.setdefault(self.versions.held_since(change.item), []).append(change.name)
            plan.released = list(released(self.versions.base, self.desired, self.scope))
            plan.new_variables = sorted(set(self.desired.variables()) - set(self.versions.base.variables()))
        if any(section.kind.personal for section in self.sections):
            plan.owner = self.live.server.me()["username"]
        return plan

    def _destinations(self, changes: list[Change]) -> Iterator[Destination]:
        by_address = {change.address: change for change in changes}
        for want, have in self.pairs:
            change = by_address.get(want.address) if want else None
            if want and self.versions and not (change and change.held):
                base = self.versions.of(want)[0]
                if change or want.variables():
                    yield from destinations(change or Change("update", want, have), base.values if base else {})
            elif change and not change.held:
                yield from destinations(change, None)

    def _spare_the_unnamed(self, changes: list[Change]) -> list[Change]:
        spared = {}
        for change in changes:
            if (why := change.kind.must_be_named(change)) and not self.scope.targets.spell_out(change.address):
                spared[change.address] = Note(change.name, f"{why}. To do it: {target_flags([change.address])}")
        self.plan.skipped = list(spared.values())
        return [c for c in changes if not any(c.address[:end] in spared for end in range(1, len(c.address) + 1))]
