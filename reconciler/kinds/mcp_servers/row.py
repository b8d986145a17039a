"""An MCP server as Coder reports it."""

from typing import NotRequired, TypedDict


class ServerRow(TypedDict):
    id: str
    organization_id: NotRequired[str]
    slug: str
    display_name: str
    description: NotRequired[str]
    icon_url: NotRequired[str]
    url: str
    transport: str
    enabled: bool
    availability: str
    auth_type: str
    api_key_header: NotRequired[str]
    has_api_key: bool
    has_custom_headers: bool
    has_oauth2_secret: bool
    has_signing_secret: NotRequired[bool]
    oauth2_client_id: NotRequired[str]
    oauth2_client_registration: NotRequired[str]
    oauth2_auth_url: NotRequired[str]
    oauth2_token_url: NotRequired[str]
    oauth2_revocation_url: NotRequired[str]
    oauth2_resource: NotRequired[str]
    oauth2_scopes: NotRequired[str]
    tool_allow_list: NotRequired[list[str]]
    tool_deny_list: NotRequired[list[str]]
    model_intent: NotRequired[bool]
    allow_in_plan_mode: NotRequired[bool]
    forward_coder_headers: NotRequired[bool]
    auth_connected: NotRequired[bool]
    created_at: NotRequired[str]
    updated_at: NotRequired[str]
