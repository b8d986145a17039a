"""Opens the deployment that the credentials name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from reconciler.coder.credentials import find_credentials
from reconciler.coder.server import Server
lazy from reconciler.coder.client import Client


class Connection(NamedTuple):
    verbose: bool = False
    timeout: float = 30

    @contextmanager
    def open(self, pin: str | None, *, writable: bool = False) -> Iterator[Server]:
        credentials = find_credentials(pin)

        with Client(credentials, writable=writable, verbose=self.verbose, timeout=self.timeout) as client:
            yield Server(client)
