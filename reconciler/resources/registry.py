"""Every kind, in the order of a file and of a plan, and the tree of keys that their paths make."""

from dataclasses import dataclass, field

from reconciler.address import Address
from reconciler.resources.advisor import ADVISOR
from reconciler.resources.default_model import DEFAULT_MODEL
from reconciler.resources.kind import Kind
from reconciler.resources.mcp_servers import MCP_SERVERS
from reconciler.resources.memories import MEMORIES
from reconciler.resources.model_overrides import MODEL_OVERRIDES
from reconciler.resources.models import MODELS
from reconciler.resources.projects import PROJECTS
from reconciler.resources.prompts import ORGANIZATION_PROMPT, PLAN_MODE_INSTRUCTIONS, SYSTEM_PROMPT
from reconciler.resources.providers import PROVIDERS
from reconciler.resources.settings import SETTINGS
from reconciler.resources.skills import PERSONAL_SKILLS, PROJECT_SKILLS
from reconciler.resources.templates import TEMPLATES

KINDS: tuple[Kind, ...] = (
    SYSTEM_PROMPT,
    PLAN_MODE_INSTRUCTIONS,
    *SETTINGS,
    ADVISOR,
    PROVIDERS,
    ORGANIZATION_PROMPT,
    DEFAULT_MODEL,
    MODELS,
    *MODEL_OVERRIDES,
    MCP_SERVERS,
    TEMPLATES,
    PROJECTS,
    PROJECT_SKILLS,
    MEMORIES,
    PERSONAL_SKILLS,
)


@dataclass
class Node:
    """One level of the file. The child `*` stands for any key."""

    rank: int
    kind: Kind | None = None
    children: dict[str, "Node"] = field(default_factory=dict)

    def child(self, key: str) -> "Node | None":
        return self.children.get("*") or self.children.get(key)


ROOT = Node(0)
for _rank, _kind in enumerate(KINDS):
    _node = ROOT
    for _key in _kind.path:
        _node = _node.children.setdefault(_key, Node(_rank))
    _node.kind = _kind


def kind_at(address: Address) -> Kind | None:
    node: Node | None = ROOT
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


def users_of(kind: Kind) -> list[Kind]:
    return [other for other in KINDS if other.uses is kind]


def children_of(kind: Kind) -> list[Kind]:
    return [other for other in KINDS if other.parent is kind]
