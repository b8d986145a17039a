"""The nouns that kinds and the engine share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from reconciler.base.address import Address, format_address
from reconciler.base.errors import Place, Problem
from reconciler.resources.fields import Stub
lazy from reconciler.coder.audit import Author
lazy from reconciler.resources.kind import Kind

Values = dict[str, Any]
Action = Literal["create", "update", "delete"]
Origin = Literal["git", "drift", "undeclared"]


class Section(NamedTuple):
    """A collection, or a singleton: what one read gives."""

    kind: Kind
    address: Address


@dataclass(slots=True, eq=False, repr=False)
class Item:
    """One object, declared or live, in the file's shape. A declared item leaves alone what `values` lacks."""

    kind: Kind
    address: Address
    values: Values
    aka: Address | None = None  # a second address that patterns may use

    place: Place | None = None
    previously: Any = None
    formerly: tuple[Values, ...] = ()  # as earlier commits declared it
    held_since: str = ""  # in an earlier commit, if applies have held it back: its `Behind.since`

    id: str = ""
    facts: dict[str, Any] = field(default_factory=dict)  # what else the server said; only its kind reads this
    remarks: tuple[str, ...] = ()
    unverified: tuple[str, ...] = ()  # fields that this token cannot check
    foreign: bool = False  # beyond this release, so never touched

    @property
    def key(self) -> str:
        return self.address[-1]

    @property
    def name(self) -> str:
        return format_address(self.address)

    @property
    def section(self) -> Section:
        return self.kind.section_at(self.address)

    @property
    def holder(self) -> Address | None:
        """The object that this one lies in."""
        return self.address[: len(self.kind.parent.path)] if self.kind.parent else None

    def problem(self, message: str) -> Problem:
        return Problem(f"{self.name}: {message}", self.place)

    def variables(self, names: Iterable[str] | None = None) -> list[str]:
        """Those that a declared item uses, in the named fields or in all."""
        special = self.kind.fields.keys() & self.values.keys()
        chosen = special if names is None else special.intersection(names)
        chosen = {name for name in chosen if not isinstance(self.values[name], Stub)}
        return [variable for name in sorted(chosen) for variable in self.kind.fields[name].variables(self.values[name])]

    @property
    def has_secret(self) -> bool:
        secrets = (value for name, value in self.values.items() if self.kind.field(name).secret)
        return bool(self.variables()) or any(secrets)

    def cautions(self) -> list[str]:
        """Things in a declared item that Coder accepts, and the author probably did not mean."""
        literal = [
            f"`{name}` is sent as it is written: variables work only in secrets, client ids and URLs."
            for name, value in self.values.items()
            if isinstance(value, str) and "${RECONCILER_" in value and not self.kind.field(name).templates(value)
        ]
        return [*self.kind.cautions(self.values), *literal]


@dataclass(slots=True)
class FieldChange:
    """`before` and `after` are safe to print: a secret or variable appears only as written in the file."""

    before: Any
    after: Any
    style: str
    resend: bool = False  # a secret that may well be the stored one, so this is no drift
    forced: bool = False  # --rotate asked for it


@dataclass(slots=True, eq=False, repr=False)
class Change:
    action: Action
    want: Item | None
    have: Item | None
    fields: dict[str, FieldChange] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # consequences
    origin: Origin | None = None  # known only with a base
    held: str = ""  # why an unattended apply leaves it, and what releases it
    author: Author | None = None

    @property
    def item(self) -> Item:
        item = self.want or self.have
        assert item
        return item

    @property
    def kind(self) -> Kind:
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
        """Declared values, over the live ones that are left alone."""
        return self.before | self.want.values if self.want else {}

    @property
    def only_resends(self) -> bool:
        return self.action == "update" and all(change.resend for change in self.fields.values())

    def touches(self, *names: str) -> bool:
        return any(name in self.fields for name in names)

    @property
    def disables(self) -> bool:
        return self.action == "update" and self.touches("enabled") and not self.after["enabled"]


class Fault(NamedTuple):
    """A value that may be live, but must not be written. `fields` are those whose change would write it."""

    message: str
    fields: tuple[str, ...]


class Credential(NamedTuple):
    """Something secret that Coder sends to `url`. A `stored` one cannot exist before its object does."""

    field: str
    what: str
    url: str
    stored: bool = True
