"""compare(the file at a git ref, the file). No server, no token, no secret."""

from dataclasses import replace

from reconciler.base.errors import Invalid, Problem
from reconciler.config.desired import Desired, History
from reconciler.engine.compare import compare_written, creation
from reconciler.engine.destinations import destinations
from reconciler.engine.plan import Note, Options, Plan
from reconciler.engine.releases import released
from reconciler.engine.review import annotate, refusals
from reconciler.engine.scope import Scope, declared_sections, require_matches
from reconciler.engine.versions import Versions
from reconciler.kinds.registry import file_order, kind_at
from reconciler.resources.item import Change, Item
from reconciler.resources.kind import Undeclared


def plan_offline(desired: Desired, history: History, ref: str, options: Options) -> Plan:
    versions = Versions(History(history.versions[:1]), desired, {})
    base, scope = versions.base, Scope(options.targets, desired.unmanaged)
    items = [*desired.items(), *base.items()]
    known = [
        *(s.address for s in desired.sections),
        *desired.absent,
        *(a for i in items for a in (i.address, i.aka) if a),
    ]
    require_matches("--target", scope.targets, known)

    changes = []
    for section in filter(scope.reaches, declared_sections(desired)):
        earlier = {item.address: item for item in base.sections.get(section, ())}
        for want in desired.sections.get(section, ()):
            have = earlier.pop(want.address, None)
            if scope.includes(want) and (change := compare_written(want, have) if have else creation(want)):
                changes.append(change)
        complete = section in desired.sections and section.kind.undeclared is Undeclared.DELETED
        for have in filter(scope.includes, earlier.values()):
            if complete or have.address in desired.absent:
                changes.append(Change("delete", None, replace(have, address=have.aka or have.address)))
    deleted = {change.address for change in changes} | {item.address for item in base.items()}
    for address in desired.absent:
        kind = kind_at(address)
        if (
            kind
            and address not in base.absent
            and address not in deleted
            and scope.aims_at(item := Item(kind, address, {}))
        ):
            changes.append(Change("delete", None, item))
    changes.sort(key=lambda change: file_order(change.address))

    plan = Plan(desired.name, desired.environment, desired.url, base=ref, options=options, changes=changes)
    annotate(changes)
    problems: list[Problem] = []
    for change in changes:
        change.origin = "git"
        if not change.have and (old := change.item.previously) is not None:
            change.notes.append(
                f"If {old if isinstance(old, str) else '/'.join(old.values())} is live, it becomes this."
            )
        # In a section that is new to the file, an object may only be adopted, and so never written.
        if change.have or change.item.section in base.sections:
            problems += map(change.item.problem, refusals(change))
        else:
            change.notes += refusals(change)
        plan.destinations += destinations(change, change.before, may_adopt=True)
    if problems:
        raise Invalid(problems)
    if base.url and desired.url != base.url:
        plan.warnings.append(Note("url", f"The pin changes from {base.url} to {desired.url or 'none'}."))
    for pattern in base.unmanaged:
        if pattern not in desired.unmanaged:
            plan.warnings.append(
                Note("unmanaged", f"{pattern} is now managed. Live matches that are not declared become drift.")
            )
    plan.released = list(released(base, desired, scope))
    plan.new_variables = sorted(set(desired.variables()) - set(base.variables()))
    return plan
