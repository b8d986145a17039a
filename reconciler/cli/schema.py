import click


@click.command("schema")
def command() -> None:
    """Print the file's JSON Schema, for editors.

    \b
    Example:
      reconciler schema > coder-agents.schema.json
    """
    from reconciler.config.schema import json_schema

    click.echo(json_schema(), nl=False)
