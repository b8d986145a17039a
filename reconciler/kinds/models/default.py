"""The one model that an organization's new chats use."""

from collections.abc import Iterable, Mapping, Sequence
from typing import override

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.base.errors import Problem
from reconciler.coder.abilities import Need
from reconciler.coder.audit import Trail
from reconciler.kinds.enabling import values_after
from reconciler.kinds.models.kind import MODELS
from reconciler.resources.item import Change, Item, Section, Values
from reconciler.resources.kind import VALUE, Kind, Stage
from reconciler.resources.live import Live
from reconciler.resources.spec import Spec, required


class ModelPointer(Kind):
    """A singleton that names a model of its organization."""

    uses = MODELS
    families = MODELS.families

    @override
    def needs(self, live: Live, section: Section, action: str) -> Iterable[Need]:
        return MODELS.needs(live, MODELS.section_at(section.address), "read" if action == "read" else "update")

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.POINTERS

    def models(self, live: Live, address: Address) -> list[Item]:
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

    @override
    def read(self, live: Live, section: Section) -> list[Item]:
        defaults = [model for model in self.models(live, section.address) if model.facts["is_default"]]
        return [Item(self, section.address, {VALUE: model.key}, id=model.id) for model in defaults[:1]]

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        if change.have and MODELS.has_access_lists(live):
            yield Trail(MODELS.resource, change.have.id, columns=frozenset(["is_default"]))

    @override
    def reset(self, values: Values) -> Values:
        return {}  # Coder has a default for as long as it has a model

    @override
    def can_lose(self, live: Live, item: Item, changes: Mapping[Address, Change]) -> bool:
        going = {address for address, change in changes.items() if change.action == "delete"}
        models = MODELS.section_at(item.address)
        staying = {
            *live.items(models),
            *(model.address for model in live.declared.get(models, ()) if model.address in changes),
        }
        return staying <= going or (live.destroying and live.declaration(item.address) is not None)

    @override
    def review(self, live: Live, section: Section, changes: Sequence[Change]) -> Iterable[Problem]:
        for change in changes:
            model = self.reference(change.address, change.after)
            if model and not values_after(live, MODELS, model).get("enabled", True):
                change.notes.append("That model is disabled, so Coder refuses new chats that name no other.")
        return ()

    @override
    def update(self, live: Live, change: Change) -> Item:
        model = live.used_by(change)
        row = (
            model.facts
            if model.facts["is_default"]
            else live.send("PATCH", MODELS.url(live, model), {"is_default": True})
        )
        return Item(self, change.address, {VALUE: model.key if row["is_default"] else None}, id=model.id)


DEFAULT_MODEL = DefaultModel()
