"""What the base declared and the file now leaves alone. It is still live, which a reader may not expect."""

from collections.abc import Iterator
from dataclasses import replace

from reconciler.base.address import Address, format_address
from reconciler.config.desired import Desired
from reconciler.engine.plan import Released
from reconciler.engine.scope import Scope
from reconciler.resources.item import Item, Section
from reconciler.resources.kind import Undeclared
lazy from reconciler.config.dump import document, to_yaml


def released(base: Desired, desired: Desired, scope: Scope) -> Iterator[Released]:
    now = {item.address: item for item in desired.items()}
    for section, items in base.sections.items():
        kind = section.kind
        if not scope.reaches(section) or (kind.parent and section.address[:-1] not in now):
            continue
        if section not in desired.sections and kind.undeclared is Undeclared.DELETED:
            yield Released(format_address(section.address), _yaml(Desired(sections={section: []})) if items else "")
            continue
        for item in filter(scope.aims_at, items):
            if current := now.get(item.address):
                yield from _released_fields(item, current)
            elif item.address not in desired.absent and (
                kind.undeclared is not Undeclared.DELETED or not scope.includes(item)
            ):
                yield Released(format_address(item.aka or item.address), _removal(section, item))


def _released_fields(base: Item, current: Item) -> Iterator[Released]:
    for name in base.kind.left_alone(base.values, current.values):
        address: Address = (*current.address, *name.split("."))
        yield Released(format_address(address), "")


def _removal(section: Section, item: Item) -> str:
    values = item.kind.reset(item.values)
    if values is None:
        return _yaml(Desired(absent=[item.address])) if item.kind.undeclared is Undeclared.KEPT else ""
    return _yaml(Desired(sections={section: [replace(item, values=values)]})) if values else ""


def _yaml(fragment: Desired) -> str:

    return to_yaml({key: value for key, value in document(fragment).items() if key != "version"})
