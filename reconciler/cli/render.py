from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.base.terminal import emit
lazy from reconciler.config.load import load
lazy from reconciler.operations.validate import rendered


@click.command("render")
@click.argument("address", required=False)
@options.config
def command(address: str | None, config: Path, environment: str | None) -> None:
    """Print the merged file, or one text as Coder will store it.

    \b
    Example:
      reconciler render system_prompt --env production
    """

    emit(rendered(load(config, environment), address))
