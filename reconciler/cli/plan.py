from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.config.load import load
lazy from reconciler.engine.plan import Options
lazy from reconciler.operations.connection import Connection
lazy from reconciler.operations.plan import plan as plan_live
lazy from reconciler.operations.plan import plan_without_server
lazy from reconciler.render.output import Output


@click.command("plan")
@options.config
@options.target
@options.base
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
    offline: bool,
    out: Path | None,
    rotate: tuple[str, ...],
    detailed_exitcode: bool,
    format_: str,
    verbose: bool,
    timeout: float,
) -> int:
    """Show what apply would do.

    \b
    Examples:
      reconciler plan
      reconciler plan --base origin/main --offline
    """
    if offline and (base is None or out or rotate):
        raise click.UsageError("--offline needs --base REF, and cannot go with --out or --rotate.")

    desired, chosen = load(config, environment), Options(targets, rotate)
    if offline and base is not None:
        plan = plan_without_server(desired, chosen, base)
    else:
        plan = plan_live(desired, chosen, Connection(verbose, timeout), base, out)
    Output(format_).plan(plan)
    if out:
        click.echo(f"Saved. To apply exactly this: reconciler apply {out}", err=True)
    return 2 if detailed_exitcode and plan.changes else 0
