from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.config.load import load
lazy from reconciler.operations.connection import Connection
lazy from reconciler.operations.plan import drift
lazy from reconciler.render.output import Output


@click.command("drift")
@options.config
@options.target
@options.output_format
@options.connection
def command(
    config: Path, environment: str | None, targets: tuple[str, ...], format_: str, verbose: bool, timeout: float
) -> int:
    """Show what differs from git, and who changed it.

    Exits 2 if anything differs.

    \b
    Example:
      reconciler drift --env production
    """

    plan = drift(load(config, environment), targets, Connection(verbose, timeout))
    Output(format_).plan(plan)
    return 2 if plan.changes else 0
