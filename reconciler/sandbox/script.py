"""The model behind the sandbox's chats: what it is asked, what it may do, and what it does with no script."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from reconciler.sandbox.wire import Json

FOREVER = math.inf
"""The delay of a chat that runs until it is interrupted."""

_QUOTED_LINES = 3
_WORD = re.compile(r"\w{3,}")
_COMMON = frozenset(
    _WORD.findall("and any are but can does for from have how not should that the this what when which with you your")
)


@dataclass(frozen=True, kw_only=True)
class Turn:
    """What reaches the model."""

    model: str
    """The provider's id for it, such as `claude-sonnet-4-5`."""
    system_prompt: str
    question: str
    servers: tuple[str, ...]
    """The slugs of the chat's MCP servers, forced ones included."""
    organization: str
    templates: Mapping[str, str]
    """From name to id, for those that the user's agent may use."""
    provider: str
    base_url: str
    keys: tuple[str, ...] = field(repr=False)
    """The user's personal key if there is one, and else the provider's."""
    needs_key: bool


@dataclass(frozen=True)
class ToolCall:
    name: str
    args: Json = field(default_factory=dict)
    result: Json | None = None
    """None stands for the sandbox's own. No tool is run, and no workspace is made."""


@dataclass(frozen=True)
class Failure:
    """A chat's `last_error`. `detail` is the provider's own text."""

    kind: str = "generic"
    status_code: int = 0
    detail: str = ""
    retryable: bool = False


@dataclass(frozen=True)
class Reply:
    """Calls are made and sub-agents start at once. The text or the failure comes after `delay` seconds.

    Each sub-agent is a child chat with its own delay, which may outlast its parent's.
    """

    text: str = ""
    calls: Sequence[ToolCall] = ()
    sub_agents: Sequence[Reply] = ()
    delay: float = 0.0
    failure: Failure | None = None


type Script = Callable[[Turn], Reply | str | None]


def default_reply(turn: Turn) -> Reply:
    """Fails in the ways that docs/sandbox.md lists, and otherwise quotes the system prompt."""
    if f".{urlsplit(turn.base_url).hostname}".endswith(".invalid") or (turn.needs_key and not turn.keys):
        return Reply(delay=FOREVER)
    if turn.keys and all("wrong" in key for key in turn.keys):
        return Reply(failure=Failure("auth", 502, f"Incorrect API key provided: {turn.keys[0]}"))
    if "misspelt" in turn.model or "unknown" in turn.model:
        return Reply(failure=Failure("generic", 404, f"The model `{turn.model}` does not exist."))
    lines = _closest_lines(turn.system_prompt, turn.question)
    return Reply("\n".join(lines) or "My instructions say nothing about that.", _workspace_calls(turn, lines))


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in _WORD.findall(text.casefold()) if word not in _COMMON}


def _closest_lines(prompt: str, question: str) -> list[str]:
    asked = _words(question)
    shared = {line.strip(): len(asked & _words(line)) for line in prompt.splitlines()}
    most = max(shared.values(), default=0)
    return [line for line, count in shared.items() if count == most > 0][:_QUOTED_LINES]


def _workspace_calls(turn: Turn, lines: list[str]) -> list[ToolCall]:
    """Asked for a workspace, it takes the first template that the question or its answer names."""
    if "workspace" not in _words(turn.question):
        return []
    named = [name for name in re.findall(r"[\w-]+", "\n".join([turn.question, *lines])) if name in turn.templates]
    return [ToolCall("create_workspace", {"template_id": turn.templates[name]}) for name in named[:1]]
