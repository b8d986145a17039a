"""The commands that are timed, and the order in which versions take turns at them."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from benchmarks import inputs
from benchmarks.measure import measure, reconciler
from benchmarks.table import Table
from benchmarks.versions import PROJECT, Version, install
from reconciler.sandbox import Sandbox
from tests.dashboard import Dashboard
from tests.disposable import URL_VARIABLE, loopback, token_variable


@dataclass
class Turn:
    """One version's run through the commands, in a new folder."""

    version: Version
    folder: Path
    coder: Dashboard
    table: Table

    def time(self, name: str, command: str, expected: int = 0) -> None:
        ours = ("CODER_", "RECONCILER_", "GITHUB_", "PYTHON")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        environment |= {"CODER_URL": self.coder.url, "PYTHONPATH": str(self.version.path)}
        environment |= self.coder.token("owner") | inputs.SECRETS
        if box := self.coder.box:
            box.requests.clear()
        sample = measure(reconciler(*command.split()), self.folder, environment, expected)
        self.table.add(name, self.version, sample, len(box.requests) if box else None)


def life_cycle(organizations: int, objects: int, quick: bool, turn: Turn) -> None:
    inputs.write_configuration(turn.folder, organizations, objects)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-C", turn.folder]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    if not quick:
        turn.time("`validate`", "validate")
        turn.time("`render`", "render")
        turn.time("`plan --offline`", "plan --base HEAD --offline")
        turn.time("`plan`, from nothing", "plan")
    turn.time("`apply`, from nothing", "apply --auto-approve")
    turn.time("`plan`, unchanged", "plan --detailed-exitcode")
    turn.time("`import`", "import --out imported")
    turn.time("`plan` of that import", "plan -c imported/coder-agents.yaml --detailed-exitcode")
    if not quick:
        turn.time("`apply --base`, unchanged", "apply --auto-approve --base HEAD")
        turn.coder.set_prompt("Edited.")
        turn.time("`drift`, one edit", "drift", 2)
        turn.time("`import --update`", "import --update")
        turn.time("`destroy`", "destroy --auto-approve")


def the_rest(turn: Turn) -> None:
    turn.time("`--help`", "--help")
    turn.time("`schema`", "schema")
    turn.time("`init`", "init -c new/coder-agents.yaml")
    (turn.folder / "coder-agents.yaml").write_text("version: 1\nsystem_prompt: {file: prompt.md}\n")
    for name, (before, after) in inputs.prompt_pairs().items():
        turn.coder.set_prompt(before)
        (turn.folder / "prompt.md").write_text(after)
        turn.time(f"`plan`, a prompt of 128 KiB {name}", "plan")
    inputs.write_skills(turn.folder, 1000)
    turn.time("`lint`, 1,000 skills", "lint", 1)  # Coder takes 500, so that is an error
    turn.time("`preview`, 1,000 skills", "preview")


@contextmanager
def empty_coder(real: bool, organizations: int, latency: int) -> Iterator[Dashboard]:
    if real:
        coder = Dashboard(loopback(os.environ[URL_VARIABLE]), {"owner": os.environ[token_variable("owner")]})
        coder.wipe()
        yield coder
    else:
        names = inputs.organization_names(organizations)
        # Runs follow each other faster than anybody's would, and together would pass Coder's rate limit.
        with Sandbox(organizations=names, latency_ms=latency, rate_limit=None) as box:
            yield Dashboard(box.url, box.tokens, box)


@click.command()
@click.option("--against", metavar="COMMIT|FOLDER", help="Another version to time in turns with this one.")
@click.option("--real", is_flag=True, help="Use the disposable Coder at E2E_CODER_URL, which is wiped.")
@click.option("--quick", is_flag=True, help="Only apply, plan, import and its plan; 3 runs, at 10 and 100 objects.")
@click.option("--objects", "sizes", multiple=True, type=click.IntRange(5), help="Repeatable.  [default: 10, 100, 1000]")
@click.option("--latency", default=0, help="Milliseconds that the sandbox adds to each request.")
@click.option("--runs", type=click.IntRange(1), help="[default: 5, and 3 from 1,000 objects]")
def main(against: str | None, real: bool, quick: bool, sizes: tuple[int, ...], latency: int, runs: int | None) -> None:
    """Time each command as a whole process, and print Markdown tables."""
    if real and not {URL_VARIABLE, token_variable("owner")} <= os.environ.keys():
        raise click.UsageError(f"--real needs {URL_VARIABLE} and {token_variable('owner')}.")
    if real and latency:
        raise click.UsageError("--latency is for the sandbox, and cannot go with --real.")

    def compare(title: str, commands: Callable[[Turn], None], organizations: int, times: int) -> None:
        table = Table(title, versions)
        for run in range(runs or times):
            for version in versions[::-1] if run % 2 else versions:  # so that neither always goes first
                with tempfile.TemporaryDirectory() as folder, empty_coder(real, organizations, latency) as coder:
                    commands(Turn(version, Path(folder), coder, table))
        table.show()

    with tempfile.TemporaryDirectory() as installed:
        versions = [install(str(PROJECT), "This tree", Path(installed, "ours"))]
        if against:
            versions.append(install(against, against, Path(installed, "theirs")))
        for objects in sizes or ((10, 100) if quick else (10, 100, 1000)):
            # A second organization needs a licence.
            organizations = 1 if real else max(1, objects // inputs.OBJECTS_PER_ORGANIZATION)
            times = 3 if quick or objects >= 1000 else 5
            compare(f"{objects:,} objects", partial(life_cycle, organizations, objects, quick), organizations, times)
        if not (quick or sizes):
            compare("Start-up, long prompts and skills", the_rest, 1, 3)


main()
