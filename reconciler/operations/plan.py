"""`plan` and `drift`. Their client cannot write."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from reconciler.base.errors import CoderError
from reconciler.base.threads import together
from reconciler.coder.server import Server, segment
from reconciler.config.desired import Behind, Desired, History
from reconciler.engine.plan import Note, Options, Plan
from reconciler.engine.planner import Planner
from reconciler.operations.connection import Connection
lazy from reconciler.config.history import load_history
lazy from reconciler.engine.offline import plan_offline
lazy from reconciler.engine.saved import save, write_plan

EXPIRY_WARNING = timedelta(days=3)


def history_of(desired: Desired, base: str | None, behind: Mapping[str, Sequence[str]] | None = None) -> History:
    """`behind` has the addresses that applies have held back, by `Behind.since`."""
    if base is None:
        return History()

    entries = []
    for since, names in (behind or {}).items():
        applied, held = since.split("..")
        older = load_history(desired, applied, held)
        # It may no longer be known as this deployment's file. Read as empty, it would let dashboard edits be lost.
        if older[0].sections:
            entries.append(Behind(since, names, older, load_history(desired, held, base)))
    return History(load_history(desired, base), entries)


def plan(
    desired: Desired, options: Options, connection: Connection, base: str | None = None, out: Path | None = None
) -> Plan:
    history = history_of(desired, base)
    with connection.open(desired.url) as server:
        planner = Planner(server, desired, options, history, base)
        planner.make()
        if out:
            write_plan(save(planner), out)
    return planner.plan


def plan_without_server(desired: Desired, options: Options, base: str) -> Plan:

    return plan_offline(desired, history_of(desired, base), base, options)


def drift(desired: Desired, targets: tuple[str, ...], connection: Connection, history: History | None = None) -> Plan:
    with connection.open(desired.url) as server:
        planner = Planner(server, desired, Options(targets, drift=True), history)
        _, expires = together(planner.make, lambda: _token_expiry(server))
    found = planner.plan
    if expires and expires - datetime.now(UTC) < EXPIRY_WARNING:
        found.token_expires = f"{expires.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        found.warnings.append(
            Note("", f"The token expires at {found.token_expires}. Replace it, or this check will fail.")
        )
    return found


def _token_expiry(server: Server) -> datetime | None:
    """None where the token may not read its own record, and for a login's session, which use renews."""
    if not server.client.token_id:
        return None
    try:
        key = server.get(f"/api/v2/users/me/keys/{segment(server.client.token_id)}")
    except CoderError:
        return None
    return datetime.fromisoformat(key["expires_at"]) if key.get("login_type", "token") == "token" else None
