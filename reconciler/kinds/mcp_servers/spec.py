"""An MCP server's block in the file."""

from typing import Annotated, Literal, get_args, override

from reconciler.kinds.access import AccessSpec
from reconciler.resources.secrets import HeaderMap, SecretText
from reconciler.resources.spec import Spec, Trimmed, about, after, required
from reconciler.resources.urls import ClientIdText, TrimmedUrl

AuthType = Literal["none", "api_key", "custom_headers", "oauth2", "user_oidc"]
Transport = Literal["streamable_http", "sse"]
Availability = Literal["force_on", "default_on", "default_off"]
CHOICES = {"auth_type": get_args(AuthType), "transport": get_args(Transport), "availability": get_args(Availability)}
RESOURCE = "oauth2_resource"
SIGNING_SECRET = "signing_secret"
OAUTH_CLIENT = ("oauth2_client_id", "oauth2_auth_url", "oauth2_token_url")
OAUTH_EXTRAS = ("oauth2_revocation_url", "oauth2_scopes")
AUTH_FIELDS: dict[str, tuple[str, ...]] = {
    "none": (),
    "api_key": ("api_key_header", "api_key_value"),
    "custom_headers": ("custom_headers",),
    "oauth2": (*OAUTH_CLIENT, "oauth2_client_secret", *OAUTH_EXTRAS, RESOURCE),
    "user_oidc": (),
}
NEEDED_SECRET = {"api_key": "api_key_value", "custom_headers": "custom_headers"}

Tools = Annotated[list[Trimmed], after(lambda names: list(dict.fromkeys(filter(None, names))))]


class McpServerSpec(Spec):
    hints = {
        "slug": "The key above is the slug. Remove the line.",
        "oauth2_client_registration": "Give `oauth2_client_id` for a client of your own, or omit it. Remove the line.",
        "headers": "Write `auth_type: custom_headers` and `custom_headers`.",
        "type": "Write `transport: sse`, or leave it out for streamable HTTP.",
        **dict.fromkeys(
            ("command", "args", "env"),
            "Coder reaches these servers by URL. A local command belongs in a repository's .mcp.json.",
        ),
    }

    display_name: Trimmed | None = about("The name in the dashboard. Defaults to the key.")
    description: Trimmed = about("What the server is for.", "")
    icon_url: Trimmed = about("The URL or path of an icon.", "")
    url: TrimmedUrl = required("The server's endpoint. Variables work outside the host.")
    transport: Transport = about("How Coder talks to it.", "streamable_http")
    enabled: bool = about("Whether chats can use it.", True)
    availability: Availability = about("Whether new chats have it, and whether users can switch it off.", "default_off")
    auth_type: AuthType = about("How Coder signs in to it. user_oidc forwards each user's OIDC token.", "none")
    api_key_header: Trimmed | None = about("For api_key: the header's name, such as Authorization.")
    api_key_value: SecretText | None = about("For api_key: its whole value, with a variable. Unmanaged if omitted.")
    custom_headers: HeaderMap | None = about("For custom_headers: every header to send. Unmanaged if omitted.")
    oauth2_client_id: ClientIdText | None = about("For oauth2. Omit it and both URLs to have Coder discover them.")
    oauth2_client_secret: SecretText | None = about('For oauth2, from a variable. "" clears it; unmanaged if omitted.')
    oauth2_auth_url: TrimmedUrl | None = about("For oauth2: the authorization endpoint.")
    oauth2_token_url: TrimmedUrl | None = about("For oauth2: the token endpoint.")
    oauth2_revocation_url: TrimmedUrl | None = about("For oauth2: the revocation endpoint.")
    oauth2_scopes: Trimmed | None = about("For oauth2: scopes, separated by spaces.")
    oauth2_resource: TrimmedUrl | None = about(
        'For oauth2: the URI that tokens are for. "" clears it; unmanaged if omitted.'
    )
    tool_allow_list: Tools = about("If not empty, only these tools are offered, and the deny list is ignored.", [])
    tool_deny_list: Tools = about("Tools that are not offered.", [])
    model_intent: bool = about("Whether the model states its intent with each call.", False)
    allow_in_plan_mode: bool = about("Whether its tools are offered in plan mode.", False)
    forward_coder_headers: bool = about("Whether Coder tells it which user, chat and workspace is calling.", False)
    signing_secret: SecretText | None = about(
        'Signs those headers, from a variable. "" clears it; unmanaged if omitted.'
    )
    access: AccessSpec | None = about("Exactly who may use it. Unmanaged if omitted. Coder 2.37 or later.")
    previously: Trimmed | None = about("Its earlier slug, to rename it in place.")

    @override
    def verify(self) -> None:
        for auth_type, names in AUTH_FIELDS.items():
            for name in names:
                if auth_type != self.auth_type and getattr(self, name) is not None:
                    raise ValueError(f"`{name}` needs `auth_type: {auth_type}`.")
        if self.auth_type == "api_key" and self.api_key_header is None:
            raise ValueError("`auth_type: api_key` needs `api_key_header`, such as Authorization.")
        if len({getattr(self, name) is None for name in OAUTH_CLIENT}) > 1:
            raise ValueError(f"give all of {', '.join(OAUTH_CLIENT)}, or none to have Coder discover them.")
        if self.oauth2_client_secret is not None and self.oauth2_client_id is None:
            raise ValueError("`oauth2_client_secret` needs `oauth2_client_id`. With discovery Coder would discard it.")
