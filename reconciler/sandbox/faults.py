"""Failures that a test asks for."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.client import responses
from typing import Any

from reconciler.sandbox.wire import Json, Request, Response


@dataclass
class Fault:
    """Which requests, then what happens to them. docs/contributing-sandbox.md describes each field."""

    method: str | None = None
    path: str | None = None
    writes: bool = False
    skip: int = 0
    times: int | None = 1

    status: int | None = None
    body: Json | list[Any] | str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    drop: bool = False
    delay: float = 0.0
    after_commit: bool = False
    ignore_field: str | None = None
    echo: bool = False
    hook: Callable[[Request], object] | None = None

    @property
    def replaces_answer(self) -> bool:
        return self.drop or self.echo or self.status is not None or self.body is not None

    def matches(self, request: Request) -> bool:
        return (
            (self.method is None or self.method.upper() == request.method)
            and (self.path is None or re.search(self.path, request.path) is not None)
            and (request.is_write or not self.writes)
        )

    def answer(self, request: Request) -> Response | None:
        """None closes the connection."""
        if self.drop:
            return None
        status = self.status or (400 if self.echo else 200)
        if isinstance(self.body, str):
            return Response.text(status, self.body, "text/html")
        body = {"message": f"{responses.get(status, 'Error')}."} if self.body is None else self.body
        if self.echo and isinstance(body, dict):
            body = {**body, "detail": f"Could not process {request.raw.decode(errors='replace')}"}
        return Response.json(status, body)


@dataclass
class _Armed:
    fault: Fault
    matched: int = 0

    def fires(self) -> bool:
        self.matched += 1
        nth = self.matched - self.fault.skip
        return nth > 0 and (self.fault.times is None or nth <= self.fault.times)


class Faults:
    def __init__(self) -> None:
        self._armed: list[_Armed] = []
        self._lock = threading.Lock()

    def add(self, fault: Fault) -> None:
        with self._lock:
            self._armed.append(_Armed(fault))

    def clear(self) -> None:
        with self._lock:
            self._armed.clear()

    def take(self, request: Request) -> list[Fault]:
        """The faults that hit. One that replaces the answer hides the request from later ones, so they queue up."""
        hits = []
        with self._lock:
            for armed in self._armed:
                if armed.fault.matches(request) and armed.fires():
                    hits.append(armed.fault)
                    if armed.fault.replaces_answer:
                        break
        return hits
