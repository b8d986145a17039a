"""The first step: reads the server, and gives each object its three sides: declared, live, and as last applied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from reconciler.base.address import Address
from reconciler.base.errors import ReconcilerError
from reconciler.base.threads import together
from reconciler.coder.server import Server
from reconciler.config.desired import Desired
from reconciler.engine.plan import Options
from reconciler.engine.scope import Scope, declared_sections, key_organizations, kinds_in_reach, open_server, spellings
from reconciler.engine.survey import survey
from reconciler.resources.item import Declared, Found
from reconciler.resources.kind import kind_of
from reconciler.resources.live import Live
from reconciler.resources.shape import OTHERS, Section, Undeclared, Values
lazy from reconciler.engine.lineage import UNDECLARED, Base, History, Lineage, Version, trace

# A class's annotations would load that module, which a run without a base has no use for. An alias does not.
type _Base = Base
type _Lineage = Lineage
type _Version = Version


class Pair(NamedTuple):
    """With no `want` it is to be deleted. For `destroy`, `want` has Coder's defaults."""

    want: Declared | None
    have: Found | None
    lineage: _Lineage | None = None
    versions: Sequence[_Version] = ()
    earlier: Sequence[Values | None] = (None,)
    """The values of those versions, in the terms of `have`. None is "not declared"."""

    @property
    def address(self) -> Address:
        item = self.want or self.have
        assert item
        return item.address


class Observation(NamedTuple):
    desired: Desired
    options: Options
    scope: Scope
    live: Live
    sections: Sequence[Section]
    pairs: Mapping[Address, Pair]
    others: Sequence[Found]
    """Undeclared objects in scope that are not to be deleted."""
    base: _Base | None


def observe(server: Server, desired: Desired, options: Options, history: History | None = None) -> Observation:
    sections = declared_sections(desired)
    kinds = kinds_in_reach(options.targets, map(kind_of, sections))
    if history and history.record:
        organizations, deployment = together(lambda: open_server(server, kinds), server.deployment_id)
        if history.record.deployment not in ("", deployment):
            raise ReconcilerError(
                f"The record is of another deployment than {server.client.url}. Give each deployment its own, or "
                "start this one afresh by naming the last commit applied here as the base."
            )
    else:
        organizations = open_server(server, kinds)
    keyed = key_organizations(organizations, desired)
    scope = Scope(options.targets, desired.unmanaged, spellings(keyed))
    base = trace(history, desired, scope.organizations) if history else None
    declared = {section: [_with_names(item, base) for item in items] for section, items in desired.sections.items()}
    live = Live(server, keyed, declared, destroying=options.destroy)

    def compared(section: Section) -> list[Values]:
        return [item.values for item in declared.get(section, ()) if scope.aims_at(item) and not options.destroy]

    pairs, others, absent = [], [], set(desired.absent)
    # What git declared inside an object goes with it, so an edit there counts as an edit of that object.
    earlier = [*base.sections, *(s for file in base.history.older.values() for s in file.sections)] if base else []
    sections += (section for section in earlier if section.kind.parent and section.address[:-1] in absent)
    sections = survey(live, list(filter(scope.reaches, dict.fromkeys(sections))), compared, desired.organizations)
    for section in sections:
        complete = section in desired.sections and section.kind.undeclared is not Undeclared.IGNORED
        for pair in _pairs(live, section, base):
            want, have = pair.want, pair.have
            if want and scope.includes(want):
                pairs += _reset(want, have) if options.destroy else [pair]
            elif want or not have or options.destroy or not scope.includes(have, named=have.address in absent):
                continue
            elif not have.foreign and (
                have.address in absent
                or (have.holder in absent and pair.lineage)
                or ((complete or have.holder in absent) and section.kind.undeclared is Undeclared.DELETED)
            ):
                pairs.append(pair)
            elif complete:
                others.append(have)
    return Observation(desired, options, scope, live, sections, _completed(live, pairs, options), others, base)


def _with_names(item: Declared, base: Base | None) -> Declared:
    if not base:
        return item
    lineage = base.declared[item.address]
    return replace(item, formerly=(*(applied.values for applied in lineage.applied), *lineage.names))


def _pairs(live: Live, section: Section, base: Base | None) -> Iterator[Pair]:
    found = live.items(section)
    wanted = {want.address: want for want in kind_of(section).wanted(live, section, live.declared.get(section, ()))}
    spare = [have for address, have in found.items() if address not in wanted]
    if not base:
        yield from (Pair(want, found.get(address)) for address, want in wanted.items())
        yield from (Pair(None, have) for have in spare)
        return

    # What a run last wrote is the live object that has the base's name, whatever the file calls it now.
    written = _written(live, section, base)
    owners = {have.address: lineage for lineage, have in written.items()}
    star = next((lineage for lineage in base.sections.get(section, ()) if lineage.last.key == OTHERS), None)

    def pair(want: Declared | None, have: Found | None, lineage: Lineage | None) -> Pair:
        versions = lineage.versions if lineage else [UNDECLARED]
        if want and have and star and not want.kind.key_field and versions[0].item is None:
            maybe_new = [*star.versions, UNDECLARED] if want.implied else star.versions  # and so not set
            versions = [*(base.stood_for(star, have) or maybe_new), *versions[1:]]
        return Pair(want, have, lineage, versions, [_in_live_terms(version, live, base) for version in versions])

    for address, want in wanted.items():
        own = base.declared.get(address)
        yield pair(want, found.get(address), owners.get(address) or (None if own in written else own))
    for have in spare:
        lineage = owners.get(have.address)
        gone = lineage if lineage and not lineage.declared else None
        yield pair(None, replace(have, aka=gone.last.address) if gone else have, gone)


def _written(live: Live, section: Section, base: Base) -> dict[Lineage, Found]:
    def find() -> dict[Lineage, Found]:
        lineages = {
            replace(applied[0], previously=None, formerly=tuple(item.values for item in applied)): lineage
            for lineage in base.sections.get(section, ())
            if (applied := lineage.applied)
        }
        pairs = kind_of(section).naming.pair(list(lineages), list(live.items(section).values()))
        return {lineages[item]: have for have, item in pairs.items()}

    return live.memo.once((section, "written"), find)


def _in_live_terms(version: Version, live: Live, base: Base) -> Values | None:
    """What it points at goes by the key that the same object has among the live ones."""
    item = version.item
    if not (item and item.kind.uses and item.reference):
        return version.values
    section = item.kind.uses.section_at(item.address)
    if version.uses:
        used = _written(live, section, base).get(version.uses)
    else:
        found = live.items(section)
        used = found.get(item.reference) or next((i for i in found.values() if i.aka == item.reference), None)
    return item.values | {item.kind.uses_field: used.key} if used else version.values


def _reset(want: Declared, have: Found | None) -> list[Pair]:
    values = kind_of(want).reset(want.values)
    return [Pair(None if values is None else replace(want, values=values), have)] if have else []


def _completed(live: Live, pairs: Sequence[Pair], options: Options) -> dict[Address, Pair]:
    def compared(pair: Pair, have: Found) -> Values:
        """A delete is compared with what git last declared, and must notice a later edit of a text."""
        if pair.want:
            return pair.want.values
        texts = dict.fromkeys(() if options.drift else kind_of(have).texts)
        return texts | next(filter(None, reversed(pair.earlier)), {})

    whole = iter(live.completed((pair.have, compared(pair, pair.have)) for pair in pairs if pair.have))
    return {pair.address: pair._replace(have=next(whole)) if pair.have else pair for pair in pairs}
