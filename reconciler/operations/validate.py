"""`validate`, which needs no server."""

from pathlib import Path

from reconciler.base.errors import Invalid, Problem
from reconciler.config.desired import Desired
from reconciler.config.load import environment_names, load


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
