"""Providers that Coder makes from its own environment. If such a row differs from it, Coder does not start."""

from collections.abc import Iterator
from typing import NamedTuple

from reconciler.base.words import listed
from reconciler.coder.server import Server
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, irreversible, note, refusal, unsent
from reconciler.resources.shape import Values

GUARDED = ("base_url", "api_keys", "settings.region", "settings.access_key", "settings.access_key_secret")

_BEDROCK_FLAGS = ("bedrock-region", "bedrock-base-url", "bedrock-access-key", "bedrock-access-key-secret")
_FLAGS = {"openai-key": "openai", "anthropic-key": "anthropic", **dict.fromkeys(_BEDROCK_FLAGS, "anthropic")}


class Seed(NamedTuple):
    variables: str
    """Names those of the server that seed it."""
    shown: Values
    """The guarded values that the server's configuration gives away."""


def seed_of(server: Server, name: str) -> Seed | None:
    settings = server.deployment_config()
    bridge = ((settings.get("config") or {}).get("ai") or {}).get("bridge") or {}
    indexed = bridge.get("providers") or ()
    for index, row in enumerate(indexed):
        if name == (row.get("name") or row.get("type")):
            gap = ", and renumber the later ones, as Coder allows no gap" if index + 1 < len(indexed) else ""
            variables = f"CODER_AI_GATEWAY_PROVIDER_{index}_* (or CODER_AIBRIDGE_PROVIDER_{index}_*{gap})"
            region = row.get("bedrock_region")
            return Seed(variables, {"settings.region": region} if region else {"base_url": row.get("base_url")})

    options = {option.get("flag", ""): option for option in settings.get("options") or ()}
    seeding = {
        flag: option.get("env") or "CODER_" + flag.upper().replace("-", "_")
        for flag, option in options.items()
        if _FLAGS.get(flag.removeprefix("ai-gateway-").removeprefix("aibridge-")) == name
        and option.get("value_source") in ("env", "flag", "yaml")
    }
    if any("bedrock" in flag for flag in seeding):
        shown = {"settings.region": (bridge.get("bedrock") or {}).get("region")}
    else:
        shown = {"base_url": (bridge.get(name) or {}).get("base_url")}
    names = sorted(seeding.values(), key=lambda variable: "AIBRIDGE" in variable)
    return Seed(f"whichever of {listed(names)} is set", shown) if seeding else None


def review_seeded(server: Server, change: Change) -> Iterator[Finding]:
    seed = seed_of(server, change.item.key) if not change.want or change.touches(*GUARDED) else None
    if seed and not change.want:
        yield note("Coder seeded it from its own environment. It will not do so again, and no undo can.")
        yield irreversible()
    elif seed:
        # What is only sent again cannot be checked against what Coder starts with.
        resent = [name for name in GUARDED if name in change.fields and change.fields[name].resend]
        yield unsent(*resent)
        # Going back to the environment's own value repairs a dashboard edit that would have stopped Coder.
        repaired = {name for name, value in seed.shown.items() if change.have and value == change.after.get(name)}
        if guarded := [name for name in GUARDED if name in change.fields and name not in {*resent, *repaired}]:
            yield refusal(
                "Coder seeds this provider from its own environment, and would not start again if that and "
                f"{listed(guarded)} differ. Remove {seed.variables} from the server, restart it, then apply."
            )
