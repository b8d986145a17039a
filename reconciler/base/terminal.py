"""Printing. All text passes through here, so that it shows no secret and cannot drive a terminal or a CI runner."""

import os
import re
import sys
from typing import TextIO
lazy import unicodedata

import click

from reconciler.base.redact import hide

# Letters and marks that draw nothing, so that their Unicode category does not give them away.
_BLANK = "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
_UNUSUAL = re.compile(r"[^ -~\t\n]")


def is_invisible(char: str) -> bool:
    if char in " \t\n":
        return False
    return unicodedata.category(char)[0] in "CZ" or re.match(_BLANK, char) is not None


def visible(text: str) -> str:
    """The text with an escape for each character that cannot be seen. Tabs and newlines stay."""
    return _UNUSUAL.sub(lambda found: ascii(found[0])[1:-1] if is_invisible(found[0]) else found[0], hide(text))


def visible_line(text: str) -> str:
    return visible(text).replace("\n", "\\n")


def inert(text: str) -> str:
    """The text with no workflow command in it: runners obey `::` at the start of a line, and `##[` anywhere."""
    text = re.sub(r"(?m)^([ \t]*):(?=:)", r"\1\\x3a", hide(text))
    return text.replace("##[", "##\\u005b").replace("##vso[", "##vso\\u005b")


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(rendered: str) -> None:
    """Print a result whose untrusted parts have been through `visible`."""
    click.echo(inert(rendered), color=wants_colour(sys.stdout))


def say(text: str) -> None:
    """Print progress, a warning or an error."""
    click.echo(inert(visible(text)), err=True)


def emit(text: str) -> None:
    """Print a document: byte for byte into a file, and made safe where a terminal or a CI log would read it."""
    in_ci_log = "GITHUB_ACTIONS" in os.environ and not sys.stdout.seekable()
    if sys.stdout.isatty() or in_ci_log:
        show(visible(text.removesuffix("\n")))
    else:
        click.echo(text.encode(), nl=False)
