"""What is said of one organization is often said of many, since they share a baseline."""

import re
from collections.abc import Iterable

from reconciler.base.address import ORGANIZATIONS
from reconciler.base.errors import Place, Problem
from reconciler.base.words import count

_LEADING = re.compile(rf"{ORGANIZATIONS}\.([A-Za-z0-9-]+)(?=\.|\Z)")
_ANYWHERE = rf"(?<![\w.-]){ORGANIZATIONS}\.[\w-]+"


def organization_in(address: str) -> str:
    """Empty if it has none."""
    found = _LEADING.match(address)
    return found[1] if found else ""


def generalised(text: str, organization: str, stand_in: str = "*") -> str:
    """With another name for the organization in each address."""
    own, general = f"{ORGANIZATIONS}.{organization}", f"{ORGANIZATIONS}.{stand_in}"
    return re.sub(_ANYWHERE, lambda found: general if found[0] == own else found[0], text) if own in text else text


def once_each(problems: Iterable[Problem]) -> list[Problem]:
    """One wrong line in a baseline is one problem."""
    groups: dict[tuple[Place | None, str], list[Problem]] = {}
    for problem in dict.fromkeys(problems):
        alike = generalised(problem.message, organization_in(problem.address)) if problem.place else problem.message
        groups.setdefault((problem.place, alike), []).append(problem)
    return [
        first._replace(message=f"{first.message} (and in {count(len(rest), 'more organization')})") if rest else first
        for first, *rest in groups.values()
    ]
