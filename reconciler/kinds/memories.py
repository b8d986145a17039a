"""Memories that seed a project. Agents write to the same list, so one that is left out is never touched."""

import re
from collections.abc import Iterable
from typing import TypedDict, override

from reconciler.coder.server import Row, segment
from reconciler.coder.text import byte_size, one_line, sanitize, trim
from reconciler.kinds.checks import over_limit
from reconciler.kinds.projects import PROJECTS, InProject
from reconciler.resources.change import Change
from reconciler.resources.fields import TEXT
from reconciler.resources.finding import Finding, interim
from reconciler.resources.item import Found
from reconciler.resources.kind import Stage
from reconciler.resources.live import Live
from reconciler.resources.naming import Naming
from reconciler.resources.outlook import Outlook
from reconciler.resources.shape import Section, Undeclared, Values
from reconciler.resources.spec import Spec, required

MOST_MEMORIES = 200


class MemoryRow(TypedDict):
    id: str
    name: str
    description: str
    body: str


class MemorySpec(Spec):
    description: str = required("One line of up to 150 characters, which the agent always sees.")
    body: str = required("Up to 8,192 bytes, which the agent fetches when it needs them.")


class Memories(InProject):
    path = (*PROJECTS.path, "memories", "*")
    description = "Memories to seed the project with, by name. Those that agents write are unmanaged."
    spec = MemorySpec
    fields = {"body": TEXT}
    undeclared = Undeclared.KEPT
    naming = Naming(lambda key: trim(key).lower())

    @override
    def declared(self, key: str, spec: MemorySpec) -> Values:
        description, body = one_line(spec.description), sanitize(spec.body)
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", self.naming.fold(key)):
            raise ValueError("a memory's name takes up to 64 letters, digits, hyphens and underscores.")
        if not 1 <= len(description) <= 150:
            raise ValueError(f"`description` takes 1 to 150 characters, and has {len(description)}.")
        if not 1 <= byte_size(body) <= 8192:
            raise ValueError(f"`body` takes 1 to 8,192 bytes, and has {byte_size(body):,} once sanitized.")
        return {"description": description, "body": body}

    @override
    def read(self, live: Live, section: Section) -> list[Found]:
        return [self._parse(live, section, row) for row in self.rows(live, section)]

    def _parse(self, live: Live, section: Section, answer: Row, key: str = "") -> Found:
        row = live.server.shaped(MemoryRow, answer, "a memory")
        values = {"description": row["description"], "body": row["body"]}
        return Found(self, (*section.address, key or row["name"]), values, id=row["id"])

    @override
    def consequences(self, change: Change, outlook: Outlook) -> Iterable[Finding]:
        return [interim(change.address)] if change.action == "update" else []

    @override
    def review(self, change: Change, live: Live) -> Iterable[Finding]:
        return over_limit(change, live, MOST_MEMORIES, "memories")

    @override
    def stage(self, live: Live, change: Change) -> Stage:
        return Stage.MAKE_ROOM if change.action == "delete" else Stage.OBJECTS

    @override
    def update(self, live: Live, change: Change) -> Found:
        if change.have:  # Coder cannot edit a memory
            self.delete(live, change.have)
        row = live.send(
            "POST",
            self.list_url(live, change.address),
            change.after | {"name": change.item.key},
            guarded=not change.have,
        )
        return self._parse(live, change.item.section, row, change.item.key)

    @override
    def delete(self, live: Live, item: Found) -> None:
        live.remove(f"{self.list_url(live, item.address)}/{segment(item.id)}")


MEMORIES = Memories()
