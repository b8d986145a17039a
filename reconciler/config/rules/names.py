"""Checks each name in an expression against the schema. A misspelt one could make a rule that always passes."""

from collections.abc import Collection, Iterable
from typing import Any

from jinja2 import Environment, nodes

from reconciler.base.words import listed, suggestion
from reconciler.config.rules.structure import FREE, PLAIN, Structure

_MIXED = Structure()
"""Parts of the object, after a step that this check does not follow. A field of it must at least exist somewhere."""

_KEEP_STRUCTURE = frozenset(
    "d default first last list lower max min reject rejectattr reverse select selectattr sort trim unique".split()  # noqa: SIM905
)
_GIVE_PLAIN = frozenset(["count", "host", "int", "float", "join", "length", "sum"])
_ATTRIBUTE_AT = {"selectattr": 0, "rejectattr": 0, "groupby": 0, "sum": 0, "join": 1, "unique": 1, "min": 1, "max": 1}
_ATTRIBUTE_AT |= {"sort": 2}
_TEST_AT = {"select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
_COMPARISONS = ("eq", "ne", "==", "!=", "equalto", "in", "notin")


class Misnamed(Exception):
    """The message is one or more sentences."""


def check_names(expression: nodes.Node, scope: Structure, environment: Environment) -> None:
    _Checker(scope, environment).structure(expression)


def _constant(node: nodes.Node | None) -> Any:
    return node.value if isinstance(node, nodes.Const) else None


def _argument(node: nodes.Filter, position: int | None, keyword: str = "") -> Any:
    given = node.args[position : position + 1] if position is not None else []
    return _constant(next(iter([*given, *(pair.value for pair in node.kwargs if pair.key == keyword)]), None))


def _known(name: str, names: Collection[str], what: str) -> None:
    if name not in names:
        choices = f" There is {listed(names, 30)}." if what == "field" and names else ""
        raise Misnamed(f"there is no {what} `{name}` here.{suggestion(name, names) or choices}")


class _Checker:
    def __init__(self, scope: Structure, environment: Environment) -> None:
        self.scope, self.environment = scope, environment

    def structure(self, node: nodes.Node) -> Structure:
        match node:
            case nodes.Name():
                return self.field(self.scope, node.name)
            case nodes.Getattr():
                return self.field(self.structure(node.node), node.attr)
            case nodes.Getitem():
                return self.item(self.structure(node.node), node.arg)
            case nodes.Call(node=nodes.Getattr() as method):
                return self.call(self.structure(method.node), method.attr, node)
            case nodes.Filter(node=nodes.Node() as value):
                return self.filter(self.structure(value), node)
            case nodes.Test():
                self.test(self.structure(node.node), node.name, node.args)
                self.arguments(node)
                return PLAIN
            case nodes.Compare():
                left = node.expr
                for operand in node.ops:
                    self.compare(left, operand.op, operand.expr)
                    left = operand.expr
                return PLAIN
        return self.mixed([self.structure(part) for part in node.iter_child_nodes()])

    def mixed(self, structures: Iterable[Structure]) -> Structure:
        """Of a value that is made from these."""
        structures = list(structures)
        if any(structure is _MIXED or structure.fields or structure.member for structure in structures):
            return _MIXED
        return FREE if FREE in structures else Structure(is_url=any(structure.is_url for structure in structures))

    def arguments(self, node: nodes.Node) -> list[Structure]:
        return [self.structure(part) for part in node.iter_child_nodes(exclude=("node",))]

    def field(self, structure: Structure, name: str) -> Structure:
        if structure is FREE or structure.member:
            return structure.member or FREE
        _known(name, self.scope.names() if structure is _MIXED else structure.fields, "field")
        return structure.fields.get(name, _MIXED)

    def item(self, structure: Structure, key: nodes.Node) -> Structure:
        self.structure(key)
        if isinstance(name := _constant(key), str):
            return self.field(structure, name)
        if structure.is_table:
            return FREE
        if structure.fields and not isinstance(key, nodes.Const | nodes.Slice | nodes.Neg):
            raise Misnamed("write a field's name out, so that it can be checked.")
        return structure.member or structure

    def call(self, structure: Structure, method: str, node: nodes.Call) -> Structure:
        self.arguments(node)
        if method == "get" and node.args:
            return self.item(structure, node.args[0])
        _known(method, ("keys", "values", "items") if structure.fields or structure.member else _METHODS, "method")
        if method == "keys":
            return PLAIN
        return structure.member if structure.member and method == "values" else self.mixed([structure])

    def filter(self, structure: Structure, node: nodes.Filter) -> Structure:
        _known(node.name, self.environment.filters, "filter")
        given, inner = self.arguments(node), structure
        if structure.member and node.name not in ("default", "d", "items", "dictsort"):
            structure = inner = PLAIN  # a filter goes through a mapping's keys
        if isinstance(path := _argument(node, _ATTRIBUTE_AT.get(node.name), "attribute"), str):
            for name in path.split("."):
                inner = inner if name.isdigit() else self.field(inner, name)
        if (position := _TEST_AT.get(node.name)) is not None and (test := _argument(node, position)):
            self.test(inner, str(test), node.args[position + 1 :])
        name = node.name
        if name == "map" and node.args:
            _known(name := str(_argument(node, 0)), self.environment.filters, "filter")
        elif name == "map":
            return inner
        if name in _KEEP_STRUCTURE:
            return structure
        return PLAIN if name in _GIVE_PLAIN else self.mixed([structure, *given])

    def test(self, structure: Structure, name: str, arguments: list[nodes.Expr]) -> None:
        _known(name, self.environment.tests, "test")
        if name == "like" and structure.is_url:
            raise Misnamed("a pattern could match any part of a URL. Match its host: (url | host) is like(...).")
        for argument in arguments if name in _COMPARISONS else ():
            self.choice(structure, argument)

    def compare(self, left: nodes.Expr, operator: str, right: nodes.Expr) -> None:
        ours, theirs = self.structure(left), self.structure(right)
        if operator in _COMPARISONS:
            self.choice(ours, right)
        if operator in ("eq", "ne"):
            self.choice(theirs, left)
        elif theirs.fields and not theirs.is_table and isinstance(name := _constant(left), str):
            self.field(theirs, name)

    def choice(self, structure: Structure, node: nodes.Expr) -> None:
        for value in map(_constant, node.items if isinstance(node, nodes.List | nodes.Tuple) else [node]):
            if structure.is_switch and isinstance(value, str):
                raise Misnamed(f'that field is true or false, and never the text "{value}". Leave out the quotes.')
            if structure.choices and isinstance(value, str) and value not in structure.choices:
                near = (
                    suggestion(value, structure.choices)
                    or f" It is one of {', '.join(filter(None, structure.choices))}."
                )
                raise Misnamed(f'that field is never "{value}".{near}')


_METHODS = [name for kind in (str, dict) for name in dir(kind) if not name.startswith("_")]
