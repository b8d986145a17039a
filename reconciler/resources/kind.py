"""What the engine asks of a kind. A kind overrides what applies to it, here and in `Shape` and `Readable`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import IntEnum, auto
from typing import NamedTuple

from reconciler.coder.abilities import Need
from reconciler.coder.audit import Trail
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.live import Live, Readable
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Values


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


class Credential(NamedTuple):
    """Something secret that Coder sends to `url`. A `stored` one cannot exist before its object does."""

    field: str
    what: str
    url: str
    stored: bool = True


class Use(NamedTuple):
    """What a run does in a section: it compares these values, all if None, and may make a change."""

    section: Section
    wanted: Values | None
    change: Change | None = None

    @property
    def action(self) -> str:
        return self.change.action if self.change else "read"


class Kind(Readable):
    parent: Kind | None = None
    uses: Kind | None = None

    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        """What a token needs to see all of the section, or to make the change."""
        return ()

    def wanted(self, live: Live, section: Section, declared: Sequence[Declared]) -> Sequence[Declared]:
        """The declared objects, once what is live is known. Nothing is wanted of one that is too new."""
        too_new = {address for address, item in live.items(section).items() if item.too_new}
        return [replace(item, values={}, previously=None) if item.address in too_new else item for item in declared]

    def reset(self, values: Values) -> Values | None:
        """What `destroy` makes of a declared object. None deletes it."""
        if not values:
            return {}
        return None if self.is_collection else self.unset(values)

    def check(self, item: Item, outlook: Outlook) -> Iterable[Finding]:
        """What is wrong or odd in an object, declared or live. A refusal names the fields that would write it."""
        return ()

    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        """What can be said of a change without a server. It is asked of a held change too."""
        return ()

    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        """What this server makes of a change that will run."""
        return ()

    def credentials(self, values: Values) -> Iterable[Credential]:
        return ()

    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        return ()

    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.RETIRE_OBJECTS if change.action == "delete" else Stage.OBJECTS

    def create(self, live: Live, change: Change) -> Found:
        """Like `update`, returns the object as the server then reports it."""
        return self.update(live, change)

    def update(self, live: Live, change: Change) -> Found:
        raise NotImplementedError

    def delete(self, live: Live, item: Found) -> None:
        raise NotImplementedError


def kind_of(thing: Item | Change | Section) -> Kind:
    """These know their kind only as a `Shape`, which keeps the imports here running one way."""
    assert isinstance(thing.kind, Kind)
    return thing.kind
