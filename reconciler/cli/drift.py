from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.config.load import load
lazy from reconciler.operations.connection import Connection
lazy from reconciler.operations.drift import drift
lazy from reconciler.operations.history import chosen_history
lazy from reconciler.render.output import Output


@click.command("drift")
@options.config
@options.target
@options.record
@options.output_format
@options.connection
def command(
    config: Path,
    environment: str | None,
    targets: tuple[str, ...],
    record: Path | None,
    format_: str,
    verbose: bool,
    timeout: float,
) -> int:
    """Show what differs from git, and who changed it.

    Exits 2 if anything differs, or if a live object breaks a rule.

    \b
    Example:
      reconciler drift --env production
    """

    desired = load(config, environment)
    history = chosen_history(desired, None, record)[0] if record else None
    plan = drift(desired, targets, Connection(verbose, timeout), history)
    Output(format_).plan(plan)
    return 2 if plan.changes or plan.violations else 0
