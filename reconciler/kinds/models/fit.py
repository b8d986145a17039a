"""Whether a model and its provider work together. A file or a token may hide some of the provider's values."""

import re
from collections.abc import Iterator

from reconciler.kinds.models.model_config import BRANCHES, CONFIG, REASONING_MODE, lookup
from reconciler.kinds.providers.kind import PROVIDERS
from reconciler.kinds.providers.settings import WORKSPACE
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Values
from reconciler.resources.urls import origin


def provider_of(model: Values, outlook: Outlook) -> Values:
    return outlook.values_after(PROVIDERS, ("providers", model["provider"]))


def cautions(model: Values, provider: Values) -> Iterator[str]:
    """What Coder accepts, and then does not do."""
    kind, config = provider.get("type"), model[CONFIG]
    if not kind:
        return
    if kind == "copilot":
        yield "Coder Agents cannot use a Copilot provider."
    for branch in config.get("provider_options", ()):
        # Bedrock's mantle protocol also serves models in OpenAI's format.
        if branch != BRANCHES.get(kind, kind) and (branch, provider.get("settings.protocol")) != ("openai", "mantle"):
            yield f"model_config.provider_options.{branch} is not meant for a provider of type {kind}."
    if "openai_config" in config and kind not in ("openai", "bedrock"):
        yield f"model_config.openai_config is not meant for a provider of type {kind}."
    if provider.get("settings.protocol") == "invoke-model":
        is_small = "haiku" in model["model"]
        field = "settings.small_fast_model" if is_small else "settings.model"
        # The ARN of an application's inference profile does not say which model it is.
        if (called := provider[field]) and "application-" not in called and _stem(called) != _stem(model["model"]):
            yield (
                f"Its chats will call {called}: Coder sends the `{field}` of providers.{model['provider']} for every "
                f'id {"with" if is_small else "without"} "haiku". Give it a provider of its own, or use mantle.'
            )


def _stem(model_id: str) -> str:
    """Without the region, vendor, date and revision that Bedrock's ids add."""
    name = re.sub(r"^([a-z-]+\.)+", "", model_id.rpartition("/")[2].lower())
    return re.sub(r"(-\d{8})?(-v\d+(:\w+)*)?$", "", name).replace(".", "-")


def objections(model: Values, provider: Values) -> Iterator[str]:
    """What Coder would refuse."""
    if provider.get("type") not in (None, "openai") and lookup(model[CONFIG], REASONING_MODE):
        yield f"Coder takes `model_config.{REASONING_MODE}` only on a provider of type openai."


def misrouted(model: Values, provider: Values) -> Iterator[str]:
    host = origin(provider.get("base_url", "")).partition("://")[2].partition(":")[0]
    openrouter = model["provider"] == "openrouter" or f".{host}".endswith(".openrouter.ai")
    if provider.get("type") == "openai" and openrouter and all(model["model"].partition("/")):
        yield "Coder refuses a model with a slash on OpenRouter as type openai. Use a provider of type openrouter."


def is_keyless(model: Values, outlook: Outlook) -> bool:
    """A file that omits `api_keys` says nothing, unless the provider is known to be new."""
    provider, change = provider_of(model, outlook), outlook.changes.get(("providers", model["provider"]))
    if provider.get("type") in (None, "bedrock", "copilot") or WORKSPACE in provider:
        return False
    is_new = isinstance(outlook, Live) and change is not None and change.action == "create"
    return not provider.get("api_keys", not is_new)
