"""Values that a test plants in stored rows, as a newer Coder would hold them.

The handlers never see one. It is swapped for the known value in a request, and put into every answer with its row.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from reconciler.sandbox.wire import Json, Request, Response

_ABSENT = object()


@dataclass
class _Planted:
    keys: list[str]
    value: Any
    known: Any
    """What the handlers hold in its place."""


class Plantings:
    def __init__(self) -> None:
        self._by_target: dict[str, dict[str, _Planted]] = {}
        self._names: dict[str, str | None] = {}

    def add(self, target: str, row: Json, values: Mapping[str, Any]) -> None:
        """`target` is the row's id, or the path of a setting."""
        planted = self._by_target.setdefault(target, {})
        self._names[target] = row.get("name")
        for dotted, value in values.items():
            keys = dotted.split(".")
            planted[dotted] = _Planted(keys, value, planted[dotted].known if dotted in planted else _get(row, keys))

    def around(self, request: Request, answer: Callable[[Request], Response]) -> Response:
        if not self._by_target:
            return answer(request)
        is_update = request.method in ("PATCH", "PUT") and isinstance(request.body, dict)
        response = answer(self._as_known(request) if is_update else request)
        if response.status >= 400:
            return response
        body = response.parsed()
        if is_update:
            for target in (request.path, (body or {}).get("id", "")):
                self._note_write(self._by_target.get(target, {}), request)
        if body is None:
            return response
        self._show(body, request.path)
        return response.with_json(body)

    def _as_known(self, request: Request) -> Request:
        body, last = json.loads(request.raw), request.path.rpartition("/")[2]
        for target, planted in self._by_target.items():
            if target == request.path or last in (target, self._names[target]):
                for one in planted.values():
                    if _get(body, one.keys) == one.value:
                        _set(body, one.keys, one.known)
        return request if body == request.body else replace(request, raw=json.dumps(body).encode())

    @staticmethod
    def _note_write(planted: dict[str, _Planted], request: Request) -> None:
        """A PATCH replaces each top-level field that it names, and a PUT all of them."""
        for dotted, one in planted.copy().items():
            named = request.method == "PUT" or request.body.get(one.keys[0]) is not None
            if named and _get(request.body, one.keys) != one.value:
                del planted[dotted]

    def _show(self, value: Any, path: str = "") -> None:
        if isinstance(value, list):
            for item in value:
                self._show(item)
        elif isinstance(value, dict):
            self._show(list(value.values()))
            for target in (path, str(value.get("id"))):
                for one in self._by_target.get(target, {}).values():
                    _set(value, one.keys, one.value)


def _get(value: Any, keys: list[str]) -> Any:
    for key in keys:
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value


def _set(holder: Json, keys: list[str], value: Any) -> None:
    *parents, last = keys
    for key in parents:
        holder[key] = dict(holder.get(key) or {})
        holder = holder[key]
    if value is _ABSENT:
        del holder[last]
    else:
        holder[last] = value
