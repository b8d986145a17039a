"""`${RECONCILER_NAME}` in the few fields that take it. Text is kept as written, and expanded only to be sent."""

import os
import re
from collections.abc import Iterable, Iterator

from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import SHORT, VARIABLE_PREFIX

_TOKEN = re.compile(r"\$\$|\$\{([^}]*)\}|\$\{")


def check(text: str) -> str:
    """Returns the text, or raises ValueError. The message quotes no more of it than a variable's name."""
    if bare := re.search(rf"\$({VARIABLE_PREFIX}[A-Z0-9_]+)", _TOKEN.sub(" ", text)):
        raise ValueError(f"a variable needs braces: write ${{{bare[1]}}}. For a dollar itself, write $$.")
    for found in _TOKEN.finditer(text):
        name = found[1] or ""
        if found[0] == "$$" or re.fullmatch(rf"{VARIABLE_PREFIX}[A-Z0-9_]+", name):
            continue
        if re.fullmatch(r"[A-Z][A-Z0-9_]*", name) and not name.startswith(VARIABLE_PREFIX):
            raise ValueError(
                f"${{{name}}} is not read: only variables that start with {VARIABLE_PREFIX} are. "
                f"Write ${{{VARIABLE_PREFIX}{name}}}."
            )
        raise ValueError(
            f"write a variable as ${{{VARIABLE_PREFIX}NAME}}, in capitals, digits and underscores, and a dollar as $$."
        )
    return text


def split(text: str) -> Iterator[tuple[str, str]]:
    """Pairs of literal text and the name of the variable after it. The last name is empty."""
    literal, position = "", 0
    for found in _TOKEN.finditer(text):
        literal += text[position : found.start()]
        position = found.end()
        if found[1]:
            yield literal, found[1]
            literal = ""
        else:
            literal += "$" if found[0] == "$$" else found[0]
    yield literal + text[position:], ""


def names(*texts: str) -> list[str]:
    return list(dict.fromkeys(name for text in texts if "${" in text for _, name in split(text) if name))


def value(name: str) -> str:
    """Empty means unset. A secret read from a file often ends in a newline, which Coder would refuse."""
    return os.environ.get(name, "").strip()


def recognisable() -> dict[str, str]:
    """Each variable that is set, if its value is too long to turn up in other text by chance."""
    values = {name: value(name) for name in sorted(os.environ) if name.startswith(VARIABLE_PREFIX)}
    return {name: text for name, text in values.items() if len(text) >= SHORT}


def unset(variables: Iterable[str]) -> list[str]:
    return [name for name in variables if not value(name)]


def expand(text: str) -> str:
    if "$" not in text:
        return text
    if missing := unset(names(text)):
        raise ReconcilerError(f"{missing[0]} is not set.")
    return "".join(literal + (value(name) if name else "") for literal, name in split(text))


def escape(literal: str) -> str:
    """The written form of text that holds no variable, safe to put before one."""
    return re.sub(rf"\$(?=[${{]|{VARIABLE_PREFIX}|\Z)", "$$", literal)


def reference(name: str) -> str:
    return f"${{{name}}}"
