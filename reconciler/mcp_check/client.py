"""Lists servers' tools through the MCP SDK. Importing this needs the `mcp` extra."""

import logging
import ssl
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import Literal

import anyio
import httpx2
from mcp import Client, ClientSession, MCPError
from mcp.client import Transport
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation, PaginatedRequestParams, ToolAnnotations
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from reconciler import __version__
from reconciler.base.errors import ReconcilerError
from reconciler.coder import USER_AGENT
from reconciler.coder.credentials import UNPROXIED_HOSTS
from reconciler.mcp_check.endpoint import Endpoint
from reconciler.mcp_check.failures import explain_error, explain_redirect, explain_status, explain_timeout, innermost
from reconciler.mcp_check.results import Listing, Tool

MOST_AT_ONCE = 32
MOST_PAGES = 100
MOST_TOOLS = 10_000
MOST_EVENT_BYTES = 16 * 1024 * 1024
LONGEST_DESCRIPTION = 4000


def ask_all(endpoints: Collection[Endpoint], timeout: float) -> dict[Endpoint, Listing]:
    answers: dict[Endpoint, Listing] = {}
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
    """One visit to one server. The first outcome stands, so trouble in closing the session changes nothing."""

    def __init__(self, endpoint: Endpoint, timeout: float, tls: ssl.SSLContext) -> None:
        self._endpoint, self._timeout, self._tls = endpoint, timeout, tls
        self._limit = anyio.move_on_after(timeout)
        self._outcome: Listing | None = None
        self._mode = "legacy"
        self._awaits_endpoint = self._connected = self._refused_handshake = False

    async def answer(self) -> Listing:
        with self._limit:
            # The handshake comes first because it is what Coder sends, and an older server may choke on a probe.
            await self._try("legacy")
            if self._refused_handshake:
                await self._try("auto")
        return self._outcome or Listing(failure=explain_timeout(self._timeout, self._awaits_endpoint))

    async def _try(self, mode: Literal["legacy", "auto"]) -> None:
        us = Implementation(name=USER_AGENT, version=__version__)
        self._mode, self._connected = mode, False
        try:
            async with (
                self._transport() as transport,
                Client(transport, client_info=us, mode=mode, cache=None) as client,
            ):
                self._connected = True
                version = client.protocol_version
                only = version if version in MODERN_PROTOCOL_VERSIONS else ""
                self._settle(Listing(await _tools(client.session, self._endpoint), only_protocol=only))
        except Exception as error:
            if self._may_be_newer and isinstance(innermost(error), MCPError):
                self._refused_handshake = True
            else:
                self._settle(Listing(failure=explain_error(error, self._endpoint, self._timeout)))

    @property
    def _may_be_newer(self) -> bool:
        """Whether a refusal now may only mean that the server's protocol has no handshake. SSE has no such version."""
        return self._mode == "legacy" and self._endpoint.transport != "sse" and not self._connected

    def _settle(self, outcome: Listing) -> None:
        self._outcome = self._outcome or outcome

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Transport]:
        url = self._endpoint.url
        if self._endpoint.transport == "sse":
            yield sse_client(url, httpx_client_factory=self._http, max_sse_event_size=MOST_EVENT_BYTES)
        else:
            async with self._http() as http:
                yield streamable_http_client(url, http_client=http, max_sse_event_size=MOST_EVENT_BYTES)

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
            self._settle(Listing(failure=explain_redirect(str(target), self._endpoint)))
        elif response.is_success or (status in (400, 404) and self._may_be_newer):
            return
        else:
            self._settle(Listing(failure=explain_status(status, self._endpoint)))
        self._limit.cancel()


async def _tools(session: ClientSession, endpoint: Endpoint) -> tuple[Tool, ...]:
    tools: dict[str, Tool] = {}
    cursor = None
    for _ in range(MOST_PAGES):
        page = await session.list_tools(params=PaginatedRequestParams(cursor=cursor) if cursor else None)
        for listed in page.tools:
            hints, name = listed.annotations or ToolAnnotations(), listed.name
            # Hidden before it is cut, since half a secret is not recognised.
            text = endpoint.hide(listed.description or "")
            text = text[:LONGEST_DESCRIPTION] + ("..." if len(text) > LONGEST_DESCRIPTION else "")
            tools[name] = Tool(name, endpoint.hide(name), text, hints.read_only_hint, hints.destructive_hint)
            if len(tools) > MOST_TOOLS:
                raise ReconcilerError(f"It lists more than {MOST_TOOLS:,} tools, so the check stopped.")
        if not (cursor := page.next_cursor):
            return tuple(tools[name] for name in sorted(tools))
    raise ReconcilerError(f"Its list of tools did not end after {MOST_PAGES} pages, so the check stopped.")
