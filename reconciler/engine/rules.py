"""What a plan says about rules: those that changed since the base, and live objects that break one."""

import re
from collections.abc import Iterator
from dataclasses import replace

from reconciler.base.address import ORGANIZATIONS, format_address
from reconciler.base.errors import ReconcilerError
from reconciler.base.words import listed
from reconciler.config.desired import Desired
from reconciler.engine.observe import Observation
from reconciler.engine.plan import Note, Plan
from reconciler.engine.survey import survey
from reconciler.kinds.registry import all_kinds
from reconciler.resources.item import Found
from reconciler.resources.kind import kind_of
from reconciler.resources.live import Live
from reconciler.resources.shape import Section, Values
lazy from reconciler.config.filling import tree_of
lazy from reconciler.config.rules.checking import Rulebook


def changed_rules(base: Desired, desired: Desired) -> list[Note]:
    """A new rule can only forbid more, so it is not among them."""
    return [Note(name, text) for name in base.rules if (text := "; ".join(_changes(name, base, desired)))]


def _changes(name: str, base: Desired, desired: Desired) -> Iterator[str]:
    old, new = base.rules[name], desired.rules.get(name)
    if not new:
        yield "removed"
        return
    for (key, before), (_, after) in zip(vars(old).items(), vars(new).items(), strict=True):
        if before.strip() != after.strip():
            was, now = (f"`{text.strip()}`" if text else "not set" for text in (before, after))
            yield f"{key} was {was}, and is now {now}"
    for variable in dict.fromkeys(re.findall(r"\w+", f"{new.when} {new.require}")):
        if variable in base.vars and variable in desired.vars and base.vars[variable] != desired.vars[variable]:
            yield f"vars.{variable} was {base.vars[variable]}, and is now {desired.vars[variable]}"


def with_rules(plan: Plan, seen: Observation) -> Plan:
    if seen.options.drift:
        return _with_violations(plan, seen) if seen.desired.rules else plan
    return plan._replace(rules_changed=changed_rules(seen.base.file, seen.desired)) if seen.base else plan


def _with_violations(plan: Plan, seen: Observation) -> Plan:
    desired, live = seen.desired, seen.live
    book = Rulebook(desired)
    sections = [section for section in _sections(seen) if book.reads(section.kind.path)]
    wanted: dict[Section, Values | None] = {
        section: None if book.mentions(kind_of(section).details) else {} for section in sections
    }
    warnings = list(plan.warnings)
    try:
        sections = survey(live, sections, lambda section: [wanted[section]], {}, skip_unsupported=True)
    except ReconcilerError as error:
        why = str(error).partition("\n")[0]
        return plan._replace(violations=[Note("rules", f"Live objects could not be checked. {why}")])
    items = live.completed((item, wanted[section]) for section in sections for item in live.items(section).values())
    unknown = {item.address: item.unverified for item in items if item.unverified}
    aka = {item.address: item.aka for item in items}
    violations = []
    for breach in book.breaches(tree_of((_without_secrets(item, live) for item in items), _organizations(seen))):
        name = format_address(breach.address)
        if seen.scope.targets and not seen.scope.targets.cover(breach.address, aka.get(breach.address)):
            continue
        if hidden := [field for field in unknown.get(breach.address, ()) if field in breach.reads]:
            warnings.append(Note(name, f"The rule {breach.rule} was not checked: {listed(hidden)} cannot be read."))
        else:
            violations.append(Note(name, breach.sentence(desired.rules)))
    warnings += (Note(format_address(("rules", rule)), why) for rule, _, why in book.unusable)
    return plan._replace(violations=violations, warnings=warnings)


def _organizations(seen: Observation) -> list[str]:
    return list(seen.desired.organizations or seen.live.organizations)


def _sections(seen: Observation) -> list[Section]:
    """Also those that the file leaves out, or a team could escape by leaving one out. Not a person's own."""
    everywhere = (
        kind.section_at((ORGANIZATIONS, key))
        for kind in all_kinds()
        if not (kind.personal or kind.parent)
        for key in (_organizations(seen) if kind.path[0] == ORGANIZATIONS else [""])
    )
    return [section for section in dict.fromkeys([*seen.sections, *everywhere]) if seen.scope.reaches(section)]


def _without_secrets(item: Found, live: Live) -> Found:
    """Each stored secret as the file writes it, or else as a plan shows it."""
    declared = live.declaration(item.address)
    written = declared.values if declared else {}
    secrets = {
        name: written[name] if value and name in written else field.shown(value, ())
        for name, field in item.kind.fields.items()
        if field.secret and (value := item.values.get(name)) is not None
    }
    return replace(item, values=item.values | secrets) if secrets else item
