"""One object in the file's shape: as a file declares it, or as it was found on the server."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from reconciler.base.address import Address, format_address
from reconciler.base.errors import Place, Problem
from reconciler.resources.fields import Field
from reconciler.resources.shape import OTHERS, Section, Shape, Values
from reconciler.yaml_text.values import Stub


def reference(kind: Shape, address: Address, values: Values) -> Address | None:
    """The object that one with these values uses."""
    key = values.get(kind.uses_field)
    return (*kind.uses.section_at(address).address, key) if kind.uses and key else None


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Item:
    kind: Shape
    address: Address
    values: Values
    aka: Address | None = None
    """A second address that patterns may use."""
    id: str = ""
    """The server's. A declared object that has one means that live object and no other."""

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

    @property
    def reference(self) -> Address | None:
        return reference(self.kind, self.address, self.values)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Declared(Item):
    """What `values` lacks is unmanaged. Secrets are as written."""

    place: Place | None = None
    previously: Any = None
    formerly: tuple[Values, ...] = ()
    """As earlier commits declared it, the likeliest to be live first."""

    @property
    def implied(self) -> bool:
        """Whether only the key "*" declares it."""
        return self.aka is not None and self.aka[-1] == OTHERS

    def block(self) -> Any:
        block = self.kind.block(self.key, self.values)
        return block if self.previously is None else block | {"previously": self.previously}

    def problem(self, message: str) -> Problem:
        return Problem.at(self.name, message, self.place)

    def variables(self, names: Iterable[str] | None = None) -> list[str]:
        """Those that it uses, in the named fields or in all."""
        fields = self._with_variables(self.kind.fields if names is None else set(names))
        return [variable for field, written in fields for variable in field.variables(written)]

    def secret_variables(self) -> list[str]:
        fields = self._with_variables(self.kind.fields)
        return [variable for field, written in fields for variable in field.secret_variables(written)]

    def _with_variables(self, names: Iterable[str]) -> list[tuple[Field, Any]]:
        """Those of the fields that may hold one, in the order of their names."""
        return [
            (self.kind.field(name), written)
            for name in sorted(self.values.keys() & names)
            if (written := self.values[name]) and not isinstance(written, Stub)
        ]

    @property
    def has_secret(self) -> bool:
        secrets = (value for name, value in self.values.items() if self.kind.field(name).secret)
        return bool(self.variables()) or any(secrets)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Found(Item):
    facts: Mapping[str, Any] = frozendict()
    """What else the server said. Only its kind reads this."""
    created_at: float = float("inf")
    """In seconds since 1970, for a kind that has the key "*"."""
    remarks: tuple[str, ...] = ()
    unverified: tuple[str, ...] = ()
    """Fields that this token cannot check."""
    foreign: bool = False
    """Not exported and not deleted."""
    too_new: bool = False
    """It has a value that this release does not know, and so is never written."""
    unknown: tuple[str, ...] = ()
    """Fields that have a value, and that this release does not know."""
