"""The record of what was applied to an environment, kept in signed GitHub deployments.

A pull request can edit its workflow and so write any tag, status or deployment as the same bot that we are.
What it cannot get is a secret of an environment that is limited to the default branch.
"""

import base64
import json
import secrets
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import batched
from typing import NamedTuple

from reconciler.base.errors import ReconcilerError
from reconciler.coder.credentials import find_credentials
from reconciler.config.desired import NOTHING_YET, Desired
from reconciler.engine.record import Record, decode, encode, is_signed, sign
from reconciler.github.api import Row
from reconciler.github.job import Job
from reconciler.operations.history import record_key
lazy from reconciler.github.record_v1 import signed_form, upgraded

PART_SIZE = 12_000  # GitHub refuses a payload past 16,383 characters, and the names beside the data take some
_WHERE = {"task": "reconciler:applied", "environment": "reconciler-record"}
_CLOCK_SKEW = 24 * 3600
_BY_HAND = "Run the apply workflow by hand once, with `base` set to the last commit applied, or the nearest one left."


class Forged(ReconcilerError):
    """There are records, and this key signed none of them."""


class StoredRecord(NamedTuple):
    time: int
    """Signed, and later than that of the record before, so a copy of an old record is still old."""
    config: str
    environment: str | None
    payloads: list[Row]


class Records:
    def __init__(self, job: Job, desired: Desired) -> None:
        self.job, self.desired = job, desired
        self.config = job.in_repository(job.config)
        self._key = record_key(job.input("record-key"), "`record-key`")
        self._url = find_credentials(desired.url).url
        self._time, self._kept = 0, ""
        self.last: StoredRecord | None = None
        """What `read` found."""
        self.current: Record | None = None
        """What `keep` was last given."""

    def fresh(self, commit: str) -> Record:
        return Record(self._key, commit)

    def read(self, base: str = "") -> Record | None:
        """With its commits fetched. None if there has been no apply. A `base` starts it afresh."""
        if not base:
            return self._read()
        with suppress(Forged):  # naming a base is the way out when the key has changed
            self._time = last.time if (last := self._find()) else 0
        return self.fresh(base if base == NOTHING_YET else self.job.git.commit_of(base))

    def _read(self) -> Record | None:
        self.last = self._find()
        if not self.last:
            return None
        self._time, first = self.last.time, self.last.payloads[0]
        if "data" not in first:
            self._fetch({first["commit"], *(commit for since in first["behind"] for commit in since.split(".."))})
            return upgraded(self._key, first, self.desired)
        packed = "".join(payload["data"] for payload in self.last.payloads)
        record = decode(self._key, json.loads(zlib.decompress(base64.b64decode(packed))))
        self._fetch({record.commit, *record.older_commits})
        if (first["config"], first["environment"], first["url"]) == (self.config, self.desired.environment, self._url):
            self._kept = packed
        return record

    def _fetch(self, commits: set[str]) -> None:
        for commit in commits - {NOTHING_YET}:
            try:
                self.job.git.commit_of(commit)
            except ReconcilerError as error:
                raise ReconcilerError(f"{commit} was applied, and cannot be fetched. {error}\n{_BY_HAND}") from None

    def _find(self) -> StoredRecord | None:
        """The newest one of which every part is stored."""
        newest, forged = None, False
        parts: dict[str, dict[int, Row]] = {}
        for stored_at, payload in self._claims():
            if newest and stored_at < newest.time - _CLOCK_SKEW:
                break  # the newest come first, and none was signed after it was stored
            signature = payload.pop("signature", None)
            if not is_signed(self._key, payload if "data" in payload else signed_form(payload), signature):
                forged = True
                continue
            found = parts.setdefault(payload.get("run") or json.dumps(payload), {})
            found[payload.get("part", 1)] = payload
            stored = StoredRecord(
                payload["time"], payload["config"], payload["environment"], [found[n] for n in sorted(found)]
            )
            if len(found) == payload.get("parts", 1) and (not newest or self._rank(stored) > self._rank(newest)):
                newest = stored
        if forged and not newest:
            raise Forged(f"No record of an earlier apply is signed with this `record-key`. {_BY_HAND}")
        return newest

    def _rank(self, stored: StoredRecord) -> tuple[int, bool]:
        return stored.time, stored.config == self.config

    def _claims(self) -> Iterator[tuple[float, Row]]:
        """Anyone who can push may have written these. The environment's name or URL, or the file's, may be older."""
        tracked = set(self.job.git("ls-files", "-z").split("\0"))
        for row in self.job.api.rows("deployments", **_WHERE):
            payload = row["payload"]
            if isinstance(payload, dict) and isinstance(config := payload.get("config"), str):
                same = payload.get("environment") == self.desired.environment or payload.get("url") == self._url
                if same and (config == self.config or config not in tracked):
                    yield datetime.fromisoformat(row["created_at"]).timestamp(), payload

    def keep(self, record: Record) -> None:
        self.current = record
        packed = base64.b64encode(zlib.compress(json.dumps(encode(record)).encode(), 9)).decode()
        if packed == self._kept:
            return
        self._time, environment = max(int(time.time()), self._time + 1), self.desired.environment
        parts = ["".join(part) for part in batched(packed, PART_SIZE, strict=False)]
        common = {"time": self._time, "config": self.config, "environment": environment, "url": self._url}
        common |= {"commit": record.commit, "run": secrets.token_hex(8), "parts": len(parts)}
        for number, part in enumerate(parts, 1):
            payload = common | {"part": number, "data": part}
            fields = {
                "ref": record.commit,
                "payload": payload | {"signature": sign(self._key, payload)},
                "description": f"The record of {self.job.subject(environment)}"[:140],
                "auto_merge": False,
                "required_contexts": [],
            }
            made = self.job.api.call("POST", "deployments", _WHERE | fields)
            status = {"state": "success", "log_url": self.job.run_url, "auto_inactive": False}
            self.job.api.call("POST", f"deployments/{made['id']}/statuses", status)
        self._kept = packed
