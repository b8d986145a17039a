"""The one model that an organization's new chats use."""

from collections.abc import Iterable, Iterator
from typing import override

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.coder.abilities import Family, Need
from reconciler.coder.audit import Trail
from reconciler.kinds.models import fit
from reconciler.kinds.models.kind import MODELS
from reconciler.kinds.models.row import row_of
from reconciler.resources.change import Change
from reconciler.resources.finding import Finding, note
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.kind import Kind, Stage, Use
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import VALUE, Section, Values
from reconciler.resources.spec import Spec, required


class ModelPointer(Kind):
    """A singleton that names a model of its organization."""

    uses = MODELS
    families: tuple[Family, ...] = MODELS.families
    without_model: str
    """What happens while its model cannot be used."""

    @override
    def check(self, item: Item, outlook: Outlook) -> Iterable[Finding]:
        if isinstance(item, Declared) and item.reference and (model := outlook.values_after(MODELS, item.reference)):
            yield from map(note, self._unusable(model, outlook))

    def _unusable(self, model: Values, outlook: Outlook) -> Iterator[str]:
        if not model["enabled"]:
            yield f"That model is disabled, so {self.without_model}."
        elif not fit.provider_of(model, outlook).get("enabled", True):
            yield f"That model's provider, {model['provider']}, is disabled, so {self.without_model}."
        elif fit.is_keyless(model, outlook):
            yield f"That model's provider, {model['provider']}, has no key. It hangs for users with no personal key."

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
    without_model = "Coder refuses new chats that name no other"

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        defaults = [model for model in self.models(live, section.address) if row_of(model)["is_default"]]
        return [Found(self, section.address, {VALUE: model.key}, id=model.id) for model in defaults[:1]]

    @override
    def trails(self, live: Live, change: Change) -> Iterable[Trail]:
        if change.have and MODELS.has_access_lists(live):
            yield Trail(MODELS.resource, change.have.id, columns=frozenset(["is_default"]))

    @override
    def update(self, live: Live, change: Change) -> Found:
        model = live.used_by(change)
        if not row_of(model)["is_default"]:
            row = live.send("PATCH", MODELS.url(live, model), {"is_default": True})
            if not row_of(MODELS.parse(live, model.section, row))["is_default"]:
                return Found(self, change.address, {VALUE: None}, id=model.id)
        return Found(self, change.address, {VALUE: model.key}, id=model.id)


DEFAULT_MODEL = DefaultModel()
