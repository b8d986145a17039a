"""One chat, from its question to its archiving."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event
from typing import Any, NamedTuple

from reconciler.base.errors import CoderError
from reconciler.chats.client import ChatClient
from reconciler.chats.rows import ChatRow, MessageRow, PartRow
from reconciler.coder.server import Row

CLOSING_SECONDS = 15
_IDLE = ("waiting", "error")
_SHORTEST_POLL, _LONGEST_POLL = 0.1, 2.0


class Cancelled(Exception):
    """The run was interrupted before this chat had its answer."""


class Question(NamedTuple):
    text: str
    organization_id: str
    model_id: str
    mcp_server_ids: tuple[str, ...] = ()


class ToolCall(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    by_sub_agent: bool = False


@dataclass
class Transcript:
    """As the server gave it, so every text here may hold a secret."""

    chat_id: str
    seconds: float
    timed_out: bool
    model_id: str | None
    error: Row | None
    reply: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0


def converse(client: ChatClient, question: Question, timeout: float, stop: Event) -> Transcript:
    def unless_stopped() -> None:
        if stop.is_set():
            raise Cancelled

    started = time.monotonic()
    fields = {
        "organization_id": question.organization_id,
        "model_config_id": question.model_id,
        "mcp_server_ids": list(question.mcp_server_ids),
        "content": [{"type": "text", "text": question.text}],
    }
    chat_id = client.start(fields, unless_stopped)
    family: list[ChatRow] = []
    try:
        while not family or (family[0]["status"] not in _IDLE and time.monotonic() < started + timeout):
            spent = time.monotonic() - started
            stop.wait(min(max(spent / 10, _SHORTEST_POLL), _LONGEST_POLL, timeout - spent))
            unless_stopped()
            family = client.family(chat_id)
        seconds = time.monotonic() - started
    finally:
        last = close(client, chat_id, family)
    chat = family[0]
    error = (chat.get("last_error") or {}) if chat["status"] == "error" else None
    transcript = Transcript(chat_id, seconds, chat["status"] not in _IDLE, chat.get("last_model_config_id"), error)
    # Read once everything has stopped, so that no call of a sub-agent comes too late to count.
    for member in dict.fromkeys(row["id"] for row in (*family, *last)):
        _take(transcript, client.messages(member), by_sub_agent=member != chat_id)
    return transcript


def close(client: ChatClient, chat_id: str, family: list[ChatRow]) -> list[ChatRow]:
    """Stops a chat and its sub-agents, and archives it. If that fails, it stays in `client.open_chats`."""
    deadline = time.monotonic() + CLOSING_SECONDS
    fresh = bool(family)
    while True:
        # Any step may lose a race with the agent, and Coder then answers 409. The next round sees the new state.
        try:
            family = family if fresh else client.family(chat_id)
            is_idle = all(row["status"] in _IDLE for row in family)
            running = [row["id"] for row in family if row["status"] not in (*_IDLE, "interrupting")]
        except CoderError:  # a chat whose state is unknown is stopped all the same
            is_idle, running = True, [row["id"] for row in family] or [chat_id]
        for member in running:
            with suppress(CoderError):
                client.interrupt(member)
        if is_idle and chat_id in client.open_chats:
            with suppress(CoderError):
                client.archive(chat_id)
        if chat_id not in client.open_chats or time.monotonic() > deadline:
            return family
        fresh = False
        time.sleep(2 * _SHORTEST_POLL)


def _take(transcript: Transcript, messages: list[MessageRow], *, by_sub_agent: bool) -> None:
    answers = [message for message in messages if message["role"] == "assistant"]
    for usage in (message.get("usage") or {} for message in answers):
        inputs = ("input_tokens", "cache_read_tokens", "cache_creation_tokens")
        transcript.input_tokens += sum(usage.get(name) or 0 for name in inputs)
        transcript.output_tokens += usage.get("output_tokens") or 0
    for part in _parts(answers, "tool-call"):
        arguments = given if isinstance(given := part.get("args"), dict) else {}
        transcript.calls.append(ToolCall(part.get("tool_name") or "", arguments, by_sub_agent))
    if not by_sub_agent:
        texts = ((part.get("text") or "").strip() for part in _parts(answers, "text"))
        transcript.reply = "\n\n".join(filter(None, texts))


def _parts(messages: list[MessageRow], kind: str) -> Iterator[PartRow]:
    return (part for message in messages for part in message.get("content") or () if part["type"] == kind)
