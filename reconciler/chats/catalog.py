"""The deployment's models under the file's addresses."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from reconciler.base.address import ORGANIZATIONS, Address, Patterns
from reconciler.base.errors import CoderError
from reconciler.coder import abilities
from reconciler.coder.abilities import Organization
from reconciler.coder.server import Server
from reconciler.config.desired import Desired
from reconciler.engine.scope import DEFAULT, key_organizations, require_matches, spellings
from reconciler.kinds.models.kind import MODELS
from reconciler.kinds.providers.kind import PROVIDERS
from reconciler.resources.live import Live


class Model(NamedTuple):
    """`id` is empty for one that is declared and was not found. `visible` is whether the test user sees it."""

    address: Address
    provider: str
    model: str
    enabled: bool
    id: str = ""
    provider_id: str = ""
    is_default: bool = False
    state: str = ""
    """Differs after any write to the model or its provider."""
    options: str = ""
    visible: bool = False

    @property
    def live_key(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def names(self) -> tuple[Address, ...]:
        """What a --target may name to select it."""
        return (self.address, (*self.address[:-1], self.live_key), ("providers", self.provider))


class Catalog:
    """`admin` looks with the ordinary token, if there is one. It may see models that are hidden from `tester`."""

    def __init__(self, desired: Desired, tester: Server, admin: Server | None) -> None:
        self.desired, self._tester, self._admin = desired, tester, admin
        self.organizations: dict[str, Organization] = key_organizations(tester.organizations(), desired)
        self._spellings = spellings(self.organizations)

    def key(self, organization: str) -> str:
        return self._spellings.get(organization.lower(), organization)

    def probed_organizations(self) -> list[str]:
        """Those that the file names, or else the default one. Before 2.37, that one has every model."""
        if not self._tester.per_organization(abilities.MODELS):
            return [self.key(DEFAULT)]
        return list(self.desired.organizations) or [self.key(DEFAULT)]

    def patterns(self, targets: Iterable[str], known: Iterable[Address]) -> Patterns:
        patterns = Patterns(targets, self._spellings)
        require_matches("--target", patterns, known, "no enabled model and no case")
        return patterns

    def models(self, organization: str) -> list[Model]:
        if not self._tester.per_organization(abilities.MODELS):
            organization = self.key(DEFAULT)
        found = seen = self._read(self._tester, organization)
        if self._admin:
            with suppress(CoderError):
                # The fuller list goes first: in part of a list, a model's twin could be taken for it.
                found = [*self._read(self._admin, organization), *seen]
        visible = {model.id for model in seen}
        by_id = {model.id: model._replace(visible=model.id in visible) for model in reversed(found)}
        addresses = {model.address for model in by_id.values()}
        missing = [
            Model(item.address, item.values["provider"], item.values["model"], item.values["enabled"])
            for item in self.desired.sections.get(MODELS.section_at((ORGANIZATIONS, organization)), ())
            if item.address not in addresses
        ]
        return sorted([*by_id.values(), *missing])

    def _read(self, server: Server, organization: str) -> list[Model]:
        if organization not in self.organizations:
            return []
        live = Live(server, self.organizations, self.desired.sections)
        section = MODELS.section_at((ORGANIZATIONS, organization))
        live.fetch([section])
        providers = {item.id: item.facts for item in live.items(PROVIDERS.section_at(())).values()}
        return [
            Model(
                item.address,
                item.values["provider"],
                item.values["model"],
                item.values["enabled"],
                item.id,
                item.facts.get("ai_provider_id") or "",
                bool(item.facts.get("is_default")),
                json.dumps([item.facts, providers.get(item.facts.get("ai_provider_id", ""))], sort_keys=True),
                json.dumps(item.values["model_config"], sort_keys=True),
            )
            for item in live.items(section).values()
        ]
