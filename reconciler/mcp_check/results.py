"""What a server answered, and what the check makes of it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from reconciler.resources.item import Declared

LONGEST_NAME = 200


class Tool(NamedTuple):
    """`name` is the server's own, and may hold a secret. `shown` is the same without any."""

    name: str
    shown: str
    description: str
    """Without secrets, and cut short."""
    read_only_hint: bool | None
    destructive_hint: bool | None
    offered: bool = False

    @property
    def effect(self) -> Literal["read-only", "destructive", "writes", "no hints"]:
        """MCP's defaults are that a tool writes, and that one which writes is destructive."""
        if self.read_only_hint:
            return "read-only"
        if self.read_only_hint is None and self.destructive_hint is None:
            return "no hints"
        return "writes" if self.destructive_hint is False else "destructive"


class Listing(NamedTuple):
    tools: tuple[Tool, ...] = ()
    failure: str = ""
    only_protocol: str = ""
    """The version that it speaks, if it refused the `initialize` handshake."""


@dataclass(eq=False, repr=False)
class Result:
    server: Declared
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
