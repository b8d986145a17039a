"""Requests, responses and Coder's error bodies."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from email.message import Message
from functools import cached_property
from typing import Any, Self
from urllib.parse import parse_qsl

Json = dict[str, Any]

_ESCAPED = {character: f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


@dataclass
class Request:
    """`user` is None without a known token. `status` is 0 until there is an answer, and stays 0 if none is sent."""

    method: str
    path: str
    query: dict[str, str]
    headers: Message = field(repr=False)
    raw: bytes = field(repr=False)
    query_pairs: list[tuple[str, str]] = field(default_factory=list, repr=False)
    user: str | None = None
    status: int = 0
    started: float = field(default_factory=time.monotonic, repr=False)
    finished: float = field(default=0.0, repr=False)

    @classmethod
    def parse(cls, method: str, target: str, headers: Message, raw: bytes) -> Self:
        path, _, query = target.partition("?")
        pairs = parse_qsl(query, keep_blank_values=True)
        return cls(method, path, dict(pairs), headers, raw, pairs)

    def repeated(self, name: str) -> list[str]:
        return [value for key, value in self.query_pairs if key == name]

    @cached_property
    def body(self) -> Any:
        try:
            return json.loads(self.raw)
        except ValueError, RecursionError:
            return None

    @property
    def is_write(self) -> bool:
        return self.method != "GET" and not (self.method == "POST" and self.path.endswith("/authcheck"))


@dataclass
class Response:
    status: int
    content: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, status: int, value: Any) -> Self:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        for character, escape in _ESCAPED.items():
            text = text.replace(character, escape)
        return cls.text(status, f"{text}\n", "application/json")

    @classmethod
    def text(cls, status: int, text: str, media_type: str) -> Self:
        return cls(status, text.encode(errors="replace"), {"Content-Type": f"{media_type}; charset=utf-8"})

    def parsed(self) -> Any:
        """None unless the content is JSON."""
        is_json = self.headers.get("Content-Type", "").startswith("application/json")
        return json.loads(self.content) if is_json else None

    def with_json(self, value: Any) -> Self:
        return replace(self, content=self.json(self.status, value).content)


class Refusal(Exception):
    """Raised by a handler to answer with an error. Each validation is a field and its detail."""

    def __init__(
        self, status: int, message: str, detail: str = "", validations: Iterable[tuple[str, str]] = ()
    ) -> None:
        super().__init__(message)
        self.status = status
        self.body = without_empty(
            {
                "message": message,
                "detail": detail,
                "validations": [{"field": name, "detail": text} for name, text in validations],
            }
        )

    def response(self) -> Response:
        return Response.json(self.status, self.body)


def forbidden() -> Refusal:
    return Refusal(403, "Forbidden.")


def not_found() -> Refusal:
    return Refusal(404, "Resource not found or you do not have access to this resource")


def no_route() -> Refusal:
    return Refusal(404, "Route not found.")


def internal_error(detail: str) -> Refusal:
    return Refusal(500, "An internal server error occurred.", detail)


def validate(failures: Iterable[tuple[str, str, str]]) -> None:
    """Each failure is a field, the rule that it broke, and its value, which Coder echoes."""
    details = [(name, f'Validation failed for tag "{tag}" with value: "{value}"') for name, tag, value in failures]
    if details:
        raise Refusal(400, "Validation failed.", validations=details)


def require(body: Json, *names: str) -> None:
    validate((name, "required", "") for name in names if not body.get(name))


def without_empty(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
