"""Our comments and issues. Each opens with a marker, and counts only if our own account wrote it."""

import hashlib
import json
from collections.abc import Iterable, Sequence

from reconciler.engine.plan import Plan
from reconciler.github.api import Row
from reconciler.github.job import Job
from reconciler.render.markdown import render_plan

BODY_LIMIT = 65_000  # in bytes, and so under GitHub's 65,536 characters


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def body(job: Job, opening: Sequence[str], plan: Plan, closing: Sequence[str] = ()) -> str:
    """The plan gets the room that the other paragraphs leave."""
    room = BODY_LIMIT - sum(len(paragraph.encode()) + 2 for paragraph in (*opening, *closing))
    shown = render_plan(plan, room, f"The rest is in [the job summary]({job.run_url}).")
    return "\n\n".join(filter(None, [*opening, shown, *closing]))


class Posts:
    """Those of one kind about the job's file. A run with targets sees only a part, so it keeps its own."""

    def __init__(self, job: Job, kind: str, config: str = "") -> None:
        self.job = job
        self.author = job.input("github-user")
        self._prefix = f"<!-- reconciler {kind} {digest(config or job.in_repository(job.config), job.targets)} "

    def marker(self, environment: str | None) -> str:
        return f"{self._prefix}{digest(environment)} -->"

    def among(self, rows: Iterable[Row]) -> dict[str, list[Row]]:
        """By marker, oldest first."""
        found: dict[str, list[Row]] = {}
        for row in sorted(rows, key=lambda row: row["id"]):
            if self._is_by_us(row) and (row["body"] or "").startswith(self._prefix):
                found.setdefault(row["body"].splitlines()[0], []).append(row)
        return found

    def create(self, path: str, fields: Row) -> Row:
        row = self.job.api.call("POST", path, fields)
        if not self._is_by_us(row):
            login = row["user"]["login"]
            self.job.annotate("warning", f"Set `github-user: {login}`, or each run will post this again.")
        return row

    def _is_by_us(self, row: Row) -> bool:
        return bool(row["user"] and row["user"]["login"].lower() == self.author.lower())
