"""The user that the chats act as: where it may chat, and what it sees there."""

from typing import NamedTuple

from reconciler.chats import TOKEN_VARIABLE
from reconciler.chats.rows import KeysRow, NamedTemplate, OfferedServer
from reconciler.coder import AUTHCHECK
from reconciler.coder.abilities import CHAT_CONFIG, MCP_SERVERS, Organization
from reconciler.coder.server import Server, segment
from reconciler.kinds.providers.row import personal_keys_url


class Provider(NamedTuple):
    name: str
    type: str
    has_key: bool
    has_personal_key: bool

    @property
    def lacks_key(self) -> bool:
        return not (self.has_key or self.has_personal_key or self.type == "bedrock")


class Tester:
    """With `in_person`, somebody agreed to chat as themselves, whatever they may do."""

    def __init__(self, server: Server, *, in_person: bool = False) -> None:
        self.server, self.in_person = server, in_person

    @property
    def name(self) -> str:
        return self.server.me()["username"]

    @property
    def chats_route(self) -> str:
        return self.server.path(CHAT_CONFIG).removesuffix("/config")

    def obstacle(self, organization: Organization) -> str:
        """Why no chat may be started there, if there is a reason."""
        if organization.id not in self.server.me()["organization_ids"]:
            return f"{self.name} is not a member of {organization.name}."
        own = {"owner_id": "me", "organization_id": organization.id}
        checks = {name: {"object": own | {"resource_type": name}, "action": "create"} for name in ("chat", "workspace")}
        may = self.server.client.request("POST", AUTHCHECK, {"checks": checks})
        if may.get("workspace") is not False and not self.in_person:
            return (
                f"{self.name} may create workspaces in {organization.name}, and so could a chat. {TOKEN_VARIABLE} "
                "must be the token of a member with the role organization-workspace-creation-ban."
            )
        if may.get("chat") is not True:
            return f"{self.name} may not chat in {organization.name}. Give that user the role agents-access."
        return ""

    def providers(self) -> dict[str, Provider]:
        """The enabled ones, by id."""
        rows = self.server.shaped_rows(KeysRow, personal_keys_url(self.server), "a user's provider")
        return {
            provider["id"]: Provider(
                provider["name"],
                provider["type"],
                row["has_provider_api_key"],
                row["has_user_api_key"] and row.get("byok_enabled", True),
            )
            for row in rows
            if (provider := row["provider"])["enabled"] and not provider.get("deleted")
        }

    def mcp_servers(self, organization: Organization) -> dict[str, str]:
        """The id of each enabled one, by slug."""
        path = self.server.path(MCP_SERVERS, organization if self.server.per_organization(MCP_SERVERS) else None)
        rows = self.server.shaped_rows(OfferedServer, path, "an MCP server")
        return {row["slug"]: row["id"] for row in rows if row["enabled"]}

    def templates(self, organization: Organization) -> dict[str, str]:
        """The name of each, by id."""
        path = f"/api/v2/organizations/{segment(organization.in_path)}/templates"
        rows = self.server.shaped_rows(NamedTemplate, path, "a template")
        return {row["id"]: row["name"] for row in rows}
