"""What a kind has to say about an object or a change. Code goes by `sort`, and people by `text`."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from reconciler.base.address import Address


class Sort(Enum):
    NOTE = auto()
    ON_REVERT = auto()  # a note on what reverting a dashboard edit would cause, which drift gives only in JSON
    REFUSAL = auto()
    LASTING = auto()
    IRREVERSIBLE = auto()
    NEEDS_NAME = auto()
    DEPENDS = auto()
    KEPT_CREDENTIAL = auto()
    UNSENT = auto()
    INTERIM = auto()
    UNFINISHED = auto()


class Finding(NamedTuple):
    sort: Sort
    text: str = ""
    fields: tuple[str, ...] = ()
    about: Address = ()
    values: Mapping[str, Any] = frozendict()


def note(text: str) -> Finding:
    """A consequence, or something that Coder accepts and the author probably did not mean."""
    return Finding(Sort.NOTE, text)


def refusal(text: str, *fields: str) -> Finding:
    """With `fields`, the value may be live, and only a change to one of them is refused."""
    return Finding(Sort.REFUSAL, text, fields)


def lasting(what: str, **instead: Any) -> Finding:
    """Something that no undo brings back, as a noun phrase, and any values that it restores in place of the old."""
    return Finding(Sort.LASTING, what, values=instead)


def irreversible() -> Finding:
    """Coder would not take the object back as it was."""
    return Finding(Sort.IRREVERSIBLE)


def needs_name(why: str) -> Finding:
    """`destroy` does this only when --target names it."""
    return Finding(Sort.NEEDS_NAME, why)


def depends(about: Address) -> Finding:
    """If that object's change is held, so is this one."""
    return Finding(Sort.DEPENDS, about=about)


def kept_credential(what: str) -> Finding:
    """A credential that no file supplies, and that Coder goes on using with the new settings."""
    return Finding(Sort.KEPT_CREDENTIAL, what)


def unsent(*fields: str) -> Finding:
    """These are left out of the write."""
    return Finding(Sort.UNSENT, fields=fields)


def interim(about: Address, **values: Any) -> Finding:
    """During the write this object, or another, has these values for a moment. A run that stops may leave them.

    With no values, it does not exist for a moment.
    """
    return Finding(Sort.INTERIM, about=about, values=values)


def unfinished(about: Address, **values: Any) -> Finding:
    """Like `interim`, for values that a person may well choose too. They count only if a failed run sees them left."""
    return Finding(Sort.UNFINISHED, about=about, values=values)
