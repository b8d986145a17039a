"""An organization's chat models."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import override

from reconciler.base.address import ORGANIZATIONS
from reconciler.coder import abilities
from reconciler.coder.rows import beyond, names_of
from reconciler.coder.server import Row
from reconciler.kinds.access import ACCESS, AccessSpec
from reconciler.kinds.checks import knock_on
from reconciler.kinds.enabling import enabled_meanwhile, review_enabling
from reconciler.kinds.models import fit, model_config
from reconciler.kinds.models.model_config import CONFIG
from reconciler.kinds.models.model_config_spec import FreeForm, ModelConfig
from reconciler.kinds.models.naming import ByProviderAndModel
from reconciler.kinds.models.row import NO_ID, ModelList, ModelRow, row_of, unknown_overrides
from reconciler.kinds.newer import lost_with, marked
from reconciler.kinds.providers.kind import PROVIDERS
from reconciler.kinds.shareable import Shareable
from reconciler.resources.change import Change
from reconciler.resources.fields import TREE
from reconciler.resources.finding import Finding, lasting, note, refusal
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.kind import Stage
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import VALUE, Section, Values
from reconciler.resources.spec import Int64, Spec, Trimmed, about, required
lazy from reconciler.kinds.models.cost import how_to_move

_RANGES = {"context_limit": range(1, 2**63), "compression_threshold": range(101)}


class ModelIdentity(Spec):
    provider: Trimmed = required("The provider's name: declared here, or already on the server.", min_length=1)
    model: Trimmed = required("The model's id at the provider.", min_length=1)


class ModelSpec(ModelIdentity):
    hints = {
        "is_default": "Write `default_model: ALIAS` beside `models`.",
        "ai_provider_id": "Write `provider: NAME`.",
        **dict.fromkeys(
            ("max_output_tokens", "temperature", "top_p", "reasoning_effort"), "It goes under `model_config`."
        ),
    }

    display_name: Trimmed | None = about("The name in the model picker. Unmanaged if omitted; Coder cannot clear it.")
    enabled: bool = about("Whether chats can use it.", True)
    context_limit: Int64 = required("The context window, in tokens.", gt=0)
    compression_threshold: int | None = about(
        "The percentage of the window at which a chat is compacted. Left to Coder if omitted.", ge=0, le=100
    )
    config: ModelConfig | None = about("Options for each call. Coder replaces them as a whole.", alias=CONFIG)
    model_config_extra: FreeForm | None = about("Keys of `model_config` that are newer than this release, sent as is.")
    access: AccessSpec | None = about("Exactly who may use it. Unmanaged if omitted. Coder 2.37 or later.")
    previously: ModelIdentity | None = about("Its earlier provider and model, to change them in place.")


class Models(Shareable):
    path = (ORGANIZATIONS, "*", "models", "*")
    description = "The organization's models. Each key is an alias that only this file knows."
    spec = ModelSpec
    fields = {CONFIG: TREE, ACCESS: TREE}
    uses = PROVIDERS
    uses_field = "provider"
    relies_with = ("model",)
    never_cleared = ("display_name",)
    vital = ("enabled", "provider", "model", CONFIG)
    family = abilities.MODELS
    families = (family, abilities.CHAT_CONFIG)
    resource = "chat_model_config"
    audit_key = "model"
    naming = ByProviderAndModel()

    @override
    def declared(self, key: str, spec: ModelSpec) -> Values:
        if not (spec.provider and spec.model):
            raise ValueError("`provider` and `model` cannot be blank.")
        values = {name: value for name, value in super().declared(key, spec).items() if value != ""}
        config = values.pop("config").dump() if spec.config else {}
        config = model_config.merge(config, values.pop("model_config_extra", {}))
        return values | {CONFIG: model_config.normal(config)}

    @override
    def defaults(self, key: str, values: Values) -> Values:
        return {"enabled": True, "display_name": "", CONFIG: {}}

    @override
    def unset(self, values: Values) -> Values:
        # Later releases lower the default threshold for large windows, and nothing tells which one made the row.
        lowered = values["context_limit"] >= 500_000 and values["compression_threshold"] == 30
        return super().unset(values) | {"display_name": "", "compression_threshold": 30 if lowered else 70}

    @override
    def block(self, key: str, values: Values) -> Values:
        block = super().block(key, values)
        known, extra = model_config.split(block.pop(CONFIG, {}))
        last = {ACCESS: block.pop(ACCESS)} if ACCESS in block else {}
        return block | {name: part for name, part in ((CONFIG, known), ("model_config_extra", extra)) if part} | last

    @override
    def check(self, item: Item, outlook: Outlook) -> Iterable[Finding]:
        if isinstance(item, Declared):
            provider = fit.provider_of(item.values, outlook)
            yield from map(note, (*model_config.cautions(item.values[CONFIG]), *fit.cautions(item.values, provider)))
            yield from (refusal(why, "provider", "model", CONFIG) for why in fit.objections(item.values, provider))

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        rows = live.server.rows(self.list_url(live, section.address), "models")
        items = [self.parse(live, section, row) for row in rows]
        return sorted(items, key=lambda item: (item.key, row_of(item).get("created_at") or "", item.id))

    @override
    def parse(self, live: Live, section: Section, row: Row) -> Found:
        model = live.server.shaped(ModelRow, row, "a model")
        provider_id = model["ai_provider_id"] or NO_ID
        provider, config = self._provider_name(live, provider_id), model_config.normal(model.get("model_config") or {})
        values = {
            "provider": provider or provider_id,
            "model": model["model"],
            "display_name": model.get("display_name") or "",
            "enabled": model["enabled"],
            "context_limit": model["context_limit"],
            "compression_threshold": model["compression_threshold"],
            CONFIG: config,
        }
        address = (*section.address, f"{values['provider']}/{model['model']}")
        item = Found(self, address, values, id=model["id"], facts=model)
        too_new = model_config.too_new(config)
        too_new |= {name: values[name] for name, valid in _RANGES.items() if row[name] not in valid}
        item = item if provider else self._nameless(live, item)
        return marked(item, fields=beyond(model, names_of(ModelRow)), values=too_new)

    def _provider_name(self, live: Live, provider_id: str) -> str | None:
        providers = live.items(PROVIDERS.section_at(()))
        names = live.memo.once(
            ("provider names", len(providers)), lambda: {p.id: p.key for p in list(providers.values())}
        )
        return names.get(provider_id)

    def _nameless(self, live: Live, item: Found) -> Found:
        """Such a model names its provider by id. Only an owner is told the names of disabled providers."""
        answer = live.server.get(self.list_url(live, item.address))
        described = (
            None if isinstance(answer, list) else live.server.shaped(ModelList, answer, "its models").get("providers")
        )
        exists = described is None or any(row["id"] == item.values["provider"] for row in described)
        visible, remark = None, "Its provider was deleted, so it cannot serve chats. Set `provider` to repair it."
        if exists and not PROVIDERS.sees_all(live):
            visible = [address[-1] for address in live.items(PROVIDERS.section_at(()))]
            remark = "Its provider is disabled or deleted, and only an owner can see which it is."
        return replace(item, facts={**item.facts, "nameless": visible}, remarks=(remark,))

    def _unsupported(self, live: Live, change: Change) -> Iterator[str]:
        config, stored = change.after[CONFIG], change.before.get(CONFIG, {})
        if "cost" in config and not live.server.is_2_36():
            move = how_to_move(change.after, fit.provider_of(change.after, live))
            yield f"Coder 2.37 removed `model_config.cost`, and this is Coder {live.server.client.version}. {move}"
        for path in model_config.SINCE_2_37 if config else ():
            if model_config.lookup(config, path) is not None and live.server.is_2_36():
                yield f"`model_config.{path}` {live.server.unsupported('Coder 2.37 or later')}"
        for path in model_config.SINCE_2_38 if config and live.server.is_before(2, 38) else ():
            if model_config.lookup(config, path) is not None and model_config.lookup(stored, path) is None:
                yield f"`model_config.{path}` {live.server.unsupported('Coder 2.38 or later')}"

    @override
    def audit_columns(self, change: Change) -> set[str]:
        return {
            {"provider": "ai_provider_id", CONFIG: "options"}.get(name, name) for name in super().audit_columns(change)
        }

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        yield from (*super().consequences(change, outlook), *lost_with(change))
        yield from knock_on(change, outlook) if change.touches("enabled", "provider") else ()
        if change.action == "delete":
            yield note("Chats that use it fall back to the default model, if one is left.")
            yield lasting("users' own settings for deleted models")
        elif change.have and change.touches(CONFIG):
            most = model_config.lookup(change.before[CONFIG], "reasoning_effort.max")
            if not model_config.offers_effort(change.after[CONFIG], most):
                yield note(f"It no longer offers the effort {most}. Coder does not revisit an override that names it.")

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        yield from super().review(change, live)
        if not change.want:
            for context, model_id in unknown_overrides(live, change.address).items():
                if model_id == change.item.id:
                    yield refusal(
                        f"it would be deleted, but the override {context}, which is newer than this release, would "
                        "still use it. Change that in the dashboard first."
                    )
            return
        if change.have and self._is_guess(live, change.want, change.have):
            yield refusal(
                "this token cannot see which provider its twins are on, so it cannot tell which model this is. Give "
                "each its own `display_name`, or use an owner's token."
            )
        address = ("providers", change.after["provider"])
        provider = live.values_after(PROVIDERS, address)
        yield from map(refusal, self._unsupported(live, change))
        if change.touches("provider", "model"):
            yield from review_enabling(live, PROVIDERS, address)
            yield from map(refusal, fit.misrouted(change.after, provider))

    def _is_guess(self, live: Live, want: Declared, have: Found) -> bool:
        if "provider" not in have.unverified:
            return False
        twins = [item for item in live.items(have.section).values() if item.facts.get("nameless") is not None]
        twins = [item for item in twins if item.values["model"] == have.values["model"]]
        named = [item for item in twins if item.values["display_name"] == want.values.get("display_name")]
        return len(twins) > 1 and len(named) != 1

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        if change.action == "delete" or (change.disables and not change.touches("provider", "model", CONFIG)):
            return Stage.RETIRE_OBJECTS
        section = change.item.section
        if change.action == "create" and not live.items(section):
            # Coder makes an organization's first model its default, so the intended one goes first.
            default = live.declaration((*section.address[:-1], "default_model"))
            if change.item.key == (default.values[VALUE] if default else live.declared[section][0].key):
                return Stage.FIRST_OBJECT
        return Stage.OBJECTS

    @override
    def body(self, live: Live, change: Change) -> Values:
        body = super().body(live, change)
        if body.pop("provider", None):
            body["ai_provider_id"] = live.used_by(change).id
        return body

    @override
    def send(self, live: Live, change: Change, method: str, url: str, body: Values) -> Row:
        provider = live.used_by(change) if change.touches("provider", "model") else None
        with enabled_meanwhile(live, provider, PROVIDERS.url(provider)) if provider else nullcontext():
            return super().send(live, change, method, url, body)


MODELS = Models()
