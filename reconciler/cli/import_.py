from pathlib import Path

import click

from reconciler.cli import options


@click.command("import")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="The folder to write. [default: this one]"
)
@options.config
@options.target
@options.connection
def command(
    out: Path | None, config: Path, environment: str | None, targets: tuple[str, ...], verbose: bool, timeout: float
) -> None:
    """Write the live configuration as files.

    It overwrites nothing. Projects and personal skills come only with a --target that names them.

    \b
    Examples:
      reconciler import
      reconciler import --out teams --target organizations.payments
    """
    if environment:
        raise click.UsageError("--env goes with --update.")

    from reconciler.operations.connection import Connection
    from reconciler.operations.importing import import_files
    from reconciler.render.imported import show_imported

    show_imported(import_files(out / config.name if out else config, targets, Connection(verbose, timeout)))
