"""What one object needs to become as it is declared."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

from reconciler.base.address import Address
from reconciler.base.errors import Problem
from reconciler.coder.audit import Author
from reconciler.resources.finding import Finding, Sort
from reconciler.resources.item import Declared, Found, reference
from reconciler.resources.shape import Shape, Values

Action = Literal["create", "update", "delete"]
Origin = Literal["git", "drift", "undeclared", "variable"]
"""`variable` is for a difference that a new value of a secret explains, or may explain."""


class FieldChange(NamedTuple):
    """`before` and `after` are safe to print: a secret or variable appears only as written in the file."""

    before: Any
    after: Any
    style: str
    resend: bool = False
    """A secret that may well be the stored one, so this is no drift."""
    forced: bool = False
    """--rotate asked for it."""
    renewed: bool = False
    """The record shows that its variables have a value that was not sent yet."""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Change:
    want: Declared | None
    have: Found | None
    fields: Mapping[str, FieldChange] = frozendict()
    findings: tuple[Finding, ...] = ()
    origin: Origin | None = None
    """Known only with a base."""
    held: str = ""
    """Why an unattended apply leaves it, and what releases it."""
    author: Author | None = None

    @property
    def action(self) -> Action:
        return "delete" if not self.want else "update" if self.have else "create"

    @property
    def item(self) -> Declared | Found:
        item = self.want or self.have
        assert item
        return item

    @property
    def kind(self) -> Shape:
        return self.item.kind

    @property
    def address(self) -> Address:
        return self.item.address

    @property
    def name(self) -> str:
        return self.item.name

    @property
    def before(self) -> Values:
        return self.have.values if self.have else {}

    @property
    def after(self) -> Values:
        """Declared values, over the live ones that are unmanaged."""
        return self.before | self.want.values if self.want else {}

    @property
    def reference(self) -> Address | None:
        """The object that it will use."""
        return reference(self.kind, self.address, self.after)

    @property
    def dropped(self) -> list[str]:
        """Fields that an update does away with, as a new `auth_type` does with those of the old one."""
        after = self.after
        return [name for name in self.before if self.want and not self.kind.applies(name, after)]

    @property
    def only_resends(self) -> bool:
        return self.action == "update" and all(change.resend for change in self.fields.values())

    @property
    def is_waiting(self) -> bool:
        """Whether the difference is one that an apply has yet to make."""
        return self.origin in ("git", "variable")

    @property
    def disables(self) -> bool:
        return self.action == "update" and self.touches("enabled") and not self.after["enabled"]

    @property
    def notes(self) -> list[str]:
        return [finding.text for finding in self.found(Sort.NOTE)]

    @property
    def interim(self) -> list[Finding]:
        return self.found(Sort.INTERIM)

    def found(self, sort: Sort) -> list[Finding]:
        return [finding for finding in self.findings if finding.sort is sort]

    def adding(self, findings: Iterable[Finding]) -> Self:
        return replace(self, findings=(*self.findings, *added)) if (added := tuple(findings)) else self

    def touches(self, *names: str) -> bool:
        return any(name in self.fields for name in names)

    def problem(self, message: str) -> Problem:
        return Problem.at(self.name, message, self.want.place if self.want else None)

    def wire(self, *without: str) -> Values:
        """The changed fields, with variables expanded."""
        after = self.after
        return {name: self.kind.field(name).wire(after[name]) for name in self.fields if name not in without}
