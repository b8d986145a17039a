"""The model that an organization pins for one kind of work."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Literal, override

from reconciler.base.address import ORGANIZATIONS
from reconciler.coder.abilities import CHAT_CONFIG, COMPUTER_USE, Unsupported
from reconciler.coder.rows import beyond, names_of
from reconciler.coder.server import Row
from reconciler.kinds.enabling import enabled_meanwhile, review_enabling
from reconciler.kinds.models import fit
from reconciler.kinds.models.advisor import ADVISOR
from reconciler.kinds.models.default import ModelPointer
from reconciler.kinds.models.kind import MODELS
from reconciler.kinds.models.model_config import CONFIG, offers_effort
from reconciler.kinds.models.model_config_spec import EFFORTS
from reconciler.kinds.models.row import CONTEXTS, NO_ID, OverrideRow, by_context, overrides_url, unknown_overrides
from reconciler.kinds.newer import marked, outside
from reconciler.kinds.providers.kind import PROVIDERS
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, refusal
from reconciler.resources.item import Found, Item
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Values
from reconciler.resources.spec import Spec, about


class OverrideSpec(Spec):
    model: str = about("An alias from `models`, or provider/model. With none, the work uses the chat's own model.", "")
    reasoning_effort: Literal["", "none", "minimal", "low", "medium", "high", "xhigh", "max"] = about(
        "An effort up to that model's `reasoning_effort.max`.", ""
    )

    @override
    def verify(self) -> None:
        if self.reasoning_effort and not self.model:
            raise ValueError("`reasoning_effort` needs `model`.")


class Override(ModelPointer):
    spec = OverrideSpec
    uses_field = "model"
    relies_with = ("reasoning_effort",)
    without_model = "Coder cannot use it for this work"

    def __init__(self, context: str, work: str) -> None:
        self.context = context
        self.path = (ORGANIZATIONS, "*", "model_overrides", context)
        self.description = f"The model for {work}. {{}} means none."

    def _per_organization(self, live: Live) -> bool:
        return live.server.per_organization(MODELS.family)

    def _read_url(self, live: Live, section: Section) -> str:
        url = overrides_url(live, section.address)  # on 2.36 this refuses all but the default organization
        if self._per_organization(live):
            return url
        if self.context == "advisor":  # on 2.36 it is part of the advisor's settings
            return ADVISOR.url(live)
        return f"{live.server.path(CHAT_CONFIG)}/model-override/{self.context}"

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [self._read_url(live, section)]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        answer = live.server.get_feature(self._read_url(live, section), "Coder 2.36 or later")
        item = self._parse(live, section, answer)
        if self.context == self._spokesman(live, section):
            remarks = (
                f"Beside it is the override {context}, which is newer than this release and not managed. Making its "
                "model anew would lose it."
                for context in unknown_overrides(live, section.address)
            )
            item = replace(item, remarks=(*item.remarks, *remarks))
        return [item]

    def _spokesman(self, live: Live, section: Section) -> str:
        """The one of an organization's overrides that speaks of those which have no address."""
        return next((name for name in CONTEXTS if live.declaration((*section.address[:-1], name))), CONTEXTS[0])

    def _row(self, live: Live, answer: Row) -> OverrideRow:
        if self._per_organization(live):
            row = by_context(live, answer).get(self.context, {"model_config_id": ""})
            return live.server.shaped(OverrideRow, row, "an override")
        if self.context == "advisor":  # the rest of it is the limits'
            answer = {name: value for name, value in answer.items() if name in names_of(OverrideRow)}
        return live.server.shaped(OverrideRow, answer, "an override")

    def _parse(self, live: Live, section: Section, answer: Row) -> Found:
        row = self._row(live, answer)
        model_id = row["model_config_id"].replace(NO_ID, "")
        key = next((model.key for model in self.models(live, section.address) if model.id == model_id), model_id)
        values = {"model": key, "reasoning_effort": (model_id and row.get("reasoning_effort")) or ""}
        item = Found(self, section.address, values, facts=row)
        if model_id and key == model_id:
            item = replace(item, remarks=("Its model was deleted. Name another, or write {} to clear it.",))
        too_new = outside(values, {"reasoning_effort": ("", *EFFORTS)})
        return marked(item, fields=beyond(row, names_of(OverrideRow)), values=too_new)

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
        if change.have and change.have.unknown and change.after["model"]:  # a PUT replaces all of it
            body |= beyond(self._row(live, live.send("GET", read_url)), names_of(OverrideRow))
        if self._per_organization(live):
            url += f"/{self.context}"
        elif self.context == "advisor":
            body |= ADVISOR.without_model(live) | {"model_config_id": NO_ID}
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


class ComputerUse(Override):
    families = (*Override.families, COMPUTER_USE)

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        listed = super().sources(live, section) if self._per_organization(live) else ()
        return [*listed, *live.server.probes(COMPUTER_USE)]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        if not live.server.overrides_computer_use():
            # One that is set shows that this server has it, whatever became of the older setting.
            listed = live.server.get(self._read_url(live, section)) if self._per_organization(live) else None
            if not listed or self.context not in by_context(live, listed):
                raise Unsupported(
                    f"needs a newer Coder than this one, {live.server.client.version}. Here, use "
                    "`settings.computer_use_provider`."
                )
        return super().read(live, section)

    @override
    def check(self, item: Item, outlook: Outlook) -> Iterable[Finding]:
        yield from super().check(item, outlook)
        model = outlook.values_after(MODELS, item.reference) if item.reference else None
        if model and fit.provider_of(model, outlook).get("type") not in (None, "anthropic", "openai"):
            yield refusal("Computer use needs a model on a provider of type anthropic or openai.", "model")

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        if not live.server.has_experiment("chat-virtual-desktop"):
            yield refusal("needs an experiment that is off (CODER_EXPERIMENTS): chat-virtual-desktop.")
        yield from super().review(change, live)


MODEL_OVERRIDES = (
    Override("general", "general sub-agents"),
    Override("explore", "sub-agents that explore"),
    Override("title_generation", "titling chats"),
    Override("compaction", "compacting long chats"),
    Override("advisor", "the advisor, which needs the chat-advisor experiment"),
    ComputerUse("computer_use", "driving the virtual desktop, on a Coder without `settings.computer_use_provider`"),
)
