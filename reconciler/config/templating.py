"""Renders a .j2 text in Jinja's sandbox, within limits of output, time and memory."""

import sys
import time
import traceback
import tracemalloc
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from functools import wraps
from types import FrameType
from typing import Any, override

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reconciler.base.errors import Invalid, Place, Problem
from reconciler.base.words import suggestion
from reconciler.config import limits
from reconciler.config.files import TEXT_SUFFIXES, Files, Unreadable

_PADDING_FILTERS = ("batch", "center", "format", "indent", "slice", "tojson")
_TOO_LARGE = f"its output is past the limit of {limits.TEMPLATE_OUTPUT // limits.MIB} MiB"


class _OverLimit(BaseException):
    """Not an Exception, since Jinja swallows those while it folds constants."""


def _with_small_widths(function: Callable[..., Any]) -> Callable[..., Any]:
    """One call that pads to a width could take all memory before the next check."""

    @wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        if any(isinstance(value, int) and value > limits.TEMPLATE_OUTPUT for value in (*arguments, *options.values())):
            raise _OverLimit(_TOO_LARGE)
        return function(*arguments, **options)

    return checked


class _Loader(jinja2.BaseLoader):
    def __init__(self, files: Files) -> None:
        self.files = files

    @override
    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        try:
            return self.files.text(template, TEXT_SUFFIXES), template, lambda: True
        except Unreadable as error:
            raise jinja2.TemplateNotFound(template, f"{template} {error}") from None

    @override
    def load(
        self, environment: jinja2.Environment, name: str, globals: MutableMapping[str, Any] | None = None
    ) -> jinja2.Template:
        if name.lower().endswith(".j2"):
            return super().load(environment, name, globals)
        verbatim = nodes.Template([nodes.Output([nodes.TemplateData(self.get_source(environment, name)[0])])])
        verbatim.set_lineno(1).set_environment(environment)
        return environment.from_string(verbatim)


class Templates(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**"])

    def __init__(self, files: Files) -> None:
        super().__init__(loader=_Loader(files), undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
        self.files = files
        # Output that changes from run to run would be drift for ever.
        del self.globals["lipsum"], self.filters["random"]
        for name in _PADDING_FILTERS:
            self.filters[name] = _with_small_widths(self.filters[name])

    @override
    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        pads = isinstance(getattr(function, "__self__", None), str)
        return super().call(context, _with_small_widths(function) if pads else function, *arguments, **options)

    @override
    def join_path(self, template: str, parent: str) -> str:
        return self.files.locate(template, parent)

    @override
    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(side) if isinstance(side, str | list | tuple) else abs(side) for side in (left, right)]
        repeats = operator == "*" and any(isinstance(side, str | list | tuple) for side in (left, right))
        if repeats and sizes[0] * sizes[1] > limits.TEMPLATE_OUTPUT:
            raise _OverLimit(_TOO_LARGE)
        if max(sizes) > 2**64 or (operator == "**" and sizes[1] > 64):
            raise _OverLimit("a number in it is past the limit of 64 bits")
        return super().call_binop(context, operator, left, right)

    def render(self, path: str, names: Mapping[str, Any]) -> str:
        """Raises Invalid with the line, in whichever template, that the author must look at."""
        try:
            parts, size = [], 0
            template = self.get_template(path)
            with _budget():
                for part in template.generate(names):
                    parts.append(part)
                    if (size := size + len(part)) > limits.TEMPLATE_OUTPUT:
                        raise _OverLimit(_TOO_LARGE)
            text = "".join(parts)
            if b"\0" in text.encode():
                raise ValueError("its output holds a NUL character")
            return text
        except Invalid:
            raise
        except jinja2.TemplateSyntaxError as error:
            raise Invalid(
                [Problem(f"this template is not valid: {error.message}", Place(error.name or path, error.lineno))]
            ) from None
        except (Exception, _OverLimit) as error:
            raise Invalid([Problem(self._explain(error, names), self._place(error, path))]) from None

    def _explain(self, error: BaseException, names: Mapping[str, Any]) -> str:
        if isinstance(error, RecursionError):
            return f"this template includes or calls itself without end, or nests more than {limits.NESTING} deep."
        if isinstance(error, jinja2.UndefinedError) and str(error).endswith("' is undefined"):
            return f"{error}. Add it to `vars`.{suggestion(str(error).split(chr(39))[1], names)}"
        return f"this template cannot be rendered: {str(error).rstrip('.') or type(error).__name__}."

    def _place(self, error: BaseException, path: str) -> Place:
        frames = [
            (frame, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename in self.files.seen
        ]
        if isinstance(error, RecursionError):
            del frames[-1:]  # it has run no line yet; its caller's is the one to look at
        if not frames:
            return Place(path, 1)
        frame, line = frames[-1]
        template = frame.f_globals.get("__jinja_template__")  # present unless Jinja has mapped the line already
        return Place(frame.f_code.co_filename, template.get_corresponding_lineno(line) if template else line)


@contextmanager
def _budget() -> Iterator[None]:
    """A loop that prints nothing never returns control, so the limits are checked at each line that runs."""
    depth = 0
    deadline = time.process_time() + limits.TEMPLATE_SECONDS

    def check(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal depth
        if event == "return":  # also at each yield, as `enter` is called each time that a frame resumes
            depth -= 1
        if time.process_time() > deadline:
            raise _OverLimit(f"it runs past the limit of {limits.TEMPLATE_SECONDS} seconds")
        if tracemalloc.get_traced_memory()[0] > limits.TEMPLATE_MEMORY:
            raise _OverLimit(f"it uses more than the limit of {limits.TEMPLATE_MEMORY // limits.MIB} MiB of memory")
        return check

    def enter(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal depth
        if "__jinja_template__" not in frame.f_globals:
            return None
        if (depth := depth + 1) > limits.NESTING:
            raise RecursionError
        return check

    earlier = sys.gettrace()
    tracemalloc.start()
    sys.settrace(enter)
    try:
        yield
    finally:
        sys.settrace(earlier)
        tracemalloc.stop()
