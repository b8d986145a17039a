"""`plan`. Its client cannot write."""

from pathlib import Path

from reconciler.config.desired import Desired
from reconciler.engine.diff import check_flags, diff
from reconciler.engine.hold import hold
from reconciler.engine.observe import Observation, observe
from reconciler.engine.plan import Options, Plan
from reconciler.engine.review import review
from reconciler.operations.connection import Connection
lazy from reconciler.engine.lineage import History
lazy from reconciler.engine.saved import save, write_plan


def plan(
    desired: Desired, options: Options, connection: Connection, history: History | None = None, out: Path | None = None
) -> Plan:
    with connection.open(desired.url) as server:
        seen = observe(server, desired, options, history)
        made = plan_of(seen)
        if out:
            write_plan(save(seen, made), out)
    return made


def plan_of(seen: Observation) -> Plan:
    check_flags(seen)
    return review(seen, hold(seen, diff(seen)))
