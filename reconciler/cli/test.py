from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.chats.output import print_report
lazy from reconciler.chats.suite import Selection
lazy from reconciler.config.load import load
lazy from reconciler.operations.connection import Connection
lazy from reconciler.operations.test import test

_FORMATS = click.Choice(["text", "markdown", "json", "junit"])


def _seconds(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= 3600:
        raise click.BadParameter("give a number of seconds, up to 3600.")
    return value


@click.command("test")
@options.config
@options.addresses("--target", "targets", "Only these models, this provider's, or tests.NAME. Repeatable.")
@click.option(
    "--timeout",
    type=float,
    callback=_seconds,
    metavar="SECONDS",
    help="For each chat. [default: 60 for a probe, 180 for a case]",
)
@click.option("--format", "form", type=_FORMATS, default="text", help="How to print the result.")
@click.option("-v", "--verbose", is_flag=True, help="Log each request to stderr.")
def command(
    config: Path, environment: str | None, targets: tuple[str, ...], timeout: float | None, form: str, verbose: bool
) -> int:
    """Chat with each model, and run the file's tests.

    Tests what is live, through Coder's own chats, and archives them afterwards. Exits 1 if a test fails.
    Chats cost tokens, and can call real MCP tools.

    They act as the user whose token is in CODER_TEST_TOKEN. Make a user for this, and give it the roles
    agents-access and organization-workspace-creation-ban in each organization. Without the variable, you
    are asked whether to probe the models as yourself.

    \b
    Examples:
      reconciler test
      reconciler test --target tests.ships-by-pull-request
      reconciler test --format junit > report.xml
    """
    report = test(load(config, environment), Selection(targets), Connection(verbose), timeout)
    print_report(report, form)
    return 0 if report.succeeded else 1
