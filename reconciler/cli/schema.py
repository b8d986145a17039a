import click

lazy from reconciler.config.schema import json_schema


@click.command("schema")
def command() -> None:
    """Print the file's JSON Schema, for editors.

    \b
    Example:
      reconciler schema > coder-agents.schema.json
    """

    click.echo(json_schema(), nl=False)
