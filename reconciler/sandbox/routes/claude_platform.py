"""The `settings` of a provider for Claude Platform for AWS. Unlike Bedrock's they are stored with their `_type`."""

from collections.abc import Iterator
from typing import Any

from reconciler.coder.text import trim
from reconciler.sandbox.decoding import decode
from reconciler.sandbox.wire import Json

TYPE = "claude_platform_aws"
WRONG_TYPE = "claude platform settings are only valid for type=anthropic"

_FIELDS = ("region", "workspace_id")


def describes(settings: Any) -> bool:
    return isinstance(settings, dict) and settings.get("_type") == TYPE


def shape(value: Any) -> Json:
    settings: Json = decode(value, {"_type": str, "_version": int, **dict.fromkeys(_FIELDS, str)})
    if (version := settings.get("_version", 0)) != 1:
        raise ValueError(f'unsupported "{TYPE}" settings version {version}')
    return settings


def problems(settings: Json) -> Iterator[tuple[str, str]]:
    for name in _FIELDS:
        if not trim(settings.get(name, "")):
            yield f"settings.{name}", f"{name} is required"
