"""`plan` and `apply` of a backup."""

from pathlib import Path

from reconciler.engine.plan import Options, Plan
from reconciler.engine.review import review
from reconciler.engine.undo.restore import open_backup, plan_restore
from reconciler.operations.apply import Applied, carry_out
from reconciler.operations.connection import Connection
from reconciler.render.output import Output


def plan_undo(path: Path, options: Options, connection: Connection) -> Plan:
    backup = open_backup(path)
    with connection.open(backup.url) as server:
        return review(*plan_restore(backup, server, options))


def undo(path: Path, options: Options, connection: Connection, output: Output) -> Applied:
    backup = open_backup(path)
    with connection.open(backup.url, writable=True) as server:
        seen, found = plan_restore(backup, server, options._replace(writing=True))
        return carry_out(seen, review(seen, found), output, found)
