"""How one field is compared, shown, exported and sent. `live` is the server's value; `written` is the file's."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, Self, override

from reconciler.base import variables
from reconciler.base.redact import conceal
from reconciler.base.trees import same

NewVariable = Callable[[str], str]
"""Gives an unused `${RECONCILER_...}` reference that ends in the given words."""


class Verdict(Enum):
    SAME = auto()
    DIFFERENT = auto()
    UNVERIFIED = auto()  # a variable is not set, and what is literal agrees
    RESEND = auto()  # it cannot be read, and we have it


class Described(str):
    """Our words, shown in place of a live value. `written` is the file's text that it fits, but for a variable."""

    written: str | None

    def __new__(cls, words: str, written: str | None = None) -> Self:
        described = super().__new__(cls, words)
        described.written = written
        return described


class Field:
    """Compared as it is. `style` tells renderers how to show a difference."""

    secret = False

    def __init__(self, style: str = "value") -> None:
        self.style = style

    def equal(self, one: Any, other: Any) -> bool:
        """For two written values."""
        return bool(one == other)

    def compare(self, live: Any, written: Any) -> Verdict:
        return Verdict.SAME if self.equal(live, written) else Verdict.DIFFERENT

    def shown(self, live: Any, known: Sequence[Any]) -> Any:
        """What may be printed. `known` is how the file writes this field, now and in earlier commits."""
        return conceal(live, known)

    def outline(self, live: Any) -> Any:
        """What may be printed of an object that no file has described. None leaves the field out."""
        return self.shown(live, ()) if self.style == "value" else None

    def exported(self, live: Any, known: Sequence[Any], new_variable: NewVariable) -> Any:
        """What a file would say; None leaves the field out."""
        return live

    def rotatable(self, live: Any, written: Any) -> bool:
        """Whether sending the written value would change no more than a secret or a variable's value."""
        return self.secret and bool(written)

    def templates(self, written: Any) -> list[str]:
        """The parts that may hold variables."""
        return []

    def variables(self, written: Any) -> list[str]:
        return variables.names(*self.templates(written))

    def secret_variables(self, written: Any) -> list[str]:
        """Those whose values are hidden wherever else they turn up."""
        return self.variables(written)

    def tokens(self, live: Any) -> list[str]:
        """What may be a credential because it stands in this field, and so is hidden in every other."""
        return []

    def wire(self, written: Any) -> Any:
        return written

    def echo(self, written: Any) -> Any:
        """What Coder reports once that is sent."""
        return bool(written) if self.secret else self.wire(written)


class Expanded(Field):
    """A text whose variables are expanded to be sent. `words` end the name of a variable that an import makes."""

    def __init__(self, words: str, style: str = "value") -> None:
        super().__init__(style)
        self.words = words

    @override
    def templates(self, written: Any) -> list[str]:
        return [written]

    @override
    def wire(self, written: Any) -> Any:
        return variables.expand(written)


class Tree(Field):
    @override
    def equal(self, one: Any, other: Any) -> bool:
        return one == other and (not one or same(one, other))


class Names(Field):
    """A list in which order and repeats mean nothing."""

    @override
    def equal(self, one: Any, other: Any) -> bool:
        return set(one or ()) == set(other or ())


PLAIN = Field()
TEXT = Field("text")
TREE = Tree("tree")
NAMES = Names("names")
