"""The model pinned for each kind of work."""

from reconciler.coder.text import trim
from reconciler.sandbox import model_config
from reconciler.sandbox.call import Call
from reconciler.sandbox.decoding import as_uuid
from reconciler.sandbox.releases import EXPERIMENTAL, ONLY_2_36, SINCE_2_37
from reconciler.sandbox.routes import models
from reconciler.sandbox.routing import CHAT, Routes
from reconciler.sandbox.wire import Json, Refusal, not_found

routes = Routes()

_ALL = f"{CHAT}/organizations/{{org}}/chats/model-overrides"
_GLOBAL = f"{EXPERIMENTAL}/chats/config/model-override/{{context}}"
_CONTEXTS = ("general", "explore", "title_generation", "compaction")
_BODY = {"model_config_id": str, "reasoning_effort": str}


@routes.on("GET", _ALL, SINCE_2_37)
def list_overrides(call: Call) -> Json:
    return {"overrides": [_view(call, context) for context in sorted(call.organization.overrides)]}


@routes.on("PUT", f"{_ALL}/{{context}}", SINCE_2_37)
def put(call: Call) -> Json:
    call.need_or_hide("update", models.RESOURCE, call.organization)
    release = call.state.release
    context = _context(call, *_CONTEXTS, "advisor", *(["computer_use"] if release.unreleased else []))
    experiment = {"advisor": release.advisor_experiment, "computer_use": "chat-virtual-desktop"}.get(context)
    if experiment and experiment not in call.state.experiments:
        raise not_found()
    store(call, context, call.body(_BODY))
    return _view(call, context)


@routes.on("GET", _GLOBAL, ONLY_2_36)
def read_global(call: Call) -> Json:
    call.need_or_hide("read", "deployment_config")
    return {**_view(call, _context(call, *_CONTEXTS)), "is_malformed": False}


@routes.on("PUT", _GLOBAL, ONLY_2_36)
def put_global(call: Call) -> None:
    call.need("update", "deployment_config")
    store(call, _context(call, *_CONTEXTS), call.body(_BODY))


def store(call: Call, context: str, body: Json, unusable: str = "Invalid model_config_id.") -> None:
    reference, effort = trim(body.get("model_config_id", "")), body.get("reasoning_effort")
    if not reference:
        if effort is not None:
            raise Refusal(400, "reasoning_effort requires model_config_id.")
        call.organization.overrides.pop(context, None)
        return
    model_id = as_uuid(reference)
    if model_id is None:
        raise Refusal(400, "Invalid model_config_id.", f'Value "{reference}" is not a valid UUID.')
    model = call.organization.models.get(model_id)
    if not (model and model.enabled and model.provider.usable):
        raise Refusal(400, unusable)
    if context == "computer_use" and model.provider.type not in ("anthropic", "openai"):
        raise Refusal(400, "Computer use requires an Anthropic or OpenAI model.")
    override = {"model_config_id": model_id}
    if effort is not None:
        offered = model_config.efforts(model.model_config)
        if effort not in offered:
            detail = (
                f"Must be one of {', '.join(offered)}." if offered else "This model does not support reasoning effort."
            )
            raise Refusal(400, "Invalid reasoning_effort value.", detail)
        override["reasoning_effort"] = effort
    call.organization.overrides[context] = override


def _context(call: Call, *valid: str) -> str:
    if call.params["context"] not in valid:
        raise Refusal(400, "Invalid chat model override context.", f"Expected one of {', '.join(valid)}.")
    return call.params["context"]


def _view(call: Call, context: str) -> Json:
    return {"context": context, "model_config_id": "", **call.organization.overrides.get(context, {})}
