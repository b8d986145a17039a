"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

type Command = Callable[..., Any]


def _all[F: Command](*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _lines(path: Path) -> list[str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise click.BadParameter(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 without a byte order mark decodes, with a NUL beside each letter
        raise click.BadParameter(f"{path} is not UTF-8; Windows PowerShell writes UTF-16. Save it again as UTF-8.")
    return [line.strip(" \t") for line in text.split("\n")]


def _expand(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """@FILE stands for the addresses in a file, one to a line."""
    expanded: list[str] = []
    for value in values:
        lines = _lines(Path(value[1:])) if value.startswith("@") else [value]
        if not any(lines):
            raise click.BadParameter("it names no address.")
        expanded += filter(None, lines)
    return tuple(expanded)


def seconds(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= 3600:
        raise click.BadParameter("give a number of seconds, up to 3600.")
    return value


def addresses[F: Command](flag: str, name: str, help: str) -> Callable[[F], F]:
    return click.option(flag, name, multiple=True, metavar="ADDRESS", callback=_expand, help=help)


def config[F: Command](function: F) -> F:
    path = click.Path(dir_okay=False, path_type=Path)
    return _all(
        click.option("-c", "--config", type=path, default="coder-agents.yaml", show_default=True, help="The file."),
        click.option("--env", "environment", metavar="NAME", help="One of the file's environments."),
    )(function)


def verbose[F: Command](function: F) -> F:
    return click.option("-v", "--verbose", is_flag=True, help="Log each request to stderr.")(function)


def connection[F: Command](function: F) -> F:
    return _all(
        verbose,
        click.option(
            "--timeout",
            type=float,
            callback=seconds,
            default=30,
            metavar="SECONDS",
            help="For each request. [default: 30]",
        ),
    )(function)


def target[F: Command](function: F) -> F:
    return addresses("--target", "targets", "Only this address, prefix or pattern. Repeatable.")(function)


def formats[F: Command](*names: str) -> Callable[[F], F]:
    """The first is the default."""
    choice = click.Choice(names)
    return click.option("--format", "format_", type=choice, default=names[0], help="How to print the result.")


def output_format[F: Command](function: F) -> F:
    return formats("text", "markdown", "json")(function)


def base[F: Command](function: F) -> F:
    return click.option("--base", metavar="REF", help="The last applied commit. Tells git's changes from drift.")(
        function
    )


def rotate[F: Command](function: F) -> F:
    return addresses("--rotate", "rotate", "Send this object's secrets, changed or not. Repeatable.")(function)


def record[F: Command](function: F) -> F:
    path = click.Path(dir_okay=False, path_type=Path)
    text = "The signed record of what was applied, which gives each object its base. Needs APPLY_RECORD_KEY."
    return click.option("--record", type=path, help=text)(function)
