"""What a deployment stores, indexed so that no request has to look at another organization's rows."""

import itertools
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from reconciler.sandbox.decoding import NIL_UUID, as_uuid
from reconciler.sandbox.releases import Release
from reconciler.sandbox.script import Reply, Script
from reconciler.sandbox.wire import Json


def new_id() -> str:
    return str(uuid.uuid4())


def timestamp(moment: datetime) -> str:
    """RFC 3339 as Go writes it, with no trailing zeros."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds")[:26].rstrip("0").rstrip(".") + "Z"


def chronological(stamp: str) -> str:
    return stamp.removesuffix("Z")


@dataclass(kw_only=True)
class Row:
    id: str = field(default_factory=new_id)
    created_at: str
    updated_at: str = ""

    def times(self) -> Json:
        return {"created_at": self.created_at, "updated_at": self.updated_at or self.created_at}


@dataclass(kw_only=True)
class Shared(Row):
    """A row with an access list: the ids that may read it."""

    groups: frozenset[str] = frozenset()
    users: frozenset[str] = frozenset()


@dataclass
class Skill(Shared):
    """Only an organization's has anybody on its access list."""

    name: str
    description: str = ""
    content: str = ""
    enabled: bool = True
    action: bool = False
    model_invocable: bool = True


@dataclass
class Project(Row):
    organization_id: str
    owner_id: str
    name: str
    description: str = ""
    icon: str = ""
    instructions: Json | None = None
    skills: dict[str, Skill] = field(default_factory=dict)
    memories: dict[str, Json] = field(default_factory=dict)


@dataclass
class User(Row):
    name: str
    token: str
    token_expiry: datetime
    roles: tuple[str, ...]
    organization_roles: dict[str, frozenset[str]] = field(default_factory=dict)
    provider_keys: dict[str, str] = field(default_factory=dict, repr=False)
    skills: dict[str, Skill] = field(default_factory=dict)
    projects: dict[str, Project] = field(default_factory=dict)
    budget: Budget | None = None

    @property
    def email(self) -> str:
        return f"{self.name}@example.com"


@dataclass
class Group:
    id: str
    name: str
    members: dict[str, User]
    budget: Budget | None = None


@dataclass
class Budget(Row):
    group: Group
    limit: int
    """Millionths of a dollar a month."""


@dataclass
class Key(Row):
    secret: str


@dataclass
class Provider(Row):
    name: str
    type: str
    base_url: str
    enabled: bool = False
    display_name: str = ""
    icon: str = ""
    keys: list[Key] = field(default_factory=list)
    settings: Json | None = None
    deleted: bool = False

    @property
    def usable(self) -> bool:
        return self.enabled and not self.deleted

    def has_key_for(self, user: User) -> bool:
        """On AWS, the server's own identity serves as one."""
        on_aws = self.type == "bedrock" or "workspace_id" in (self.settings or {})
        return bool(self.keys) or self.id in user.provider_keys or on_aws


@dataclass
class Model(Shared):
    provider: Provider
    model: str
    context_limit: int
    compression_threshold: int
    display_name: str = ""
    enabled: bool = True
    model_config: Json = field(default_factory=dict)


@dataclass
class McpServer(Shared):
    fields: Json


@dataclass
class Template(Row):
    organization_id: str
    name: str
    description: str
    deprecated: bool
    shared: bool
    agents_allowed: bool = True


@dataclass
class Organization(Row):
    """On 2.36 the default organization holds what is deployment-wide. The Everyone group has the organization's id."""

    name: str
    members: dict[str, User] = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    default_model: Model | None = None
    overrides: dict[str, Json] = field(default_factory=dict)
    servers: dict[str, McpServer] = field(default_factory=dict)
    servers_by_slug: dict[str, McpServer] = field(default_factory=dict)
    templates: dict[str, Template] = field(default_factory=dict)
    """By lower-case name."""
    skills: dict[str, Skill] = field(default_factory=dict)
    members_can_disable_skills: bool = False
    system_prompt: str = ""


@dataclass
class Chat(Row):
    owner: User
    organization: Organization
    model: Model
    question: str
    servers: list[McpServer]
    labels: dict[str, str]
    client_type: str
    parent: Chat | None = None
    root: Chat | None = None
    children: list[Chat] = field(default_factory=list)
    messages: list[Json] = field(default_factory=list)
    status: str = "running"
    archived: bool = False
    input_tokens: int = 0
    reply: Reply = field(default_factory=Reply)
    due: float = 0.0
    """When the turn ends, on the monotonic clock."""

    @property
    def title(self) -> str:
        return " ".join(self.question.split()[:6])

    def family(self) -> Iterator[Chat]:
        yield self
        for child in self.children:
            yield from child.family()


@dataclass
class State:
    release: Release
    experiments: tuple[str, ...]
    licensed: bool
    model_acl_shape: str
    skill_variant: str
    prompt_cap: int
    url: str = ""
    deployment_id: str = field(default_factory=new_id)

    users: dict[str, User] = field(default_factory=dict)
    users_by_name: dict[str, User] = field(default_factory=dict)
    users_by_token_id: dict[str, User] = field(default_factory=dict)
    organizations: dict[str, Organization] = field(default_factory=dict)
    organizations_by_name: dict[str, Organization] = field(default_factory=dict)
    group_organizations: dict[str, Organization] = field(default_factory=dict)
    providers: dict[str, Provider] = field(default_factory=dict)
    providers_by_name: dict[str, Provider] = field(default_factory=dict)
    seeded_providers: list[Json] = field(default_factory=list)
    templates: dict[str, Template] = field(default_factory=dict)
    projects: dict[str, Project] = field(default_factory=dict)
    prices: dict[tuple[str, str], Json] = field(default_factory=dict)
    chats: dict[str, Chat] = field(default_factory=dict)
    message_ids: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    script: Script | None = None

    system_prompt: str = ""
    include_default_prompt: bool | None = None
    plan_mode_instructions: str = ""
    settings: Json = field(default_factory=dict)
    template_allowlist: list[str] = field(default_factory=list)

    audit_log: dict[tuple[str, str], list[Json]] = field(default_factory=dict)
    """Oldest first, under each search term that finds the row."""
    _clock: datetime = field(default_factory=lambda: datetime.now(UTC))

    def now(self) -> str:
        """Never the same twice, because order by time decides failover and elections."""
        self._clock = max(datetime.now(UTC), self._clock + timedelta(microseconds=1))
        return timestamp(self._clock)

    @property
    def built_in_prompt(self) -> str:
        return f"You are the Coder agent. This text stands in for the built-in prompt of Coder {self.release.name}."

    @property
    def includes_built_in_prompt(self) -> bool:
        """Until the flag is first written it follows the text, so a first prompt switches off the built-in one."""
        return not self.system_prompt if self.include_default_prompt is None else self.include_default_prompt

    @property
    def default_organization(self) -> Organization:
        return next(iter(self.organizations.values()))

    def find_organization(self, reference: str) -> Organization | None:
        if reference in ("default", NIL_UUID):
            return self.default_organization
        return self.organizations.get(as_uuid(reference) or "") or self.organizations_by_name.get(reference.lower())

    def find_user(self, reference: str) -> User | None:
        return self.users.get(as_uuid(reference) or "") or self.users_by_name.get(reference.lower())
