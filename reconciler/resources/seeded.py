"""Providers that Coder makes from its own environment. If such a row differs from it, Coder does not start."""

from reconciler.coder.server import Server

GUARDED = ("base_url", "api_keys", "settings.region", "settings.access_key", "settings.access_key_secret")

_FLAGS = {
    "openai-key": "openai",
    "anthropic-key": "anthropic",
    "bedrock-region": "anthropic",
    "bedrock-base-url": "anthropic",
    "bedrock-access-key": "anthropic",
    "bedrock-access-key-secret": "anthropic",
}


def seeded_providers(server: Server) -> dict[str, list[str]]:
    """Each seeded name, with the server's variables that seed it."""
    settings = server.deployment_config()
    seeded: dict[str, list[str]] = {}
    bridge = ((settings.get("config") or {}).get("ai") or {}).get("bridge") or {}
    for index, row in enumerate(bridge.get("providers") or ()):
        names = f"CODER_AI_GATEWAY_PROVIDER_{index}_* (or CODER_AIBRIDGE_PROVIDER_{index}_*)"
        seeded.setdefault(row.get("name") or row["type"], []).append(names)
    for option in settings.get("options") or ():
        flag = option.get("flag", "")
        name = _FLAGS.get(flag.removeprefix("ai-gateway-").removeprefix("aibridge-"))
        if name and option.get("value_source") in ("env", "flag", "yaml"):
            seeded.setdefault(name, []).append(option.get("env") or "CODER_" + flag.upper().replace("-", "_"))
    return seeded
