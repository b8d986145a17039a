"""A provider's `settings`: Bedrock's, or those of Claude Platform for AWS. Coder replaces them as a whole."""

from collections.abc import Iterator
from typing import NamedTuple

from reconciler.coder.rows import beyond, names_of
from reconciler.coder.server import Server
from reconciler.kinds.newer import outside
from reconciler.kinds.providers.row import BedrockRow, ClaudePlatformRow, ProviderRow, SettingsRow
from reconciler.kinds.providers.spec import BEDROCK, PROTOCOLS
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, irreversible, note, refusal
from reconciler.resources.secrets import UNKNOWN
from reconciler.resources.shape import Values

WORKSPACE = "settings.workspace_id"
AWS_KEYS = ("settings.access_key", "settings.access_key_secret")
SETTINGS = (*(f"settings.{name}" for name in BEDROCK), *AWS_KEYS, WORKSPACE)


class Form(NamedTuple):
    row: type
    defaults: Values


FORMS = {
    "bedrock": Form(BedrockRow, BEDROCK),
    "claude_platform_aws": Form(ClaudePlatformRow, {"region": "", "workspace_id": ""}),
}
_CHOICES = {"_type": FORMS, "_version": (1,), "protocol": ("", *PROTOCOLS)}


class Reading(NamedTuple):
    values: Values
    unknown: Values
    too_new: Values


def _dotted(values: Values) -> Values:
    return {f"settings.{name}": value for name, value in values.items()}


def _unknown(stored: Values, form: Form) -> Values:
    """Coder works out those named resolved_* itself."""
    return {name: v for name, v in beyond(stored, names_of(form.row)).items() if not name.startswith("resolved_")}


def read(server: Server, row: ProviderRow) -> Reading:
    stored = row.get("settings") or ({"_type": "bedrock", "_version": 1} if row["type"] == "bedrock" else {})
    if not stored:
        return Reading({}, {}, {})
    what = "a provider's settings"
    if too_new := outside(stored, _CHOICES):
        return Reading({}, {}, _dotted(too_new))
    tag = server.shaped(SettingsRow, stored, what)["_type"]
    form = FORMS[tag]
    server.shaped(form.row, stored, what)
    values = _dotted({name: stored.get(name) or default for name, default in form.defaults.items()})
    if tag == "bedrock":
        values |= {"type": "bedrock", **dict.fromkeys(AWS_KEYS, UNKNOWN)}
    return Reading(values, _dotted(_unknown(stored, form)), {})


def body(change: Change, stored: Values) -> Values:
    """Every field, even one newer than this release, and the secrets that are to be sent."""
    tag = "claude_platform_aws" if WORKSPACE in change.after else "bedrock"
    ours = {name: change.after[f"settings.{name}"] for name in FORMS[tag].defaults}
    secrets = {name.removeprefix("settings."): value for name, value in change.wire().items() if name in AWS_KEYS}
    return _unknown(stored, FORMS[tag]) | {"_type": tag, "_version": 1} | ours | secrets


def platform_consequences(change: Change) -> Iterator[Finding]:
    if change.action != "update" or WORKSPACE not in change.after:
        return
    if WORKSPACE not in change.before:
        yield note("It becomes Claude Platform for AWS for good: Coder cannot take `settings` off a provider.")
        yield irreversible()
    if change.touches("api_keys") and not change.after["api_keys"]:
        yield note("With no key, Coder signs its requests with the server's own AWS identity.")


def review_platform(server: Server, change: Change) -> Iterator[Finding]:
    if change.touches(WORKSPACE) and WORKSPACE not in change.before and server.is_before(2, 38):
        yield refusal(f"Claude Platform for AWS {server.unsupported('Coder 2.38 or later')}")
