"""One form for a `model_config`, whichever side it came from."""

from collections.abc import Iterator
from typing import Any, get_args
lazy from decimal import Decimal

from reconciler.kinds.models.model_config_spec import DISPLAYS, EFFORTS, LEVELS, PRICES, ModelConfig
from reconciler.resources.shape import Values
from reconciler.resources.spec import Spec, type_of

CONFIG = "model_config"
BRANCHES = {"azure": "openai", "bedrock": "anthropic", "openai-compat": "openaicompat"}
"""The branch of `provider_options` that a provider type reads, where that is not its own name."""

REASONING_MODE = "provider_options.openai.reasoning_mode"
_THINKING_LEVEL = "provider_options.google.thinking_config.thinking_level"
SINCE_2_37 = ("openai_config", _THINKING_LEVEL)
SINCE_2_38 = ("openai_config.reasoning_model", REASONING_MODE)

_EFFORT = ("reasoning_effort.default", "reasoning_effort.max")
_ENUMS = {
    **dict.fromkeys(_EFFORT, EFFORTS),
    "provider_options.anthropic.thinking_display": DISPLAYS,
    _THINKING_LEVEL: LEVELS,
    REASONING_MODE: ("pro",),
}
_FREE_FORM = {"prediction", "metadata", "extra_body"}
_NEVER_EMPTY = {"cached_content", "category", "threshold"}
_RANGES = {"temperature": (0, 2), "top_p": (0, 1), "presence_penalty": (-2, 2), "frequency_penalty": (-2, 2)}
_CHOICES = {
    "reasoning_summary": ("auto", "concise", "detailed"),
    "text_verbosity": ("low", "medium", "high"),
    "service_tier": ("auto", "default", "flex", "scale", "priority"),
    "search_context_size": ("low", "medium", "high"),
}


def normal(config: Values) -> Values:
    """Without what Coder drops or treats as absent. Never drops 0, false, or anything inside a free-form block."""
    result = {}
    for name, value in config.items():
        if name in _FREE_FORM:
            value = _through_doubles(value)
        elif isinstance(value, dict):
            value = normal(value)
        elif isinstance(value, list):
            value = [normal(part) if isinstance(part, dict) else part for part in value]
        elif isinstance(value, float):
            value = _through_doubles(value)
        if name in PRICES and value is not None:
            value = format(Decimal(str(value)), "f")
            value = value.rstrip("0").rstrip(".") if "." in value else value
        if value not in (None, {}, []) and not (value == "" and name in _NEVER_EMPTY):
            result[name] = value
    return result


def _through_doubles(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _through_doubles(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_through_doubles(part) for part in value]
    if type(value) in (int, float):
        number = float(value)
        return int(number) if number.is_integer() and abs(number) <= 2**53 else number
    return value


def merge(config: Values, extra: Values, path: str = "") -> Values:
    merged = dict(config)
    for name, value in extra.items():
        if name in config and not (isinstance(config[name], dict) and isinstance(value, dict)):
            raise ValueError(f"{path}{name} is in both `model_config` and `model_config_extra`.")
        merged[name] = merge(config[name], value, f"{path}{name}.") if name in config else value
    return merged


def split(config: Values, spec: type[Spec] = ModelConfig) -> tuple[Values, Values]:
    """What this release has fields for, and the rest."""
    known, extra = {}, {}
    for name, value in config.items():
        info = spec.spec_fields.get(name)
        inner = get_args(type_of(spec, name))[0] if info and isinstance(value, dict) else None
        if isinstance(inner, type) and issubclass(inner, Spec):
            known[name], extra[name] = split(value, inner)
        elif info:
            known[name] = value
        else:
            extra[name] = value
    return {k: v for k, v in known.items() if v != {}}, {k: v for k, v in extra.items() if v != {}}


def lookup(config: Values, path: str) -> Any:
    value: Any = config
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def too_new(config: Values) -> Values:
    """The values that a file's `model_config` would not take. Coder reads these in any case."""
    if (effort := config.get("reasoning_effort")) and not all(lookup(config, path) for path in _EFFORT):
        return {f"{CONFIG}.reasoning_effort": effort}
    found = ((path, lookup(config, path), known) for path, known in _ENUMS.items() if path.partition(".")[0] in config)
    return {f"{CONFIG}.{path}": v for path, v, known in found if v and str(v).strip().lower() not in ("", *known)}


def offers_effort(config: Values, effort: str | None) -> bool:
    """No effort at all is always possible."""
    most = lookup(config, "reasoning_effort.max")
    return not effort or (most in EFFORTS and effort in EFFORTS[: EFFORTS.index(most) + 1])


def cautions(config: Values) -> Iterator[str]:
    for name, (low, high) in _RANGES.items():
        if isinstance(value := config.get(name), int | float) and not low <= value <= high:
            yield f"model_config.{name} is {value}; providers expect {low} to {high}."
    if "provider_options" in config:
        for name, choices in _CHOICES.items():
            if (value := lookup(config, f"provider_options.openai.{name}")) and value not in choices:
                yield f"model_config.provider_options.openai.{name} is {value}; OpenAI expects {', '.join(choices)}."
