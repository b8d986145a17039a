"""Coder 2.36 kept prices in a model's `cost` block. Later ones keep them apart, as `model_prices`."""

import json
lazy from decimal import ROUND_HALF_UP, Decimal

from reconciler.kinds.models.model_config import CONFIG
from reconciler.kinds.prices import PRICED_TYPES, TOKENS
from reconciler.resources.shape import Values


def how_to_move(model: Values, provider: Values) -> str:
    delete = "Delete the `cost` block, as `reconciler import --update` does"
    kind = provider.get("type", "TYPE")
    if kind not in (*PRICED_TYPES, "TYPE"):
        return f"{delete}. Coder takes no price for a provider of type {kind}."
    given = ((name, model[CONFIG]["cost"].get(f"{name}_price_per_million_tokens")) for name in TOKENS)
    prices = ", ".join(f"{name}: {_dollars(price)}" for name, price in given if price is not None)
    key = json.dumps(f"{kind}/{model['model']}", ensure_ascii=False)
    return f"{delete}. To keep its prices, add this at the top level: `model_prices: {{{key}: {{{prices}}}}}`"


def _dollars(price: str) -> str:
    """Coder now counts in millionths of a dollar."""
    millionths = Decimal(price).scaleb(6).to_integral_value(ROUND_HALF_UP)
    return format(millionths.scaleb(-6).normalize(), "f")
