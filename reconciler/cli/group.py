"""The commands. Each is a module beside this one that defines `command`, and imports its work when it runs."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any, override
lazy import traceback

import click

from reconciler import __version__
lazy from reconciler.base.errors import Invalid, ReconcilerError
lazy from reconciler.base.importing import import_lightly
lazy from reconciler.base.redact import begin_run, redact
lazy from reconciler.base.terminal import say
lazy from reconciler.base.words import suggestion

COMMANDS = {
    "init": "init",
    "import": "import_",
    "validate": "validate",
    "render": "render",
    "plan": "plan",
    "apply": "apply",
    "test": "test",
    "drift": "drift",
    "destroy": "destroy",
    "lint": "lint",
    "preview": "preview",
    "check-mcp": "check_mcp",
    "schema": "schema",
    "sandbox": "sandbox",
    "demo": "demo",
    "github": "github",
}


class Commands(click.Group):
    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None

            ctx.fail(f"No such command {cmd_name!r}.{suggestion(cmd_name, COMMANDS)}")
        command: click.Command = importlib.import_module(f"{__package__}.{COMMANDS[cmd_name]}").command
        return command

    @override
    def main(self, args: Sequence[str] | None = None, *rest: Any, **extra: Any) -> Any:
        """Click exits 2 on a usage error. Here 2 means differences, so every error is 1."""
        try:
            code = super().main(args, *rest, **{**extra, "standalone_mode": False})
        except click.ClickException as error:
            error.show()
            code = 1
        except click.Abort:
            click.echo("Interrupted.", err=True)
            code = 1
        except Exception as error:
            _report(error)
            code = 1
        sys.exit(code or 0)


def _report(error: Exception) -> None:
    if isinstance(error, Invalid):
        say("\n".join(f"Error: {problem}" for problem in error.problems))
    elif isinstance(error, ReconcilerError | OSError):
        say(f"Error: {error}")
    else:
        # The exception's own message may quote anything that was in memory, so only its type is shown.
        frames = "".join(traceback.format_tb(error.__traceback__))
        say(f"{redact(frames)}Error: unexpected {type(error).__name__}. This is a bug in reconciler {__version__}.")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="reconciler")
def cli() -> None:
    """Keep a Coder deployment's Agents configuration in git.

    \b
    Example:
      reconciler import     # write what is live as files
      reconciler plan       # after an edit: see what would change
      reconciler apply
    """
    import_lightly("urllib.parse")  # it imports `ipaddress`, which only an IPv6 host needs
    begin_run()
