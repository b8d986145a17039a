"""A rule's block in the file."""

from typing import Any

lazy from pydantic_core import ValidationError

from reconciler.base.errors import Place, Problem
from reconciler.config import limits
from reconciler.config.messages import explain
from reconciler.resources.spec import Spec, about, required
from reconciler.yaml_text.reader import place_of

RULES = "rules"


class Rule(Spec):
    each: str = required("The objects that it is about, such as organizations.*.mcp_servers.*.")
    when: str = about("An expression. Objects for which it is false are skipped.", "", max_length=limits.EXPRESSION)
    require: str = required("An expression that must be true.", min_length=1, max_length=limits.EXPRESSION)
    message: str = about("What to tell somebody who breaks it.", "")


def read_rules(document: dict[str, Any], problems: list[Problem]) -> dict[str, Rule]:
    blocks, place = document.get(RULES, {}), place_of(document, RULES)
    if not isinstance(blocks, dict):
        problems.append(Problem(f"{RULES}: must be a mapping of names. For none, write {{}}.", place))
        return {}
    if len(blocks) > limits.RULES:
        problems.append(Problem(f"{RULES}: there are more than the limit of {limits.RULES}.", place))
        return {}
    rules = {}
    for name, block in blocks.items():
        try:
            rules[name] = Rule.parse(block)
        except ValidationError as error:
            problems += explain(error, Rule, block, (RULES, name), place_of(blocks, name))
    return rules


def place_of_rule(document: dict[str, Any], name: str, key: str) -> Place | None:
    return place_of(document[RULES][name], key)
