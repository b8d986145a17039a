"""The `settings` of a Bedrock provider."""

import base64
import secrets
from collections.abc import Iterator
from typing import Any

from reconciler.sandbox.decoding import decode
from reconciler.sandbox.releases import Release
from reconciler.sandbox.wire import Json, Refusal, without_empty

SECRETS = ("access_key", "access_key_secret")
TYPES = ("anthropic", "bedrock")

_FIELDS = dict.fromkeys(("region", "model", "small_fast_model", "protocol", "role_arn", "external_id", *SECRETS), str)


def shape(value: Any) -> Json:
    settings: Json = decode(value, {"_type": str, "_version": int, **_FIELDS})
    kind, version = settings.pop("_type", ""), settings.pop("_version", 0)
    if not kind:
        raise ValueError("settings missing _type discriminator")
    if kind != "bedrock":
        raise ValueError(f'unknown settings type "{kind}"')
    if version != 1:
        raise ValueError(f'unsupported "bedrock" settings version {version}')
    return settings


def is_configured(settings: Json) -> bool:
    return any(settings.get(name) for name in ("region", "role_arn", *SECRETS))


def problems(settings: Json, release: Release) -> Iterator[tuple[str, str]]:
    protocol = settings.get("protocol") or "invoke-model"
    if protocol not in ("invoke-model", "mantle"):
        yield "settings.protocol", f'unsupported bedrock protocol "{protocol}"'
    if protocol == "mantle" and not settings.get("region"):
        yield "settings.region", "region is required for the mantle protocol"
    if protocol == "invoke-model" and release.bedrock_needs_models:
        for name in ("model", "small_fast_model"):
            if not settings.get(name):
                yield f"settings.{name}", f"{name} is required for the invoke-model protocol"
    if settings.get("role_arn"):
        parts = settings["role_arn"].split(":", 5)
        if len(parts) < 6 or parts[0] != "arn":
            yield "settings.role_arn", "role_arn is not a valid ARN"
        elif parts[2] != "iam":
            yield "settings.role_arn", "role_arn must be an IAM ARN"
        elif not parts[5].startswith("role/"):
            yield "settings.role_arn", "role_arn must reference an IAM role"


def replaced(stored: Json, sent: Json) -> Json:
    """What was sent replaces everything but omitted credentials and the external id."""
    external_id = stored.get("external_id", "")
    if sent.get("external_id") not in (None, "", external_id):
        raise Refusal(400, "The Bedrock external ID is server-generated and cannot be changed.")
    if sent.get("role_arn") and not external_id:
        external_id = base64.b32encode(secrets.token_bytes(16)).decode().rstrip("=")
    return without_empty({**{name: stored.get(name) for name in SECRETS}, **sent, "external_id": external_id})


def view(settings: Json) -> Json:
    return {
        "_type": "bedrock",
        "_version": 1,
        **{name: settings[name] for name in sorted(settings) if name not in SECRETS},
    }
