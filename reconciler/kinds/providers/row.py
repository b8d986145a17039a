"""A provider as Coder reports it."""

from typing import Any, NotRequired, TypedDict

from reconciler.coder.abilities import CHAT_CONFIG
from reconciler.coder.server import Server


class KeyRow(TypedDict):
    id: str
    masked: str


class ProviderSummary(TypedDict):
    """What any user may see."""

    id: str
    name: str
    type: str
    enabled: bool
    deleted: NotRequired[bool]


class PersonalKeyRow(TypedDict):
    provider: ProviderSummary


class ProviderRow(ProviderSummary):
    display_name: NotRequired[str]
    icon: NotRequired[str]
    base_url: str
    api_keys: NotRequired[list[KeyRow]]
    settings: NotRequired[dict[str, Any]]
    status: NotRequired[dict[str, Any]]
    created_at: NotRequired[str]
    updated_at: NotRequired[str]


class SettingsRow(TypedDict):
    _type: str
    _version: int


class BedrockRow(SettingsRow):
    region: NotRequired[str]
    model: NotRequired[str]
    small_fast_model: NotRequired[str]
    protocol: NotRequired[str]
    role_arn: NotRequired[str]
    external_id: NotRequired[str]


class ClaudePlatformRow(SettingsRow):
    region: str
    workspace_id: str


def personal_keys_url(server: Server) -> str:
    return server.path(CHAT_CONFIG).removesuffix("/chats/config") + "/users/me/ai-provider-keys"
