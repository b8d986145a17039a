"""The `host` filter and the `like` test."""

import fnmatch
import re
from functools import cache
from typing import Any

# Strict, so that no parser, Coder's or a browser's, could find another host in what it takes.
_AUTHORITY = re.compile(
    r"[a-z][a-z0-9+.-]*://(?:[\w.~!$&'()*+,;=:%@{}-]*@)?"
    r"(?:([\w-]+(?:\.[\w-]+)*)\.?|\[([0-9a-f:.]+)\])(?::[0-9]*)?(?:[/?#]|\Z)",
    re.ASCII | re.IGNORECASE,
)


class Host(str):
    __slots__ = ()


@cache
def host(url: str | None) -> Host:
    """In lower case, without user info, port or trailing dot. A field that is not set has an empty one."""
    if not url:
        return Host()
    if not (found := _AUTHORITY.match(url)):
        raise ValueError("its URL has no plain host. Write an international name in its xn-- form")
    return Host((found[1] or found[2]).lower())


def like(value: Any, first: Any, *others: Any) -> bool:
    """Whether the whole of a text fits a pattern, or one in a list. `*` is any text, and case is ignored."""
    if value is not None and not isinstance(value, str):
        raise ValueError('`like` takes one text. For a list, write reject("like", ...)')
    patterns = (*first, *others) if isinstance(first, list | tuple) else (first, *others)
    return value is not None and _compiled(patterns, type(value) is Host).match(value) is not None


@cache
def _compiled(patterns: tuple[str, ...], of_hosts: bool) -> re.Pattern[str]:
    globs = []
    for pattern in patterns:
        if of_hosts:
            pattern = pattern.removesuffix(".")
            if "*" in pattern.rpartition("*.")[2] and pattern != "*":
                raise ValueError(f'"{pattern}" would match other domains. End it like "*.example.com"')
        globs.append(fnmatch.translate(re.sub(r"[?[]", r"[\g<0>]", pattern)))
    return re.compile("|".join(globs) or "(?!)", re.ASCII | re.IGNORECASE)
