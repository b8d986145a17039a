"""From differences to a plan: what is spared, what is held, and what is said of each change."""

from reconciler.engine import holding
from reconciler.engine.destinations import destinations
from reconciler.engine.pairing import Pairing
from reconciler.engine.plan import Note, Plan
from reconciler.engine.releases import released
from reconciler.engine.review import annotate, review
from reconciler.engine.scope import (
    target_flags,
)
from reconciler.resources.item import Change
from reconciler.resources.registry import file_order


class Planner(Pairing):
    def make(self) -> Plan:
        self.check_flags()
        changes = self.differences()
        if self.options.destroy:
            changes = self._spare_the_unnamed(changes)
        for change in changes if self.versions else ():
            change.origin = holding.origin(change, self.versions, self.absent)
            if change.origin == "drift" and (self.options.overwrite_drift or not self.options.unattended):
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
        review(self.live, changes, reporting=options.drift, writing=options.writing, authors=not options.destroy)

        plan.changes = [change for change in changes if not change.only_resends]
        if not options.drift:
            plan.resends = [change for change in changes if change.only_resends and change.fields]
        else:
            plan.unverified += (Note(c.name, ", ".join(c.fields)) for c in changes if c.only_resends and c.fields)
        for change in plan.writes:
            base = self.versions.of(change.item)[0] if self.versions else None
            plan.destinations += destinations(change, base.values if base else None)
        if self.versions:
            plan.released = list(released(self.versions.base, self.desired, self.scope))
            plan.new_variables = sorted(set(self.desired.variables()) - set(self.versions.base.variables()))
        if any(section.kind.personal for section in self.sections):
            plan.owner = self.live.server.me()["username"]
        return plan

    def _spare_the_unnamed(self, changes: list[Change]) -> list[Change]:
        spared = {}
        for change in changes:
            if (why := change.kind.must_be_named(change)) and not self.scope.targets.name(change.address):
                spared[change.address] = Note(change.name, f"{why}. To do it: {target_flags([change.address])}")
        self.plan.skipped = list(spared.values())
        return [c for c in changes if not any(c.address[:end] in spared for end in range(1, len(c.address) + 1))]
