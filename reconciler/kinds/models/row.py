"""Models and overrides as Coder reports them."""

from typing import Any, NotRequired, TypedDict, cast

from reconciler.coder.abilities import MODELS
from reconciler.resources.item import Found
from reconciler.resources.live import Live

NO_ID = "00000000-0000-0000-0000-000000000000"
CONTEXTS = ("general", "explore", "title_generation", "compaction", "advisor", "computer_use")


class ModelRow(TypedDict):
    id: str
    organization_id: NotRequired[str]
    ai_provider_id: str | None
    model: str
    display_name: NotRequired[str]
    enabled: bool
    is_default: bool
    context_limit: int
    compression_threshold: int
    model_config: NotRequired[dict[str, Any]]
    reasoning_efforts: NotRequired[list[str]]
    created_at: NotRequired[str]
    updated_at: NotRequired[str]


class Identified(TypedDict):
    id: str


class ModelList(TypedDict):
    providers: NotRequired[list[Identified]]


class OverrideRow(TypedDict):
    context: NotRequired[str]
    model_config_id: str
    reasoning_effort: NotRequired[str]
    is_malformed: NotRequired[bool]


class ListedOverride(TypedDict):
    context: str
    model_config_id: str


class OverrideList(TypedDict):
    overrides: list[ListedOverride] | None


def row_of(model: Found) -> ModelRow:
    return cast(ModelRow, model.facts)


def overrides_url(live: Live, near: tuple[str, ...]) -> str:
    return live.server.path(MODELS, live.organization(near)).removesuffix("models") + "model-overrides"


def by_context(live: Live, answer: Any) -> dict[str, ListedOverride]:
    """Those of an organization's list that name a model."""
    rows = live.server.shaped(OverrideList, answer, "the overrides")["overrides"] or ()
    return {row["context"]: row for row in rows if row["model_config_id"] not in ("", NO_ID)}


def unknown_overrides(live: Live, near: tuple[str, ...]) -> dict[str, str]:
    """From each context that is newer than this release to its model's id."""
    if not live.server.per_organization(MODELS):
        return {}
    rows = by_context(live, live.server.get_feature(overrides_url(live, near), "Coder 2.37 or later"))
    return {context: row["model_config_id"] for context, row in rows.items() if context not in CONTEXTS}
