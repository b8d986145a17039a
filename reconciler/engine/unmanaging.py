"""What the base declared and the file no longer manages. It is still live, which a reader may not expect."""

from collections.abc import Iterator
from dataclasses import replace

from reconciler.base.address import format_address
from reconciler.config.desired import Desired
from reconciler.engine.lineage import Base, Lineage
from reconciler.engine.plan import Released
from reconciler.engine.scope import Scope
from reconciler.kinds.registry import file_order
from reconciler.resources.kind import kind_of
from reconciler.resources.shape import Undeclared
lazy from reconciler.config.dump import document
lazy from reconciler.yaml_text.writer import to_yaml


def released(base: Base, desired: Desired, scope: Scope) -> Iterator[Released]:
    for section, lineages in sorted(base.sections.items(), key=lambda entry: file_order(entry[0].address)):
        kind, known = section.kind, [lineage for lineage in lineages if lineage.versions[0].item]
        if not scope.reaches(section) or (kind.parent and section.address[:-1] not in base.declared):
            continue
        if section not in desired.sections and kind.undeclared is Undeclared.DELETED:
            if any(lineage.address not in base.absent for lineage in known):
                yield Released(format_address(section.address), _yaml(Desired(sections={section: []})))
            continue
        for lineage in known:
            item, address = lineage.last, lineage.address
            if not scope.aims_at(replace(item, aka=address)):
                continue
            if lineage.declared:
                names = (n for n in lineage.applied[0].values if n not in item.values and kind.applies(n, item.values))
                yield from (Released(format_address((*address, *name.split("."))), "") for name in names)
            elif address not in base.absent and (
                kind.undeclared is not Undeclared.DELETED or scope.unmanaged.cover(address, item.address)
            ):
                yield Released(item.name, _removal(lineage))


def _removal(lineage: Lineage) -> str:
    item = lineage.last
    values = kind_of(item).reset(item.values)
    if values is None:
        return _yaml(Desired(absent=[lineage.address])) if item.kind.undeclared is Undeclared.KEPT else ""
    return _yaml(Desired(sections={item.section: [replace(item, values=values)]})) if values else ""


def _yaml(fragment: Desired) -> str:
    return to_yaml({key: value for key, value in document(fragment).items() if key != "version"})
