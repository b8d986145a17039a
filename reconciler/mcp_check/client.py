"""Lists servers' tools through the MCP SDK. Importing this needs the `mcp` extra."""

import logging
import ssl
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

import anyio
import httpx2
from mcp import ClientSession
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation, PaginatedRequestParams

from reconciler import __version__
from reconciler.base.errors import ReconcilerError
from reconciler.coder import USER_AGENT
from reconciler.coder.credentials import UNPROXIED_HOSTS
from reconciler.mcp_check.endpoint import Endpoint
from reconciler.mcp_check.failures import explain_error, explain_redirect, explain_status, explain_timeout
from reconciler.mcp_check.results import Answer

MOST_AT_ONCE = 32
MOST_PAGES = 100
MOST_TOOLS = 10_000
MOST_EVENT_BYTES = 16 * 1024 * 1024


def ask_all(endpoints: Collection[Endpoint], timeout: float) -> dict[Endpoint, Answer]:
    answers: dict[Endpoint, Answer] = {}
    tls = httpx2.create_ssl_context()

    async def ask(endpoint: Endpoint, slots: anyio.Semaphore) -> None:
        async with slots:
            answers[endpoint] = await _Visit(endpoint, timeout, tls).answer()

    async def ask_each() -> None:
        slots = anyio.Semaphore(MOST_AT_ONCE)
        async with anyio.create_task_group() as group:
            for endpoint in endpoints:
                group.start_soon(ask, endpoint, slots)

    # The SDK and its HTTP library log URLs and what servers say, under loggers that share no parent.
    disabled = logging.root.manager.disable
    logging.disable()
    try:
        anyio.run(ask_each)
    finally:
        logging.disable(disabled)
    return answers


class _Visit:
    """One session with one server. The first outcome stands, so trouble in closing the session changes nothing."""

    def __init__(self, endpoint: Endpoint, timeout: float, tls: ssl.SSLContext) -> None:
        self._endpoint, self._timeout, self._tls = endpoint, timeout, tls
        self._limit = anyio.move_on_after(timeout)
        self._outcome: Answer | None = None
        self._awaits_endpoint = False

    async def answer(self) -> Answer:
        try:
            with self._limit:
                async with self._session() as session:
                    await session.initialize()
                    self._settle(Answer(await _tool_names(session)))
        except Exception as error:
            self._settle(Answer(failure=explain_error(error, self._endpoint, self._timeout)))
        return self._outcome or Answer(failure=explain_timeout(self._timeout, self._awaits_endpoint))

    def _settle(self, outcome: Answer) -> None:
        self._outcome = self._outcome or outcome

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[ClientSession]:
        url, us = self._endpoint.url, Implementation(name=USER_AGENT, version=__version__)
        if self._endpoint.transport == "sse":
            sse = sse_client(url, httpx_client_factory=self._http, max_sse_event_size=MOST_EVENT_BYTES)
            async with sse as (read, write), ClientSession(read, write, client_info=us) as session:
                yield session
        else:
            async with (
                self._http() as http,
                streamable_http_client(url, http_client=http, max_sse_event_size=MOST_EVENT_BYTES) as (read, write),
                ClientSession(read, write, client_info=us) as session,
            ):
                yield session

    def _http(self, headers: object = None, timeout: object = None, auth: object = None) -> httpx2.AsyncClient:
        """The arguments are the SDK's defaults, which do not apply."""
        declared = {"user-agent": f"{USER_AGENT}/{__version__}"} | dict(self._endpoint.headers)
        return httpx2.AsyncClient(
            headers=httpx2.Headers(declared, encoding="utf-8"),
            timeout=self._timeout,
            verify=self._tls,
            trust_env=httpx2.URL(self._endpoint.url).host not in UNPROXIED_HOSTS,
            event_hooks={"request": [self._before], "response": [self._after]},
        )

    def _is_home(self, url: httpx2.URL) -> bool:
        home = httpx2.URL(self._endpoint.url)
        return (url.scheme, url.host, url.port) == (home.scheme, home.host, home.port)

    async def _before(self, request: httpx2.Request) -> None:
        """Stricter than the SDK, which would follow a redirect from http to https."""
        if not self._is_home(request.url):
            raise ReconcilerError(explain_redirect(str(request.url), self._endpoint))

    async def _after(self, response: httpx2.Response) -> None:
        """Ends the visit at a refusal. The SDK would hide its status, or over SSE wait for an answer forever."""
        request, status = response.request, response.status_code
        if request.method != "POST" and self._endpoint.transport != "sse":
            return  # a server may refuse the stream of notifications, and the end of a session
        self._awaits_endpoint = request.method == "GET" and response.is_success
        if response.has_redirect_location:
            target = request.url.join(response.headers["location"])
            if self._is_home(target) and (request.method == "GET" or status in (307, 308)):
                return
            self._settle(Answer(failure=explain_redirect(str(target), self._endpoint)))
        elif response.is_success:
            return
        else:
            self._settle(Answer(failure=explain_status(status)))
        self._limit.cancel()


async def _tool_names(session: ClientSession) -> tuple[str, ...]:
    names: dict[str, None] = {}
    cursor = None
    for _ in range(MOST_PAGES):
        page = await session.list_tools(params=PaginatedRequestParams(cursor=cursor) if cursor else None)
        names |= dict.fromkeys(tool.name for tool in page.tools)
        if len(names) > MOST_TOOLS:
            raise ReconcilerError(f"It lists more than {MOST_TOOLS:,} tools, so the check stopped.")
        if not (cursor := page.next_cursor):
            return tuple(sorted(names))
    raise ReconcilerError(f"Its list of tools did not end after {MOST_PAGES} pages, so the check stopped.")
