"""Pairs each declared object with its live one, or for `destroy` each of Coder's defaults, and compares them."""

from collections.abc import Iterator
from dataclasses import replace

from reconciler.base.address import ORGANIZATIONS, Address, format_address
from reconciler.base.errors import Invalid, Problem
from reconciler.base.words import count
from reconciler.coder.server import Server
from reconciler.config.desired import Desired, History
from reconciler.engine.compare import compare, creation
from reconciler.engine.plan import Note, Options, Plan
from reconciler.engine.review import partly_set
from reconciler.engine.scope import (
    Scope,
    declared_sections,
    key_organizations,
    kinds_in_reach,
    open_server,
    require_matches,
    spellings,
)
from reconciler.engine.survey import survey
from reconciler.engine.versions import Versions
from reconciler.kinds.registry import file_order
from reconciler.resources.item import Change, Item, Section, Values
from reconciler.resources.kind import Undeclared
from reconciler.resources.live import Live

Pair = tuple[Item | None, Item | None]
"""What an object should be, and what it is."""


class Pairing:
    """Reads the server when it is made. `live` is then what the plan was made against."""

    def __init__(
        self,
        server: Server,
        desired: Desired,
        options: Options,
        history: History | None = None,
        base: str | None = None,
    ) -> None:
        self.desired, self.options = desired, options
        sections = declared_sections(desired)
        organizations = open_server(server, kinds_in_reach(options.targets, (section.kind for section in sections)))
        keyed = key_organizations(organizations, desired)
        self.scope = Scope(options.targets, desired.unmanaged, spellings(keyed))
        self.versions = Versions(history or History(), desired, self.scope.organizations)
        self.live = Live(server, keyed, self.versions.with_former_values(desired.sections), destroying=options.destroy)
        self.absent = set(desired.absent)
        self.plan = Plan(desired.name, desired.environment, server.client.url, base=base, options=options)

        self.sections = survey(
            self.live, list(filter(self.scope.reaches, sections)), self._compared_values, desired.organizations
        )
        self.plan.server_version = server.client.version
        self.pairs = [pair for section in self.sections for pair in self._pairs(section)]
        self.live.read_details((have, self._wanted(want, have)) for want, have in self.pairs if have)

    def _compared_values(self, section: Section) -> list[Values]:
        declared = () if self.options.destroy else self.live.declared.get(section, ())
        return [item.values for item in declared if self.scope.aims_at(item)]

    def _wanted(self, want: Item | None, have: Item) -> Values:
        """For a delete, what git last declared: an edit to any of that is drift."""
        return want.values if want else next(reversed(self.versions.values_of(have)), {})

    def _pairs(self, section: Section) -> Iterator[Pair]:
        kind, found = section.kind, self.live.items(section)
        declared = {item.address: item for item in kind.wanted(self.live, section, self.live.declared.get(section, []))}
        for want in filter(self.scope.includes, declared.values()):
            have = found.get(want.address)
            if not self.options.destroy:
                yield want, have
            elif have:
                values = kind.reset(want.values)
                yield (None if values is None else replace(want, values=values)), have
        if self.options.destroy:
            return
        complete = section in self.desired.sections
        spare = [item for address, item in found.items() if address not in declared]
        for have in spare if self.versions else ():  # it also answers to what git last called it
            have.aka = next((version.aka for version in reversed(self.versions.of(have)) if version), None)
        kept = 0
        for have in filter(self.scope.includes, spare):
            if not have.foreign and (
                have.address in self.absent or (complete and kind.undeclared is Undeclared.DELETED)
            ):
                yield None, have
            elif complete and kind.undeclared is not Undeclared.IGNORED:
                kept += not have.foreign
                self.plan.warnings += (Note(have.name, remark) for remark in have.remarks)
        if kept:
            self.plan.kept.append(Note(format_address(section.address), f"{count(kept, 'other')} not managed"))

    def differences(self) -> list[Change]:
        """In the file's order. What could not be compared, and what is odd, goes into `plan`."""
        self._check_declared()
        rotate = self.scope.patterns(self.options.rotate)
        changes = []
        for want, have in self.pairs:
            if not (want and have):
                changes.append(creation(want) if want else Change("delete", None, have))
                continue
            earlier = self.versions.values_of(want) if self.versions else None
            change, unverified = compare(want, have, earlier, rotate=rotate.cover(want.address))
            if change:
                changes.append(change)
            if unverified:
                self.plan.unverified.append(Note(want.name, ", ".join(unverified)))
            self._warn(have, change)
        return sorted(changes, key=lambda change: file_order(change.address))

    def check_flags(self) -> None:
        if not (self.options.targets or self.options.allow_delete or self.options.rotate):
            return
        found = [item for section in self.sections for item in self.live.items(section).values()]
        items = [*self.desired.items(), *found]
        known: list[Address] = [*(section.address for section in self.sections), *self.absent]
        known += (address for item in items for address in (item.address, item.aka) if address)
        require_matches("--target", self.scope.targets, known)
        require_matches("--allow-delete", self.scope.patterns(self.options.allow_delete), known)
        secret = [want.address for want, _ in self.pairs if want and want.has_secret]
        require_matches("--rotate", self.scope.patterns(self.options.rotate), secret, "nothing that has a secret")

    def _check_declared(self) -> None:
        problems: list[Problem] = []
        for want, have in self.pairs:
            if have and have.foreign:
                problems += map((want or have).problem, have.remarks)
            old = have.values.get(have.kind.key_field) if want and have else None
            if want and old is not None and self.scope.unmanaged.cover((*want.address[:-1], old)):
                problems.append(
                    want.problem(f"this would take over {old}, which is `unmanaged`. Remove one of the two.")
                )
            if want and not self.options.destroy:
                problems += map(want.problem, want.kind.unsupported(self.live, want))
                for message in partly_set(want):
                    if self.options.writing:
                        problems.append(want.problem(message))
                    else:
                        self.plan.warnings.append(Note(want.name, message))
        for item in self.desired.items() if self.scope.unmanaged else ():
            if item.key != "*" and self.scope.unmanaged.cover(item.address):
                problems.append(item.problem("is both declared and `unmanaged`. Remove one of the two."))
        if problems:
            raise Invalid(problems)
        for text in self.desired.unmanaged:
            pattern = self.scope.patterns([text])
            everywhere = [(ORGANIZATIONS, key) for key in self.live.organizations]
            if text.startswith(f"{ORGANIZATIONS}.") and not any(map(pattern.reach, everywhere)):
                self.plan.warnings.append(Note("unmanaged", f"{text} names no organization that this token can see."))

    def _warn(self, have: Item, change: Change | None) -> None:
        """About what is odd on the server and will stay so."""
        faults = [fault for fault in have.kind.faults(have.values) if not (change and change.touches(*fault.fields))]
        remarks = () if change and change.touches(have.kind.uses_field) else have.remarks
        self.plan.warnings += (Note(have.name, text) for text in (*remarks, *(fault.message for fault in faults)))
