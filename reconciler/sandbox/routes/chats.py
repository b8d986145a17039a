"""Chats of one turn, and their sub-agents."""

import re
from collections.abc import Iterator

from reconciler.coder.text import byte_size, trim
from reconciler.sandbox import conversation, model_config, roles
from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import NIL_UUID, MapOf, identifier
from reconciler.sandbox.routes import models, prompts
from reconciler.sandbox.routing import CHAT, Routes
from reconciler.sandbox.state import Chat, McpServer, Model, Organization
from reconciler.sandbox.wire import Json, Refusal, forbidden, not_found, without_empty

routes = Routes()

_ALL = f"{CHAT}/chats"
_ONE = f"{_ALL}/{{chat}}"
_CREATE = {
    "organization_id": identifier,
    "content": [{"type": str, "text": str}],
    "model_config_id": identifier,
    "mcp_server_ids": [identifier],
    "labels": MapOf(str),
    **dict.fromkeys(("system_prompt", "client_type", "reasoning_effort", "plan_mode"), str),
}
_CHOICES = {"client_type": ("", "api", "ui"), "plan_mode": ("", "plan"), "reasoning_effort": model_config.EFFORTS}
_LABEL_KEY = "[a-zA-Z0-9][a-zA-Z0-9._/-]{0,63}"
_MAX_LABELS = 50
_MAX_LABEL_BYTES = 256
_PAGE = 50
_MAX_PAGE = 200


@routes.on("POST", _ALL, status=201)
def create(call: Call) -> Json:
    state = call.state
    body = call.body(_CREATE, prompts.body_cap(state))
    organization = _organization(call, body.get("organization_id", NIL_UUID))
    question = _question(body.get("content", []))
    model = _model(call, organization, body.get("model_config_id"))
    for name, choices in _CHOICES.items():
        if name in body and body[name] not in choices:
            raise Refusal(400, f"Invalid {name} value.")
    chat = Chat(
        call.user,
        organization,
        model,
        question,
        _servers(call, organization, body.get("mcp_server_ids", [])),
        _checked_labels(body.get("labels", {})),
        body.get("client_type") or "api",
        created_at=state.now(),
    )
    conversation.start(state, chat, body.get("system_prompt", ""))
    return view(chat)


@routes.on("GET", _ALL)
def list_chats(call: Call) -> list[Json]:
    """The caller's own, newest first. A sub-agent shows only among its parent's `children`."""
    search = call.request.query.get("q", "").lower().strip()
    if search not in ("", "archived:true", "archived:false"):
        raise Refusal(400, "Invalid chat search query.", validations=[("q", "The sandbox knows only archived:BOOL.")])
    labels = dict(map(_label_filter, call.request.repeated("label")))
    chats = [
        chat
        for chat in reversed(call.state.chats.values())
        if chat.owner is call.user
        and chat.parent is None
        and chat.archived == (search == "archived:true")
        and labels.items() <= chat.labels.items()
    ]
    page = chats[call.offset([chat.id for chat in chats]) :][: call.number("limit", _PAGE)]
    for chat in page:
        conversation.catch_up(call.state, chat)
    return [view(chat) for chat in page]


@routes.on("GET", _ONE)
def read(call: Call) -> Json:
    return view(_find(call))


@routes.on("GET", f"{_ONE}/messages")
def list_messages(call: Call) -> Json:
    chat = _find(call)
    before, after, limit = call.number("before_id"), call.number("after_id"), call.number("limit", _PAGE)
    if limit > _MAX_PAGE or call.request.query.get("limit") == "0":
        raise Refusal(400, f"Invalid limit parameter (1-{_MAX_PAGE}).")
    if before and after >= before:
        raise Refusal(400, "after_id must be less than before_id.")
    messages = [message for message in chat.messages if message["id"] > after and not 0 < before <= message["id"]]
    if before or not after:
        messages.reverse()
    return {"messages": messages[:limit], "queued_messages": [], "has_more": len(messages) > limit}


@routes.on("POST", f"{_ONE}/interrupt")
def interrupt(call: Call) -> Json:
    """Its sub-agents go on."""
    chat = _find(call)
    if chat.status != "running":
        raise Refusal(409, "Chat is not in an interruptible state.")
    conversation.interrupt(chat)
    return {**view(chat), "children": []}


@routes.on("PATCH", _ONE)
def update(call: Call) -> None:
    chat, body = _find(call), call.body({"archived": bool, "labels": MapOf(str)})
    chat.labels = _checked_labels(body.get("labels", chat.labels))
    if "archived" not in body:
        return
    if chat.parent:
        raise Refusal(400, "Chat archive state can only be changed on the root chat.")
    if body["archived"] == chat.archived:
        raise Refusal(400, f"Chat is already {'archived' if chat.archived else 'not archived'}.")
    if any(member.status in conversation.ACTIVE for member in chat.family()):
        raise Refusal(409, "Cannot archive an active chat. Interrupt or wait for the chat to finish first.")
    for member in chat.family():
        member.archived, member.updated_at = body["archived"], call.state.now()


def _find(call: Call) -> Chat:
    """This is why an unknown word under /chats is a 400."""
    chat = call.state.chats.get(call.uuid("chat"))
    if chat is None or not (chat.owner is call.user or call.can("read", "chat", chat.organization)):
        raise not_found()
    conversation.catch_up(call.state, chat)
    return chat


def _organization(call: Call, organization_id: str) -> Organization:
    if organization_id == NIL_UUID:
        raise Refusal(400, "organization_id is required.")
    if organization_id not in call.user.organization_roles:
        raise Refusal(403, "You are not a member of the specified organization.")
    if not roles.owns(call.state, call.user, "create", "chat", organization_id):
        raise forbidden()
    return call.state.organizations[organization_id]


def _question(parts: list[Json]) -> str:
    if not parts:
        raise Refusal(400, "Content is required.", "Content cannot be empty.")
    for index, part in enumerate(parts):
        if part.get("type") != "text" or not trim(part.get("text", "")):
            raise Refusal(400, "Invalid input part.", f"content[{index}] must be text, and not empty.")
    return "\n".join(trim(part["text"]) for part in parts)


def _holder(call: Call, organization: Organization) -> Organization:
    """Where the models and MCP servers of a chat in this organization are stored."""
    return organization if call.state.release.per_organization else call.state.default_organization


def _model(call: Call, organization: Organization, model_id: str | None) -> Model:
    holder = _holder(call, organization)
    model = holder.default_model if model_id is None else holder.models.get(model_id)
    if model and call.state.release.per_organization and not models.readable(call, holder, model):
        model = None
    if model_id is None and not (model and model.enabled and model.provider.usable):
        raise Refusal(400, "No default chat model config is configured.")
    if not (model and model.enabled):
        raise Refusal(400, "Invalid model_config_id: model config not found or disabled.")
    if not model.provider.usable:
        raise Refusal(400, "Invalid model_config_id: provider is not enabled for this model.")
    if model_id is not None and not model.provider.has_key_for(call.user):
        raise Refusal(400, "Invalid model_config_id: provider credentials unavailable for this model.")
    return model


def _servers(call: Call, organization: Organization, chosen: list[str]) -> list[McpServer]:
    holder = _holder(call, organization)
    visible = {
        server.id: server
        for server in holder.servers.values()
        if not call.state.release.per_organization
        or call.can("read", "mcp_server_config", holder)
        or roles.granted(call.user, holder, server)
    }
    if missing := [server_id for server_id in chosen if server_id not in visible]:
        raise Refusal(400, "One or more MCP server IDs are invalid.", f"Invalid IDs: {', '.join(missing)}")
    return [
        server
        for server in visible.values()
        if server.fields["enabled"] and (server.id in chosen or server.fields["availability"] == "force_on")
    ]


def _checked_labels(labels: dict[str, str]) -> dict[str, str]:
    if problems := [("labels", problem) for problem in _label_problems(labels)]:
        raise Refusal(400, "Invalid labels.", validations=problems)
    return labels


def _label_problems(labels: dict[str, str]) -> Iterator[str]:
    if len(labels) > _MAX_LABELS:
        yield f"too many labels ({len(labels)}); maximum is {_MAX_LABELS}"
    for key, value in labels.items():
        if not re.fullmatch(_LABEL_KEY, key):
            yield f'label key "{key}" must match {_LABEL_KEY}'
        if not 0 < byte_size(value) <= _MAX_LABEL_BYTES:
            yield f'label value for key "{key}" must have 1 to {_MAX_LABEL_BYTES} bytes'


def _label_filter(text: str) -> tuple[str, str]:
    key, _, value = text.partition(":")
    if not (key and value):
        raise Refusal(400, f'Invalid label filter: "{text}" (expected format key:value, both must be non-empty)')
    return key, value


def view(chat: Chat) -> Json:
    optional = {
        "parent_chat_id": chat.parent and chat.parent.id,
        "root_chat_id": chat.root and chat.root.id,
        "last_error": conversation.last_error(chat),
    }
    return {
        "id": chat.id,
        "organization_id": chat.organization.id,
        "owner_id": chat.owner.id,
        "owner_username": chat.owner.name,
        "last_model_config_id": chat.model.id,
        "title": chat.title,
        "status": chat.status,
        "archived": chat.archived,
        "mcp_server_ids": [server.id for server in chat.servers],
        "labels": chat.labels,
        "client_type": chat.client_type,
        "children": [] if chat.parent else [view(child) for child in chat.children],
        **without_empty(optional),
        **chat.times(),
    }
