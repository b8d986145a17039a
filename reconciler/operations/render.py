"""`render`, which needs no server."""

import json
from collections.abc import Iterator
from typing import Any

from reconciler.base.address import Address, format_address, nearest, parse_address
from reconciler.base.errors import ReconcilerError
from reconciler.config.desired import Desired
from reconciler.config.dump import document, to_file
from reconciler.config.filling import filled_item
from reconciler.config.rule_spec import RULES
from reconciler.yaml_text.writer import to_yaml


def rendered(desired: Desired, address: str | None) -> str:
    """The merged file or a part of it as YAML, or else one text as Coder will store it."""
    if address is None:
        return to_file(document(desired))
    path = parse_address(address)
    for item in desired.items():
        for name, value in item.values.items():
            if item.kind.field(name).style == "text" and path in (
                (*item.address, name),
                item.address if name == "text" else (),
            ):
                return str(value)
    part = _part(desired, document(desired), path)
    return to_yaml(part if isinstance(part, dict) else {path[-1]: part})


def rendered_json(desired: Desired, address: str | None) -> str:
    """The merged file or a part of it, with every default."""
    whole = document(desired, filled_item) | {"vars": desired.vars}
    whole[RULES] = {name: vars(rule) for name, rule in desired.rules.items()}
    part = _part(desired, whole, parse_address(address) if address else ())
    return json.dumps(part, indent=2) + "\n"


def _part(desired: Desired, whole: Any, path: Address) -> Any:
    part = whole
    for key in path:
        if not isinstance(part, dict) or key not in part:
            name = format_address(path)
            raise ReconcilerError(f"{desired.name} declares no {name}.{nearest(name, _paths(whole))}")
        part = part[key]
    return part


def _paths(part: Any) -> Iterator[Address]:
    for key, inner in part.items() if isinstance(part, dict) else ():
        yield from ((key, *path) for path in [(), *_paths(inner)])
