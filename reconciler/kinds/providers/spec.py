"""A provider's block in the file."""

from typing import Literal, get_args, override

from reconciler.resources.secrets import SecretText
from reconciler.resources.spec import Spec, about, required
from reconciler.resources.urls import ExactUrl, is_web_url

ProviderType = Literal[
    "anthropic", "azure", "bedrock", "copilot", "google", "openai", "openai-compat", "openrouter", "vercel"
]
BedrockProtocol = Literal["invoke-model", "mantle"]
TYPES, PROTOCOLS = get_args(ProviderType), get_args(BedrockProtocol)
BEDROCK = {"region": "", "model": "", "small_fast_model": "", "protocol": "invoke-model", "role_arn": ""}


class ProviderSettings(Spec):
    hints = {
        "bedrock": "Write Bedrock's fields directly under `settings`.",
        "claude_platform_aws": "Write `region` and `workspace_id` directly under `settings`.",
        "external_id": "Coder makes the external id itself. Remove the line.",
    }

    region: str = about("The AWS region.", "")
    workspace_id: str | None = about("For Claude Platform for AWS, with `region` and no other. Coder 2.38 or later.")
    model: str = about("The Bedrock model id. Needed unless `protocol` is mantle.", "")
    small_fast_model: str = about("The model id for light work. Needed unless `protocol` is mantle.", "")
    protocol: BedrockProtocol = about("Which Bedrock API to call.", "invoke-model")
    role_arn: str = about("An IAM role to assume.", "")
    access_key: SecretText | None = about('The access key id, from a variable. "" clears it; unmanaged if omitted.')
    access_key_secret: SecretText | None = about("The secret access key, like `access_key`.")


class ProviderSpec(Spec):
    hints = {
        "name": "The key above is the name. Remove the line.",
        **dict.fromkeys(("api_key", "api_key_wo"), 'Write a list: api_keys: ["${RECONCILER_NAME}"].'),
        "previously": "Coder cannot rename a provider. Add the new one, move its models, then remove the old one.",
    }

    type: ProviderType = required("Which API the provider speaks. Coder cannot change it later.")
    display_name: str = about("The name in the dashboard. Defaults to the key.", "")
    icon: str = about("The URL or path of an icon.", "")
    enabled: bool = about("Whether its models can serve chats.", True)
    base_url: ExactUrl = required("Where requests go. Compared byte for byte, so a trailing slash counts.")
    api_keys: list[SecretText] | None = about(
        "The whole key pool in failover order, each from a variable. [] deletes every key; unmanaged if omitted."
    )
    settings: ProviderSettings | None = about("For type bedrock, or for Claude Platform for AWS on type anthropic.")

    @override
    def verify(self) -> None:
        if self.base_url and not is_web_url(self.base_url):
            raise ValueError("`base_url` must start with https:// or http://.")
        is_platform = self.settings is not None and self.settings.workspace_id is not None
        if self.settings and is_platform:
            if self.type != "anthropic":
                raise ValueError("`settings.workspace_id` is for Claude Platform for AWS, whose type is anthropic.")
            if others := sorted(self.settings.given - {"region", "workspace_id"}):
                raise ValueError(f"`settings.{others[0]}` is for Bedrock, and cannot go with `settings.workspace_id`.")
            if not (self.settings.region.strip() and (self.settings.workspace_id or "").strip()):
                raise ValueError("Claude Platform for AWS needs `settings.region` and `settings.workspace_id`.")
        if self.settings and self.type not in ("bedrock", "anthropic"):
            raise ValueError("only type bedrock takes `settings`, or type anthropic for Claude Platform for AWS.")
        if self.type == "bedrock" and self.settings is None:
            raise ValueError("type bedrock needs `settings`, with a region and models.")
        if self.api_keys and ((self.settings and not is_platform) or self.type == "copilot"):
            raise ValueError("Bedrock and Copilot providers take no `api_keys`.")
        if "" in (self.api_keys or ()):
            raise ValueError("an entry of `api_keys` is empty.")
