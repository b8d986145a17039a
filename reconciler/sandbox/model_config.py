"""A model's `model_config`: the fields that each release keeps, and the few that it checks."""

import re
from decimal import Decimal
from functools import cache
from typing import Any

from reconciler.coder.text import trim
from reconciler.sandbox.decoding import MapOf, anything, decode
from reconciler.sandbox.releases import Release
from reconciler.sandbox.wire import Json, Refusal

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

_PRICES = tuple(f"{kind}_price_per_million_tokens" for kind in ("input", "output", "cache_read", "cache_write"))
_NUMBERS = {
    "max_output_tokens": int,
    "temperature": float,
    "top_p": float,
    "top_k": int,
    "presence_penalty": float,
    "frequency_penalty": float,
}


def _text(value: Any) -> Any:
    """The shape of a string that is dropped when empty."""
    return decode(value, str)


def _price(value: Any) -> str:
    if isinstance(value, bool) or not re.fullmatch(
        r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?", str(value)
    ):
        raise ValueError(f"can't convert {value} to decimal")
    text = f"{Decimal(value) or Decimal(0):f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


_FREE = MapOf(anything)
_REASONING = {"enabled": bool, "exclude": bool, "max_tokens": int}
_OPENAI = {
    "include": [str],
    "instructions": str,
    "logit_bias": MapOf(int),
    "log_probs": bool,
    "top_log_probs": int,
    "max_tool_calls": int,
    "parallel_tool_calls": bool,
    "user": str,
    "reasoning_summary": str,
    "max_completion_tokens": int,
    "text_verbosity": str,
    "prediction": _FREE,
    "store": bool,
    "metadata": _FREE,
    "prompt_cache_key": str,
    "safety_identifier": str,
    "service_tier": str,
    "structured_outputs": bool,
    "strict_json_schema": bool,
    "web_search_enabled": bool,
    "search_context_size": str,
    "allowed_domains": [str],
}
_ANTHROPIC = {
    "send_reasoning": bool,
    "thinking": {"budget_tokens": int},
    "thinking_display": str,
    "disable_parallel_tool_use": bool,
    "web_search_enabled": bool,
    "allowed_domains": [str],
    "blocked_domains": [str],
    "context_1m_enabled": bool,
}
_GOOGLE = {
    "cached_content": _text,
    "safety_settings": [{"category": _text, "threshold": _text}],
    "threshold": _text,
    "web_search_enabled": bool,
}
_OPENROUTER = {
    "reasoning": _REASONING,
    "extra_body": _FREE,
    "include_usage": bool,
    "logit_bias": MapOf(int),
    "log_probs": bool,
    "parallel_tool_calls": bool,
    "user": str,
    "provider": {
        "order": [str],
        "allow_fallbacks": bool,
        "require_parameters": bool,
        "data_collection": str,
        "only": [str],
        "ignore": [str],
        "quantizations": [str],
        "sort": str,
    },
}
_VERCEL = {
    "reasoning": _REASONING,
    "providerOptions": {"order": [str], "models": [str]},
    "user": str,
    "logit_bias": MapOf(int),
    "logprobs": bool,
    "top_logprobs": int,
    "parallel_tool_calls": bool,
    "extra_body": _FREE,
}


@cache
def shape(release: Release) -> Json:
    openai: Json = dict(_OPENAI)
    thinking: Json = {"thinking_budget": int, "include_thoughts": bool}
    tree: Json = {**_NUMBERS, "reasoning_effort": {"default": str, "max": str}}
    if release.name == "2.36":
        prices = dict.fromkeys(_PRICES, _price)
        tree |= {"cost": prices, **prices}
    else:
        tree["openai_config"] = {"use_responses_api": bool}
        thinking["thinking_level"] = str
    if release.reasoning_options:
        tree["openai_config"]["reasoning_model"] = bool
        openai["reasoning_mode"] = str
    tree["provider_options"] = {
        "openai": openai,
        "anthropic": _ANTHROPIC,
        "google": {"thinking_config": thinking, **_GOOGLE},
        "openaicompat": {"user": str},
        "openrouter": _OPENROUTER,
        "vercel": _VERCEL,
    }
    return tree


def stored(decoded: Json, release: Release) -> Json:
    """What a decoded config reads back as. Empty means none."""
    config: Json = _reencoded(decoded, shape(release))
    if legacy := {name: config.pop(name) for name in _PRICES if name in config}:
        config["cost"] = legacy | config.get("cost", {})
    if problem := _problem(config):
        raise Refusal(400, "Invalid model config.", problem)
    return _collapsed(config)


def without_cost(config: Json) -> Json:
    return _collapsed({name: value for name, value in config.items() if name != "cost"})


def efforts(config: Json) -> list[str]:
    highest = config.get("reasoning_effort", {}).get("max")
    return list(EFFORTS[: EFFORTS.index(highest) + 1]) if highest else []


def check_reasoning_mode(config: Json, provider_type: str) -> None:
    mode = config.get("provider_options", {}).get("openai", {}).get("reasoning_mode")
    switched_off = not all(config.get("openai_config", {}).values())
    if mode is not None and (mode != "pro" or provider_type != "openai" or switched_off):
        detail = (
            "provider_options.openai.reasoning_mode must be pro, on an OpenAI reasoning model with the Responses API"
        )
        raise Refusal(400, "Invalid model config.", detail)


def _reencoded(value: Any, fields: Any) -> Any:
    if isinstance(fields, list):
        return [_reencoded(item, fields[0]) for item in value]
    if not isinstance(fields, dict):
        return value
    return {
        name: _reencoded(value[name], child)
        for name, child in fields.items()
        if name in value and (value[name] or not (child is _text or isinstance(child, list | MapOf)))
    }


def _collapsed(config: Json) -> Json:
    return config if any(value != {} for value in config.values()) else {}


def _problem(config: Json) -> str | None:
    for name, price in config.get("cost", {}).items():
        if price.startswith("-"):
            return f"cost.{name} must be greater than or equal to zero"
    if "reasoning_effort" in config and (problem := _effort_problem(config["reasoning_effort"])):
        return problem
    options = config.get("provider_options", {})
    if trim(options.get("anthropic", {}).get("thinking_display", "")).lower() not in ("", "summarized", "omitted"):
        return "provider_options.anthropic.thinking_display must be one of summarized, omitted"
    thinking = options.get("google", {}).get("thinking_config", {})
    level = trim(thinking.get("thinking_level", "")).lower()
    if level not in ("", "minimal", "low", "medium", "high"):
        return "provider_options.google.thinking_config.thinking_level must be one of minimal, low, medium, high"
    if level and "thinking_budget" in thinking:
        return "provider_options.google.thinking_config.thinking_level cannot be combined with thinking_budget"
    return None


def _effort_problem(effort: Json) -> str | None:
    if len(effort) < 2:
        return "reasoning_effort.default and reasoning_effort.max must both be set"
    for name, value in effort.items():
        if value not in EFFORTS:
            return f'reasoning_effort.{name} "{value}" must be one of {", ".join(EFFORTS)}'
    if EFFORTS.index(effort["default"]) > EFFORTS.index(effort["max"]):
        return "reasoning_effort.default must not exceed reasoning_effort.max"
    return None
