"""A provider on loopback that speaks OpenAI's chat completions, for a real Coder to call."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, override

KEY = "the-key-of-the-mock-model"
type Json = dict[str, Any]


class Answer(NamedTuple):
    """`call` is a tool's name and arguments."""

    text: str = "OK"
    call: tuple[str, Json] | None = None
    delay: float = 0


@dataclass
class MockModel:
    """It knows the key `KEY`, and the models whose ids start with `mock`. `turns` has each streamed request."""

    url: str = ""
    script: Callable[[Json], Answer] = lambda request: Answer()
    turns: list[Json] = field(default_factory=list)
    closing: threading.Event = field(default_factory=threading.Event)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    model: MockModel


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        request, model = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.model
        if (key := self.headers.get("Authorization", "").removeprefix("Bearer ")) != KEY:
            self._send(401, json.dumps({"error": {"message": f"Incorrect API key provided: {key}"}}))
        elif not request["model"].startswith("mock"):
            self._send(404, json.dumps({"error": {"message": f"The model `{request['model']}` does not exist."}}))
        elif not request.get("stream"):  # Coder asks for a title
            message = {"role": "assistant", "content": "A title"}
            self._send(200, json.dumps(_completion(request, "chat.completion", "stop", message=message)))
        else:
            model.turns.append(request)
            answer = model.script(request)
            model.closing.wait(answer.delay)
            self._send(200, _stream(request, answer), "text/event-stream")

    def _send(self, status: int, body: str, content_type: str = "application/json") -> None:
        with suppress(ConnectionError):  # Coder hangs up on a chat that is interrupted
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body.encode())

    @override
    def log_message(self, format: str, *args: Any) -> None:
        pass


def _completion(request: Json, kind: str, finish: str | None, **choice: Json) -> Json:
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}} if finish else {}
    choices = [{"index": 0, "finish_reason": finish, **choice}]
    return {"id": "mock", "object": kind, "created": 0, "model": request["model"], "choices": choices, **usage}


def _stream(request: Json, answer: Answer) -> str:
    delta: Json = {"role": "assistant", "content": answer.text}
    if answer.call:
        function = {"name": answer.call[0], "arguments": json.dumps(answer.call[1])}
        call = {"index": 0, "id": f"call_{len(request['messages'])}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    steps = [(delta, None), ({}, "tool_calls" if answer.call else "stop")]
    chunks = [json.dumps(_completion(request, "chat.completion.chunk", finish, delta=step)) for step, finish in steps]
    return "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"])


@contextmanager
def mock_model() -> Iterator[MockModel]:
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.model = MockModel(f"http://127.0.0.1:{server.server_port}/v1")
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.model
        finally:
            server.model.closing.set()
            server.shutdown()
