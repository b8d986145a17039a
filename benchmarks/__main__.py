"""Prints Markdown tables. Each figure is the median of its runs."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import click

from benchmarks import inputs
from benchmarks.measure import UNIT, Sample, measure, python, reconciler
from reconciler.sandbox import Sandbox

PROMPT_ROUTE = "/api/v2/chats/config/system-prompt"


class Bench:
    """One folder, and one sandbox that the commands talk to."""

    def __init__(self, folder: Path, box: Sandbox) -> None:
        self.folder, self.box = folder, box
        ours = ("CODER_", "RECONCILER_", "PYTHONDONTWRITEBYTECODE")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.environment |= {"CODER_URL": box.url, "CODER_SESSION_TOKEN": box.tokens["owner"]}
        self.samples: dict[str, list[tuple[Sample, int]]] = {}

    def time(self, name: str, command: Sequence[str], expected: int = 0, **secrets: str) -> None:
        self.box.requests.clear()
        sample = measure(command, self.folder, self.environment | secrets, expected)
        self.samples.setdefault(name, []).append((sample, len(self.box.requests)))

    def report(self, title: str) -> None:
        seconds = {name: median(sample.seconds for sample, _ in runs) for name, runs in self.samples.items()}
        click.echo(f"\n### {title}\n\n| Command | Seconds | Units | Requests | Peak MB |\n|---|--:|--:|--:|--:|")
        for name, runs in self.samples.items():
            peak, requests = max(sample.megabytes for sample, _ in runs), max(count for _, count in runs)
            units = seconds[name] / seconds["the unit"]
            click.echo(f"| {name} | {seconds[name]:.3f} | {units:.2f} | {requests} | {peak:.0f} |")


@contextmanager
def bench(title: str, organizations: int = 1, latency: int = 0) -> Iterator[Bench]:
    names = inputs.organization_names(organizations)
    # Runs follow each other faster than anybody's would, and together would pass Coder's rate limit.
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(organizations=names, latency_ms=latency, rate_limit=None) as box,
    ):
        running = Bench(Path(folder), box)
        yield running
        running.report(title)


def time_commands(size: str, latency: int, runs: int) -> None:
    organizations, objects = inputs.SIZES[size]
    with bench(
        f"{size}: {organizations} organizations, {objects:,} objects, {latency} ms", organizations, latency
    ) as b:
        inputs.write_configuration(b.folder, organizations, objects)
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-C", str(b.folder)]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
            subprocess.run([*git, *arguments], check=True, capture_output=True)
        for _ in range(1 if size == "huge" else runs):
            b.time("the unit", python(UNIT))
            b.time("validate", reconciler("validate"))
            b.time("render", reconciler("render"))
            b.time("plan, offline", reconciler("plan", "--base", "HEAD", "--offline"))
            b.time("plan, all new", reconciler("plan"))
            b.time("apply, all new", reconciler("apply", "--auto-approve"), **inputs.SECRETS)
            b.time("plan, unchanged", reconciler("plan", "--detailed-exitcode"), **inputs.SECRETS)
            b.time("apply --base, unchanged", reconciler("apply", "--auto-approve", "--base", "HEAD"), **inputs.SECRETS)
            b.time("import", reconciler("import", "--out", "imported"))
            b.time("plan of that import", reconciler("plan", "-c", "imported/coder-agents.yaml", "--detailed-exitcode"))
            b.box.call("PUT", PROMPT_ROUTE, {"system_prompt": "Edited."})
            b.time("drift, one edit", reconciler("drift"), 2)
            b.time("import --update", reconciler("import", "--update"))
            b.time("destroy", reconciler("destroy", "--auto-approve"))
            shutil.rmtree(b.folder / "imported")
            inputs.write_configuration(b.folder, organizations, objects)


def time_the_rest(runs: int) -> None:
    with bench("Start-up, prompts of 128 KiB, and skills") as b:
        inputs.write_skills(b.folder, 1000)
        (b.folder / "coder-agents.yaml").write_text("version: 1\nsystem_prompt: {file: prompt.md}\n")
        pairs = inputs.prompt_pairs()
        for number in range(runs):
            b.time("the unit", python(UNIT))
            b.time("`import click`", python("import click"))
            b.time("--help", reconciler("--help"))
            for name, (before, after) in pairs.items():
                b.box.call("PUT", PROMPT_ROUTE, {"system_prompt": before, "include_default_system_prompt": True})
                (b.folder / "prompt.md").write_text(after)
                b.time(f"plan, a prompt {name}", reconciler("plan"))
            b.time("lint, 1,000 skills", reconciler("lint"), 1)  # Coder takes 500, so that is an error
            b.time("preview, 1,000 skills", reconciler("preview"))
            b.time("schema", reconciler("schema"))
            b.time("init", reconciler("init", "-c", f"{number}/coder-agents.yaml"))
            shutil.rmtree(b.folder / str(number))


@click.command()
@click.option("--size", "sizes", multiple=True, type=click.Choice([*inputs.SIZES, "rest"]), help="Repeatable.")
@click.option("--latency", "latencies", multiple=True, type=int, default=(0, 50), help="Milliseconds. Repeatable.")
@click.option("--runs", default=5, show_default=True, help="The huge size runs once.")
def main(sizes: tuple[str, ...], latencies: tuple[int, ...], runs: int) -> None:
    for size in sizes or (*inputs.SIZES, "rest"):
        if size == "rest":
            time_the_rest(runs)
        for latency in latencies if size != "rest" else ():
            time_commands(size, latency, runs)


main()
