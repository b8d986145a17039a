lazy import shlex
lazy import signal
lazy import time
lazy from contextlib import suppress

import click

lazy from reconciler.base.signals import handling
lazy from reconciler.sandbox import Sandbox

_EXPORTED_TOKENS = {
    "SANDBOX_ORG_ADMIN_TOKEN": "org-admin",
    "SANDBOX_AUDITOR_TOKEN": "auditor",
    "SANDBOX_MEMBER_TOKEN": "member",
    "CODER_TEST_TOKEN": "tester",
}


def _names(ctx: click.Context, param: click.Parameter, value: str) -> list[str]:
    return [name.strip() for name in value.split(",") if name.strip()]


@click.command("sandbox")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="0, the default, picks a free port."
)
@click.option("--coder-version", default="2.39", metavar="V", help="2.36, 2.37, 2.39 (the default) or main.")
@click.option("--organizations", default="", callback=_names, metavar="A,B", help="Organizations besides `coder`.")
@click.option("--experiments", default="", callback=_names, metavar="A,B", help="Experiments, such as chat-advisor.")
@click.option("--latency-ms", type=click.IntRange(0), default=0, metavar="N", help="Delay every answer.")
@click.option("--unlicensed", is_flag=True, help="Refuse groups, budgets and prices, as Coder does with no licence.")
def command(
    port: int, coder_version: str, organizations: list[str], experiments: list[str], latency_ms: int, unlicensed: bool
) -> None:
    """Serve a stand-in Coder on 127.0.0.1, to try things on.

    Once it is ready it prints export lines for its URL and tokens. Everything is kept in memory, and is gone
    after Ctrl-C.

    \b
    Example:
      reconciler sandbox --organizations payments   # then paste the export lines into another shell
      reconciler sandbox --coder-version 2.36 --port 3000
    """

    box = Sandbox(coder_version, organizations, latency_ms, port, experiments, licensed=not unlicensed)
    # SIGINT too, because a shell starts a background job with it ignored.
    with handling([signal.SIGINT, signal.SIGTERM]), suppress(KeyboardInterrupt), box:
        exports = {variable: box.tokens[user] for variable, user in _EXPORTED_TOKENS.items()}
        exports |= {"CODER_URL": box.url, "CODER_SESSION_TOKEN": box.tokens["owner"]}
        click.echo(f"A stand-in for Coder {coder_version} is at {box.url}. Press Ctrl-C to stop it.", err=True)
        click.echo("\n".join(f"export {name}={shlex.quote(value)}" for name, value in exports.items()))
        while True:
            time.sleep(1)
            box.requests.clear()  # nobody reads the log here, and it would only grow
