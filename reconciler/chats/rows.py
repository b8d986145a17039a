"""What a run reads of Coder's answers about chats and their user."""

from typing import Any, NotRequired, TypedDict

from reconciler.kinds.providers.row import PersonalKeyRow


class Started(TypedDict):
    id: str


class ChatRow(Started):
    status: str
    archived: NotRequired[bool]
    parent_chat_id: NotRequired[str]
    labels: NotRequired[dict[str, str]]
    last_model_config_id: NotRequired[str]
    last_error: NotRequired[dict[str, Any]]
    children: NotRequired[list[ChatRow]]


class PartRow(TypedDict):
    type: str
    text: NotRequired[str]
    tool_name: NotRequired[str]


class MessageRow(TypedDict):
    id: int
    role: str
    content: NotRequired[list[PartRow]]
    usage: NotRequired[dict[str, Any]]


class MessagePage(TypedDict):
    messages: list[MessageRow] | None
    has_more: NotRequired[bool]


class KeysRow(PersonalKeyRow):
    has_provider_api_key: bool
    has_user_api_key: bool
    byok_enabled: NotRequired[bool]


class OfferedServer(TypedDict):
    id: str
    slug: str
    enabled: bool


class NamedTemplate(TypedDict):
    id: str
    name: str
