from pathlib import Path

import click

lazy from reconciler.lint.check import lint
lazy from reconciler.lint.output import print_report


@click.command("lint")
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--format", "format_", type=click.Choice(["text", "json", "github"]), default="text", help="How to print findings."
)
@click.option("--disable", metavar="RULE", multiple=True, help="Switch a rule off. Repeat it, or use commas.")
def command(path: Path, format_: str, disable: tuple[str, ...]) -> int:
    """Find what Coder would drop from a repository.

    Checks skills, instruction files and .mcp.json, taking PATH as the workspace agent's working directory.
    Needs no server and no configuration file. Exits 1 on errors, and 0 when there are only warnings.

    \b
    Example:
      reconciler lint
      reconciler lint ../shop --format github --disable unread-file
    """

    report = lint(path, disable)
    print_report(report, format_)
    return 1 if report.total("error") else 0
