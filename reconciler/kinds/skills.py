"""Skills that Coder stores: what all have in common, those of the token's user, and those of a project."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NotRequired, TypedDict, override

from reconciler.base.address import Address
from reconciler.coder import abilities
from reconciler.coder.rows import beyond, names_of
from reconciler.coder.server import Row, segment
from reconciler.kinds.checks import over_limit
from reconciler.kinds.newer import lost_with, marked
from reconciler.kinds.projects import PROJECTS, InProject
from reconciler.resources.change import Change
from reconciler.resources.fields import TEXT, Field
from reconciler.resources.finding import Finding, interim, refusal
from reconciler.resources.item import Found
from reconciler.resources.kind import Kind, Stage
from reconciler.resources.live import Live
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Undeclared, Values
from reconciler.resources.spec import TextSpec, about
lazy from reconciler.coder.skills import SkillError, parse_skill, parse_stored_skill

MOST_SKILLS = 100
MANUAL_KEY = "disable-model-invocation"


def invocable(content: str) -> bool:
    return MANUAL_KEY not in content or parse_skill(content).frontmatter.get(MANUAL_KEY) is not True


class SkillRow(TypedDict):
    id: str
    name: str
    description: NotRequired[str]
    content: NotRequired[str]
    enabled: NotRequired[bool]
    action: NotRequired[bool]
    model_invocable: NotRequired[bool]
    created_at: NotRequired[str]
    updated_at: NotRequired[str]


class SkillText(Field):
    """Some servers add, rewrite or remove one frontmatter key to agree with `model_invocable`."""

    @override
    def equal(self, one: Any, other: Any) -> bool:
        return bool(one == other) or (bool(one and other) and _without_manual_key(one) == _without_manual_key(other))


def _without_manual_key(content: str) -> str:
    fences = list(re.finditer(r"(?m)^\ufeff?[ \t]*---[ \t]*\r?$", content))
    end = fences[1].start() if len(fences) > 1 else 0
    return re.sub(rf"(?m)^{MANUAL_KEY}[ \t]*:.*\n", "", content[:end]) + content[end:]


FLAGGED_TEXT = SkillText("text")


class Skills(Kind):
    text_block = ()
    exact_text = True
    details: tuple[str, ...] = ("text",)
    flags: tuple[str, ...] = ()

    def list_url(self, live: Live, address: Address) -> str:
        raise NotImplementedError

    def skill_url(self, live: Live, address: Address) -> str:
        return f"{self.list_url(live, address)}/{segment(address[-1])}"

    @override
    def declared(self, key: str, spec: TextSpec) -> Values:
        try:
            name = parse_stored_skill(spec.text or "").name
        except SkillError as error:
            raise ValueError(f"Coder would refuse this skill at its line {error.line}: {error.detail}") from None
        if name != key:
            raise ValueError(f"the skill's frontmatter names it {name}. Use that as the key.")
        return super().declared(key, spec)

    @override
    def text_file(self, address: Address) -> Address:
        return (*address, "SKILL.md")

    def from_row(self, live: Live, section: Section, row: Row) -> Found:
        live.server.shaped(SkillRow, row, "a skill")
        text = {"text": row["content"]} if "content" in row else {}
        flags = {name: row.get(name, name != "action") for name in self.flags}
        item = Found(self, (*section.address, row["name"]), text | flags, id=row["id"], facts=row)
        return marked(item, fields=beyond(row, names_of(SkillRow)))

    @override
    def read_details(self, live: Live, item: Found, wanted: Values | None) -> Found:
        return self.with_text(live, item, live.server.get(self.skill_url(live, item.address)), wanted)

    def with_text(self, live: Live, item: Found, row: Row, wanted: Values | None) -> Found:
        ours, stored = (wanted or {}).get("text"), live.server.field(row, "content", str, "a skill")
        rewritten = ours and row.get("model_invocable") == invocable(ours) and FLAGGED_TEXT.equal(stored, ours)
        values = {"text": ours if rewritten else stored} | {name: item.values[name] for name in self.flags}
        return replace(item, values=values, facts=row)

    def skill_body(self, values: Values) -> Values:
        """Every flag goes with every write, since the text can flip one that is left out."""
        return {"content": values["text"]} | {name: values[name] for name in self.flags}

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        return over_limit(change, live, MOST_SKILLS, "skills")

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.MAKE_ROOM if change.action == "delete" else Stage.OBJECTS

    @override
    def delete(self, live: Live, item: Found) -> None:
        live.remove(self.skill_url(live, item.address))


class FlaggedSkillSpec(TextSpec):
    enabled: bool = about("Whether the agent and the / menu have it.", True)
    model_invocable: bool | None = about(
        f"Whether the agent may load it unasked. Defaults to true, unless the frontmatter has {MANUAL_KEY}: true."
    )


class FlaggedSkills(Skills):
    """A complete collection of skills that have their switches on every server."""

    undeclared = Undeclared.DELETED

    @override
    def declared(self, key: str, spec: TextSpec) -> Values:
        values = super().declared(key, spec)
        return values if "model_invocable" in values else values | {"model_invocable": invocable(values["text"])}

    @override
    def defaults(self, key: str, values: Values) -> Values:
        return self._spec_defaults | {"model_invocable": invocable(values.get("text", ""))}


class OwnSkills(Skills):
    """Those that only the token's user gets."""

    personal = True

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        yield from lost_with(change)
        if change.action == "create" and not change.after.get("enabled", True):
            yield interim(change.address, enabled=True)

    @override
    def update(self, live: Live, change: Change) -> Found:
        after, url = change.after, self.skill_url(live, change.address)
        body = self.skill_body(after) | ({"enabled": after["enabled"]} if change.touches("enabled") else {})
        if change.have:
            if invocable(change.before["text"]) != invocable(after["text"]):
                body.setdefault("model_invocable", invocable(after["text"]))
            row = live.send("PATCH", url, body)
        else:
            enabled = body.pop("enabled", True)  # Coder creates every skill enabled
            row = live.send("POST", self.list_url(live, change.address), body)
            row = row if enabled else live.send("PATCH", url, {"enabled": False})
        return self.with_text(live, self.from_row(live, change.item.section, row), row, after)


class PersonalSkillSpec(TextSpec):
    enabled: bool | None = about("Whether the agent and the / menu have it. Unmanaged if omitted.")


def _with_switch(item: Found, row: Row, wanted: Values | None) -> Found:
    """On a server without the switch every skill is enabled, which an import does not spell out."""
    if "enabled" in row or "enabled" in (wanted or {}):
        return replace(item, values=item.values | {"enabled": row.get("enabled", True)})
    return item


class PersonalSkills(OwnSkills):
    path = ("personal_skills", "*")
    description = "Skills of the token's user, by name. One that is left out is never deleted."
    spec = PersonalSkillSpec
    families = (abilities.PERSONAL_SKILLS,)
    fields = {"text": TEXT}
    undeclared = Undeclared.KEPT

    @override
    def list_url(self, live: Live, address: Address) -> str:
        return live.server.path(abilities.PERSONAL_SKILLS)

    @override
    def unset(self, values: Values) -> Values:
        return {"enabled": True}

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [self.list_url(live, section.address)]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        return [self.from_row(live, section, row) for row in live.server.rows(self.list_url(live, section.address))]

    @override
    def from_row(self, live: Live, section: Section, row: Row) -> Found:
        return _with_switch(super().from_row(live, section, row), row, None)

    @override
    def with_text(self, live: Live, item: Found, row: Row, wanted: Values | None) -> Found:
        return _with_switch(super().with_text(live, item, row, wanted), row, wanted)

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        yield from super().review(change, live)
        if change.touches("enabled") and not change.after["enabled"] and not self._has_switch(live, change):
            yield refusal(f"`enabled: false` {live.server.unsupported('a Coder that can disable a personal skill')}")

    def _has_switch(self, live: Live, change: Change) -> bool:
        """Any stored skill tells. With none, go by organization skills, which came with the switch."""
        rows = live.server.rows(self.list_url(live, change.address))
        return "enabled" in rows[0] if rows else live.server.route(abilities.ORGANIZATION_SKILLS) is not None


class ProjectSkillSpec(FlaggedSkillSpec):
    action: bool = about("Whether it gets a one-click button.", False)


class ProjectSkills(InProject, OwnSkills, FlaggedSkills):
    path = (*PROJECTS.path, "skills", "*")
    description = "The project's skills, by name."
    spec = ProjectSkillSpec
    fields = {"text": FLAGGED_TEXT}
    flags = ("enabled", "action", "model_invocable")

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        return [self.from_row(live, section, row) for row in self.rows(live, section)]


PERSONAL_SKILLS = PersonalSkills()
PROJECT_SKILLS = ProjectSkills()
