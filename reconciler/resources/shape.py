"""How a kind stands in the file: where its objects are, which fields they have, and what they point at."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from reconciler.base.address import Address
from reconciler.resources.fields import PLAIN, Field
from reconciler.resources.spec import REQUIRED, Spec

Values = dict[str, Any]

VALUE = "value"
"""The one field of a kind whose block in the file is a scalar."""
OTHERS = "*"
"""The key that stands for every object of a collection that is not named."""


class Undeclared(Enum):
    """What becomes of a live object that its declared section does not list."""

    DELETED = auto()
    KEPT = auto()  # counted as not managed
    IGNORED = auto()  # never ours to create or delete


class Shape:
    path: Address
    """Where its objects are in the file. `*` is any key, and a path that ends in one is a collection."""
    description: str
    spec: type[Spec]
    fields: Mapping[str, Field] = {}
    """Those that are not plain. A dot in a name is a level in the file."""
    text_block: Address | None = None
    """Where its block takes `file` or `text`."""
    exact_text = False
    """Whether that file is stored byte for byte."""
    key_field = ""
    """The field that holds the key, if `previously` can rename the object."""
    undeclared = Undeclared.IGNORED
    personal = False
    parent: Shape | None = None
    """The kind whose objects hold this one's, and take them along when deleted."""
    uses: Shape | None = None
    uses_field = ""
    relies_with: tuple[str, ...] = ()
    """Other fields whose change also needs the used object."""
    never_cleared: tuple[str, ...] = ()
    """Fields that Coder cannot make empty again."""
    falls_back = False
    """Whether Coder points it elsewhere when the used object is deleted."""
    vital: tuple[str, ...] = ("enabled",)
    """Fields that other objects rely on. If a change to one is held, so is what needs it."""

    @cached_property
    def is_collection(self) -> bool:
        return self.path[-1] == "*"

    @cached_property
    def is_scalar(self) -> bool:
        return VALUE in self.spec.spec_fields

    @cached_property
    def _spec_defaults(self) -> Values:
        fields = self.spec.spec_fields.items()
        return {name: info.default for name, info in fields if info.default not in (None, REQUIRED)}

    def section_at(self, address: Address) -> Section:
        """This kind's section in the organization, or whatever else holds it, that `address` lies in."""
        shape = self.path[:-1] if self.is_collection else self.path
        return Section(self, tuple([address[depth] if name == "*" else name for depth, name in enumerate(shape)]))

    def field(self, name: str) -> Field:
        return self.fields.get(name, PLAIN)

    def declared(self, key: str, spec: Any) -> Values:
        """Normalised as Coder would store them. Raises ValueError for a bad key."""
        return {name: value for name, value in vars(spec).items() if value is not None and name != "previously"}

    def defaults(self, key: str, values: Values) -> Values:
        """What an omitted field means. An import leaves these out."""
        return self._spec_defaults

    def unset(self, values: Values) -> Values:
        """What Coder has until somebody decides, for a singleton's fields and those that may be unmanaged."""
        return {}

    def block(self, key: str, values: Values) -> Any:
        """The inverse of `declared`."""
        if self.is_scalar:
            return values[VALUE]
        defaults = self.defaults(key, values)
        block: Values = {}
        for name, value in values.items():
            if name != self.key_field and (name not in defaults or defaults[name] != value):
                outer, dot, inner = name.partition(".")
                (block.setdefault(outer, {}) if dot else block)[inner or outer] = value
        return block

    def exported(self, values: Values) -> Values:
        """Last touches to live values that are to be written as a block."""
        return values

    def applies(self, name: str, values: Values) -> bool:
        """Whether an object with these values has the field at all."""
        return True

    def decides(self, values: Values, other: Values, names: Iterable[str]) -> bool:
        """Whether putting `other` over the values changes which of the named fields the object has."""
        changed = values | other
        return any(self.applies(name, changed) != self.applies(name, values) for name in names)

    def text_file(self, address: Address) -> Address:
        """The folders and file name that an import gives its text."""
        return (*address[:-1], address[-1].replace("_", "-") + ".md")


class Section(NamedTuple):
    """A collection, or a singleton: what one read gives."""

    kind: Shape
    address: Address
