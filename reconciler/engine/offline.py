"""The plan of the file against its base. No server, no token, no secret."""

from collections.abc import Iterator
from dataclasses import replace

from reconciler.base.errors import Invalid
from reconciler.config.desired import Desired
from reconciler.engine.compare import creation
from reconciler.engine.destinations import destinations
from reconciler.engine.findings import explained
from reconciler.engine.foresight import foreseen
from reconciler.engine.lineage import Base, History, trace
from reconciler.engine.plan import Note, Options, Plan
from reconciler.engine.rules import changed_rules
from reconciler.engine.scope import Scope, require_matches
from reconciler.engine.unmanaging import released
from reconciler.kinds.registry import file_order, kind_at
from reconciler.resources.change import Change, FieldChange
from reconciler.resources.finding import Sort, note
from reconciler.resources.item import Declared, Found
from reconciler.resources.naming import identity_text
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Undeclared


def plan_offline(desired: Desired, history: History, options: Options) -> Plan:
    base = trace(history._replace(versions=history.versions[:1]), desired, {})
    scope = Scope(options.targets, desired.unmanaged)
    lineages = [lineage for group in base.sections.values() for lineage in group]
    known = [*(s.address for s in desired.sections), *desired.absent]
    require_matches("--target", scope.targets, [*known, *(a for x in lineages for a in (x.address, x.last.address))])

    changes = sorted(_changes(desired, base, scope), key=lambda change: file_order(change.address))
    changes = [_if_adopted(change, base) for change in explained(changes, Outlook(desired.sections, desired.url))]
    if problems := [change.problem(finding.text) for change in changes for finding in change.found(Sort.REFUSAL)]:
        raise Invalid(problems)
    return Plan(
        desired.name,
        desired.environment,
        desired.url,
        base=history.ref,
        options=options,
        changes=changes,
        destinations=[found for change in changes for found in destinations(change, change.before, may_adopt=True)],
        warnings=[*foreseen(changes, desired), *_warnings(base.file, desired)],
        rules_changed=changed_rules(base.file, desired),
        released=list(released(base, desired, scope)),
        new_variables=sorted(set(desired.variables()) - set(base.file.variables())),
    )


def _changes(desired: Desired, base: Base, scope: Scope) -> Iterator[Change]:
    """The base's declarations stand in for live objects."""
    unseen = set(base.absent - base.deleted)
    for section, lineages in base.sections.items():
        complete = section in desired.sections and section.kind.undeclared is Undeclared.DELETED
        for lineage in lineages:
            want, values = lineage.last, lineage.versions[0].values
            have = None if values is None else Found(section.kind, want.address, values, aka=lineage.address)
            named = lineage.address in base.absent
            unseen.discard(lineage.address)
            if lineage.declared:
                change = _update(want, have) if have else creation(want)
                if scope.includes(want) and (change.fields or not have):
                    yield replace(change, origin="git")
            elif have and (named or complete) and scope.includes(have, named=named):
                yield Change(None, have, origin="git")
    for address in unseen:
        if (kind := kind_at(address)) and scope.aims_at(item := Found(kind, address, {})):
            yield Change(None, item, origin="git")


def _update(want: Declared, have: Found) -> Change:
    fields = {
        name: FieldChange(have.values.get(name), written, want.kind.field(name).style)
        for name, written in want.values.items()
        if name not in have.values or not want.kind.field(name).equal(have.values[name], written)
    }
    return Change(want, have, fields)


def _if_adopted(change: Change, base: Base) -> Change:
    """What looks new may be live already. In a section that is new to the file, it may never be written."""
    if change.have or not change.want:
        return change
    if (old := change.want.previously) is not None:
        change = change.adding([note(f"If {identity_text(old)} is live, it becomes this.")])
    if change.item.section in base.file.sections:
        return change
    return replace(change, findings=tuple(note(f.text) if f.sort is Sort.REFUSAL else f for f in change.findings))


def _warnings(base: Desired, desired: Desired) -> Iterator[Note]:
    if base.url and desired.url != base.url:
        yield Note("url", f"The pin changes from {base.url} to {desired.url or 'none'}.")
    for pattern in base.unmanaged:
        if pattern not in desired.unmanaged:
            yield Note("unmanaged", f"{pattern} is now managed. Live matches that are not declared become drift.")
