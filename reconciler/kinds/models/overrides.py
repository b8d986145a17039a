"""The model that an organization pins for one kind of work."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Literal, Self, override

from pydantic import model_validator

from reconciler.base.address import ORGANIZATIONS
from reconciler.coder.abilities import CHAT_CONFIG, Unsupported
from reconciler.coder.server import Row
from reconciler.kinds.advisor import ADVISOR, NO_MODEL
from reconciler.kinds.enabling import enabled_meanwhile, review_enabling
from reconciler.kinds.models.default import ModelPointer
from reconciler.kinds.models.kind import CONFIG, MODELS
from reconciler.kinds.models.model_config import offers_effort
from reconciler.kinds.providers.kind import PROVIDERS
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, refusal
from reconciler.resources.item import Found
from reconciler.resources.live import Live
from reconciler.resources.shape import Section, Values
from reconciler.resources.spec import Spec, about


class OverrideSpec(Spec):
    model: str = about("An alias from `models`, or provider/model. With none, the work uses the chat's own model.", "")
    reasoning_effort: Literal["", "none", "minimal", "low", "medium", "high", "xhigh", "max"] = about(
        "An effort up to that model's `reasoning_effort.max`.", ""
    )

    @model_validator(mode="after")
    def _effort_needs_model(self) -> Self:
        if self.reasoning_effort and not self.model:
            raise ValueError("`reasoning_effort` needs `model`.")
        return self


class Override(ModelPointer):
    spec = OverrideSpec
    uses_field = "model"
    relies_with = ("reasoning_effort",)

    def __init__(self, context: str, work: str) -> None:
        self.context = context
        self.path = (ORGANIZATIONS, "*", "model_overrides", context)
        self.description = f"The model for {work}. {{}} means none."

    def _per_organization(self, live: Live) -> bool:
        return live.server.per_organization(MODELS.family)

    def _read_url(self, live: Live, section: Section) -> str:
        models = MODELS.list_url(live, section.address)
        if self._per_organization(live):
            return models.removesuffix("models") + "model-overrides"
        if self.context == "advisor":  # on 2.36 it is part of the advisor's settings
            return ADVISOR.url(live)
        return f"{live.server.path(CHAT_CONFIG)}/model-override/{self.context}"

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [self._read_url(live, section)]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        answer = live.server.get_feature(self._read_url(live, section), "Coder 2.36 or later")
        return [self._parse(live, section, answer)]

    def _parse(self, live: Live, section: Section, row: Row) -> Found:
        if self._per_organization(live):
            row = next((entry for entry in row["overrides"] or () if entry["context"] == self.context), {})
        model_id = (row.get("model_config_id") or "").replace(NO_MODEL, "")
        key = next((model.key for model in self.models(live, section.address) if model.id == model_id), model_id)
        item = Found(
            self, section.address, {"model": key, "reasoning_effort": (model_id and row.get("reasoning_effort")) or ""}
        )
        if model_id and key == model_id:
            return replace(item, remarks=("Its model was deleted. Name another, or write {} to clear it.",))
        return item

    @override
    def unset(self, values: Values) -> Values:
        return self._spec_defaults

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        if self.context == "advisor":
            try:
                ADVISOR.read(live, ADVISOR.section_at(()))
            except Unsupported as error:
                yield refusal(str(error))
        address = change.reference
        if not address or not (model := live.values_after(MODELS, address)):
            return
        provider = ("providers", model["provider"])
        if not live.values_after(PROVIDERS, provider):
            yield refusal(f"the provider of {address[-1]} is deleted or disabled, so Coder refuses it here.")
        yield from review_enabling(live, MODELS, address)
        yield from review_enabling(live, PROVIDERS, provider)
        if not offers_effort(model[CONFIG], effort := change.after["reasoning_effort"]):
            yield refusal(
                f"{address[-1]} does not offer the effort {effort}. Raise its `model_config.reasoning_effort.max`."
            )

    @override
    def update(self, live: Live, change: Change) -> Found:
        section, effort = change.item.section, change.after["reasoning_effort"]
        url = read_url = self._read_url(live, section)
        body: Values = {"model_config_id": ""} | ({"reasoning_effort": effort} if effort else {})
        if self._per_organization(live):
            url += f"/{self.context}"
        elif self.context == "advisor":
            body |= ADVISOR.parse(live.send("GET", url)) | {"model_config_id": NO_MODEL}
        with ExitStack() as stack:
            if change.after["model"]:
                model = live.used_by(change)
                provider = live.find(PROVIDERS, ("providers", model.values["provider"]))
                assert provider
                stack.enter_context(enabled_meanwhile(live, provider, PROVIDERS.url(provider)))
                stack.enter_context(enabled_meanwhile(live, model, MODELS.url(live, model)))
                body["model_config_id"] = model.id
            live.send("PUT", url, body)
        return self._parse(live, section, live.send("GET", read_url))


MODEL_OVERRIDES = (
    Override("general", "general sub-agents"),
    Override("explore", "sub-agents that explore"),
    Override("title_generation", "titling chats"),
    Override("compaction", "compacting long chats"),
    Override("advisor", "the advisor, which needs the chat-advisor experiment"),
)
