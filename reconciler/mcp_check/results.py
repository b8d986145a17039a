"""What a server answered, and what the check makes of it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from reconciler.resources.item import Item


class Answer(NamedTuple):
    tools: tuple[str, ...] = ()
    failure: str = ""


class Tool(NamedTuple):
    """`name` is the server's own, and may hold a secret. `shown` is the same without any."""

    name: str
    shown: str
    offered: bool


@dataclass(eq=False, repr=False)
class Result:
    server: Item
    tools: list[Tool] | None = None
    """None when they are not known."""
    skipped: str = ""
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def status(self) -> Literal["ok", "failed", "skipped"]:
        return "failed" if self.errors else "skipped" if self.skipped else "ok"

    @property
    def offered(self) -> list[Tool]:
        return [tool for tool in self.tools or () if tool.offered]

    @property
    def withheld(self) -> list[Tool]:
        return [tool for tool in self.tools or () if not tool.offered]
