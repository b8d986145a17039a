"""A plan that somebody agreed to, as data with no secret, and the check that it still holds."""

import hashlib
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from reconciler.base.address import format_address
from reconciler.base.errors import ReconcilerError
from reconciler.base.redact import known_variables
from reconciler.base.variables import protect_values
from reconciler.base.words import listed
from reconciler.base.writing import write_private
from reconciler.coder.server import Server
from reconciler.config import limits
from reconciler.config.dump import document
from reconciler.config.load import load_document
from reconciler.engine.compare import creation, field_change
from reconciler.engine.diff import Diff
from reconciler.engine.freshness import contents, other_server, stale
from reconciler.engine.observe import Observation, observe
from reconciler.engine.plan import Options, Plan
from reconciler.engine.review import review
from reconciler.kinds.registry import child_sections
from reconciler.resources.change import Change
from reconciler.resources.item import Declared, Found, Item
from reconciler.resources.kind import kind_of
from reconciler.resources.live import Live
from reconciler.resources.spec import Spec, about, required

MARK = "reconciler plan"
FORMAT_VERSION = 1
MOST_BYTES = 64 * limits.MIB


class SavedField(Spec):
    resend: bool = required("As in `FieldChange`.")
    forced: bool = required("Likewise.")
    renewed: bool = about("Likewise.", False)


class SavedChange(Spec):
    address: list[str] = required("The object.")
    action: str = required("create, update or delete.")
    fields: dict[str, SavedField] = required("Those to write.")
    id: str | None = required("The live object's, or null if it did not exist.")
    digests: dict[str, str] = required("Of each live value.")


class SavedPlan(Spec):
    type: str = required("What marks the file as a plan.")
    format_version: int = required("Of this format.")
    file: str = required("The configuration's name.")
    environment: str | None = required("The one that was planned.")
    url: str = required("The deployment.")
    deployment_id: str = required("Coder's id for it.")
    server_version: str = required("Its version.")
    user: str | None = required("Whose projects and personal skills these are.")
    destroy: bool = required("Whether it goes back to Coder's defaults.")
    document: dict[str, Any] = required("The merged configuration.")
    changes: list[SavedChange] = required("What was agreed.")
    variables: list[str] = about("Those whose values the plan hid, also for its base or another environment.", [])


def _digests(live: Live, item: Found | None, *, deleting: bool) -> dict[str, str]:
    """Enough to notice an edit, and too short to give a value away."""
    values = item.values if item else {}
    if item and deleting and child_sections(item):
        values = values | {"contents": contents(live, item)}
    canonical = {
        name: sorted(v) if item and item.kind.field(name).style == "names" else v for name, v in values.items()
    }
    return {
        name: hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
        for name, value in canonical.items()
    }


def save(seen: Observation, plan: Plan) -> SavedPlan:
    server = seen.live.server
    # A rename that only the base showed is written out, so that the saved plan needs no git.
    renamed = {
        change.address: old
        for change in plan.writes
        if change.want and change.have and (old := _identity(change.have)) != _identity(change.want)
    }
    sections = {
        section: [replace(item, previously=renamed.get(item.address, item.previously)) for item in items]
        for section, items in seen.desired.sections.items()
    }
    # As stored, whatever the file wants: a text that is as good as the wanted one is otherwise read as that.
    stored = iter(seen.live.completed((c.have, dict.fromkeys(c.before)) for c in plan.writes if c.have))
    return SavedPlan(
        type=MARK,
        format_version=FORMAT_VERSION,
        file=plan.file,
        environment=plan.environment,
        url=server.client.url,
        deployment_id=server.deployment_id(),
        server_version=plan.server_version or "",
        user=plan.owner,
        destroy=plan.options.destroy,
        variables=known_variables(),
        document=document(replace(seen.desired, sections=sections)),
        changes=[
            SavedChange(
                address=list(change.address),
                action=change.action,
                fields={
                    name: SavedField(resend=f.resend, forced=f.forced, renewed=f.renewed)
                    for name, f in change.fields.items()
                },
                id=change.have.id if change.have else None,
                digests=_digests(seen.live, change.have and next(stored), deleting=not change.want),
            )
            for change in plan.writes
        ],
    )


def _identity(item: Item) -> Any:
    return kind_of(item).naming.identity(item)


def write_plan(saved: SavedPlan, path: Path) -> None:
    if os.path.lexists(path) and not _may_be_replaced(path):
        raise ReconcilerError(f"{path} exists and is not a saved plan, so it is not overwritten.")
    write_private(path, json.dumps(saved.dump(), indent=1, ensure_ascii=False) + "\n")


def _may_be_replaced(path: Path) -> bool:
    """An earlier plan, or an empty file such as mktemp makes. Never a link, a pipe or a device."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as existing:
        start = existing.read(64)
    return not start or f'"type": "{MARK}"'.encode() in start


def read_plan(path: Path) -> SavedPlan:
    if path.stat().st_size > MOST_BYTES:
        raise ReconcilerError(f"{path} is past the limit of {MOST_BYTES // limits.MIB} MiB for a saved plan.")
    try:
        data = json.loads(path.read_bytes())
        if data["type"] == MARK and data["format_version"] != FORMAT_VERSION:
            raise ReconcilerError(f"{path} was saved by a newer release. Upgrade reconciler, or plan again.")
        return SavedPlan.parse(data)
    except ValueError, LookupError, TypeError, RecursionError:
        raise ReconcilerError(
            f"{path} is not a saved plan, or is damaged. Make one with `plan --out`; name a configuration with -c."
        ) from None


def resume(saved: SavedPlan, server: Server) -> tuple[Observation, Plan]:
    """Plans exactly the saved changes against the server as it is now, or says what has changed."""
    if reasons := list(other_server(server, saved.deployment_id, saved.server_version)):
        raise stale(reasons)
    protect_values(saved.variables, ())
    desired = replace(load_document(saved.document, saved.file), environment=saved.environment)
    if not saved.changes:
        desired = replace(desired, sections={}, absent=[])
    targets = tuple(format_address(tuple(change.address)) for change in saved.changes)
    seen = observe(server, desired, Options(targets, destroy=saved.destroy, writing=True))
    if any(section.kind.personal for section in seen.sections) and (user := server.me()["username"]) != saved.user:
        raise stale([f"It is for the projects and skills of {saved.user}, and this token is {user}'s."])

    pairs = [seen.pairs.get(tuple(change.address), (None, None))[:2] for change in saved.changes]
    compared = ((have, dict.fromkeys(c.digests)) for c, (_, have) in zip(saved.changes, pairs, strict=True) if have)
    whole = iter(seen.live.completed(compared))
    found = [(c, want, have and next(whole)) for c, (want, have) in zip(saved.changes, pairs, strict=True)]
    if reasons := [reason for entry in found if (reason := _what_changed(seen.live, *entry))]:
        raise stale(reasons)
    return seen, review(seen, Diff([_rebuild(*entry) for entry in found]))


def _what_changed(live: Live, saved: SavedChange, want: Declared | None, have: Found | None) -> str:
    name = format_address(tuple(saved.address))
    if (have and have.id) != saved.id:
        return f"{name} was {'created' if saved.id is None else 'replaced' if have else 'deleted'} since."
    digests = _digests(live, have, deleting=not want)
    if edited := [field for field, digest in saved.digests.items() if digests.get(field) != digest]:
        return f"{name} was edited since: {listed(edited)}."
    action = "delete" if not want else "update" if have else "create"
    if (
        action != saved.action
        or not (want or have)
        or not saved.fields.keys() <= (want.values.keys() if want else set())
    ):
        return f"{name} no longer needs the same change."
    return ""


def _rebuild(saved: SavedChange, want: Declared | None, have: Found | None) -> Change:
    if not (want and have):
        return creation(want) if want else Change(None, have)
    fields = {name: field_change(want, have, name)._replace(**vars(field)) for name, field in saved.fields.items()}
    return Change(want, have, fields)
