"""What a backup knows of one object."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from reconciler.base.address import Address
from reconciler.resources.shape import Values

type Run = Literal["created", "changed", "deleted"]


class Entry(NamedTuple):
    address: Address
    """As it was before the run, by the names that Coder knows. Twins share one."""
    run: Run
    values: Values
    """What to put back, verbatim. A secret is as a file would write it."""
    id: str = ""
    secrets: Mapping[str, Any] = frozendict()
    """Those that the run destroys, as a file would write them. They are sent only where the object has none."""
    details: Sequence[str] = ()
    """Fields that the list lacks, and that writing the object takes."""
    uses: str = ""
    """The id of the object that `values` point at."""
    key: str = ""
    traits: Mapping[str, Any] = frozendict()
    """With `key`, how to find it after the run if its id is new, or not known yet."""
    twins: Sequence[str] = ()
    """The ids of objects that were alike before the run, and so are not this one."""
