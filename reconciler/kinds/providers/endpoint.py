"""A `base_url` that Coder stores, and that no chat can use once the gateway has added its own path."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reconciler.base.secret_forms import url_parts
from reconciler.resources.shape import Values
from reconciler.resources.urls import origin


class Dialect(NamedTuple):
    appends: str
    too_far: str
    """The end of a path that already holds some of that."""
    paths: dict[str, str]
    """Hosts that serve it at one path only."""


_MESSAGES = Dialect(
    "/v1/messages",
    r"(/v1)?/messages|/v1",
    {
        r"api\.anthropic\.com|aws-external-anthropic\.[\w-]+\.api\.aws|ai-gateway\.vercel\.sh": "",
        r"bedrock-mantle\.[\w-]+\.api\.aws": "/anthropic",
        r"openrouter\.ai": "/api",
    },
)
_OPENAI = Dialect(
    "/chat/completions or /responses",
    r"/chat(/completions)?|/completions|/responses|/models",
    {
        r"(\w+\.)?api\.openai\.com|api\.anthropic\.com|ai-gateway\.vercel\.sh": "/v1",
        r"[\w-]+\.openai\.azure\.com": "/openai/v1",
        r"generativelanguage\.googleapis\.com": "/v1beta/openai",
        r"openrouter\.ai": "/api/v1",
    },
)
_OTHER_PROTOCOL = {"invoke-model": r"bedrock-mantle\..*\.api\.aws", "mantle": r"bedrock-runtime\..*\.amazonaws\.com"}


def cautions(values: Values, deployment: str | None) -> Iterator[str]:
    """They quote no more of the URL than a well-known ending, as the rest may be a credential."""
    parts = url_parts(values["base_url"])
    if not parts[3] or values["type"] == "copilot":
        return
    host, path = parts[3].lower().removesuffix(":443"), parts[4].rstrip("/")
    protocol = values.get("settings.protocol", "")
    api = _MESSAGES if protocol or values["type"] == "anthropic" else _OPENAI
    right = next((known for hosts, known in api.paths.items() if re.fullmatch(hosts, host)), path)

    is_ours = deployment is None or origin(deployment) == origin(values["base_url"])
    if is_ours and re.match(r"/api/(v2|experimental)/(ai-gateway|aibridge)(/|$)", path):
        whose = "this deployment's own AI Gateway" if deployment else "an AI Gateway. If it is this deployment's"
        yield f"`base_url` is a route of {whose}, chats fail, as they pass through it already. Give the provider's URL."
    elif protocol and re.fullmatch(_OTHER_PROTOCOL[protocol], host):
        yield f"`base_url` is a host for Bedrock's other protocol, and `settings.protocol` is {protocol}."
    elif protocol == "invoke-model" and path:
        yield "Behind a path in `base_url`, Coder calls /v1/messages instead of /model/ID/invoke. Remove the path."
    elif "$" not in path and path != right:
        fix = f"its path must be {right}" if right else "it must have no path"
        yield f"Coder adds {api.appends} to `base_url`, so on {host} {fix}."
    elif ending := re.search(f"({api.too_far})$", path):
        yield f"Coder adds {api.appends} to `base_url`, so chats call the wrong path. Take {ending[0]} off its end."
    if re.match(r"\?[^#]", parts[5]):
        yield "Coder drops the query of `base_url` when it calls the provider."
