from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.config.backups import is_backup
lazy from reconciler.config.load import load
lazy from reconciler.engine.offline import plan_offline
lazy from reconciler.engine.plan import Options
lazy from reconciler.operations.connection import Connection
lazy from reconciler.operations.history import chosen_history, history_of
lazy from reconciler.operations.plan import plan
lazy from reconciler.operations.undo import plan_undo
lazy from reconciler.operations.validate import load_all
lazy from reconciler.render.output import Output


@click.command("plan")
@options.config
@options.target
@options.base
@options.record
@click.option("--offline", is_flag=True, help="Compare the files with --base, using no server and no token.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Save the plan, for `apply FILE`.")
@options.rotate
@click.option("--detailed-exitcode", is_flag=True, help="Exit 2 if there are changes.")
@options.output_format
@options.connection
def command(
    config: Path,
    environment: str | None,
    targets: tuple[str, ...],
    base: str | None,
    record: Path | None,
    offline: bool,
    out: Path | None,
    rotate: tuple[str, ...],
    detailed_exitcode: bool,
    format_: str,
    verbose: bool,
    timeout: float,
) -> int:
    """Show what apply would do.

    With --offline and no --env, it plans every environment.

    \b
    Examples:
      reconciler plan
      reconciler plan --base origin/main --offline
    """
    if offline and (base is None or record or out or rotate):
        raise click.UsageError("--offline needs --base REF, and cannot go with --record, --out or --rotate.")
    if record and out:
        raise click.UsageError("--out cannot go with --record, since applying a saved plan notes nothing in a record.")

    chosen, output = Options(targets, rotate), Output(format_)
    if offline and base is not None:
        plans = [plan_offline(desired, history_of(desired, base), chosen) for desired in load_all(config, environment)]
    elif is_backup(config) and not (environment or base or record or rotate or out):
        plans = [plan_undo(config, chosen, Connection(verbose, timeout))]
    else:
        desired = load(config, environment)
        history = chosen_history(desired, base, record)[0] if record or base is not None else None
        plans = [plan(desired, chosen, Connection(verbose, timeout), history, out)]
    if plans[0].environment == environment:
        output.plan(plans[0])
    else:
        output.each_environment(plans)
    if out:
        click.echo(f"Saved. To apply exactly this: reconciler apply {out}", err=True)
    return 2 if detailed_exitcode and any(made.changes for made in plans) else 0
