"""Takes each layer from the file where the file manages it, and otherwise from Coder."""

from collections.abc import Iterable, Mapping
from typing import Any

from reconciler.base.address import ORGANIZATIONS, Address, format_address
from reconciler.base.errors import ReconcilerError
from reconciler.base.words import listed, suggestion
from reconciler.coder.server import Server
from reconciler.coder.skills import SkillError, parse_stored_skill
from reconciler.config.desired import Desired
from reconciler.engine.scope import DEFAULT, Scope
from reconciler.kinds.access import ACCESS, EVERYONE, OPEN
from reconciler.kinds.organization_skills import ORGANIZATION_SKILLS
from reconciler.kinds.projects import INSTRUCTIONS, PROJECTS
from reconciler.kinds.prompts import INCLUDE_DEFAULT, ORGANIZATION_PROMPT, SYSTEM_PROMPT
from reconciler.kinds.skills import PERSONAL_SKILLS, PROJECT_SKILLS, invocable
from reconciler.preview.deployment import Deployment
from reconciler.preview.layers import Chat, Layers, SourcedText
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.shape import Section, Undeclared


def gather_layers(desired: Desired | None, server: Server | None, chat: Chat) -> Layers:
    desired = desired or Desired()
    return _Sources(desired, Deployment(server, desired) if server else None).layers(chat)


class _Sources:
    def __init__(self, desired: Desired, coder: Deployment | None) -> None:
        self.desired, self.coder = desired, coder
        self.unmanaged = Scope((), desired.unmanaged, coder.spellings if coder else None).unmanaged
        self.unknown: list[str] = []
        self.notes: list[str] = []

    def layers(self, chat: Chat) -> Layers:
        organization = (ORGANIZATIONS, self._organization(chat.organization))
        project = self._project(organization, chat.project) if chat.project else None
        system = self._prompt(SYSTEM_PROMPT.section_at(()))
        include_default = system.values[INCLUDE_DEFAULT] if system else True
        layers = Layers(
            built_in=self._built_in() if include_default else None,
            include_default=include_default,
            deployment_prompt=self._text(system),
            organization_prompt=self._text(self._prompt(ORGANIZATION_PROMPT.section_at(organization))),
            project_instructions=self._text(project, INSTRUCTIONS),
            organization_skills=self._skills(ORGANIZATION_SKILLS.section_at(organization)),
            personal_skills=self._skills(PERSONAL_SKILLS.section_at(())),
            project_skills=self._skills(PROJECT_SKILLS.section_at(project.address)) if project else (),
        )
        unknown = [f"Not shown, since only Coder has them: {listed(self.unknown)}."] if self.unknown else []
        return layers._replace(notes=[*self.notes, *unknown, *(self.coder.notes if self.coder else ())])

    def _organization(self, name: str | None) -> str:
        """Its key: the file's, if the file has one for it."""
        declared = {key.lower(): key for key in self.desired.organizations}
        live = self.coder.live.organizations if self.coder else {}
        spelt = self.coder.spellings.items() if self.coder else ()
        known = {spelling: key for spelling, key in spelt if key in live} | declared
        if name:
            if name.lower() in known or (not known and name.lower() == DEFAULT):
                return known.get(name.lower(), DEFAULT)
            where = "in the file, or live for this token" if self.coder else "in the file"
            raise ReconcilerError(f"There is no organization {name} {where}.{suggestion(name, known)}")
        keys = list(declared.values()) or list(live) or [DEFAULT]
        if len(keys) == 1:
            return keys[0]
        if DEFAULT not in known:
            raise ReconcilerError(f"Choose an organization with --organization: {', '.join(keys)}.")
        return known[DEFAULT]

    def _live(self, section: Section) -> list[Found] | None:
        return self.coder.items(section) if self.coder else None

    def _prompt(self, section: Section) -> Item | None:
        live = self._live(section)
        found = self.desired.sections.get(section) or live
        if found is None:
            self.unknown.append(format_address(section.address))
        return found[0] if found else None

    def _built_in(self) -> SourcedText | None:
        live = self._live(SYSTEM_PROMPT.section_at(()))
        if self.coder and live and (text := live[0].facts.get("default_system_prompt")):
            return SourcedText(self.coder.source(("default_system_prompt",)), text)
        self.unknown.insert(0, "the built-in prompt")
        return None

    def _project(self, organization: Address, name: str) -> Item | None:
        section = PROJECTS.section_at(organization)
        declared, live = self.desired.sections.get(section, []), self._live(section)
        projects: list[Declared | Found] = [*declared, *self._staying(section, live or ())]
        project = next(
            (item for item in projects if PROJECTS.naming.fold(item.key) == PROJECTS.naming.fold(name)), None
        )
        if not project:
            where = "in the file" if live is None else "in the file, or live for this token"
            near = suggestion(name, (item.key for item in projects))
            why = "".join(f" {note}" for note in self.coder.notes) if self.coder else ""
            raise ReconcilerError(f"{format_address(organization)} has no project {name} {where}.{near}{why}")
        if isinstance(project, Declared):
            return project
        if project.foreign:
            raise ReconcilerError(f"{project.name}: {' '.join(project.remarks)}")
        return next(iter(self.coder.with_text([project])), None) if self.coder else None

    def _staying(self, section: Section, live: Iterable[Found]) -> list[Found]:
        """The live items that the file does not declare, and that an apply would leave."""
        declared = self.desired.sections.get(section)
        replaced = {item.address for item in declared or ()} | set(self.desired.absent)
        complete = declared is not None and section.kind.undeclared is Undeclared.DELETED
        others = (item for item in live if item.address not in replaced)
        return [item for item in others if not complete or self.unmanaged.cover(item.address)]

    def _skills(self, section: Section) -> list[SourcedText]:
        declared, live = self.desired.sections.get(section), self._live(section)
        if declared is None and live is None:
            self.unknown.append(format_address(section.address))
        rows = {item.address: item.facts for item in live or ()}
        others = self._staying(section, live or ())
        hidden = [item for item in (*(declared or ()), *others) if not _reaches_model(item, rows.get(item.address, {}))]
        if hidden:
            names = listed(sorted(item.key for item in hidden))
            self.notes.append(f"Left out of {format_address(section.address)}, as disabled or manual only: {names}.")
        shown = self._granted(section, [item for item in declared or () if item not in hidden])
        if self.coder:
            shown += filter(self._parses, self.coder.with_text(item for item in others if item not in hidden))
        return [SourcedText(self._source(item, section.address), item.values["text"]) for item in shown]

    def _granted(self, section: Section, declared: list[Item]) -> list[Item]:
        """Those that `access` does not keep from the token's user. Coder has done this to the live list already."""
        restricted = (item for item in declared if EVERYONE not in item.values.get(ACCESS, OPEN)["groups"])
        verdicts = {item: self.coder.gets(item) if self.coder else None for item in restricted}
        name = format_address(section.address)
        if denied := sorted(item.key for item, gets in verdicts.items() if gets is False):
            self.notes.append(f"Left out of {name}, as `access` leaves this token's user out: {listed(denied)}.")
        if unsure := sorted(item.key for item, gets in verdicts.items() if gets is None):
            self.notes.append(f"Shown of {name}, though `access` gives them only to some users: {listed(unsure)}.")
        return [item for item in declared if verdicts.get(item) is not False]

    def _parses(self, skill: Item) -> bool:
        """A newer Coder may store a skill that breaks the rules known here."""
        try:
            parse_stored_skill(skill.values["text"])
        except SkillError as error:
            self.notes.append(f"The live {skill.name} is not shown: {error.detail}")
            return False
        return True

    def _text(self, item: Item | None, name: str = "text") -> SourcedText | None:
        return SourcedText(self._source(item, item.address), item.values[name]) if item else None

    def _source(self, item: Item, address: Address) -> str:
        if self.coder and not self.coder.live.declaration(item.address):
            return self.coder.source(address)
        file = item.place.file if isinstance(item, Declared) and item.place else self.desired.name
        return f"{file}: {format_address(address)}"


def _reaches_model(skill: Item, row: Mapping[str, Any]) -> bool:
    """`row` is the live skill, if there is one. It has the switches that the file has no field for."""
    switches = {**row, **skill.values}
    # Without a field, the frontmatter decides, unless the server lacks this switch and so ignores the key.
    if "text" in skill.values and "model_invocable" not in skill.values and (not row or "model_invocable" in row):
        switches["model_invocable"] = invocable(skill.values["text"])
    return all(switches.get(name, True) for name in ("enabled", "model_invocable"))
