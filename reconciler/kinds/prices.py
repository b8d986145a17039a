"""What the deployment pays for a model, where Coder's own price book is wrong or silent. Coder cannot delete one."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NotRequired, TypedDict, get_args, override

from reconciler.base.words import listed, suggestion
from reconciler.coder.abilities import ENTITLEMENTS, PRICES, Need, Right
from reconciler.coder.rows import beyond, names_of
from reconciler.coder.server import Row
from reconciler.kinds.licence import is_licensed, require_licence
from reconciler.kinds.money import MILLION, MOST_DOLLARS, UNKNOWN, AmountOrUnknown, from_micros, to_micros
from reconciler.kinds.newer import marked, outside
from reconciler.kinds.providers.spec import ProviderType
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, lasting, note
from reconciler.resources.item import Found
from reconciler.resources.kind import Kind, Use
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Values
from reconciler.resources.spec import Spec, about

PRICED_TYPES = tuple(name for name in get_args(ProviderType) if name != "openai-compat")
TOKENS = ("input", "output", "cache_read", "cache_write")


class PriceRow(TypedDict):
    provider: str
    model: str
    input_price: int | None
    output_price: int | None
    cache_read_price: int | None
    cache_write_price: int | None
    provider_id: NotRequired[str]
    source: NotRequired[str]
    created_at: NotRequired[str]
    updated_at: NotRequired[str]


class PriceSpec(Spec):
    hints = {
        f"{name}_price{ending}": f"Write `{name}`, in dollars for a million tokens."
        for name in TOKENS
        for ending in ("", "_per_million_tokens")
    }

    input: AmountOrUnknown = about("Dollars for a million input tokens.", UNKNOWN)
    output: AmountOrUnknown = about("Dollars for a million output tokens.", UNKNOWN)
    cache_read: AmountOrUnknown = about("Dollars for a million tokens read from the cache.", UNKNOWN)
    cache_write: AmountOrUnknown = about("Dollars for a million tokens written to the cache.", UNKNOWN)

    @override
    def verify(self) -> None:
        if all(price == UNKNOWN for price in vars(self).values()):
            raise ValueError(f"give at least one of {', '.join(TOKENS)}. For a free model, write 0.")


class ModelPrices(Kind):
    path = ("model_prices", "*")
    description = "Prices, by provider type and model, such as anthropic/claude-sonnet-4-5. None is ever deleted."
    spec = PriceSpec
    families = (PRICES, ENTITLEMENTS)

    @override
    def declared(self, key: str, spec: PriceSpec) -> Values:
        provider, _, model = key.partition("/")
        if not model or model != model.strip():
            raise ValueError("the key is a provider type, a slash and a model id, such as anthropic/claude-sonnet-4-5.")
        if provider == "openai-compat":
            raise ValueError("Coder takes no price for the type openai-compat.")
        if provider not in PRICED_TYPES:
            near = suggestion(provider, PRICED_TYPES)
            raise ValueError(f"the key starts with a provider's type, not its name: {', '.join(PRICED_TYPES)}.{near}")
        return super().declared(key, spec)

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        if self.sources(live, use.section):
            yield Need("an owner", (Right("ai_model_price", "update" if use.change else "read"),))

    @override
    def sources(self, live: Live, section: Section) -> list[str]:
        route = live.server.route(PRICES)
        return [route + PRICES.probe] if route and is_licensed(live.server) else []

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        if not live.server.route(PRICES):
            raise live.server.unsupported("Coder 2.37 or later")
        require_licence(live.server)
        rows = live.server.rows(live.server.path(PRICES) + PRICES.probe)
        custom = [row for row in rows if row.get("source") != "default"]
        by_key = {item.key: item for item in (self._parse(live, row) for row in custom if not row.get("provider_id"))}
        # A price for one configured provider, which some servers have, has the same type and model as the general one.
        for row in (row for row in custom if row.get("provider_id")):
            live.server.shaped(PriceRow, row, "a price")
            key, provider = f"{row['provider']}/{row['model']}", row["provider_id"]
            remark = f"Coder has a price for this model on the provider {provider} alone. That one is not managed."
            if key not in by_key:  # under another key, so that a file can still declare the general one
                key = f"{key} on {provider}"
            item = by_key.get(key) or Found(self, (self.path[0], key), {}, id=key, foreign=True)
            by_key[key] = replace(item, remarks=(*item.remarks, remark))
        items = list(by_key.values())
        stays = ("Coder cannot delete a price, so it stays.",)
        return [replace(item, remarks=(*item.remarks, *stays)) if live.destroying else item for item in items]

    def _parse(self, live: Live, row: Row) -> Found:
        live.server.shaped(PriceRow, row, "a price")
        key, micros = f"{row['provider']}/{row['model']}", {name: row[f"{name}_price"] for name in TOKENS}
        values = {name: UNKNOWN if price is None else from_micros(price) for name, price in micros.items()}
        item = Found(self, (self.path[0], key), values, id=key, facts=row)
        too_new = outside(row, {"provider": PRICED_TYPES})
        too_new |= {name: values[name] for name, price in micros.items() if (price or 0) > MOST_DOLLARS * MILLION}
        if not any(price is not None for price in micros.values()):  # it has only a kind of price that is new
            too_new["price"] = UNKNOWN
        if row["model"] != row["model"].strip():
            return replace(item, foreign=True, remarks=("Its model id has a space at one end, so it is unmanaged.",))
        return marked(item, fields=beyond(row, names_of(PriceRow)), values=too_new)

    @override
    def reset(self, values: Values) -> Values:
        return {}

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        if change.action == "create":
            yield note("Coder cannot delete a price, so its own for this model will never apply again.")
            yield lasting("Coder's own prices for models that got one from the file")
        if free := [name for name in change.fields if change.after[name] == UNKNOWN]:
            yield note(f"With no price for {listed(free)}, such tokens count as free, also against budgets.")

    @override
    def update(self, live: Live, change: Change) -> Found:
        provider, _, model = change.item.key.partition("/")
        prices = {f"{name}_price": None if p == UNKNOWN else to_micros(p) for name, p in change.after.items()}
        newer = beyond(change.have.facts, names_of(PriceRow)) if change.have else {}  # an entry is replaced whole
        row = newer | {"provider": provider, "model": model} | prices
        live.send("POST", live.server.path(PRICES), {"prices": [row]})
        return self._parse(live, row)  # the answer is empty, and the read-back at the end checks them all at once


MODEL_PRICES = ModelPrices()
