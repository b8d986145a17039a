"""The advisor's limits. On 2.36 they share one route with its model, which the file has under `model_overrides`."""

from collections.abc import Iterable
from typing import override

from reconciler.base.address import ORGANIZATIONS
from reconciler.coder.abilities import ADVISOR_LIMITS
from reconciler.coder.server import Row
from reconciler.kinds.models.kind import MODELS
from reconciler.kinds.models.model_config import CONFIG, offers_effort
from reconciler.kinds.models.row import NO_ID
from reconciler.kinds.providers.kind import PROVIDERS
from reconciler.kinds.settings import Experiment
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, refusal
from reconciler.resources.kind import Stage
from reconciler.resources.live import Live
from reconciler.resources.shape import Values
from reconciler.resources.spec import Spec, about

_MODEL = ("model_config_id", "reasoning_effort")


class AdvisorSpec(Spec):
    hints = {"model_config_id": "The advisor's model is `model_overrides.advisor` in an organization."}

    max_uses_per_run: int = about("How often one run may ask the advisor. 0 is no limit.", 0, ge=0, lt=2**31)
    max_output_tokens: int = about("The longest answer. 0 is Coder's default.", 0, ge=0, lt=2**31)


class Advisor(Experiment):
    families = (ADVISOR_LIMITS, MODELS.family)
    read_only = ("enabled",)

    @override
    def known(self) -> tuple[str, ...]:
        return *self._spec_defaults, *_MODEL, *self.read_only

    @override
    def parse(self, live: Live, row: Row) -> Values:
        return {name: live.server.field(row, name, int, "the advisor's limits") for name in self._spec_defaults}

    def _holds_model(self, live: Live) -> bool:
        """Until models moved into organizations, which was after MCP servers did."""
        return not live.server.per_organization(MODELS.family)

    def without_model(self, live: Live) -> Values:
        """All that a write of its model must send back."""
        row = live.send("GET", self.url(live))
        return {name: value for name, value in row.items() if name not in (*_MODEL, *self.read_only)}

    @override
    def unset(self, values: Values) -> Values:
        return self._spec_defaults

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        if self._holds_model(live) and not self._model_is_usable(live):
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
            stored = (row.get("model_config_id") or "").replace(NO_ID, "")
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
        current = live.send("GET", self.url(live)) if self._holds_model(live) else {}
        return {name: current[name] for name in _MODEL if name in current} | values


ADVISOR = Advisor(
    "advisor", AdvisorSpec, "", None, "advisor_{}", "The advisor's limits. Needs the chat-advisor experiment."
)
