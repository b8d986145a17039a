"""Times `reconciler test` with one probe and with twenty, when the model takes a second to answer."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import click

from benchmarks.measure import measure, reconciler
from benchmarks.mock_model import KEY, Answer, mock_model
from reconciler.sandbox import Reply, Sandbox
from tests import disposable
from tests.dashboard import Dashboard

MANY = 20
MOST_TIMES = 3
MODEL_SECONDS = 1


@contextmanager
def slow_models(real: bool) -> Iterator[Dashboard]:
    with ExitStack() as stack:
        model = stack.enter_context(mock_model())
        model.script = lambda request: Answer(delay=MODEL_SECONDS)
        if real:
            tokens = {user: os.environ[disposable.token_variable(user)] for user in ("owner", "tester")}
            coder = Dashboard(disposable.loopback(os.environ[disposable.URL_VARIABLE]), tokens)
            coder.wipe()
        else:
            box = stack.enter_context(Sandbox())
            box.script(lambda turn: Reply("OK", delay=MODEL_SECONDS))
            coder = Dashboard(box.url, box.tokens, box)
        coder.add_provider("mock", type="openai-compat", base_url=model.url, api_keys=[KEY])
        for number in range(MANY):
            coder.add_model(f"mock-{number}", "mock")
        yield coder


@click.command(help=__doc__)
@click.option("--real", is_flag=True, help="Use, and wipe, the disposable Coder that E2E_CODER_URL names.")
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True)
def main(real: bool, runs: int) -> None:
    targets = {1: 'organizations.default.models."mock/mock-0"', MANY: "providers.mock"}
    with slow_models(real) as coder, tempfile.TemporaryDirectory() as name:
        Path(name, "coder-agents.yaml").write_text("version: 1\n")
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("CODER_", "RECONCILER_"))}
        environment |= {"CODER_URL": coder.url, "CODER_TEST_TOKEN": coder.tokens["tester"], **coder.token("owner")}
        commands = [reconciler("test", "--target", target) for target in targets.values()]
        turns = [[measure(command, Path(name), environment).seconds for command in commands] for _ in range(runs)]
    samples = dict(zip(targets, zip(*turns, strict=True), strict=True))
    click.echo("| Probes | Median, s | Range, s |\n|---|---|---|")
    for probes, seconds in samples.items():
        click.echo(f"| {probes} | {median(seconds):.2f} | {min(seconds):.2f} to {max(seconds):.2f} |")
    times = median(samples[MANY]) / median(samples[1])
    click.echo(f"\n{MANY} probes take {times:.2f} times as long as one.")
    if times >= MOST_TIMES:
        raise click.ClickException(f"That is not under {MOST_TIMES}.")


if __name__ == "__main__":
    main()
