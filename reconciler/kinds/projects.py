"""The projects of the token's user. They are early access, and private to that user."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import override

from reconciler.base.address import ORGANIZATIONS, Address
from reconciler.base.errors import CoderError, Problem
from reconciler.coder import abilities
from reconciler.coder.server import Row, segment
from reconciler.coder.text import sanitize, trim
from reconciler.kinds.prompts import oversize, text_cautions
from reconciler.resources.fields import TEXT
from reconciler.resources.item import Change, Item, Section, Values
from reconciler.resources.kind import Kind, Stage, Undeclared
from reconciler.resources.live import Live
from reconciler.resources.spec import Spec, TextSpec, Trimmed, about

INSTRUCTIONS = "instructions"
MOST_PROJECTS = 100


class ProjectSpec(Spec):
    description: str = about("What the project is about.", "", max_length=1024)
    icon: Trimmed = about("The URL or path of an icon.", "", max_length=256)
    instructions: TextSpec | None = about("Told to the agent in each of the project's chats.")
    previously: Trimmed | None = about("Its earlier name, to rename it in place and keep its memories.")


def over_limit(changes: Sequence[Change], present: int, most: int, what: str) -> list[Problem]:
    created = [change for change in changes if change.action == "create"]
    total = present + len(created) - sum(change.action == "delete" for change in changes)
    return (
        [created[-1].item.problem(f"this would make {total} {what}; Coder allows {most}.")]
        if created and total > most
        else []
    )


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
    lost_on_delete = "which chats were in deleted projects"

    @override
    def fold(self, key: str) -> str:
        return trim(key)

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
    def block(self, item: Item) -> Values:
        block: Values = super().block(item)
        return block | {INSTRUCTIONS: {"text": block[INSTRUCTIONS]}} if INSTRUCTIONS in block else block

    @override
    def text_file(self, address: Address) -> Address:
        return (*address, "instructions.md")

    @override
    def cautions(self, values: Values) -> Iterable[str]:
        return text_cautions(values[INSTRUCTIONS])

    def _own(self, live: Live) -> list[Row]:
        [url] = abilities.PROJECTS.paths
        live.server.get_feature(url, "a Coder with Projects, which 2.36 and 2.37 lack")
        return [row for row in live.server.rows(url) if row["owner_id"] == live.server.me()["id"]]

    @override
    def sources(self, live: Live, section: Section) -> Iterable[str]:
        return abilities.PROJECTS.paths

    @override
    def read(self, live: Live, section: Section) -> list[Item]:
        rows = [row for row in self._own(live) if row["organization_id"] == live.organization(section.address).id]
        items = [self._parse((*section.address, row["name"]), row) for row in rows]
        names = Counter(item.key for item in items)
        for item in items:
            if names[item.key] > 1:
                item.foreign, item.remarks = True, ("Several projects have this name. Rename one in the dashboard.",)
        return sorted(items, key=lambda item: item.key)

    def _parse(self, address: Address, row: Row) -> Item:
        values = {name: row.get(name) or "" for name in ("name", "description", "icon")}
        return Item(self, address, values, id=row["id"], facts=row)

    def _list_url(self, live: Live, address: Address) -> str:
        return f"/api/experimental/organizations/{segment(live.organization(address).id)}/chats/projects"

    def url(self, live: Live, item: Item) -> str:
        return f"{self._list_url(live, item.address)}/{segment(item.id)}"

    @override
    def has_details(self, wanted: Values | None) -> bool:
        return True

    @override
    def read_details(self, live: Live, item: Item, wanted: Values | None) -> None:
        try:
            item.values[INSTRUCTIONS] = live.server.get(f"{self.url(live, item)}/instructions")[INSTRUCTIONS] or ""
        except CoderError as error:
            if error.status != 404 or not error.reason or (wanted and wanted.get(INSTRUCTIONS)):
                raise
            item.values[INSTRUCTIONS] = ""  # an early server has projects and no instructions

    @override
    def must_be_named(self, change: Change) -> str:
        return "it would delete what agents learned"

    @override
    def consequences(self, change: Change) -> Iterable[str]:
        if change.action == "delete":
            yield "Its instructions, skills and memories go with it, those that agents wrote too."

    @override
    def review(self, live: Live, section: Section, changes: Sequence[Change]) -> Iterable[Problem]:
        everywhere = [change for change in live.changes.values() if change.kind is self]
        yield from over_limit(everywhere, len(self._own(live)), MOST_PROJECTS, "projects")
        for change in changes:
            if change.touches(INSTRUCTIONS) and change.after[INSTRUCTIONS]:
                yield from map(change.item.problem, oversize(live, change.after[INSTRUCTIONS]))

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.MAKE_ROOM if change.action == "delete" else Stage.FOUNDATIONS

    @override
    def update(self, live: Live, change: Change) -> Item:
        body = self.wire(change, INSTRUCTIONS)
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
        item.values[INSTRUCTIONS] = text
        return item

    @override
    def delete(self, live: Live, item: Item) -> None:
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
