"""Keeps a URL's `${VAR}` references when another part of it was edited."""

import re
from collections.abc import Iterator
from itertools import product

from reconciler.base import variables

_PARTS = re.compile(r"(.*?://)((?:[^/?#]*@)?)([^/?#]*)([^?]*)(\??)(.*)", re.DOTALL)


def with_references(written: str, exported: str) -> Iterator[str]:
    """Ways to write `exported`, which hides each credential in a new variable. Those that keep the most come first."""
    ours, theirs = _PARTS.fullmatch(written), _PARTS.fullmatch(exported)
    if not (ours and theirs):
        return
    known = {pair.partition("=")[0]: pair for pair in ours[6].split("&") if variables.names(pair)}
    query = "&".join(known.get(pair.partition("=")[0], pair) for pair in theirs[6].split("&"))
    users, paths = ([ours[part], theirs[part]] if variables.names(ours[part]) else [theirs[part]] for part in (2, 4))
    for user, path in product(users, paths):
        yield theirs[1] + user + theirs[3] + path + theirs[5] + query
