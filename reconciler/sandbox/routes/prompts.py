"""The system prompt, the plan-mode text and each organization's prompt."""

from reconciler.coder.text import byte_size, sanitize
from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import SINCE_2_39, V2
from reconciler.sandbox.routes import models
from reconciler.sandbox.routing import CHAT, Routes
from reconciler.sandbox.state import State
from reconciler.sandbox.wire import Json, Refusal

routes = Routes()

_SYSTEM = f"{CHAT}/chats/config/system-prompt"
_PLAN_MODE = f"{CHAT}/chats/config/plan-mode-instructions"
_ORGANIZATION = f"{V2}/organizations/{{org}}/chats/config/system-prompt"
_FLAG = "include_default_system_prompt"
_TOO_LONG = "System prompt exceeds maximum length."


@routes.on("GET", _SYSTEM)
def read_system_prompt(call: Call) -> Json:
    call.need_or_hide("update", "deployment_config")
    return {**_system_prompt(call.state), "default_system_prompt": call.state.built_in_prompt}


@routes.on("PUT", _SYSTEM)
def put_system_prompt(call: Call) -> None:
    state = call.state
    entry = call.audit("chat_instruction_settings", "write", "c1a715c0-0000-0000-0000-000000000001", "System prompt")
    call.need("update", "deployment_config")
    failure = "Internal error updating chat system prompt configuration."
    body = call.body({"system_prompt": str, _FLAG: bool}, body_cap(state), failure)
    before = _columns(state)
    state.system_prompt = stored_text(state, body.get("system_prompt", ""), _TOO_LONG)
    state.include_default_prompt = body.get(_FLAG, state.include_default_prompt)
    call.audit_if_changed(entry, before, _columns(state))


def _system_prompt(state: State) -> Json:
    return {"system_prompt": state.system_prompt, _FLAG: state.includes_built_in_prompt}


def _columns(state: State) -> Json:
    return {**_system_prompt(state), f"{_FLAG}_set": state.include_default_prompt is not None}


@routes.on("GET", _PLAN_MODE)
def read_plan_mode(call: Call) -> Json:
    call.need_or_hide("update", "deployment_config")
    return {"plan_mode_instructions": call.state.plan_mode_instructions}


@routes.on("PUT", _PLAN_MODE)
def put_plan_mode(call: Call) -> None:
    state, target = call.state, "Plan mode instructions"
    entry = call.audit("chat_instruction_settings", "write", "c1a715c0-0000-0000-0000-000000000002", target)
    call.need("update", "deployment_config")
    body = call.body(
        {"plan_mode_instructions": str}, body_cap(state), "Internal error updating plan mode instructions."
    )
    before = read_plan_mode(call)
    text = body.get("plan_mode_instructions", "")
    state.plan_mode_instructions = stored_text(state, text, "Plan mode instructions exceed maximum length.")
    call.audit_if_changed(entry, before, read_plan_mode(call))


@routes.on("GET", _ORGANIZATION, SINCE_2_39)
def read_organization_prompt(call: Call) -> Json:
    call.need_or_hide("read", models.RESOURCE, call.organization)
    return {"system_prompt": call.organization.system_prompt}


@routes.on("PUT", _ORGANIZATION, SINCE_2_39)
def put_organization_prompt(call: Call) -> None:
    state, organization = call.state, call.organization
    entry = call.audit("chat_organization_system_prompt", "write", organization.id, organization.name, organization)
    call.need("update", models.RESOURCE, organization)
    body = call.body({"system_prompt": str}, body_cap(state))
    before = read_organization_prompt(call)
    organization.system_prompt = stored_text(state, body.get("system_prompt", ""), _TOO_LONG)
    call.audit_if_changed(entry, before, read_organization_prompt(call))


def body_cap(state: State) -> int:
    return 2 * state.prompt_cap


def stored_text(state: State, text: str, too_long: str) -> str:
    text = sanitize(text)
    if byte_size(text) > state.prompt_cap:
        raise Refusal(400, too_long, f"Maximum length is {state.prompt_cap} bytes, got {byte_size(text)}.")
    return text
