"""The one model that an organization's new chats use."""

from collections.abc import Iterable
from typing import override

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.coder.abilities import Need
from reconciler.coder.audit import Trail
from reconciler.kinds.models.kind import MODELS
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, note
from reconciler.resources.item import Found
from reconciler.resources.kind import Kind, Stage, Use
from reconciler.resources.live import Live
from reconciler.resources.shape import VALUE, Section
from reconciler.resources.spec import Spec, required


class ModelPointer(Kind):
    """A singleton that names a model of its organization."""

    uses = MODELS
    families = MODELS.families

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        return [MODELS.need(live, use.section.address, "update" if use.change else "read")]

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.POINTERS

    def models(self, live: Live, address: Address) -> list[Found]:
        return list(live.items(MODELS.section_at(address)).values())


class DefaultModelSpec(Spec):
    value: str = required("A model.", min_length=1)


class DefaultModel(ModelPointer):
    path = (ORGANIZATIONS, "*", "default_model")
    description = (
        "The model that new chats use: an alias from `models`, or provider/model for one that is not declared."
    )
    spec = DefaultModelSpec
    uses_field = VALUE
    falls_back = True

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        defaults = [model for model in self.models(live, section.address) if model.facts["is_default"]]
        return [Found(self, section.address, {VALUE: model.key}, id=model.id) for model in defaults[:1]]

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        if change.have and MODELS.has_access_lists(live):
            yield Trail(MODELS.resource, change.have.id, columns=frozenset(["is_default"]))

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        if change.reference and not live.values_after(MODELS, change.reference).get("enabled", True):
            yield note("That model is disabled, so Coder refuses new chats that name no other.")

    @override
    def update(self, live: Live, change: Change) -> Found:
        model = live.used_by(change)
        row = (
            model.facts
            if model.facts["is_default"]
            else live.send("PATCH", MODELS.url(live, model), {"is_default": True})
        )
        return Found(self, change.address, {VALUE: model.key if row["is_default"] else None}, id=model.id)


DEFAULT_MODEL = DefaultModel()
