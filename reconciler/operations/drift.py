"""`drift`. Its client cannot write."""

from datetime import UTC, datetime, timedelta

from reconciler.base.errors import CoderError
from reconciler.base.threads import together
from reconciler.coder.server import Server, segment
from reconciler.config.desired import Desired
from reconciler.engine.observe import observe
from reconciler.engine.plan import Note, Options, Plan
from reconciler.operations.connection import Connection
from reconciler.operations.plan import plan_of
lazy from reconciler.engine.lineage import History

EXPIRY_WARNING = timedelta(days=3)


def drift(desired: Desired, targets: tuple[str, ...], connection: Connection, history: History | None = None) -> Plan:
    options = Options(targets, drift=True)
    with connection.open(desired.url) as server:
        answers = together(lambda: plan_of(observe(server, desired, options, history)), lambda: _token_expiry(server))
    found: Plan = answers[0]
    expires = answers[1]
    if not expires or expires - datetime.now(UTC) >= EXPIRY_WARNING:
        return found
    when = f"{expires.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    warning = Note("", f"The token expires at {when}. Replace it, or this check will fail.")
    return found._replace(token_expires=when, warnings=[*found.warnings, warning])


def _token_expiry(server: Server) -> datetime | None:
    """None where the token may not read its own record, and for a login's session, which use renews."""
    if not server.client.token_id:
        return None
    try:
        key = server.get(f"/api/v2/users/me/keys/{segment(server.client.token_id)}")
    except CoderError:
        return None
    return datetime.fromisoformat(key["expires_at"]) if key.get("login_type", "token") == "token" else None
