"""The live side of a preview. What cannot be read becomes a note, never an error."""

from collections.abc import Iterable

from reconciler.base.address import Address, format_address, organization_of
from reconciler.base.errors import CoderError, ReconcilerError
from reconciler.coder.abilities import Unsupported, organization_need
from reconciler.coder.server import Server
from reconciler.config.desired import Desired
from reconciler.engine.scope import key_organizations, spellings
from reconciler.kinds.access import ACCESS
from reconciler.kinds.budgets.base import groups_of
from reconciler.kinds.organization_skills import ORGANIZATION_SKILLS
from reconciler.resources.item import Found, Item
from reconciler.resources.kind import Use, kind_of
from reconciler.resources.live import Live
from reconciler.resources.shape import Section, Values


class Deployment:
    def __init__(self, server: Server, desired: Desired) -> None:
        self.live = Live(server, key_organizations(server.organizations(), desired), desired.sections)
        self.spellings = spellings(self.live.organizations)
        self.notes: list[str] = []

    def source(self, address: Address) -> str:
        return f"{self.live.server.client.url} (live): {format_address(address)}"

    def items(self, section: Section) -> list[Found] | None:
        """None if they cannot be read. A server that lacks the feature has none."""
        key = organization_of(section.address)
        if key and key not in self.live.organizations:
            self._note(f"Coder has no organization {key} that this token can see.")
            return None
        try:
            return list(self.live.items(section).values())
        except Unsupported as error:
            if self.live.declared.get(section):
                self._note(f"No chat gets this yet: {format_address(section.address)} {error}")
            return []
        except ReconcilerError as error:
            self._failed(section, error)
            return None

    def with_text(self, items: Iterable[Found]) -> list[Found]:
        """Lists come without their items' texts."""
        wanted = [item for item in items if not item.foreign]
        try:
            return self.live.completed((item, _texts(item)) for item in wanted)
        except ReconcilerError as error:
            self._failed(wanted[0].section, error)
            return []

    def gets(self, skill: Item) -> bool | None:
        """Whether the token's user will get an organization's skill that `access` restricts. None if unknown."""
        access, server = skill.values[ACCESS], self.live.server
        organization = self.live.organizations.get(skill.address[1])
        if not organization:
            return None
        try:
            user = server.me()["username"].lower()
            # Owners, and the organization's admins and auditors, get every skill.
            if user in access["users"] or not server.unmet(
                [organization_need(ORGANIZATION_SKILLS.resource, "read", organization)]
            ):
                return True
            groups = groups_of(self.live, skill.address) if access["groups"] else {}
        except ReconcilerError:
            return None
        return any(user in group.members for name, group in groups.items() if name in access["groups"])

    def _failed(self, section: Section, error: ReconcilerError) -> None:
        name = format_address(section.address)
        # Coder answers 404 for much of what a token may not read.
        if isinstance(error, CoderError) and error.status in (403, 404) and error.reason:
            roles = [need.role for need in kind_of(section).needs(self.live, Use(section, {}))]
            self._note(f"This token may not read the live {name}." + (f" That takes {roles[0]}." if roles else ""))
        else:
            self._note(f"The live {name} could not be read. {error}")

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _texts(item: Found) -> Values:
    """The details that a preview shows. Reading `access` would take the right to share."""
    return dict.fromkeys(name for name in kind_of(item).details if name != ACCESS)
