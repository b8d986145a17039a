from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.chats.output import print_report
lazy from reconciler.chats.suite import Selection
lazy from reconciler.config.load import load
lazy from reconciler.operations.connection import Connection
lazy from reconciler.operations.test import test


@click.command("test")
@options.config
@options.addresses("--target", "targets", "Only these models, this provider's, or tests.NAME. Repeatable.")
@click.option(
    "--timeout",
    type=float,
    callback=options.seconds,
    metavar="SECONDS",
    help="For each chat. [default: 60 for a probe, 180 for a case]",
)
@options.formats("text", "markdown", "json", "junit")
@options.verbose
def command(
    config: Path, environment: str | None, targets: tuple[str, ...], timeout: float | None, format_: str, verbose: bool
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
    print_report(report, format_)
    return 0 if report.succeeded else 1
