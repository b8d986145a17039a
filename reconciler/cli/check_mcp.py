from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.config.load import load
lazy from reconciler.mcp_check.check import check_servers
lazy from reconciler.mcp_check.output import print_results

_SECONDS = click.FloatRange(0, 3600, min_open=True)


@click.command("check-mcp")
@options.config
@options.target
@click.option(
    "--token-from",
    "loans",
    multiple=True,
    metavar="ADDRESS=VARIABLE",
    help="Sign in to this one server with the token in this environment variable. Repeatable.",
)
@click.option("--timeout", type=_SECONDS, default=30, metavar="SECONDS", help="For each server. [default: 30]")
@options.formats("text", "json")
def command(
    config: Path,
    environment: str | None,
    targets: tuple[str, ...],
    loans: tuple[str, ...],
    timeout: float,
    format_: str,
) -> int:
    """List the tools that agents get from each MCP server.

    Connects to the declared servers with their declared secrets, and checks the allow and deny lists against
    the tools they have. Shows what each tool says of itself, and an allow list of the read-only ones.

    Calls no tool and needs no Coder token. Exits 1 on errors. A server that needs a token or a secret that is
    not here is skipped and named as not checked.

    \b
    Example:
      reconciler check-mcp
      reconciler check-mcp --target organizations.default.mcp_servers.wiki --format json
      reconciler check-mcp --token-from organizations.default.mcp_servers.github=GITHUB_TOKEN
    """

    results = check_servers(load(config, environment), targets, loans, timeout)
    print_results(results, format_)
    return 1 if any(result.errors for result in results) else 0
