"""Compiles a rule's expressions into one loop over many objects."""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from operator import length_hint
from typing import Any, override

import jinja2
from jinja2 import nodes
from jinja2.parser import Parser
from jinja2.runtime import Context

from reconciler.config.confinement import Allowance, Confined
from reconciler.config.rules.matching import host, like
from reconciler.config.rules.names import Misnamed

_ROWS = "_rows"
_LAZY_FILTERS = ("batch", "items", "map", "reject", "rejectattr", "reverse", "select", "selectattr", "slice", "unique")
_HARMLESS = ("str.startswith", "str.endswith", "dict.keys", "dict.values")
"""Usual methods that make nothing large. The sandbox takes far longer to vet a call than they take to run."""
_MAPPING_METHODS = ("get", "items", "keys", "values")


def _listed(function: Callable[..., Any]) -> Callable[..., Any]:
    """A generator is true even when it is empty."""

    @wraps(function)
    def listed(*arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        return list(result) if isinstance(result, Iterator) else result

    return listed


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return default_value if value is None or (boolean and not value) else value


class Expressions(Confined):
    """A field that is not set is `none`, and so is any field inside it. Names are checked before anything runs.

    An expression has no loop of its own, so the allowance is checked at each object and each call, and needs no trace.
    """

    def __init__(self) -> None:
        # Folding constants would run a part of an expression outside the allowance.
        super().__init__(optimized=False)
        self.filters |= {name: _listed(self.filters[name]) for name in _LAZY_FILTERS}
        self.allowance = Allowance()
        self.filters = {name: self.allowance.checking(function) for name, function in self.filters.items()}
        # These make nothing larger than what they are given.
        self.filters |= {"host": host, "length": len, "default": _default, "d": _default}
        del self.filters["attr"]
        self.tests |= {"like": like, "defined": lambda value: value is not None, "undefined": self.tests["none"]}

    @override
    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        if getattr(function, "__qualname__", "") in _HARMLESS:
            return function(*arguments)
        self.allowance.check()
        return super().call(context, function, *arguments, **options)

    @override
    def call_test(self, *arguments: Any, **options: Any) -> Any:
        """What `select` and its like call for each item."""
        self.allowance.check_time()
        return super().call_test(*arguments, **options)

    @override
    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict) and attribute not in _MAPPING_METHODS:
            return obj.get(attribute)
        if type(obj) is str and f"str.{attribute}" in _HARMLESS:
            return getattr(obj, attribute)
        return None if obj is None else super().getattr(obj, attribute)

    @override
    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, dict):
            return obj.get(argument)
        return None if obj is None else super().getitem(obj, argument)

    def expression(self, text: str) -> nodes.Expr:
        if text.lstrip().startswith("{{"):
            raise Misnamed("write the expression without {{ }}.")
        try:
            parser = Parser(self, text, state="variable")
            expression = parser.parse_expression()
        except jinja2.TemplateSyntaxError as error:
            raise Misnamed(f"this expression is not valid: {str(error.message).rstrip('.')}.") from None
        if not parser.stream.eos:
            raise Misnamed(f"this expression is not valid: it should end before `{parser.stream.current.value}`.")
        return expression


def names_in(expression: nodes.Expr) -> list[str]:
    return list(dict.fromkeys(name.name for name in nodes.Output([expression]).find_all(nodes.Name)))


class Loop:
    """Jinja takes longer to start a template than to run an expression, so all the objects share one start."""

    def __init__(self, environment: Expressions, when: nodes.Expr | None, require: nodes.Expr) -> None:
        broken: nodes.Expr = nodes.And(when, nodes.Not(require)) if when else nodes.Not(require)
        self.names = names_in(broken)
        row = nodes.Tuple([nodes.Name(name, "store") for name in self.names], "store")
        body = nodes.If(broken, [nodes.Output([nodes.TemplateData("!")])], [], [])
        template = nodes.Template([nodes.For(row, nodes.Name(_ROWS, "load"), [body], [], None, False)])
        template.set_lineno(1).set_environment(environment)
        self._allowance, self._template = environment.allowance, environment.from_string(template)

    def failures(self, rows: Sequence[Sequence[Any]]) -> Iterator[tuple[int, Exception | None]]:
        """The index of each row of values that breaks the rule, or for which it cannot be worked out."""
        waiting = iter(rows)

        def checked() -> Iterator[Sequence[Any]]:
            for row in waiting:
                self._allowance.check_time()
                yield row

        while length_hint(waiting):
            try:
                for _ in self._template.root_render_func(self._template.new_context({_ROWS: checked()})):
                    yield len(rows) - length_hint(waiting) - 1, None
            except Exception as error:
                yield len(rows) - length_hint(waiting) - 1, error
