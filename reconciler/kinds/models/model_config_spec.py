"""Every field of `model_config` that Coder keeps. It drops any other without a word."""

from typing import Annotated, Any, Literal, override
lazy from decimal import Decimal

from reconciler.resources.spec import Int64, Spec, about, after, described, limited, required
from reconciler.yaml_text.values import as_data

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
DISPLAYS = ("summarized", "omitted")
LEVELS = ("minimal", "low", "medium", "high")
PRICES = tuple(f"{what}_price_per_million_tokens" for what in ("input", "output", "cache_read", "cache_write"))

FreeForm = Annotated[dict[str, Any], after(as_data)]
type Price = Annotated[Decimal, limited(ge=0, max_digits=60)]
Effort = Annotated[str, described(enum=list(EFFORTS))]

_MOVED = dict.fromkeys(
    ("reasoning_effort", "effort"), "It is now `model_config.reasoning_effort`, with `default` and `max`."
)


class ReasoningEffort(Spec):
    default: Effort = required("The effort that a chat starts with.")
    max: Effort = required("The highest effort that users and overrides may pick.")


class OpenAIConfig(Spec):
    use_responses_api: bool | None = about("True forces the Responses API, false Chat Completions.")
    reasoning_model: bool | None = about("Whether it is a reasoning model, if its name misleads. Coder 2.38 or later.")


class Cost(Spec):
    input_price_per_million_tokens: Price | None = about("The price of input.")
    output_price_per_million_tokens: Price | None = about("The price of output.")
    cache_read_price_per_million_tokens: Price | None = about("The price of reading the prompt cache.")
    cache_write_price_per_million_tokens: Price | None = about("The price of writing the prompt cache.")


class OpenAICompat(Spec):
    hints = _MOVED

    user: str | None = about("An end-user id, passed to the provider.")


class OpenAI(OpenAICompat):
    include: list[str] | None = about("Extra output to include in responses.")
    instructions: str | None = about("Instructions sent with each request.")
    logit_bias: dict[str, Int64] | None = about("A bias for each token id.")
    log_probs: bool | None = about("Whether to return log probabilities.")
    top_log_probs: Int64 | None = about("How many of the likeliest tokens to return.")
    max_tool_calls: Int64 | None = about("The most tool calls in one response.")
    parallel_tool_calls: bool | None = about("Whether tools may be called in parallel.")
    reasoning_mode: Literal["pro"] | None = about("On a provider of type openai only. Coder 2.38 or later.")
    reasoning_summary: str | None = about("auto, concise or detailed.")
    max_completion_tokens: Int64 | None = about("The most tokens in a completion, reasoning included.")
    text_verbosity: str | None = about("low, medium or high.")
    prediction: FreeForm | None = about("Predicted output, sent as is.")
    store: bool | None = about("Whether OpenAI stores responses.")
    metadata: FreeForm | None = about("Metadata, sent as is. Members can read it.")
    prompt_cache_key: str | None = about("A key for the prompt cache.")
    safety_identifier: str | None = about("An id for OpenAI's abuse detection.")
    service_tier: str | None = about("auto, default, flex, scale or priority.")
    structured_outputs: bool | None = about("Whether to use structured outputs.")
    strict_json_schema: bool | None = about("Whether JSON schemas are strict.")
    web_search_enabled: bool | None = about("Whether the model may search the web.")
    search_context_size: str | None = about("low, medium or high.")
    allowed_domains: list[str] | None = about("The only domains that web search may use.")


class Thinking(Spec):
    budget_tokens: Int64 | None = about("The most tokens to think with.")


class Anthropic(Spec):
    hints = _MOVED

    send_reasoning: bool | None = about("Whether earlier reasoning is sent back to the model.")
    thinking: Thinking | None = about("Extended thinking.")
    thinking_display: str | None = about("summarized or omitted.")
    disable_parallel_tool_use: bool | None = about("Whether to call one tool at a time.")
    web_search_enabled: bool | None = about("Whether the model may search the web.")
    allowed_domains: list[str] | None = about("The only domains that web search may use.")
    blocked_domains: list[str] | None = about("Domains that web search may not use.")
    context_1m_enabled: bool | None = about("Whether to ask for the 1M-token context. Raise `context_limit` too.")


class ThinkingConfig(Spec):
    thinking_budget: Int64 | None = about("The most tokens to think with.")
    thinking_level: str | None = about("minimal, low, medium or high, in place of a budget. Coder 2.37 or later.")
    include_thoughts: bool | None = about("Whether to return thoughts.")


class SafetySetting(Spec):
    category: str | None = about("A harm category.")
    threshold: str | None = about("The level at which it is blocked.")


class Google(Spec):
    thinking_config: ThinkingConfig | None = about("Thinking.")
    cached_content: str | None = about("The name of cached content to use.")
    safety_settings: list[SafetySetting] | None = about("A threshold for each harm category.")
    threshold: str | None = about("A threshold for all categories.")
    web_search_enabled: bool | None = about("Whether the model may search the web.")


class Reasoning(Spec):
    hints = _MOVED

    enabled: bool | None = about("Whether the model reasons.")
    exclude: bool | None = about("Whether reasoning is left out of responses.")
    max_tokens: Int64 | None = about("The most tokens to reason with.")


class Gateway(OpenAICompat):
    reasoning: Reasoning | None = about("Reasoning.")
    extra_body: FreeForm | None = about("Added to each request as is. Members can read it.")
    logit_bias: dict[str, Int64] | None = about("A bias for each token id.")
    parallel_tool_calls: bool | None = about("Whether tools may be called in parallel.")


class OpenRouterRouting(Spec):
    order: list[str] | None = about("Providers to try, in order.")
    allow_fallbacks: bool | None = about("Whether other providers may be tried.")
    require_parameters: bool | None = about("Whether a provider must support every parameter.")
    data_collection: str | None = about("Whether providers that store data may be used: allow or deny.")
    only: list[str] | None = about("The only providers to use.")
    ignore: list[str] | None = about("Providers not to use.")
    quantizations: list[str] | None = about("The quantizations to accept.")
    sort: str | None = about("What to rank providers by.")


class OpenRouter(Gateway):
    include_usage: bool | None = about("Whether responses report usage.")
    log_probs: bool | None = about("Whether to return log probabilities.")
    provider: OpenRouterRouting | None = about("Routing between upstream providers.")


class VercelRouting(Spec):
    order: list[str] | None = about("Providers to try, in order.")
    models: list[str] | None = about("Models to fall back to.")


class Vercel(Gateway):
    providerOptions: VercelRouting | None = about("Routing between upstream providers.")
    logprobs: bool | None = about("Whether to return log probabilities.")
    top_logprobs: Int64 | None = about("How many of the likeliest tokens to return.")


class ProviderOptions(Spec):
    hints = {"azure": "Azure reads the `openai` branch.", "bedrock": "Bedrock reads the `anthropic` branch."}

    openai: OpenAI | None = about("For providers of type openai and azure.")
    anthropic: Anthropic | None = about("For providers of type anthropic and bedrock.")
    google: Google | None = about("For providers of type google.")
    openaicompat: OpenAICompat | None = about("For providers of type openai-compat.")
    openrouter: OpenRouter | None = about("For providers of type openrouter.")
    vercel: Vercel | None = about("For providers of type vercel.")


class ModelConfig(Spec):
    hints = dict.fromkeys(PRICES, "Prices go under `model_prices`, or on Coder 2.36 under `cost`.")

    max_output_tokens: Int64 | None = about("The most tokens in one response.")
    temperature: float | None = about("Randomness, from 0 to 2.")
    top_p: float | None = about("Nucleus sampling, from 0 to 1.")
    top_k: Int64 | None = about("Sample from this many of the likeliest tokens.")
    presence_penalty: float | None = about("A penalty on tokens that have appeared.")
    frequency_penalty: float | None = about("A penalty that grows with how often a token has appeared.")
    reasoning_effort: ReasoningEffort | None = about("The efforts that chats may use.")
    openai_config: OpenAIConfig | None = about("For providers of type openai. Coder 2.37 or later.")
    cost: Cost | None = about("Prices in dollars. Coder 2.36 only.")
    provider_options: ProviderOptions | None = about("Options for one type of provider.")

    @override
    def verify(self) -> None:
        if effort := self.reasoning_effort:
            if effort.default not in EFFORTS or effort.max not in EFFORTS:
                raise ValueError(f"reasoning_effort takes {', '.join(EFFORTS)}.")
            if EFFORTS.index(effort.default) > EFFORTS.index(effort.max):
                raise ValueError("reasoning_effort.default is above reasoning_effort.max.")
        options = self.provider_options
        if options and options.anthropic and _word(options.anthropic.thinking_display) not in ("", *DISPLAYS):
            raise ValueError("provider_options.anthropic.thinking_display takes summarized or omitted.")
        if (
            options
            and options.openai
            and options.openai.reasoning_mode
            and False in (self.openai_config.dump() if self.openai_config else {}).values()
        ):
            raise ValueError("provider_options.openai.reasoning_mode cannot go with anything false in openai_config.")
        thinking = options and options.google and options.google.thinking_config
        if thinking and (level := _word(thinking.thinking_level)):
            if level not in LEVELS:
                raise ValueError(
                    "provider_options.google.thinking_config.thinking_level takes minimal, low, medium or high."
                )
            if thinking.thinking_budget is not None:
                raise ValueError(
                    "provider_options.google.thinking_config takes thinking_level or thinking_budget, not both."
                )


def _word(text: str | None) -> str:
    return (text or "").strip().lower()
