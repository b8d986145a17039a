"""What the server says about itself."""

from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import V2
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.state import State
from reconciler.sandbox.wire import Json

routes = Routes()

# A provider's name and type, and the flag whose variable seeds it. Any other provider comes from indexed variables.
_SINGLE_PROVIDER_FLAGS = {
    ("openai", "openai"): "ai-gateway-openai-key",
    ("anthropic", "anthropic"): "ai-gateway-anthropic-key",
    ("anthropic", "bedrock"): "ai-gateway-bedrock-region",
}


@routes.on("GET", f"{V2}/buildinfo", public=True)
def build_info(state: State) -> Json:
    return {
        "version": state.release.build,
        "external_url": "https://github.com/coder/coder",
        "dashboard_url": state.url,
        "deployment_id": state.deployment_id,
        "workspace_proxy": False,
        "telemetry": False,
        "agent_api_version": "1.0",
        "provisioner_api_version": "1.0",
        "upgrade_message": "",
    }


@routes.on("GET", f"{V2}/entitlements", public=True)
def entitlements(state: State) -> Json:
    feature = {"entitlement": "entitled" if state.licensed else "not_entitled", "enabled": state.licensed}
    features = dict.fromkeys(("aibridge", "audit_log", "multiple_organizations", "template_rbac"), feature)
    return {"has_license": state.licensed, "trial": False, "warnings": [], "errors": [], "features": features}


@routes.on("GET", f"{V2}/experiments")
def experiments(call: Call) -> list[str]:
    return [name for name in call.state.experiments if name != "*"]


@routes.on("GET", f"{V2}/deployment/config")
def config(call: Call) -> Json:
    call.need("read", "deployment_config")
    state = call.state
    seeded = {(provider["name"], provider["type"]): provider for provider in state.seeded_providers}
    indexed = [provider for key, provider in seeded.items() if key not in _SINGLE_PROVIDER_FLAGS]
    options = [
        _option(spelling, "", key in seeded)
        for key, flag in _SINGLE_PROVIDER_FLAGS.items()
        for spelling in (flag, flag.replace("ai-gateway-", "aibridge-"))  # both show, whichever was set
    ]
    chat: Json = {"debug_logging_enabled": False}
    if state.release.configurable_prompt_cap:
        chat["max_prompt_bytes"] = state.prompt_cap
        options.append(_option("chat-max-prompt-bytes", state.prompt_cap, True))
    bridge = {"enabled": True, **({"providers": indexed} if indexed else {})}
    return {"config": {"access_url": state.url, "ai": {"bridge": bridge, "chat": chat}}, "options": options}


def _option(flag: str, value: object, from_environment: bool) -> Json:
    option = {"flag": flag, "env": f"CODER_{flag.upper().replace('-', '_')}", "value": value}
    return {**option, "value_source": "env"} if from_environment else option
