"""The advisor's limits. On 2.36 they share one route with its model, which the file has under `model_overrides`."""

from collections.abc import Iterable
from typing import override

from reconciler.base.address import ORGANIZATIONS
from reconciler.kinds.models.kind import CONFIG, MODELS
from reconciler.kinds.models.model_config import offers_effort
from reconciler.kinds.providers.kind import PROVIDERS
from reconciler.kinds.settings import Experiment
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, refusal
from reconciler.resources.kind import Stage
from reconciler.resources.live import Live
from reconciler.resources.shape import Values
from reconciler.resources.spec import Spec, about

NO_MODEL = "00000000-0000-0000-0000-000000000000"


class AdvisorSpec(Spec):
    hints = {"model_config_id": "The advisor's model is `model_overrides.advisor` in an organization."}

    max_uses_per_run: int = about("How often one run may ask the advisor. 0 is no limit.", 0, ge=0, lt=2**31)
    max_output_tokens: int = about("The longest answer. 0 is Coder's default.", 0, ge=0, lt=2**31)


class Advisor(Experiment):
    @override
    def parse(self, row: Values) -> Values:
        return {name: row.get(name, 0) for name in self._spec_defaults}

    @override
    def unset(self, values: Values) -> Values:
        return self._spec_defaults

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        if live.server.is_2_36() and not self._model_is_usable(live):
            yield refusal(
                "Coder 2.36 saves these with the advisor's model, which it would refuse as deleted, disabled or "
                "changed. Set `model_overrides.advisor` to another, or to {}."
            )

    def _model_is_usable(self, live: Live) -> bool:
        key = next(key for key, organization in live.organizations.items() if organization.is_default)
        models = MODELS.section_at((ORGANIZATIONS, key))
        if pointer := live.changes.get((ORGANIZATIONS, key, "model_overrides", "advisor")):
            row, address = pointer.after, pointer.reference
        else:
            row = live.server.get(self.url(live))
            stored = (row.get("model_config_id") or "").replace(NO_MODEL, "")
            found = (model.address for model in live.items(models).values() if model.id == stored)
            address = next(found, (*models.address, stored)) if stored else None
        if not address:
            return True
        model = live.values_after(MODELS, address)
        provider = live.values_after(PROVIDERS, ("providers", model.get("provider", "")))
        return bool(
            provider.get("enabled") and model["enabled"] and offers_effort(model[CONFIG], row.get("reasoning_effort"))
        )

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.AFTER_POINTERS

    @override
    def body(self, live: Live, values: Values) -> Values:
        current = live.send("GET", self.url(live)) if live.server.is_2_36() else {}
        return {name: current[name] for name in ("model_config_id", "reasoning_effort") if name in current} | values


ADVISOR = Advisor(
    "advisor", AdvisorSpec, "", None, "advisor_{}", "The advisor's limits. Needs the chat-advisor experiment."
)
