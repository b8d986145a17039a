"""Which chats a run needs: a probe for each enabled model, and each case as often as it says."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from reconciler.base.address import Address
from reconciler.base.errors import Place, ReconcilerError
from reconciler.base.threads import concurrently
from reconciler.base.words import suggestion
from reconciler.chats.catalog import Catalog, Model
from reconciler.chats.conversation import Question
from reconciler.chats.tester import Provider, Tester
from reconciler.config.cases import Case, CaseSpec

MOST_CHATS = 200
PROBE = CaseSpec(ask="This is an automated check that you can answer. Use no tool. Reply with the one word: OK")


class Selection(NamedTuple):
    targets: tuple[str, ...] = ()
    cases: bool = True
    probes: Callable[[Model], bool] = lambda model: True


class Route(NamedTuple):
    """How a check's question reaches a model. `templates` has names by id."""

    question: Question
    model: Model
    provider: Provider
    templates: Mapping[str, str]


@dataclass(eq=False)
class Check:
    """A probe or a case. It has a route, or else an obstacle that says why it cannot run."""

    address: Address
    spec: CaseSpec = field(repr=False)
    place: Place | None = None
    route: Route | None = None
    obstacle: str = ""

    @property
    def is_probe(self) -> bool:
        return self.spec is PROBE


def _chats(checks: list[Check]) -> int:
    return sum(check.spec.runs for check in checks if check.route)


def _without_repeats(checks: list[Check]) -> list[Check]:
    """Many organizations often have the same model with the same options, and one probe then speaks for all."""
    first: dict[object, Check] = {}
    for check in checks:
        model = check.route.model if check.route and check.is_probe else None
        first.setdefault((model.provider_id, model.model, model.options) if model else check, check)
    return list(first.values())


class _Untestable(Exception):
    pass


class Suite:
    def __init__(self, catalog: Catalog, tester: Tester) -> None:
        self.catalog, self.tester = catalog, tester
        self._models = cache(catalog.models)
        self._obstacle = cache(self._find_obstacle)

    def checks(self, selection: Selection) -> list[Check]:
        cases = self.catalog.desired.tests
        probed = self.catalog.probed_organizations()
        keys = list(dict.fromkeys([*probed, *(self.catalog.key(case.spec.organization) for case in cases)]))
        if all(obstacles := concurrently(self._obstacle, keys)):
            raise ReconcilerError(f"No chat was started. {' '.join(obstacles)}")
        models = [model for found in concurrently(self._models, probed) for model in found if model.enabled]
        known = [*(case.address for case in cases), *(name for model in models for name in model.names)]
        targets = self.catalog.patterns(selection.targets, known)
        checks = [
            self._probe(model)
            for model in models
            if selection.probes(model) and (not targets or targets.cover(*model.names))
        ]
        checks += [
            self._case(case) for case in cases if selection.cases and (not targets or targets.cover(case.address))
        ]
        checks = _without_repeats(checks) if _chats(checks) > MOST_CHATS else checks
        if (chats := _chats(checks)) > MOST_CHATS:
            raise ReconcilerError(
                f"This would start {chats:,} chats, and the most in one run is {MOST_CHATS}. "
                "Lower `runs`, or run a part with `reconciler test --target`."
            )
        return checks

    def _find_obstacle(self, key: str) -> str:
        if key not in self.catalog.organizations:
            return f"There is no organization {key}, or {self.tester.name} is not a member of it."
        return self.tester.obstacle(self.catalog.organizations[key])

    def _probe(self, model: Model) -> Check:
        return self._routed(Check(model.address, PROBE), model.address[1], lambda: model)

    def _case(self, case: Case) -> Check:
        key = self.catalog.key(case.spec.organization)
        return self._routed(Check(case.address, case.spec, case.place), key, lambda: self._named(key, case.spec.model))

    def _routed(self, check: Check, key: str, model: Callable[[], Model]) -> Check:
        try:
            if obstacle := self._obstacle(key):
                raise _Untestable(obstacle)
            check.route = self._route(check.spec, key, model())
        except _Untestable as why:
            check.obstacle = str(why)
        return check

    def _named(self, key: str, name: str | None) -> Model:
        """The default model is named in the chat too, since the user may have chosen another for itself."""
        models = self._models(key)
        if name is None:
            fitting = [model for model in models if model.is_default]
        else:
            fitting = [model for model in models if model.address[-1] == name]
            fitting = fitting or [model for model in models if model.live_key == name]
        if not fitting:
            raise _Untestable(f"{self.tester.name} sees no {f'model {name}' if name else 'default model'} in {key}.")
        return fitting[0]

    def _route(self, spec: CaseSpec, key: str, model: Model) -> Route:
        organization, user, alias = self.catalog.organizations[key], self.tester.name, model.address[-1]
        provider = self.tester.providers().get(model.provider_id)
        if not model.id:
            raise _Untestable(
                f"{user} sees no model {alias}. It is not applied yet, it or its provider is disabled, "
                "or its `access` leaves that user out."
            )
        if not model.enabled:
            raise _Untestable(f"The model {alias} is disabled.")
        if not provider:
            raise _Untestable(f"The provider of {alias} is disabled or deleted.")
        if not model.visible:
            raise _Untestable(f"{user} cannot see the model {alias}. Add that user to its `access`.")
        servers = self.tester.mcp_servers(organization) if spec.mcp_servers else {}
        for slug in spec.mcp_servers:
            if slug not in servers:
                raise _Untestable(f"{user} sees no enabled MCP server {slug} in {key}.{suggestion(slug, servers)}")
        named = [call.template for call in (*spec.calls, *spec.never_calls) if call.template]
        templates = self.tester.templates(organization) if named else {}
        for name in named:
            if name.lower() not in map(str.lower, templates.values()):
                raise _Untestable(f"{user} sees no template {name} in {key}.{suggestion(name, templates.values())}")
        server_ids = tuple(dict.fromkeys(servers[slug] for slug in spec.mcp_servers))
        return Route(Question(spec.ask, organization.id, model.id, server_ids), model, provider, templates)
