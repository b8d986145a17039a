from pathlib import Path

import click
from click.core import ParameterSource

from reconciler.cli import options
lazy from reconciler.operations.preview import find_config, read_layers
lazy from reconciler.preview.layers import Chat
lazy from reconciler.preview.output import print_preview
lazy from reconciler.preview.prompt import preview_prompt
lazy from reconciler.preview.template import preview_template

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("preview")
@click.argument("path", default=".", type=_FOLDER)
@options.config
@click.option("--organization", metavar="NAME", help="The chat's organization. [default: `default`, or the only one]")
@click.option("--project", metavar="NAME", help="The chat's project.")
@click.option("--template", metavar="DIR", type=_FOLDER, help="Also show what routing sees of this template's README.")
@options.formats("text", "json")
@options.connection
@click.pass_context
def command(
    context: click.Context,
    path: Path,
    config: Path,
    environment: str | None,
    organization: str | None,
    project: str | None,
    template: Path | None,
    format_: str,
    verbose: bool,
    timeout: float,
) -> None:
    """Show what a new chat in a repository is told.

    Prints the parts in Coder's order, each with its source and size, taking PATH as the workspace agent's
    working directory. Without -c, the file is looked for in PATH and then in this folder. When you are signed
    in, the built-in prompt and what the file does not manage are read from Coder, and marked as live.

    \b
    Example:
      reconciler preview
      reconciler preview ../shop --organization payments --project "Billing rewrite"
      reconciler preview --template templates/payments-python
    """

    file = find_config(path, config, named=context.get_parameter_source("config") is not ParameterSource.DEFAULT)
    layers = read_layers(file, environment, Chat(organization, project), verbose=verbose, timeout=timeout)
    print_preview(preview_prompt(path, layers), preview_template(template) if template else None, format_)
