"""Finds the objects that break a rule."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from types import NoneType
from typing import Any, NamedTuple

from reconciler.base.address import ORGANIZATIONS, Address, Patterns, format_address, organization_of
from reconciler.base.errors import ReconcilerError
from reconciler.base.words import suggestion
from reconciler.config.confinement import OverLimit
from reconciler.config.desired import Desired
from reconciler.config.rule_spec import Rule
from reconciler.config.rules.expressions import Expressions, Loop, names_in
from reconciler.config.rules.names import Misnamed, check_names
from reconciler.config.rules.structure import PLAIN, Structure, structure_of, structure_of_value, subjects
from reconciler.kinds.registry import ROOT, Level
from reconciler.resources.shape import OTHERS, VALUE

_SCALARS = frozenset([str, bool, int, float, NoneType])

Tree = dict[str, Any]
"""Objects in the file's structure, with their defaults."""


class Unusable(NamedTuple):
    """What is wrong with one key of a rule."""

    rule: str
    key: str
    why: str


class Breach(NamedTuple):
    rule: str
    address: Address
    reads: tuple[str, ...]
    """The fields that the rule looks at, those of `require` first."""
    error: str = ""
    """Why the rule could not be worked out for this object, which counts as breaking it."""

    def sentence(self, rules: Mapping[str, Rule]) -> str:
        rule = rules[self.rule]
        why = f", which cannot be worked out here: {self.error}" if self.error else ""
        return f"breaks the rule {self.rule}{why}. {rule.message.strip() or f'It requires: {rule.require.strip()}'}"


class _Compiled(NamedTuple):
    each: str
    loop: Loop
    reads: tuple[str, ...]


class Rulebook:
    """Compiles each rule once. One that cannot be used is in `unusable`, and never passes in silence."""

    def __init__(self, desired: Desired) -> None:
        rules = desired.rules
        self.unusable: list[Unusable] = []
        self._shared = {"vars": desired.vars, "environment": desired.environment or ""}
        self._shared_structures = {
            "key": PLAIN,
            "organization": Structure(choices=tuple(desired.organizations)),
            "environment": Structure(choices=tuple(desired.environments) or ("",)),
            "vars": Structure({name: structure_of_value(value) for name, value in desired.vars.items()}),
        }
        self._words = {word for rule in rules.values() for word in re.findall(r"\w+", f"{rule.when} {rule.require}")}
        self._jinja = Expressions()
        self._targets: dict[str, dict[Address, Structure]] = {}
        self._compiled = {name: found for name, rule in rules.items() if (found := self._compile(name, rule))}

    def _compile(self, name: str, rule: Rule) -> _Compiled | None:
        key, parsed = "each", {}
        try:
            scopes = self._scopes(rule.each).values()
            for key, text in {"when": rule.when, "require": rule.require}.items():
                if text:
                    parsed[key] = self._jinja.expression(text)
                    for scope in scopes:
                        check_names(parsed[key], scope, self._jinja)
            loop = Loop(self._jinja, parsed.get("when"), parsed["require"])
        except (Misnamed, ReconcilerError) as error:
            self.unusable.append(Unusable(name, key, str(error)))
        except RecursionError, SyntaxError:
            self.unusable.append(Unusable(name, key, "this expression is nested too deep."))
        else:
            return _Compiled(rule.each, loop, tuple(dict.fromkeys([*names_in(parsed["require"]), *loop.names])))
        return None

    def _scopes(self, each: str) -> dict[Address, Structure]:
        """The names that an expression has, at each path of the schema that the pattern selects."""
        if each not in self._targets:
            pattern = Patterns([each])
            levels = dict(subjects(pattern))
            paths = [path for path in levels if pattern.fit(path)]
            if not paths:
                near = suggestion(each, (".".join(path) for path, _ in subjects()))
                raise Misnamed(f"the file has no objects at {each}.{near}")
            self._targets[each] = {path: self._scope(levels[path]) for path in paths}
        return self._targets[each]

    def _scope(self, node: Level) -> Structure:
        structure = structure_of(node)
        own: Any = {VALUE: structure} if node.kind and node.kind.is_scalar else structure.fields
        return Structure(ChainMap(own, self._shared_structures))

    def reads(self, kind: Address) -> bool:
        """Whether a rule looks at objects with this path."""
        return any(
            kind[: len(path)] == path and (kind == path or kind[len(path)] in rule.reads)
            for rule in self._compiled.values()
            for path in self._targets[rule.each]
        )

    def mentions(self, fields: Iterable[str]) -> bool:
        return not self._words.isdisjoint(fields)

    def breaches(self, tree: Tree) -> list[Breach]:
        tables = {each: _Table(*self._select(each, tree)) for each in self._targets}
        found: list[Breach] = []
        with self._jinja.allowance as allowance:
            for name, rule in self._compiled.items():
                allowance.renew()
                try:
                    failures = tables[rule.each].failures(rule.loop)
                    found += (Breach(name, address, rule.reads, _explain(error)) for address, error in failures)
                except OverLimit as error:
                    self.unusable.append(Unusable(name, "require", f"this rule cannot be checked: {error}."))
                    break
        return found

    def _select(self, each: str, tree: Tree) -> tuple[list[Address], list[dict[str, Any]]]:
        """Case and padding are ignored, so that no other spelling of a name gets past a rule."""
        pattern, addresses, scopes = Patterns([each.lower()]), [], []
        for path in self._targets[each]:
            every = each == ".".join(path)
            found = [
                (address, address if every else tuple(map(str.lower, address)), block)
                for address, block in _at(path, tree, ROOT, (), self._words)
            ]
            # The key "*" stands for what the rule names, unless that has an entry of its own.
            exact = "*" not in each.rpartition(".")[2]
            named = {lower[:-1] for _, lower, _ in found if exact and pattern.name(lower)}
            for address, lower, block in found:
                implied = address[-1] == OTHERS and lower[:-1] not in named and pattern.enter(lower[:-1])
                if every or implied or pattern.name(lower):
                    own = block if isinstance(block, dict) else {VALUE: block}
                    addresses.append(address)
                    scopes.append({"key": address[-1], "organization": organization_of(address), **self._shared, **own})
        return addresses, scopes

    def unknown_organizations(self, organizations: list[str]) -> Iterator[Unusable]:
        """Rules about an organization that the file lacks."""
        for name, rule in self._compiled.items():
            if all(path[0] == ORGANIZATIONS for path in self._targets[rule.each]):
                pattern = Patterns([rule.each.lower()])
                if not any(pattern.enter((ORGANIZATIONS, key.lower())) for key in [*organizations, "*"]):
                    known = ", ".join(format_address((key,)) for key in organizations) or "none"
                    yield Unusable(name, "each", f"it names no organization of this file, which has {known}.")


class _Table:
    """The objects that a pattern selects. Most agree in most fields, so a rule runs once for each distinct row."""

    def __init__(self, addresses: list[Address], objects: list[dict[str, Any]]) -> None:
        self.addresses, self._objects = addresses, objects
        self._columns: dict[str, tuple[list[Any], bool]] = {}

    def _column(self, name: str) -> tuple[list[Any], bool]:
        if name not in self._columns:
            values = [fields.get(name) for fields in self._objects]
            self._columns[name] = values, _SCALARS.issuperset(map(type, values))
        return self._columns[name]

    def failures(self, loop: Loop) -> Iterator[tuple[Address, Exception | None]]:
        columns = list(map(self._column, loop.names))
        rows = list(zip(*(values for values, _ in columns), strict=True)) if columns else [()] * len(self.addresses)
        if not all(is_plain for _, is_plain in columns):
            yield from ((self.addresses[index], error) for index, error in loop.failures(rows))
            return
        distinct = list(dict.fromkeys(rows))
        if failed := {distinct[index]: error for index, error in loop.failures(distinct)}:
            yield from ((at, failed[row]) for at, row in zip(self.addresses, rows, strict=True) if row in failed)


def _at(path: Address, block: Any, node: Level, address: Address, words: set[str]) -> Iterator[tuple[Address, Any]]:
    if not path:
        if node.children:  # a collection that is left out is empty, so that a rule about it needs no guard
            block = {key: {} for key in node.children.keys() & words if "*" in node.children[key].children} | block
        yield address, block
        return
    step, child = path[0], node.children[path[0]]
    for key in block if step == "*" else [step] if step in block or not child.kind else ():
        yield from _at(path[1:], block.get(key, {}), child, (*address, key), words)


def _explain(error: Exception | None) -> str:
    if isinstance(error, TypeError):
        return "a field is not set, or is of another type than the rule expects"
    return "" if error is None else str(error).rstrip(".") or type(error).__name__
