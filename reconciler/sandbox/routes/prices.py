"""What each model costs, in millionths of a dollar for a million tokens. A price cannot be deleted."""

from collections.abc import Iterator

from reconciler.sandbox.call import Call
from reconciler.sandbox.releases import EXPERIMENTAL, SINCE_2_37
from reconciler.sandbox.routes import providers
from reconciler.sandbox.routing import Routes
from reconciler.sandbox.wire import Json, Refusal

routes = Routes()

_PATH = f"{EXPERIMENTAL}/ai/model-prices"
_RESOURCE = "ai_model_price"
_PRICES = ("input_price", "output_price", "cache_read_price", "cache_write_price")
_ENTRY = {"provider": str, "model": str, **dict.fromkeys(_PRICES, int)}
_BODY_CAP = 1 << 20
_PRICE_BOOK = {
    ("anthropic", "claude-sonnet-4-5"): (3_000_000, 15_000_000, 300_000, 3_750_000),
    ("openai", "gpt-5"): (1_250_000, 10_000_000, 125_000, None),
}


@routes.on("GET", _PATH, SINCE_2_37)
def list_prices(call: Call) -> list[Json]:
    """With no `source`, a custom price hides the default one."""
    call.need_licence("AI Gateway")
    query, custom = call.request.query, call.state.prices
    times = call.state.default_organization.times()
    default = {
        key: _row(key, dict(zip(_PRICES, prices, strict=True)), "default") | times
        for key, prices in _PRICE_BOOK.items()
    }
    sources = {"": [default | custom], "default": [default], "custom": [custom], "all": [custom, default]}
    if (source := query.get("source", "")) not in sources:
        problem = ("source", f'Source "{source}" is not supported. Supported sources: default, custom, all.')
        raise Refusal(400, "Invalid AI model price source.", validations=[problem])
    call.need("read", _RESOURCE)
    rows = [
        row
        for table in sources[source]
        for row in table.values()
        if all(query.get(name, "") in ("", row[name]) for name in ("provider", "model"))
    ]
    return sorted(rows, key=_key)


@routes.on("POST", _PATH, SINCE_2_37)
def upsert(call: Call) -> None:
    call.need_licence("AI Gateway")
    entries = call.body({"prices": [_ENTRY]}, _BODY_CAP).get("prices", [])
    if problems := list(_problems(entries, call.request.body)):
        raise Refusal(400, "Invalid AI model prices.", validations=problems)
    call.need("update", _RESOURCE)
    stored, now = call.state.prices, call.state.now()
    for entry in entries:
        key = _key(entry)
        times = {"created_at": stored.get(key, {}).get("created_at", now), "updated_at": now}
        stored[key] = _row(key, entry, "custom") | times


def _key(entry: Json) -> tuple[str, str]:
    return entry.get("provider", ""), entry.get("model", "")


def _row(key: tuple[str, str], prices: Json, source: str) -> Json:
    return {"provider": key[0], "model": key[1], **{name: prices.get(name) for name in _PRICES}, "source": source}


def _problems(entries: list[Json], sent: Json) -> Iterator[tuple[str, str]]:
    """`sent` still has the nulls, which differ from an omitted price here."""
    if not entries:
        yield "prices", "At least one model price is required."
        return
    seen = set()
    for index, (entry, raw) in enumerate(zip(entries, sent.get("prices", entries), strict=True)):
        field, (provider, model) = f"prices[{index}]", _key(entry)
        if provider not in providers.TYPES or provider == "openai-compat":
            yield f"{field}.provider", f'Provider "{provider}" is not supported.'
        if not model:
            yield f"{field}.model", "Model is required."
        for name in _PRICES:
            if entry.get(name, 0) < 0:
                yield f"{field}.{name}", "Price must not be negative."
            elif name not in (raw or ()):
                yield f"{field}.{name}", "Price is required. Use 'null' for a price that is not known."
        if entry.keys().isdisjoint(_PRICES):
            yield field, "At least one price must be set. Use 0 to declare a model free of charge."
        if (provider, model) in seen:
            yield field, f"{provider}/{model} appears more than once."
        seen.add((provider, model))
