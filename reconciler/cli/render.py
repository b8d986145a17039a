from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.base.terminal import emit
lazy from reconciler.config.load import load
lazy from reconciler.operations.render import rendered, rendered_json


@click.command("render")
@click.argument("address", required=False)
@options.config
@click.option(
    "--format",
    "format_",
    type=click.Choice(["yaml", "json"]),
    default="yaml",
    show_default=True,
    help="JSON has every default written out, for policy tools.",
)
def command(address: str | None, config: Path, environment: str | None, format_: str) -> None:
    """Print the merged file, or one text as Coder will store it.

    \b
    Example:
      reconciler render system_prompt --env production
    """
    desired = load(config, environment, bound=False)  # it is the way to see why a rule is broken
    emit((rendered_json if format_ == "json" else rendered)(desired, address))
