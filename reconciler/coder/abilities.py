"""Names for what a server and a token can do."""

from typing import NamedTuple

from reconciler.base.errors import ReconcilerError


class Unsupported(ReconcilerError):
    """This server lacks a feature. The message reads on from the name of what wanted it: "needs ..."."""


class Organization(NamedTuple):
    id: str
    name: str
    is_default: bool

    @property
    def in_path(self) -> str:
        """`default` where it applies, so that a probe's answer also serves as the read."""
        return "default" if self.is_default else self.id


class Family(NamedTuple):
    """Routes that moved between releases. The first of `paths` that the server has is the one in use."""

    name: str
    paths: tuple[str, ...]
    probe: str = ""

    def probes(self, organization: str) -> dict[str, str]:
        return {route: route.format(org=organization) + self.probe for route in self.paths}


def _promoted(name: str, path: str, probe: str = "", before: tuple[str, ...] = ()) -> Family:
    """Routes that start under /api/experimental and move to /api/v2. `before` is where they were earlier still."""
    return Family(name, (f"/api/v2{path}", f"/api/experimental{path}", *before), probe)


CHAT_CONFIG = _promoted("Agents settings", "/chats/config", "/retention-days")
# These two left /api/experimental later than the other settings, so each has its own probe.
ADVISOR_LIMITS = CHAT_CONFIG._replace(probe="/advisor")
COMPUTER_USE = CHAT_CONFIG._replace(probe="/computer-use-provider")
MODELS = _promoted("models", "/organizations/{org}/chats/models", before=("/api/experimental/chats/model-configs",))
MCP_SERVERS = _promoted("MCP servers", "/organizations/{org}/mcp-servers", before=("/api/experimental/mcp/servers",))
TEMPLATE_ALLOW_LIST = Family("the template allow list", ("/api/experimental/chats/config/template-allowlist",))
PROJECTS = _promoted("projects", "/chats/projects")
PERSONAL_SKILLS = _promoted("personal skills", "/users/me/skills")
ORGANIZATION_SKILLS = _promoted("organization skills", "/organizations/{org}/skills")
PRICES = _promoted("model prices", "/ai/model-prices", "?source=custom")
# These never moved. As families they are read in the first round trip, so that without a licence nothing more is asked.
ENTITLEMENTS = Family("entitlements", ("/api/v2/entitlements",))
GROUPS = Family("groups", ("/api/v2/organizations/{org}/groups",))


class Right(NamedTuple):
    """One question for `/authcheck`. An organization on a deployment-wide resource would get a false yes."""

    resource: str
    action: str
    organization_id: str = ""


class Need(NamedTuple):
    """Met by all of `rights`, or by `instead`. `role` says who has that, for the error.

    `admin` and `auditor` say whether that includes some who are no owner.
    """

    role: str
    rights: tuple[Right, ...]
    instead: Right | None = None
    admin: bool = False
    auditor: bool = False


OWNER = Need("an owner", (Right("deployment_config", "update"),))
OWNER_OR_AUDITOR = Need("an owner or auditor", (Right("deployment_config", "read"),), auditor=True)


def deployment_need(action: str) -> Need:
    return OWNER_OR_AUDITOR if action == "read" else OWNER


def organization_need(resource: str, action: str, organization: Organization) -> Need:
    role = f"an owner, or an admin{' or auditor' if action == 'read' else ''} of {organization.name}"
    return Need(role, (Right(resource, action, organization.id),), admin=True, auditor=action == "read")
