from pathlib import Path

import click

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("preview")
@click.argument("path", default=".", type=_FOLDER)
@click.option("--template", metavar="DIR", type=_FOLDER, help="Also show what routing sees of this template's README.")
def command(path: Path, template: Path | None) -> None:
    """Show what a new chat in a repository is told.

    Prints the parts in Coder's order, each with its source and size, taking PATH as the workspace agent's
    working directory.

    \b
    Example:
      reconciler preview
      reconciler preview --template templates/payments-python
    """
    from reconciler.preview.output import print_preview
    from reconciler.preview.prompt import preview_prompt
    from reconciler.preview.template import preview_template

    print_preview(preview_prompt(path), preview_template(template) if template else None)
