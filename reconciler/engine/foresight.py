"""What a merge will refuse, as far as the files show it.

Each kind's own review is asked, with no server behind it. What it finds before it needs one holds on every server.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Never, override

from reconciler.base.address import Address
from reconciler.config.desired import Desired
from reconciler.engine.plan import Note
from reconciler.resources.change import Change
from reconciler.resources.finding import Sort
from reconciler.resources.item import Found
from reconciler.resources.kind import kind_of
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Shape


class _TakesAServer(Exception):
    pass


class _NoServer:
    def deployment_config(self) -> dict[str, Any]:
        return {}  # as for a token that may not read it

    def __getattr__(self, name: str) -> Never:
        raise _TakesAServer


class _AsDeclared(Live):
    def __init__(self, desired: Desired) -> None:
        Outlook.__init__(self, desired.sections, desired.url)
        self.server = _NoServer()  # type: ignore[assignment]

    def __getattr__(self, name: str) -> Never:
        raise AttributeError(name) if name.startswith("__") else _TakesAServer

    @override
    def find(self, kind: Shape, address: Address) -> Found:
        if not (declared := self.declaration(address)):
            raise _TakesAServer
        return Found(kind, address, declared.values)


def foreseen(changes: Sequence[Change], desired: Desired) -> Iterator[Note]:
    """Warnings and not errors: a change that is live already, as after an import, is never written."""
    live = _AsDeclared(desired).expecting(changes)
    for change in changes:
        # Details such as `access` are the server's to judge, and would end the review before it began.
        asked = replace(change, fields={n: f for n, f in change.fields.items() if n not in kind_of(change).details})
        with suppress(_TakesAServer):
            for finding in kind_of(change).review(asked, live) if change.want else ():
                if finding.sort is Sort.REFUSAL:
                    yield Note(change.name, f"Unless it is live already, apply will refuse it: {finding.text}")
