from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.config.load import load
lazy from reconciler.engine.plan import Options
lazy from reconciler.operations.apply import apply
lazy from reconciler.operations.connection import Connection
lazy from reconciler.render.output import Output


@click.command("destroy")
@options.config
@options.target
@click.option("--auto-approve", is_flag=True, help="Do not ask.")
@options.output_format
@options.connection
def command(
    config: Path,
    environment: str | None,
    targets: tuple[str, ...],
    auto_approve: bool,
    format_: str,
    verbose: bool,
    timeout: float,
) -> int:
    """Delete what is declared, and restore Coder's defaults.

    A reset that would purge chats or widen access, and the deletion of a project, need a --target that names it.

    \b
    Example:
      reconciler destroy --target organizations.default.mcp_servers
    """

    chosen = Options(targets, unattended=auto_approve, destroy=True)
    return apply(load(config, environment), chosen, Connection(verbose, timeout), Output(format_)).exit_code
