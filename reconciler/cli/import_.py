from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.operations.connection import Connection
lazy from reconciler.operations.history import chosen_history
lazy from reconciler.operations.import_ import import_files
lazy from reconciler.operations.import_report import show_imported, show_updated
lazy from reconciler.operations.import_update import update_files


@click.command("import")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="The folder to write. [default: this one]"
)
@click.option("--update", is_flag=True, help="Fold live values into the existing files.")
@click.option("--base", metavar="REF", help="With --update: the last commit applied. Changes since are not undone.")
@options.record
@options.config
@options.target
@options.connection
def command(
    out: Path | None,
    update: bool,
    base: str | None,
    record: Path | None,
    config: Path,
    environment: str | None,
    targets: tuple[str, ...],
    verbose: bool,
    timeout: float,
) -> int:
    """Write the live configuration as files.

    It overwrites nothing. Projects and personal skills come only with a --target that names them.

    With --update it changes only the lines of your files that differ from what is live, and exits 2 if a difference
    is left that it cannot fold.

    \b
    Examples:
      reconciler import
      reconciler import --out teams --target organizations.payments
      reconciler import --update --env production
    """
    if (environment or base or record) and not update:
        raise click.UsageError(f"{'--env' if environment else '--base' if base else '--record'} goes with --update.")
    if out and update:
        raise click.UsageError("--update changes files where they are. Name the file with -c, not --out.")

    if update:
        updated = update_files(
            config,
            environment,
            targets,
            Connection(verbose, timeout),
            lambda desired: chosen_history(desired, base, record)[0],
        )
        show_updated(updated)
        return 2 if updated.left else 0

    show_imported(import_files(out / config.name if out else config, targets, Connection(verbose, timeout)))
    return 0
