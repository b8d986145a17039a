"""The projects of the token's user. They are early access, and private to that user."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NotRequired, TypedDict, override

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.base.errors import CoderError
from reconciler.coder import abilities
from reconciler.coder.rows import beyond, names_of
from reconciler.coder.server import Row, segment
from reconciler.coder.text import sanitize, trim
from reconciler.kinds.checks import over_limit
from reconciler.kinds.newer import lost_with, marked
from reconciler.kinds.prompts import oversize, text_cautions
from reconciler.resources.change import Change
from reconciler.resources.fields import TEXT
from reconciler.resources.finding import Finding, interim, lasting, needs_name, note
from reconciler.resources.item import Found, Item
from reconciler.resources.kind import Kind, Stage
from reconciler.resources.live import Live
from reconciler.resources.naming import Naming
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Undeclared, Values
from reconciler.resources.spec import Spec, TextSpec, Trimmed, about

INSTRUCTIONS = "instructions"
MOST_PROJECTS = 100


class ProjectRow(TypedDict):
    id: str
    organization_id: str
    owner_id: str
    name: str
    description: NotRequired[str]
    icon: NotRequired[str]
    created_at: NotRequired[str]
    updated_at: NotRequired[str]


class InstructionsRow(TypedDict):
    instructions: str | None


class ProjectSpec(Spec):
    description: str = about("What the project is about.", "", max_length=1024)
    icon: Trimmed = about("The URL or path of an icon.", "", max_length=256)
    instructions: TextSpec | None = about("Told to the agent in each of the project's chats.")
    previously: Trimmed | None = about("Its earlier name, to rename it in place and keep its memories.")


class Projects(Kind):
    path = (ORGANIZATIONS, "*", "projects", "*")
    description = "Projects of the token's user, by name. Early access. One that is left out is never deleted."
    spec = ProjectSpec
    fields = {INSTRUCTIONS: TEXT}
    text_block = (INSTRUCTIONS,)
    key_field = "name"
    undeclared = Undeclared.KEPT
    personal = True
    vital = ()
    families = (abilities.PROJECTS,)
    naming = Naming(trim)
    details = (INSTRUCTIONS,)

    @override
    def declared(self, key: str, spec: ProjectSpec) -> Values:
        if not 1 <= len(trim(key)) <= 64:
            raise ValueError("a project's name takes 1 to 64 characters.")
        text = sanitize(spec.instructions.text or "") if spec.instructions else ""
        return {"name": trim(key)} | super().declared(key, spec) | {INSTRUCTIONS: text}

    @override
    def defaults(self, key: str, values: Values) -> Values:
        return self._spec_defaults | {"name": key, INSTRUCTIONS: ""}

    @override
    def block(self, key: str, values: Values) -> Values:
        block: Values = super().block(key, values)
        return block | {INSTRUCTIONS: {"text": block[INSTRUCTIONS]}} if INSTRUCTIONS in block else block

    @override
    def text_file(self, address: Address) -> Address:
        return (*address, "instructions.md")

    @override
    def check(self, item: Item, outlook: Outlook) -> Iterable[Finding]:
        return text_cautions(item.values.get(INSTRUCTIONS, ""))

    def _own(self, live: Live) -> list[ProjectRow]:
        url = live.server.route_or_oldest(abilities.PROJECTS)
        live.server.get_feature(url, "a Coder with Projects, which 2.36 and 2.37 lack")
        rows = live.server.shaped_rows(ProjectRow, url, "a project")
        return [row for row in rows if row["owner_id"] == live.server.me()["id"]]

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return [live.server.route_or_oldest(abilities.PROJECTS)]

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        rows = [row for row in self._own(live) if row["organization_id"] == live.organization(section.address).id]
        items = [self._parse((*section.address, row["name"]), row) for row in rows]
        names = Counter(item.key for item in items)
        remarks = ("Several projects have this name. Rename one in the dashboard.",)
        items = [replace(item, foreign=True, remarks=remarks) if names[item.key] > 1 else item for item in items]
        return sorted(items, key=lambda item: item.key)

    def _parse(self, address: Address, row: Mapping[str, Any]) -> Found:
        values = {name: row.get(name) or "" for name in ("name", "description", "icon")}
        item = Found(self, address, values, id=row["id"], facts=row)
        return marked(item, fields=beyond(row, names_of(ProjectRow)))

    def _list_url(self, live: Live, address: Address) -> str:
        prefix = live.server.route_or_oldest(abilities.PROJECTS).removesuffix("/chats/projects")
        return f"{prefix}/organizations/{segment(live.organization(address).id)}/chats/projects"

    def url(self, live: Live, item: Found) -> str:
        return f"{self._list_url(live, item.address)}/{segment(item.id)}"

    @override
    def read_details(self, live: Live, item: Found, wanted: Values | None) -> Found:
        try:
            answer = live.server.get(f"{self.url(live, item)}/instructions")
            text = live.server.shaped(InstructionsRow, answer, "a project")["instructions"] or ""
        except CoderError as error:
            if error.status != 404 or not error.reason or (wanted and wanted.get(INSTRUCTIONS)):
                raise
            text = ""  # an early server has projects and no instructions
        return replace(item, values=item.values | {INSTRUCTIONS: text})

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        yield from lost_with(change)
        if change.action == "delete":
            yield note("Its instructions, skills and memories go with it, those that agents wrote too.")
            yield lasting("which chats were in deleted projects")
            yield needs_name("it would delete what agents learned")
        elif change.action == "create" and change.after[INSTRUCTIONS]:
            yield interim(change.address, instructions="")

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        yield from over_limit(change, live, MOST_PROJECTS, "projects", lambda: self._own(live))
        if change.touches(INSTRUCTIONS) and change.after[INSTRUCTIONS]:
            yield from oversize(live, change.after[INSTRUCTIONS])

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.MAKE_ROOM if change.action == "delete" else Stage.FOUNDATIONS

    @override
    def update(self, live: Live, change: Change) -> Found:
        body = change.wire(INSTRUCTIONS)
        if not change.have:
            row = live.send("POST", self._list_url(live, change.address), body)
        else:
            row = live.send("PATCH", self.url(live, change.have), body) if body else change.have.facts
        item = self._parse(change.address, row)
        url, text = f"{self.url(live, item)}/instructions", change.after[INSTRUCTIONS]
        if text and change.touches(INSTRUCTIONS):
            text = live.send("PUT", url, {INSTRUCTIONS: text})[INSTRUCTIONS]
        elif change.have and change.touches(INSTRUCTIONS):
            live.send("DELETE", url)
        return replace(item, values=item.values | {INSTRUCTIONS: text})

    @override
    def delete(self, live: Live, item: Found) -> None:
        live.remove(self.url(live, item))


PROJECTS = Projects()


class InProject(Kind):
    """A collection that a project holds."""

    personal = True
    parent = PROJECTS
    families = PROJECTS.families

    def list_url(self, live: Live, address: Address) -> str:
        """Empty while the project does not exist."""
        project = live.find(PROJECTS, address[: len(PROJECTS.path)])
        return f"{PROJECTS.url(live, project)}/{self.path[-2]}" if project and not project.foreign else ""

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return filter(None, [self.list_url(live, section.address)])

    def rows(self, live: Live, section: Section) -> list[Row]:
        url = self.list_url(live, section.address)
        try:
            return live.server.rows(url) if url else []
        except CoderError as error:
            if error.status == 404 and error.reason:
                raise live.server.unsupported(f"a Coder whose projects have {self.path[-2]}") from None
            raise
