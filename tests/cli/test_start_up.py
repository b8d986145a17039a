import os
import subprocess
import sys

import pytest

from reconciler import __version__
from reconciler.cli.group import COMMANDS
from tests.support import example, spawn


def imported_by(*arguments):
    with spawn(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}) as process:
        log = process.communicate()[1].decode()
    assert process.returncode == 0, log
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_a_command_imports_only_what_it_uses(start):
    start()
    example("minimal")
    optional = {"jinja2", "rapidfuzz", "markdown_it", "mcp", "reconciler.sandbox", "reconciler.lint"}
    optional |= {"reconciler.kinds.settings", "reconciler.kinds.budgets", "reconciler.kinds.projects", "decimal"}
    assert imported_by("--help").isdisjoint({"yaml", "pydantic_core", "httpx", *optional})
    assert imported_by("validate").isdisjoint({"httpx", "pydantic", "pydantic_core.core_schema", *optional})
    assert imported_by("plan").isdisjoint(
        {
            "httpx",
            "email",
            "reconciler.engine.apply",
            "reconciler.engine.record",
            "reconciler.config.history",
            *optional,
        }
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(run, name):
    assert f"reconciler {name}" in run(name, "--help").stdout.partition("Example")[2]


def test_version_and_an_unknown_command(run):
    assert run("--version").stdout == f"reconciler, version {__version__}\n"
    assert "Did you mean plan?" in run("paln", code=1).stderr


def test_shell_completion():
    words = {"_RECONCILER_COMPLETE": "bash_complete", "COMP_WORDS": "reconciler apply --a", "COMP_CWORD": "2"}
    with spawn(env=os.environ | words) as process:
        assert process.communicate()[0].split() == [b"plain,--auto-approve", b"plain,--allow-delete"]


def test_the_quick_exit_keeps_the_code_the_output_and_other_exit_handlers():
    program = """
import atexit
import click
from reconciler.cli import group, main

@click.command()
def command():
    atexit.register(print, "last", end="")
    print("first")
    return 2

group.Commands.get_command = lambda *_: command
main()
"""
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run([sys.executable, "-c", program, "any"], capture_output=True, text=True, env=buffered)
    assert (done.returncode, done.stdout, done.stderr) == (2, "first\nlast", "")
