"""A plan: sorted data that the renderers show and `apply` carries out."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from reconciler.resources.change import Change


class Options(NamedTuple):
    """The tuples hold addresses or patterns, as typed."""

    targets: tuple[str, ...] = ()
    rotate: tuple[str, ...] = ()
    allow_delete: tuple[str, ...] = ()
    overwrite_drift: bool = False
    overwrite: tuple[str, ...] = ()
    unattended: bool = False  # hold what nobody agreed to
    destroy: bool = False
    drift: bool = False  # only report: what could not be written is still a difference
    writing: bool = False  # check that the token and the secrets suffice
    restoring: bool = False  # an undo: what was live may be written, and one failure does not stop the rest


class Note(NamedTuple):
    """`address` is empty for a note about the whole plan."""

    address: str
    text: str


class Destination(NamedTuple):
    """A credential that will go to a host it has not gone to before."""

    address: str
    credential: str
    host: str


class Released(NamedTuple):
    """Something that the base declared and the file no longer manages. `removal` is YAML that would remove it."""

    address: str
    removal: str


class Plan(NamedTuple):
    file: str
    environment: str | None = None
    url: str | None = None
    server_version: str | None = None
    """None when no server was asked."""
    base: str | None = None
    options: Options = Options()
    changes: Sequence[Change] = ()
    """Real differences, held ones too."""
    resends: Sequence[Change] = ()
    """Objects that do not differ, and get a secret again because it cannot be compared."""
    destinations: Sequence[Destination] = ()
    warnings: Sequence[Note] = ()
    unverified: Sequence[Note] = ()
    """Each names the fields of one object that could not be compared."""
    unsent: Sequence[Note] = ()
    """Objects with a secret that may be new and is not sent, each with the flag that sends it."""
    skipped: Sequence[Note] = ()
    """What `destroy` leaves unless --target names it, and what an undo cannot restore."""
    lasting: Sequence[Note] = ()
    """What no undo of this plan brings back. Set by `apply`."""
    kept: Sequence[Note] = ()
    """Counts of live objects in collections that are never complete."""
    released: Sequence[Released] = ()
    new_variables: Sequence[str] = ()
    """Secret variables that the base did not use."""
    rules_changed: Sequence[Note] = ()
    violations: Sequence[Note] = ()
    owner: str | None = None
    """Whose projects and personal skills these are."""
    token_expires: str | None = None
    """Set by `drift` when that is soon."""

    @property
    def held(self) -> list[Change]:
        return [change for change in self.changes if change.held]

    @property
    def writes(self) -> list[Change]:
        return [change for change in (*self.changes, *self.resends) if not change.held]

    @property
    def counts(self) -> Counter[str]:
        """Changes by action, apart from held ones."""
        return Counter(change.action for change in self.changes if not change.held)
