"""Skills that an organization gives its members, and whether members may turn them off."""

from collections.abc import Iterable
from typing import override

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.coder import abilities
from reconciler.coder.abilities import Need, organization_need
from reconciler.coder.rows import beyond
from reconciler.coder.server import Row
from reconciler.kinds.access import ACCESS, OPEN, AccessSpec
from reconciler.kinds.newer import carried, lost_with, marked
from reconciler.kinds.settings import Switch
from reconciler.kinds.shareable import Shareable
from reconciler.kinds.skills import FLAGGED_TEXT, FlaggedSkills, FlaggedSkillSpec
from reconciler.resources.change import Change
from reconciler.resources.fields import TREE
from reconciler.resources.finding import Finding, lasting
from reconciler.resources.item import Found
from reconciler.resources.kind import Kind, Use
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import VALUE, Section, Values
from reconciler.resources.spec import about

SWITCH = "members_can_disable_skills"


class OrganizationSkillSpec(FlaggedSkillSpec):
    access: AccessSpec | None = about("Who gets it. Unmanaged if omitted; a new skill is open to Everyone.")


class OrganizationSkills(Shareable, FlaggedSkills):
    path = (ORGANIZATIONS, "*", "skills", "*")
    description = "The organization's skills, by name."
    spec = OrganizationSkillSpec
    fields = {"text": FLAGGED_TEXT, ACCESS: TREE}
    flags = ("enabled", "model_invocable")
    details = ("text", ACCESS)
    family = abilities.ORGANIZATION_SKILLS
    families = (family,)
    resource = "organization_skill"
    audit_key = "name"

    @override
    def list_url(self, live: Live, address: Address) -> str:
        if not live.server.route(self.family):
            raise live.server.unsupported("a Coder with organization skills, which 2.36 and 2.37 lack")
        return super().list_url(live, address)

    @override
    def url(self, live: Live, item: Found) -> str:
        return self.skill_url(live, item.address)

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        return [self.parse(live, section, row) for row in live.server.rows(self.list_url(live, section.address))]

    @override
    def parse(self, live: Live, section: Section, row: Row) -> Found:
        return self.from_row(live, section, row)

    @override
    def read_details(self, live: Live, item: Found, wanted: Values | None) -> Found:
        url, has_access = self.url(live, item), wanted is None or ACCESS in wanted
        live.server.prefetch([url, f"{url}/acl"] if has_access else [])
        item = FlaggedSkills.read_details(self, live, item, wanted)
        return super().read_details(live, item, wanted) if has_access else item

    @override
    def audit_identity(self, change: Change) -> str:
        return change.item.key

    @override
    def audit_columns(self, change: Change) -> set[str]:
        return {"content" if name == "text" else name for name in super().audit_columns(change)}

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        yield from (*super().consequences(change, outlook), *lost_with(change))
        if change.action == "delete":
            yield lasting("members' own choices for deleted skills")

    @override
    def stand_in(self, change: Change) -> Values:
        """Coder makes every skill enabled and open to Everyone, so a restricted one starts without its text."""
        if change.after.get(ACCESS, OPEN) == OPEN and change.after["enabled"]:
            return {}
        text = f'---\nname: "{change.item.key}"\ndescription: Being set up. Do not use.\n---\nThis skill is empty.\n'
        return {"text": text, "enabled": True, "model_invocable": True}

    @override
    def body(self, live: Live, change: Change) -> Values:
        return self.skill_body(change.after) if change.fields.keys() - {ACCESS} else {}

    @override
    def first_and_last(self, live: Live, change: Change) -> tuple[Values, Values]:
        body, stand_in = self.body(live, change), self.stand_in(change)
        first = self.skill_body(stand_in or change.after)
        del first["enabled"]  # a create does not take it
        return first, body if stand_in else {}

    @override
    def placed(self, live: Live, change: Change, row: Row) -> Found:
        return self.with_text(live, super().placed(live, change, row), row, change.after)


ORGANIZATION_SKILLS = OrganizationSkills()


class SkillSwitch(Kind):
    path = (ORGANIZATIONS, "*", SWITCH)
    description = "Whether a member may turn the organization's skills off in their own chats."
    spec = Switch
    families = ORGANIZATION_SKILLS.families

    def _url(self, live: Live, address: Address) -> str:
        return ORGANIZATION_SKILLS.list_url(live, address).removesuffix("skills") + "skill-settings"

    @override
    def unset(self, values: Values) -> Values:
        return {VALUE: False}

    @override
    def needs(self, live: Live, use: Use) -> Iterable[Need]:
        if use.change:
            yield organization_need(ORGANIZATION_SKILLS.resource, "update", live.organization(use.section.address))

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [self._url(live, section.address)]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        row = live.server.get_feature(self._url(live, section.address), "a Coder whose members can turn skills off")
        return [self._parse(live, section.address, row)]

    def _parse(self, live: Live, address: Address, row: Row) -> Found:
        values = {VALUE: live.server.field(row, SWITCH, bool, "the skill settings")}
        return marked(Found(self, address, values, facts=row), fields=beyond(row, [SWITCH]))

    @override
    def update(self, live: Live, change: Change) -> Found:
        url = self._url(live, change.address)
        body = carried(live, change, url, [SWITCH]) | {SWITCH: change.after[VALUE]}
        return self._parse(live, change.address, live.send("PUT", url, body))


SKILL_SWITCH = SkillSwitch()
