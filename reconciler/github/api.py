"""GitHub's REST API, for one repository."""

import ssl
import time
from collections.abc import Iterator
from itertools import count
from typing import Any

import httpx

from reconciler import __version__
from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import redact
from reconciler.coder import USER_AGENT

PAUSES = (1.0, 4.0)
Row = dict[str, Any]


class GitHubError(ReconcilerError):
    pass


class Forbidden(GitHubError):
    """The token may not do this."""


class Api:
    """Paths are relative to `url`, which is the repository's."""

    def __init__(self, url: str, token: str) -> None:
        self.url, self._token = url, token
        self._client = httpx.Client(
            headers={
                "Authorization": f"Bearer {token}",
                "Accept": "application/vnd.github+json",
                "User-Agent": f"{USER_AGENT}/{__version__}",
            },
            timeout=30,
            verify=ssl.create_default_context(),  # the runner's roots, which know an Enterprise Server's CA
        )

    def close(self) -> None:
        self._client.close()

    def call(self, method: str, path: str, body: Row | None = None) -> Row:
        row: Row = self._send(method, path, body).json()
        return row

    def rows(self, path: str, **query: str) -> Iterator[Row]:
        """Pages are asked for by number, so that an answer cannot send the token elsewhere."""
        for page in count(1):
            response = self._send("GET", path, query=query | {"per_page": "100", "page": str(page)})
            yield from response.json()
            if "next" not in response.links:
                return

    def _send(
        self, method: str, path: str, body: Row | None = None, query: dict[str, str] | None = None
    ) -> httpx.Response:
        pauses = list(PAUSES if method != "POST" else ())  # a POST that is sent twice makes a twin
        while True:
            try:
                response = self._client.request(method, f"{self.url}/{path}", json=body, params=query)
            except httpx.RequestError as error:
                if not pauses:
                    raise GitHubError(f"GitHub did not answer {method} {path}: {type(error).__name__}.") from None
            else:
                if response.is_success and _is_json(response):
                    return response
                if not (response.is_server_error and pauses):
                    raise self._failure(f"{method} {path}", response)
            time.sleep(pauses.pop(0))

    def _failure(self, request: str, response: httpx.Response) -> GitHubError:
        answer = response.json() if _is_json(response) else {"message": "the answer is not JSON"}
        details = (str(error.get("message", "")) for error in answer.get("errors", ()) if isinstance(error, dict))
        reason = redact(" ".join([str(answer.get("message")), *details]), [self._token]).rstrip(". ")
        message = f"GitHub answered {request} with {response.status_code}: {reason}."
        if response.status_code == 403 and "rate limit" not in reason.lower():
            return Forbidden(f"{message} Check the job's `permissions`, and the repository's Actions settings.")
        return GitHubError(message)


def _is_json(response: httpx.Response) -> bool:
    return "json" in response.headers.get("Content-Type", "")
