"""Reads whose paths come out of a section's list. The first kind to need its own fetches all, in one round trip."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from reconciler.base.errors import ReconcilerError
from reconciler.resources.live import Live

type Paths = Callable[[], Iterable[str]]


def expect(live: Live, paths: Paths) -> None:
    """`paths` is called once the lists have come, if at all."""
    _expected(live).append(paths)


def fetch_expected(live: Live) -> None:
    with live.memo.lock(__name__):
        waiting = _expected(live)
        taken, waiting[:] = list(waiting), []
    found: set[str] = set()
    for paths in taken:
        with suppress(ReconcilerError):  # it is raised when that section is read
            found.update(paths())
    live.server.prefetch(found)


def _expected(live: Live) -> list[Paths]:
    return live.memo.once(__name__, list)
