from pathlib import Path

import click

from reconciler.cli import options


@click.command("render")
@click.argument("address", required=False)
@options.config
def command(address: str | None, config: Path, environment: str | None) -> None:
    """Print the merged file, or one text as Coder will store it.

    \b
    Example:
      reconciler render system_prompt --env production
    """
    from reconciler.config.load import load
    from reconciler.operations.inspecting import rendered
    from reconciler.terminal import emit

    emit(rendered(load(config, environment), address))
