"""Every error that a user is meant to read.

ReconcilerError
├── Invalid        one or more problems, each with its place in a file where there is one
├── Overtaken      somebody changed an object while a run was about to write it
└── CoderError     a request failed
    └── NoAnswer   ... and it may have taken effect
"""

from collections.abc import Iterable
from typing import NamedTuple, Self, override


class Place(NamedTuple):
    file: str
    line: int

    @override
    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Problem(NamedTuple):
    message: str
    place: Place | None = None
    address: str = ""
    """What it is about, if that is one object or field."""

    @classmethod
    def at(cls, address: str, text: str, place: Place | None) -> Self:
        return cls(f"{address}: {text}", place, address)

    @override
    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class ReconcilerError(Exception):
    """The message names the cause and the fix, and holds no secret."""


class Invalid(ReconcilerError):
    """Problems are in the order of their lines. Those with no place come last, as given."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda problem: (not problem.place, problem.place or ()))
        super().__init__("\n".join(map(str, self.problems)))


class Overtaken(ReconcilerError):
    pass


class CoderError(ReconcilerError):
    """`status` is 0 when no HTTP answer came. `reason` is the `message` of Coder's error body, if it sent one."""

    def __init__(self, message: str, status: int = 0, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class NoAnswer(CoderError):
    pass
