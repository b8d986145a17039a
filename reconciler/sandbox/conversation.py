"""One turn of a chat: what the model is given, and the messages that its reply becomes.

No thread runs a chat. It holds the time at which its turn ends, and catches up when it is next read.
"""

import json
import time
from dataclasses import replace

from reconciler.sandbox import roles
from reconciler.sandbox.script import Failure, Reply, ToolCall, Turn, default_reply
from reconciler.sandbox.state import Chat, State, new_id
from reconciler.sandbox.wire import Json, without_empty

ACTIVE = ("running", "interrupting")

_BYTES_PER_TOKEN = 4
_KEYLESS_TYPES = ("bedrock", "copilot", "openai-compat")
_EMPTY_PART = {
    **dict.fromkeys(("text", "url", "media_type", "file_name", "content", "context_file_path", "skill_name"), ""),
    **dict.fromkeys(("start_line", "end_line"), 0),
    **dict.fromkeys(("mcp_server_config_id", "file_id", "context_file_agent_id")),
}


def start(state: State, chat: Chat, own_prompt: str) -> None:
    turn = _turn(state, chat, own_prompt)
    chat.input_tokens = _tokens(turn.system_prompt + turn.question)
    reply = state.script(turn) if state.script else None
    if reply is None:
        reply = default_reply(turn)
    _begin(state, chat, Reply(reply) if isinstance(reply, str) else reply)


def interrupt(chat: Chat) -> None:
    chat.status, chat.reply, chat.due = "interrupting", Reply(), time.monotonic()


def catch_up(state: State, chat: Chat) -> None:
    for child in chat.children:
        catch_up(state, child)
    if chat.status not in ACTIVE or time.monotonic() < chat.due:
        return
    if chat.reply.text:
        _say(state, chat, "assistant", [{"type": "text", "text": chat.reply.text}])
    chat.status, chat.updated_at = "error" if chat.reply.failure else "waiting", state.now()


def last_error(chat: Chat) -> Json | None:
    failure: Failure | None = chat.reply.failure
    if failure is None or chat.status != "error":
        return None
    provider = chat.model.provider.type
    message = f"{provider.title()} returned an unexpected error."
    if failure.kind == "auth":
        message = f"Authentication with {provider.title()} failed. Check the API key and permissions."
    optional = {"detail": failure.detail, "kind": failure.kind, "status_code": failure.status_code}
    return {"message": message, "provider": provider, "retryable": failure.retryable, **without_empty(optional)}


def _turn(state: State, chat: Chat, own_prompt: str) -> Turn:
    organization, provider = chat.organization, chat.model.provider
    built_in = state.built_in_prompt if state.includes_built_in_prompt else ""
    layers = (built_in, state.system_prompt, organization.system_prompt, own_prompt)
    personal = chat.owner.provider_keys.get(provider.id)
    return Turn(
        model=chat.model.model,
        system_prompt="\n\n".join(filter(None, layers)),
        question=chat.question,
        servers=tuple(sorted(server.fields["slug"] for server in chat.servers)),
        organization=organization.name,
        templates={
            template.name: template.id
            for template in organization.templates.values()
            if template.shared
            and template.agents_allowed
            and not template.deprecated
            and (not state.template_allowlist or template.id in state.template_allowlist)
        },
        provider=provider.name,
        base_url=provider.base_url,
        keys=(personal,) if personal else tuple(key.secret for key in provider.keys),
        needs_key=provider.type not in _KEYLESS_TYPES and provider.settings is None,
    )


def _begin(state: State, chat: Chat, reply: Reply) -> None:
    chat.reply, chat.due = reply, time.monotonic() + reply.delay
    state.chats[chat.id] = chat
    _say(state, chat, "user", [{"type": "text", "text": chat.question}])
    for call in reply.calls:
        _call(state, chat, call)
    root = chat.root or chat
    for delegated in reply.sub_agents:
        child = replace(
            chat, id=new_id(), created_at=state.now(), parent=chat, root=root, labels={}, messages=[], children=[]
        )
        chat.children.append(child)
        _begin(state, child, delegated)
        started = {"chat_id": child.id, "title": child.title, "status": child.status, "type": "general"}
        _call(state, chat, ToolCall("spawn_agent", {"type": "general", "prompt": chat.question}, started))


def _call(state: State, chat: Chat, call: ToolCall) -> None:
    part = {"tool_call_id": f"call_{new_id()[:8]}", "tool_name": call.name}
    outcome: Json = {"result": call.result or {}}
    if call.name == "create_workspace" and not roles.owns(
        state, chat.owner, "create", "workspace", chat.organization.id
    ):
        outcome = {"result": {"error": "Unauthorized to create workspace."}, "is_error": True}
    _say(state, chat, "assistant", [{"type": "tool-call", **part, "args": call.args}])
    _say(state, chat, "tool", [{"type": "tool-result", **part, **outcome}])


def _say(state: State, chat: Chat, role: str, parts: list[Json]) -> None:
    message = {
        "id": next(state.message_ids),
        "chat_id": chat.id,
        "model_config_id": chat.model.id,
        "created_at": state.now(),
        "role": role,
        "content": [_EMPTY_PART | part for part in parts],
    }
    if role == "user":
        message["created_by"] = chat.owner.id
    elif role == "assistant":
        output = _tokens("".join(part.get("text") or json.dumps(part["args"]) for part in parts))
        message["usage"] = {
            "input_tokens": chat.input_tokens,
            "output_tokens": output,
            "total_tokens": chat.input_tokens + output,
            "context_limit": chat.model.context_limit,
        }
    chat.messages.append(message)


def _tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN + 1
