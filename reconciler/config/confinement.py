"""Jinja's sandbox, within limits of output, time and memory. Templates and rules both run in it."""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from types import FrameType
from typing import Any, Self, override

import jinja2
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reconciler.config import limits

_PADDING_FILTERS = ("batch", "center", "format", "indent", "slice", "tojson")
TOO_LARGE = f"its output is past the limit of {limits.TEMPLATE_OUTPUT // limits.MIB} MiB"


class OverLimit(BaseException):
    """Not an Exception, since Jinja swallows those while it folds constants."""


def _check_widths(arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
    """One call that pads to a width could take all memory before the next check."""
    for value in (*arguments, *options.values()):
        if isinstance(value, int) and value > limits.TEMPLATE_OUTPUT:
            raise OverLimit(TOO_LARGE)


def _with_small_widths(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        _check_widths(arguments, options)
        return function(*arguments, **options)

    return checked


class Confined(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**"])

    def __init__(self, **options: Any) -> None:
        super().__init__(undefined=jinja2.StrictUndefined, **options)
        # Output that changes from run to run would be drift for ever.
        del self.globals["lipsum"], self.filters["random"]
        for name in _PADDING_FILTERS:
            self.filters[name] = _with_small_widths(self.filters[name])

    @override
    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        if isinstance(getattr(function, "__self__", None), str):
            _check_widths(arguments, options)
        return super().call(context, function, *arguments, **options)

    @override
    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(side) if isinstance(side, str | list | tuple) else abs(side) for side in (left, right)]
        repeats = operator == "*" and any(isinstance(side, str | list | tuple) for side in (left, right))
        if repeats and sizes[0] * sizes[1] > limits.TEMPLATE_OUTPUT:
            raise OverLimit(TOO_LARGE)
        if max(sizes) > 2**64 or (operator == "**" and sizes[1] > 64):
            raise OverLimit("a number in it is past the limit of 64 bits")
        return super().call_binop(context, operator, left, right)


class Allowance:
    """Time and memory, counted inside a `with`. Whatever may run for long calls `check`."""

    def __enter__(self) -> Self:
        self.renew()
        return self

    def __exit__(self, *error: object) -> None:
        tracemalloc.stop()

    def renew(self) -> None:
        """Starts both anew."""
        tracemalloc.stop()
        self._deadline = time.process_time() + limits.TEMPLATE_SECONDS
        self._soonest = time.monotonic() + limits.TEMPLATE_SECONDS  # this clock is much faster to read

    def check_time(self) -> None:
        if time.monotonic() > self._soonest and time.process_time() > self._deadline:
            raise OverLimit(f"it runs past the limit of {limits.TEMPLATE_SECONDS} seconds")

    def check(self) -> None:
        self.check_time()
        tracemalloc.start()  # it slows everything down, so it waits for the first step that may need much memory
        if tracemalloc.get_traced_memory()[0] > limits.TEMPLATE_MEMORY:
            raise OverLimit(f"it uses more than the limit of {limits.TEMPLATE_MEMORY // limits.MIB} MiB of memory")

    def checking[**P, T](self, function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def checked(*arguments: P.args, **options: P.kwargs) -> T:
            self.check()
            return function(*arguments, **options)

        return checked


@contextmanager
def traced(allowance: Allowance) -> Iterator[None]:
    """A loop that prints nothing never returns control, so the limits are checked at each line and call that runs."""
    depth = 0

    def check(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal depth
        if event == "return":  # also at each yield, as `enter` is called each time that a frame resumes
            depth -= 1
        allowance.check()
        return check

    def enter(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal depth
        if "__jinja_template__" not in frame.f_globals:
            if depth:  # one line may call a filter for each item of a long list
                allowance.check()
            return None
        if (depth := depth + 1) > limits.TEMPLATE_NESTING:
            raise RecursionError
        return check

    earlier = sys.gettrace()
    sys.settrace(enter)
    try:
        yield
    finally:
        sys.settrace(earlier)
