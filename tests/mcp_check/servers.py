"""MCP servers made with the SDK, on loopback, that record what they are sent."""

import json
import socket
import threading
from contextlib import contextmanager
from typing import NamedTuple

import anyio
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import ListToolsResult, Tool, ToolAnnotations

PATHS = {"streamable_http": "/mcp", "sse": "/sse"}


class Seen(NamedTuple):
    method: str
    target: str
    headers: dict


class Served:
    """`gate` may answer a request in the app's place, with an ASGI response."""

    def __init__(self, app, transport, gate):
        self.app, self.transport, self.gate = app, transport, gate
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        self.url = self.origin + PATHS[transport]
        self.requests, self.calls = [], []

    def block(self, **fields):
        return {"url": self.url, "transport": self.transport} | fields

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        seen = Seen(scope["method"], f"{scope['path']}?{scope['query_string'].decode()}".rstrip("?"), headers)
        self.requests.append(seen)

        async def recording():
            message = await receive()
            if message.get("body"):
                self.calls.append(json.loads(message["body"]).get("method"))
            return message

        return await (self.gate(seen) or self.app)(scope, recording, send)


def tool(name, description="", **hints):
    return {"name": name, "description": description, "annotations": ToolAnnotations(**hints)}


def sdk_app(transport, tools, pages=None):
    """`pages` is an async function from a cursor to the names on that page and the next cursor."""

    class Paged(MCPServer):
        async def _handle_list_tools(self, ctx, params):
            names, cursor = await pages(params and params.cursor)
            listed = [Tool(name=name, input_schema={"type": "object"}) for name in names]
            return ListToolsResult(tools=listed, next_cursor=cursor)

    server = (Paged if pages else MCPServer)("tests", log_level="CRITICAL")
    for tool in tools:
        server.add_tool(lambda: "called", **({"name": tool} if isinstance(tool, str) else tool))
    return server.sse_app() if transport == "sse" else server.streamable_http_app()


@contextmanager
def running():
    """Yields a function that starts a server. They all stop together."""
    started = []

    def serve(*tools, transport="streamable_http", pages=None, gate=lambda seen: None):
        served = Served(sdk_app(transport, tools, pages), transport, gate)
        config = uvicorn.Config(served, log_config=None, ws="none", interface="asgi3", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=anyio.run, args=(server.serve, [served.socket]), daemon=True)
        thread.start()
        started.append((server, thread))
        return served

    try:
        yield serve
    finally:
        for server, _ in started:
            server.should_exit = True
        for _, thread in started:
            thread.join(10)
