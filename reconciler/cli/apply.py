from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.chats.after_apply import TestedOutput
lazy from reconciler.config.backups import is_backup
lazy from reconciler.config.load import load
lazy from reconciler.engine.plan import Options
lazy from reconciler.operations.apply import apply, apply_saved
lazy from reconciler.operations.apply_and_test import apply_and_test
lazy from reconciler.operations.connection import Connection
lazy from reconciler.operations.history import chosen_history
lazy from reconciler.operations.undo import undo
lazy from reconciler.render.output import Output


@click.command("apply")
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.config
@options.target
@click.option("--auto-approve", is_flag=True, help="Do not ask. What nobody agreed to is held, with exit code 2.")
@options.base
@options.record
@click.option("--overwrite-drift", is_flag=True, help="Revert every dashboard edit that would be held.")
@options.addresses("--overwrite", "overwrite", "Revert the dashboard's edits to this object. Repeatable.")
@options.addresses("--allow-delete", "allow_delete", "Allow a held delete. Repeatable.")
@options.rotate
@click.option("--test", is_flag=True, help="Then run the file's tests, and probe the models that this affected.")
@options.output_format
@options.connection
def command(
    file: Path | None,
    config: Path,
    environment: str | None,
    targets: tuple[str, ...],
    auto_approve: bool,
    base: str | None,
    record: Path | None,
    overwrite_drift: bool,
    overwrite: tuple[str, ...],
    allow_delete: tuple[str, ...],
    rotate: tuple[str, ...],
    test: bool,
    format_: str,
    verbose: bool,
    timeout: float,
) -> int:
    """Back up, write the changes, and verify them.

    With FILE, does exactly the plan that `plan --out` saved there, or nothing.

    \b
    Examples:
      reconciler apply
      reconciler apply --auto-approve --record applied.json
    """
    if file and (targets or base is not None or record or overwrite_drift or overwrite or allow_delete or rotate):
        raise click.UsageError("A saved plan is applied as it is. Give --target, --base or --rotate to `plan`.")
    if overwrite and base is None and not record and not is_backup(config):
        raise click.UsageError("--overwrite needs --base or --record. Without one, every dashboard edit is reverted.")
    if file and test:
        raise click.UsageError("--test needs the configuration. Apply the saved plan, then run `reconciler test`.")

    connection, output = Connection(verbose, timeout), Output(format_)
    if file:
        return apply_saved(file, environment, connection, output).exit_code
    chosen = Options(targets, rotate, allow_delete, overwrite_drift, overwrite, unattended=auto_approve)
    if is_backup(config) and not (environment or base or record or rotate or test):
        return undo(config, chosen, connection, output).exit_code
    desired = load(config, environment)
    history = chosen_history(desired, base, record, writing=True) if record or base is not None else ()
    if not test:
        return apply(desired, chosen, connection, output, *history).exit_code
    output, report = TestedOutput(format_), None
    try:
        _, report = tested = apply_and_test(desired, chosen, connection, output, *history)
    finally:
        output.finish(report)
    return tested.exit_code
