"""The record of what was applied: a commit, and the objects whose base is another. It holds no value."""

import hmac
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reconciler.base.address import Address
from reconciler.base.errors import ReconcilerError
from reconciler.config.desired import NOTHING_YET

FORMAT_VERSION = 2
SHORTEST_KEY = 32


Places = Sequence[tuple[str, Address] | None]
"""The commit and address of an object as last applied, then as writes since may have left it, or None if undeclared."""


class Sent(NamedTuple):
    """Keyed digests for one field that takes variables."""

    value: str
    """Of what was sent. Empty while a write may or may not have replaced it."""
    seen: str
    """Of what Coder then reported."""


class Entry(NamedTuple):
    """What the record's commit does not say about one object."""

    address: Address | None
    """In that commit. None if it no longer declares the object."""
    bases: Places = ()
    """Empty if its base is the record's commit."""
    secrets: Mapping[str, Sent] = frozendict()
    interim: Mapping[str, Sequence[str]] = frozendict()
    """From the digest of values that a stopped write may have left, to their fields."""
    covered: Mapping[str, Places] = frozendict()
    """For the key "*": the id of each live object that it has stood for, with that object's bases."""
    holder: Address | None = None
    """With no `address`: the object that it lies in, as that commit names it."""


@dataclass(frozen=True)
class Record:
    key: bytes = field(repr=False)
    commit: str = NOTHING_YET
    deployment: str = ""
    """Coder's id for it. Empty until a run has asked."""
    entries: Sequence[Entry] = ()
    present: Sequence[Address] = ()
    """Those under the commit's `absent` that are not deleted yet."""
    probed: Mapping[str, str] = frozendict()
    """Models that have passed a probe, by address."""

    @property
    def older_commits(self) -> set[str]:
        every = (places for entry in self.entries for places in (entry.bases, *entry.covered.values()))
        return {place[0] for places in every for place in places if place} - {self.commit}

    def digest(self, value: object) -> str:
        return sign(self.key, ["value", value])[:16]


def sign(key: bytes, data: object) -> str:
    return hmac.new(key, json.dumps(data, sort_keys=True).encode(), "sha256").hexdigest()


def is_signed(key: bytes, data: object, signature: object) -> bool:
    return hmac.compare_digest(json.dumps(signature), json.dumps(sign(key, data)))


def encode(record: Record) -> dict[str, Any]:
    objects = ({name: part for name, part in entry._asdict().items() if part} for entry in record.entries)
    return {
        "format_version": FORMAT_VERSION,
        "deployment": record.deployment,
        "commit": record.commit,
        "objects": list(objects),
        "present": list(record.present),
        "probed": dict(record.probed),
    }


def decode(key: bytes, data: Mapping[str, Any]) -> Record:
    """For data whose signature is checked, and which `encode` therefore made."""
    if data["format_version"] != FORMAT_VERSION:
        raise ReconcilerError("The record was written by a newer release. Upgrade reconciler.")
    entries = [
        Entry(
            tuple(row["address"]) if "address" in row else None,
            _places(row.get("bases", ())),
            {name: Sent(*digests) for name, digests in row.get("secrets", {}).items()},
            row.get("interim", {}),
            {id_: _places(places) for id_, places in row.get("covered", {}).items()},
            tuple(row["holder"]) if "holder" in row else None,
        )
        for row in data["objects"]
    ]
    return Record(key, data["commit"], data["deployment"], entries, list(map(tuple, data["present"])), data["probed"])


def _places(rows: Sequence[Any]) -> Places:
    return [row and (row[0], tuple(row[1])) for row in rows]
