"""Renders a .j2 text in Jinja's sandbox, within limits of output, time and memory."""

import traceback
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any, override

import jinja2
from jinja2 import nodes

from reconciler.base.errors import Invalid, Place, Problem
from reconciler.base.words import suggestion
from reconciler.config import limits
from reconciler.config.confinement import TOO_LARGE, Allowance, Confined, OverLimit, traced
from reconciler.config.files import TEXT_SUFFIXES, Files, Unreadable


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


class TextRenderer(Confined):
    def __init__(self, files: Files) -> None:
        super().__init__(loader=_Loader(files), keep_trailing_newline=True)
        self.files = files

    @override
    def join_path(self, template: str, parent: str) -> str:
        return self.files.locate(template, parent)

    def render(self, path: str, names: Mapping[str, Any]) -> str:
        """Raises Invalid with the line, in whichever template, that the author must look at."""
        try:
            parts, size = [], 0
            template = self.get_template(path)
            with Allowance() as allowance, traced(allowance):
                for part in template.generate(names):
                    parts.append(part)
                    if (size := size + len(part)) > limits.TEMPLATE_OUTPUT:
                        raise OverLimit(TOO_LARGE)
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
        except (Exception, OverLimit) as error:
            raise Invalid([Problem(self._explain(error, names), self._place(error, path))]) from None

    def _explain(self, error: BaseException, names: Mapping[str, Any]) -> str:
        if isinstance(error, RecursionError):
            most = limits.TEMPLATE_NESTING
            return f"this template includes or calls itself without end, or nests more than {most} deep."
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
