"""What binds the file being applied, and never its base: the boundary around each team's file, and the rules."""

from collections.abc import Iterator
from typing import Any

from reconciler.base.address import format_address, organization_of
from reconciler.base.errors import Place, Problem
from reconciler.base.importing import import_lightly
from reconciler.config.boundary import boundaries, malformed_lists, steering
from reconciler.config.desired import Desired
from reconciler.config.layers import Composed
from reconciler.config.rule_spec import place_of_rule
from reconciler.yaml_text.reader import place_of
lazy from reconciler.config.filling import tree_of
lazy from reconciler.config.rules.checking import Breach, Rulebook
lazy from reconciler.kinds.registry import ROOT


def bind_team_files(desired: Desired, composed: Composed) -> list[Problem]:
    """Also notes in `desired` what each file steers, since only a plan knows which secrets Coder stores."""
    problems = list(malformed_lists(composed.stacks))
    around = boundaries(composed.stacks, composed.document, desired.name)
    if problems or not around:
        return problems
    problems += (problem for boundary in around.values() for problem in boundary.overrides())
    for item in desired.items():
        if boundary := around.get(organization_of(item.address) or ""):
            problems += boundary.crossings(item)
            if steering(item.kind) and (fields := boundary.steered(item)):
                desired.steered[item.address] = fields
    return problems


def broken_rules(desired: Desired, composed: Composed, *, whole: bool) -> Iterator[Problem]:
    """Unless the file was read `whole`, an object may only seem to be missing, so the rules are not run."""
    for library in ("jinja2.sandbox", "tracemalloc"):  # rules use none of their loaders, caches and dumps
        import_lightly(library)
    book = Rulebook(desired)
    breaches = book.breaches(tree_of(desired.items(), desired.organizations)) if whole else []
    for rule, key, why in (*book.unusable, *book.unknown_organizations(list(desired.organizations))):
        yield Problem.at(format_address(("rules", rule, key)), why, place_of_rule(composed.document, rule, key))
    for breach in breaches:
        place = _place(breach, composed) or place_of_rule(composed.document, breach.rule, "require")
        yield Problem.at(format_address(breach.address), breach.sentence(desired.rules), place)


def _place(breach: Breach, composed: Composed) -> Place | None:
    """The line of a field that the rule reads. One in the team's own file is the likeliest to be the cause."""
    block: Any = composed.document
    node, place = ROOT, None
    for key in breach.address:
        node = node.child(key) or node
        if node.kind:
            key = next((written for written in block if node.kind.naming.fold(written) == key), key)
        block, place = block.get(key, {}), place_of(block, key, place)
    stack = composed.stacks.get(organization_of(breach.address) or "")
    places = [found for name in breach.reads if (found := place_of(block, name))]
    places += [place] if place else []
    if not (stack and stack.file):
        return next(iter(places), None)
    if own := [found for found in places if found.file == stack.file.file]:
        return own[0]
    removed = (stack.file.block.places.get(name) for name in breach.reads if len(breach.address) == 2)
    return next(filter(None, [*removed, *places]), None)
