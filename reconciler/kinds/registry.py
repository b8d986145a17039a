"""Every kind, in the order of a file and of a plan, and the tree of keys that their paths make."""

from dataclasses import dataclass, field

from reconciler.base.address import Address
from reconciler.kinds.budgets.groups import GROUP_BUDGETS
from reconciler.kinds.budgets.users import USER_BUDGETS
from reconciler.kinds.mcp_servers.kind import MCP_SERVERS
from reconciler.kinds.memories import MEMORIES
from reconciler.kinds.models.advisor import ADVISOR
from reconciler.kinds.models.default import DEFAULT_MODEL
from reconciler.kinds.models.kind import MODELS
from reconciler.kinds.models.overrides import MODEL_OVERRIDES
from reconciler.kinds.organization_skills import ORGANIZATION_SKILLS, SKILL_SWITCH
from reconciler.kinds.prices import MODEL_PRICES
from reconciler.kinds.projects import PROJECTS
from reconciler.kinds.prompts import ORGANIZATION_PROMPT, PLAN_MODE_INSTRUCTIONS, SYSTEM_PROMPT
from reconciler.kinds.providers.kind import PROVIDERS
from reconciler.kinds.settings import SETTINGS
from reconciler.kinds.skills import PERSONAL_SKILLS, PROJECT_SKILLS
from reconciler.kinds.templates import TEMPLATES
from reconciler.resources.item import Item
from reconciler.resources.kind import Kind
from reconciler.resources.shape import Section, Shape

KINDS: tuple[Kind, ...] = (
    SYSTEM_PROMPT,
    PLAN_MODE_INSTRUCTIONS,
    *SETTINGS,
    ADVISOR,
    PROVIDERS,
    MODEL_PRICES,
    ORGANIZATION_PROMPT,
    DEFAULT_MODEL,
    MODELS,
    *MODEL_OVERRIDES,
    MCP_SERVERS,
    ORGANIZATION_SKILLS,
    SKILL_SWITCH,
    TEMPLATES,
    GROUP_BUDGETS,
    USER_BUDGETS,
    PROJECTS,
    PROJECT_SKILLS,
    MEMORIES,
    PERSONAL_SKILLS,
)


@dataclass(eq=False, repr=False)
class Level:
    """One level of the file. The child `*` stands for any key."""

    rank: int
    kind: Kind | None = None
    children: dict[str, Level] = field(default_factory=dict)

    def child(self, key: str) -> Level | None:
        return self.children.get("*") or self.children.get(key)


ROOT = Level(0)
for _rank, _kind in enumerate(KINDS):
    _node = ROOT
    for _key in _kind.path:
        _node = _node.children.setdefault(_key, Level(_rank))
    _node.kind = _kind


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
    return [other for other in KINDS if other.uses is kind]


def child_sections(item: Item) -> list[Section]:
    return [kind.section_at(item.address) for kind in KINDS if kind.parent is item.kind]
