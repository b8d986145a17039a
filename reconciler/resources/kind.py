"""What the engine asks of a kind. A kind overrides what applies to it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import Any

from reconciler.base.address import Address
from reconciler.base.errors import Invalid, Problem
from reconciler.resources.fields import PLAIN, Field
from reconciler.resources.item import Change, Credential, Fault, Item, Section, Values
from reconciler.resources.spec import Spec
lazy from reconciler.coder.abilities import Family, Need
lazy from reconciler.coder.audit import Trail
lazy from reconciler.resources.live import Live

VALUE = "value"
"""The one field of a kind whose block in the file is a scalar."""


class Undeclared(Enum):
    """What becomes of a live object that its declared section does not list."""

    DELETED = auto()
    KEPT = auto()  # a person's own, and counted as not managed
    IGNORED = auto()  # never ours to create or delete


class Stage(IntEnum):
    """Each stage ends before the next begins."""

    MAKE_ROOM = auto()
    FOUNDATIONS = auto()
    FIRST_OBJECT = auto()
    OBJECTS = auto()
    POINTERS = auto()
    AFTER_POINTERS = auto()
    RETIRE_OBJECTS = auto()
    RETIRE_FOUNDATIONS = auto()


class Kind:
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
    parent: Kind | None = None
    """The kind whose objects hold this one's, and take them along when deleted."""
    uses: Kind | None = None
    uses_field = ""
    relies_with: tuple[str, ...] = ()
    """Other fields whose change also needs the used object."""
    vital: tuple[str, ...] = ("enabled",)
    """Fields that other objects rely on. If a change to one is held, so is what needs it."""
    families: tuple[Family, ...] = ()
    lost_on_delete = ""
    """What a backup cannot bring back, besides secrets."""

    # The file

    @cached_property
    def is_collection(self) -> bool:
        return self.path[-1] == "*"

    @cached_property
    def is_scalar(self) -> bool:
        return VALUE in self.spec.model_fields

    @cached_property
    def keys(self) -> set[str]:
        return {info.alias or name for name, info in self.spec.model_fields.items()}

    def section_at(self, address: Address) -> Section:
        """This kind's section in the organization, or whatever else holds it, that `address` lies in."""
        shape = self.path[:-1] if self.is_collection else self.path
        return Section(self, tuple([address[depth] if name == "*" else name for depth, name in enumerate(shape)]))

    def field(self, name: str) -> Field:
        return self.fields.get(name, PLAIN)

    def fold(self, key: str) -> str:
        """Keys that fold alike name the same object."""
        return key

    def declared(self, key: str, spec: Any) -> Values:
        """Normalised as Coder would store them. Raises ValueError for a bad key."""
        return {name: value for name, value in vars(spec).items() if value is not None and name != "previously"}

    def defaults(self, key: str, values: Values) -> Values:
        """What an omitted field means. An import leaves these out."""
        return self._spec_defaults

    @cached_property
    def _spec_defaults(self) -> Values:
        fields = self.spec.model_fields.items()
        return {name: info.default for name, info in fields if not info.is_required() and info.default is not None}

    def block(self, item: Item) -> Any:
        """The inverse of `declared`."""
        if self.is_scalar:
            return item.values[VALUE]
        defaults = self.defaults(item.key, item.values)
        block: Values = {}
        for name, value in item.values.items():
            if name != self.key_field and (name not in defaults or defaults[name] != value):
                outer, dot, inner = name.partition(".")
                (block.setdefault(outer, {}) if dot else block)[inner or outer] = value
        return block if item.previously is None else block | {"previously": item.previously}

    def exported(self, values: Values) -> Values:
        """Last touches to live values that are to be written as a block."""
        return values

    def applies(self, name: str, values: Values) -> bool:
        """Whether an object with these values has the field at all."""
        return True

    def left_alone(self, earlier: Values, values: Values) -> list[str]:
        """Fields that were managed, and now keep whatever is live."""
        return [name for name in earlier if name not in values and self.applies(name, values)]

    def text_file(self, address: Address) -> Address:
        """The folders and file name that an import gives its text."""
        return (*address[:-1], address[-1].replace("_", "-") + ".md")

    def reference(self, address: Address, values: Values) -> Address | None:
        """The object that this one uses."""
        key = values.get(self.uses_field)
        return (*self.uses.section_at(address).address, key) if self.uses and key else None

    def may_be_live(self, key: str) -> bool:
        """Whether a reference by this key can mean an object that the file does not declare."""
        return True

    def faults(self, values: Values) -> Iterable[Fault]:
        return ()

    def cautions(self, values: Values) -> Iterable[str]:
        """Things that Coder accepts, and the author probably did not mean."""
        return ()

    # Reading

    def needs(self, live: Live, section: Section, action: str) -> Iterable[Need]:
        """What a token needs to `read` all of the section, or to `create`, `update` or `delete` in it."""
        return ()

    def detail_needs(self, live: Live, section: Section, wanted: Values | None) -> Iterable[Need]:
        """What it needs besides, for `read_details`."""
        return ()

    def write_needs(self, live: Live, change: Change) -> Iterable[Need]:
        """What it needs besides, for one change."""
        return ()

    def sources(self, live: Live, section: Section) -> Iterable[str]:
        """The paths that `read` will get, so that those of all sections are fetched at once."""
        return ()

    def read(self, live: Live, section: Section) -> list[Item]:
        raise NotImplementedError

    def has_details(self, wanted: Values | None) -> bool:
        """Whether comparing with these values takes a request for the one object. None means every readable value."""
        return False

    def read_details(self, live: Live, item: Item, wanted: Values | None) -> None:
        raise NotImplementedError

    def match(self, declared: Sequence[Item], found: Sequence[Item]) -> list[Item]:
        """`found`, with each object that is also declared moved to its declared address."""
        by_key = {self.fold(item.key): item for item in found}
        claimed = {self.fold(item.key) for item in declared}
        moved: dict[Item, Address] = {}
        # An earlier commit's item that followed a later rename still has its old name among its values.
        former = ((key, item) for item in found for key in (item.values.get(self.key_field), item.previously))
        renamed_from = {self.fold(key): item for key, item in former if key not in (None, item.key)}

        def spare(key: str | None) -> Item | None:
            return None if key is None or self.fold(key) in claimed else by_key.get(self.fold(key))

        for item in declared:
            current, old = by_key.get(self.fold(item.key)), spare(item.previously)
            if old and (current or old in moved):
                message = f"both it and `previously` ({old.key}) exist. Remove `previously`, or delete one of them."
                raise Invalid([item.problem(message)])
            # Else what an earlier commit called it, or what such a commit renamed it to, if this one reverts that.
            earlier = [values.get(self.key_field) for values in item.formerly]
            earlier += [other.key for other in [renamed_from.get(self.fold(item.key))] if other]
            if same := current or old or next((o for o in map(spare, earlier) if o and o not in moved), None):
                moved[same] = item.address
        return [
            replace(item, address=moved[item]) if moved.get(item, item.address) != item.address else item
            for item in found
        ]

    def identity(self, values: Values) -> Any:
        """What `previously` would say of an object with these values."""
        return values.get(self.key_field)

    def live_keys(self, items: Sequence[Item]) -> list[str]:
        """The keys that these objects have when they are live and not declared."""
        return [item.key for item in items]

    def import_keys(self, items: Sequence[Item], taken: Iterable[str]) -> list[str]:
        return [item.key for item in items]

    def wanted(self, live: Live, section: Section, declared: list[Item]) -> list[Item]:
        """The declared objects, once what is live is known."""
        return declared

    def unsupported(self, live: Live, item: Item) -> Iterable[str]:
        """What a declared object asks for that this server cannot do."""
        return ()

    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        return ()

    # Planning

    def reset(self, values: Values) -> Values | None:
        """What `destroy` makes of a declared object. None deletes it."""
        return None

    def must_be_named(self, change: Change) -> str:
        """Why `destroy` does this only when --target names it."""
        return ""

    def consequences(self, change: Change) -> Iterable[str]:
        return ()

    def credentials(self, values: Values) -> Iterable[Credential]:
        return ()

    def refusals(self, change: Change) -> Iterable[str]:
        """Why no server can make this change."""
        return ()

    def review(self, live: Live, section: Section, changes: Sequence[Change]) -> Iterable[Problem]:
        """Why this server cannot make a section's changes. May add notes to them."""
        return ()

    def advise(self, changes: Sequence[Change]) -> None:
        """Adds notes that depend on a section's other changes."""

    def can_lose(self, live: Live, item: Item, changes: Mapping[Address, Change]) -> bool:
        """Whether what this object uses may be deleted all the same."""
        return False

    def can_be_undone(self, live: Live, change: Change) -> bool:
        """Whether Coder would take back what a backup knows of a changed or deleted object."""
        return True

    def lasting(self, change: Change) -> Iterator[str]:
        """What restoring the backup will not undo, besides secrets."""
        if change.action == "delete" and self.lost_on_delete:
            yield self.lost_on_delete

    # Writing

    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.RETIRE_OBJECTS if change.action == "delete" else Stage.OBJECTS

    def create(self, live: Live, change: Change) -> Item:
        """Like `update`, returns the object as the server then reports it."""
        return self.update(live, change)

    def update(self, live: Live, change: Change) -> Item:
        raise NotImplementedError

    def delete(self, live: Live, item: Item) -> None:
        raise NotImplementedError

    def wire(self, change: Change, *without: str) -> Values:
        """The changed fields, with variables expanded."""
        after = change.after
        return {name: self.field(name).wire(after[name]) for name in change.fields if name not in without}
