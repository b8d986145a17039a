"""Reads version 1 of the record: one commit, and the objects that were held, by `APPLIED..HELD`."""

from typing import Any

from reconciler.base.address import Address, parse_address
from reconciler.config.desired import Desired
from reconciler.config.history import load_commit, load_history
from reconciler.engine.lineage import History, trace
from reconciler.engine.record import Entry, Record
from reconciler.github.api import Row


def signed_form(payload: Row) -> list[Any]:
    return [payload.get(name) for name in ("time", "commit", "config", "environment", "url", "behind")]


def upgraded(key: bytes, payload: Row, desired: Desired) -> Record:
    """Each held object gets the last commit that it was brought to as its base."""
    commit = payload["commit"]
    file, entries, present = load_commit(desired, commit), [], list[Address]()
    for since, names in payload["behind"].items():
        applied, held = since.partition("..")[0], set(map(parse_address, names))
        base = trace(History(applied, load_history(desired, applied, commit)), file, {})
        for lineage in (lineage for group in base.sections.values() for lineage in group if lineage.address in held):
            item = lineage.versions[0].item
            entries.append(
                Entry(lineage.address if lineage.declared else None, [(applied, item.address) if item else None])
            )
        present += held.intersection(file.absent)
    return Record(key, commit, entries=entries, present=present)
