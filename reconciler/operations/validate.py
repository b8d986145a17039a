"""`validate` and `render`, which need no server."""

import json
from pathlib import Path
from typing import Any

from reconciler.base.address import Address, format_address, parse_address
from reconciler.base.errors import Invalid, Problem, ReconcilerError
from reconciler.base.words import suggestion
from reconciler.config.desired import Desired
from reconciler.config.load import environment_names, load
from reconciler.config.rules.spec import RULES
lazy from reconciler.config.dump import document, to_file
lazy from reconciler.config.filling import filled_item
lazy from reconciler.yaml_text.writer import to_yaml


def load_all(config: Path, environment: str | None) -> list[Desired]:
    """The named environment, or each of them, with every problem at once."""
    names: list[str | None] = [environment] if environment else [*environment_names(config)] or [None]
    loaded, failures = [], dict[Problem, list[str | None]]()
    for name in names:
        try:
            loaded.append(load(config, name))
        except Invalid as error:
            for problem in error.problems:
                failures.setdefault(problem, []).append(name)
    if failures:
        raise Invalid(
            problem
            if len(where) == len(names)
            else problem._replace(message=f"{problem.message} (in {', '.join(map(str, where))})")
            for problem, where in failures.items()
        )
    return loaded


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


def _part(desired: Desired, part: Any, path: Address) -> Any:
    for depth, key in enumerate(path):
        if not isinstance(part, dict) or key not in part:
            near = suggestion(key, part if isinstance(part, dict) else ())
            raise ReconcilerError(f"{desired.name} declares no {format_address(path[: depth + 1])}.{near}")
        part = part[key]
    return part
