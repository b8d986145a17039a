"""Every kind, in the order of a file and of a plan, and the tree of keys that their paths make."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.resources.item import Item
from reconciler.resources.kind import Kind
from reconciler.resources.shape import Section, Shape
lazy from reconciler.kinds.budgets.groups import GROUP_BUDGETS
lazy from reconciler.kinds.budgets.users import USER_BUDGETS
lazy from reconciler.kinds.mcp_servers.kind import MCP_SERVERS
lazy from reconciler.kinds.memories import MEMORIES
lazy from reconciler.kinds.models.advisor import ADVISOR
lazy from reconciler.kinds.models.default import DEFAULT_MODEL
lazy from reconciler.kinds.models.kind import MODELS
lazy from reconciler.kinds.models.overrides import MODEL_OVERRIDES
lazy from reconciler.kinds.organization_skills import ORGANIZATION_SKILLS, SKILL_SWITCH
lazy from reconciler.kinds.prices import MODEL_PRICES
lazy from reconciler.kinds.projects import PROJECTS
lazy from reconciler.kinds.prompts import ORGANIZATION_PROMPT, PLAN_MODE_INSTRUCTIONS, SYSTEM_PROMPT
lazy from reconciler.kinds.providers.kind import PROVIDERS
lazy from reconciler.kinds.settings import SETTINGS
lazy from reconciler.kinds.skills import PERSONAL_SKILLS, PROJECT_SKILLS
lazy from reconciler.kinds.templates import TEMPLATES

_EACH = (ORGANIZATIONS, "*")

# The kinds under each key of the file. A run loads them when it first meets that key.
_KINDS: dict[Address, Callable[[], Sequence[Kind]]] = {
    ("system_prompt",): lambda: [SYSTEM_PROMPT],
    ("plan_mode_instructions",): lambda: [PLAN_MODE_INSTRUCTIONS],
    ("settings",): lambda: [*SETTINGS, ADVISOR],
    ("providers",): lambda: [PROVIDERS],
    ("model_prices",): lambda: [MODEL_PRICES],
    (*_EACH, "system_prompt"): lambda: [ORGANIZATION_PROMPT],
    (*_EACH, "default_model"): lambda: [DEFAULT_MODEL],
    (*_EACH, "models"): lambda: [MODELS],
    (*_EACH, "model_overrides"): lambda: MODEL_OVERRIDES,
    (*_EACH, "mcp_servers"): lambda: [MCP_SERVERS],
    (*_EACH, "skills"): lambda: [ORGANIZATION_SKILLS],
    (*_EACH, "members_can_disable_skills"): lambda: [SKILL_SWITCH],
    (*_EACH, "templates"): lambda: [TEMPLATES],
    (*_EACH, "budgets"): lambda: [GROUP_BUDGETS, USER_BUDGETS],
    (*_EACH, "projects"): lambda: [PROJECTS, PROJECT_SKILLS, MEMORIES],
    ("personal_skills",): lambda: [PERSONAL_SKILLS],
}


@cache
def all_kinds() -> Sequence[Kind]:
    return tuple(kind for load in _KINDS.values() for kind in load())


class Level:
    """One level of the file. The child `*` stands for any key. `rank` is its place among its siblings."""

    def __init__(self, path: Address, rank: int) -> None:
        self._path, self.rank = path, rank

    @cached_property
    def _near(self) -> dict[Address, Kind]:
        """The kinds under the key that this level is, or lies in. Above those keys there are none."""
        return {kind.path: kind for key, load in _KINDS.items() if self._path[: len(key)] == key for kind in load()}

    @cached_property
    def kind(self) -> Kind | None:
        return self._near.get(self._path)

    @cached_property
    def children(self) -> dict[str, Level]:
        depth = len(self._path)
        below = (path[depth] for path in self._near or _KINDS if len(path) > depth and path[:depth] == self._path)
        return {key: Level((*self._path, key), rank) for rank, key in enumerate(dict.fromkeys(below))}

    def child(self, key: str) -> Level | None:
        return self.children.get("*") or self.children.get(key)


ROOT = Level((), 0)


def kind_at(address: Address) -> Kind | None:
    node: Level | None = ROOT
    for key in address:
        node = node and node.child(key)
    return node.kind if node else None


def file_order(address: Address) -> list[tuple[int, str]]:
    """A sort key: sections as the registry has them, and keys by name with `default` first."""
    node, order = ROOT, []
    for key in address:
        node = node.child(key) or node
        order.append((node.rank, "" if key == "default" else key))
    return order


def users_of(kind: Shape) -> list[Kind]:
    return [other for other in all_kinds() if other.uses is kind]


def child_sections(item: Item) -> list[Section]:
    return [kind.section_at(item.address) for kind in all_kinds() if kind.parent is item.kind]
