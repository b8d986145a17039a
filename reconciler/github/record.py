"""The last commit applied to an environment, kept as a signed GitHub deployment.

A pull request can edit its workflow and so write any tag, status or deployment as the same bot that we are.
What it cannot get is a secret of an environment that is limited to the default branch.
"""

import hmac
import json
import time
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from reconciler.base.errors import ReconcilerError
from reconciler.coder.credentials import find_credentials
from reconciler.config.desired import Desired
from reconciler.github.api import Row
from reconciler.github.job import Job

NOTHING_YET = "0" * 40
SHORTEST_KEY = 32
_WHERE = {"task": "reconciler:applied", "environment": "reconciler-record"}
_CLOCK_SKEW = 24 * 3600
_BY_HAND = (
    "Run the apply workflow by hand once, with `base` set to the last commit applied, or the nearest one left. "
    "That forgets which merges were held, so a new secret in one of them will need `rotate`."
)


class Base(NamedTuple):
    commit: str
    behind: dict[str, list[str]]


class Record(NamedTuple):
    time: int
    """Signed, and later than that of the record before, so a copy of an old record is still old."""
    commit: str
    config: str
    environment: str | None
    url: str
    behind: dict[str, list[str]]
    """The addresses that were held back while git changed them, by `Behind.since`."""


class Records:
    def __init__(self, job: Job, desired: Desired) -> None:
        self.job, self.desired = job, desired
        self.config = job.in_repository(job.config)
        self._key = job.input("record-key").encode()
        if len(self._key) < SHORTEST_KEY:
            raise ReconcilerError(
                f"`record-key` needs a secret of {SHORTEST_KEY} or more characters, to sign which commit was applied. "
                "Make one with `openssl rand -hex 32`, and store it as APPLY_RECORD_KEY in the GitHub environment."
            )
        self.url = find_credentials(desired.url).url
        self._tracked = set(job.git("ls-files", "-z").split("\0"))
        self.unverified = 0
        """Records that claim to be ours, and lack this key's signature."""
        self.last = self._find()

    def _find(self) -> Record | None:
        newest: Record | None = None
        for row in self.job.api.rows("deployments", **_WHERE):
            if newest and datetime.fromisoformat(row["created_at"]).timestamp() < newest.time - _CLOCK_SKEW:
                break  # the newest come first, and none was signed after it was stored
            record = _claim(row)
            if not record or not self._is_about_us(record):
                continue
            if not hmac.compare_digest(json.dumps(row["payload"].get("signature")), json.dumps(self._sign(record))):
                self.unverified += 1
            elif not newest or _precedence(record, self.config) > _precedence(newest, self.config):
                newest = record
        return newest

    def _is_about_us(self, record: Record) -> bool:
        """An environment may have been renamed or given another URL, and the file may have been moved."""
        same = record.environment == self.desired.environment or record.url == self.url
        return same and (record.config == self.config or record.config not in self._tracked)

    def _sign(self, record: Record) -> str:
        return hmac.new(self._key, json.dumps(record, sort_keys=True).encode(), "sha256").hexdigest()

    def applied(self) -> Base | None:
        """The recorded commits, fetched. None if there has been no apply."""
        if not self.last:
            if self.unverified:
                raise ReconcilerError(f"No record of an earlier apply is signed with this `record-key`. {_BY_HAND}")
            return None
        older = (commit for since in self.last.behind for commit in since.split(".."))
        for commit in {self.last.commit, *older} - {NOTHING_YET}:
            try:
                self.job.git.commit_of(commit)
            except ReconcilerError as error:
                raise ReconcilerError(
                    f"{commit} was applied last, and cannot be fetched. {error}\n{_BY_HAND}"
                ) from None
        return Base(self.last.commit, self.last.behind)

    def given(self, ref: str) -> Base:
        """A base named by hand. If it is the recorded one, what was held stays held."""
        commit = ref if ref == NOTHING_YET else self.job.git.commit_of(ref)
        with suppress(ReconcilerError):  # naming a base is the way out when the record cannot be used
            if (applied := self.applied()) and applied.commit == commit:
                return applied
        return Base(commit, {})

    def add(self, applied: Base) -> None:
        commit, behind = applied
        now = max(int(time.time()), self.last.time + 1 if self.last else 0)
        record = Record(now, commit, self.config, self.desired.environment, self.url, behind)
        if self.last and self.last._replace(time=now) == record:
            return
        fields = {
            "ref": commit,
            "payload": record._asdict() | {"signature": self._sign(record)},
            "description": f"Applied {self.job.subject(record.environment)}"[:140],
            "auto_merge": False,
            "required_contexts": [],
        }
        made = self.job.api.call("POST", "deployments", _WHERE | fields)
        status = {"state": "success", "log_url": self.job.run_url, "auto_inactive": False}
        self.job.api.call("POST", f"deployments/{made['id']}/statuses", status)


def _precedence(record: Record, config: str) -> tuple[int, bool]:
    return record.time, record.config == config


def _claim(row: Row) -> Record | None:
    """What a deployment says of itself. Anyone who can push may have written it."""
    payload = row["payload"]
    if isinstance(payload, dict) and isinstance(payload.get("config"), str):
        return Record._make(map(payload.get, Record._fields))
    return None
