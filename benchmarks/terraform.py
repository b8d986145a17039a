"""This tool and Terraform, in turns on one real Coder. Run it with `python -m benchmarks.terraform`."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import click

from benchmarks import inputs
from benchmarks.measure import measure, reconciler
from benchmarks.versions import PROJECT, install
from tests.dashboard import Dashboard
from tests.disposable import URL_VARIABLE, loopback, token_variable

PROVIDERS = ("anthropic", "openai")
OPTIONS = {"max_output_tokens": 8192, "temperature": 0.2}
WORK = ("`apply`, from nothing", "`plan`, unchanged", "`plan` of a full import")


def write_files(folder: Path, objects: int, provider: Path) -> None:
    """Providers, models and the default model, which is all that both can manage on Coder 2.36."""
    models = {f"model-{number}": PROVIDERS[number % 2] for number in range(objects - len(PROVIDERS) - 1)}
    providers = {name: {"type": name, "base_url": f"https://{name}.example.com"} for name in PROVIDERS}
    common = {"context_limit": 200_000}
    block = {name: common | {"provider": on, "model": name, "model_config": OPTIONS} for name, on in models.items()}
    ours = {
        "version": 1,
        "providers": {name: values | {"api_keys": ["${RECONCILER_KEY}"]} for name, values in providers.items()},
        "organizations": {"default": {"default_model": "model-0", "models": block}},
    }
    key = {"api_key_wo": inputs.SECRETS["RECONCILER_KEY"], "api_key_wo_version": 1}
    common |= {"model_config": json.dumps(OPTIONS)}
    theirs = {
        "terraform": {"required_providers": {"coderd": {"source": "coder/coderd"}}},
        "resource": {
            "coderd_ai_provider": {name: values | key | {"name": name} for name, values in providers.items()},
            "coderd_agents_model": {
                name: common | {"model": name, "ai_provider_id": f"${{coderd_ai_provider.{on}.id}}"}
                for name, on in models.items()
            },
            "coderd_default_agents_model": {"default": {"model_id": "${coderd_agents_model.model-0.id}"}},
        },
    }
    (folder / "coder-agents.yaml").write_text(json.dumps(ours, indent=1))
    (folder / "main.tf.json").write_text(json.dumps(theirs, indent=1))
    overrides = f'dev_overrides {{\n "coder/coderd" = {json.dumps(str(provider))}\n}}'
    (folder / "terraformrc").write_text(f"provider_installation {{\n{overrides}\n}}\n")


def our_turn(folder: Path, environment: dict[str, str]) -> Iterator[float]:
    yield measure(reconciler("apply", "--auto-approve"), folder, environment).seconds
    yield measure(reconciler("plan", "--detailed-exitcode"), folder, environment).seconds
    measure(reconciler("import", "--out", "imported"), folder, environment)
    yield measure(
        reconciler("plan", "--detailed-exitcode", "-c", "imported/coder-agents.yaml"), folder, environment
    ).seconds


def their_turn(terraform: str, folder: Path, environment: dict[str, str]) -> Iterator[float]:
    """Terraform has no fuller import than the objects that it made, so its one plan stands for both."""
    yield measure([terraform, "apply", "-auto-approve"], folder, environment).seconds
    yield from [measure([terraform, "plan", "-detailed-exitcode"], folder, environment).seconds] * 2


@click.command()
@click.argument("provider", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--objects", "sizes", multiple=True, default=(10, 100, 1000), type=click.IntRange(5), show_default=True)
@click.option("--runs", type=click.IntRange(1), help="[default: 7, and 3 from 1,000 objects]")
def main(provider: Path, sizes: tuple[int, ...], runs: int | None) -> None:
    """PROVIDER is the folder with terraform-provider-coderd. The Coder at E2E_CODER_URL is wiped."""
    if not (terraform := shutil.which("terraform")) or URL_VARIABLE not in os.environ:
        raise click.UsageError(f"This needs terraform on PATH, and {URL_VARIABLE} with its owner's token.")
    coder = Dashboard(loopback(os.environ[URL_VARIABLE]), {"owner": os.environ[token_variable("owner")]})
    click.echo("| Objects | Command | Seconds | Terraform | Times faster |\n|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as installed:
        environment = {"CODER_URL": coder.url, "PATH": os.environ["PATH"], "HOME": installed, **inputs.SECRETS}
        environment |= {"PYTHONPATH": str(install(str(PROJECT), "", Path(installed, "ours")).path)}
        environment |= {"CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": "terraformrc", **coder.token("owner")}
        for objects in sizes:
            times: dict[bool, list[list[float]]] = {True: [], False: []}
            for is_ours in (True, False) * (runs or (3 if objects >= 1000 else 7)):
                with tempfile.TemporaryDirectory() as path:
                    coder.wipe()
                    write_files(folder := Path(path), objects, provider)
                    turn = our_turn(folder, environment) if is_ours else their_turn(terraform, folder, environment)
                    times[is_ours].append(list(turn))
            for index, work in enumerate(WORK):
                ours, theirs = (median(run[index] for run in times[is_ours]) for is_ours in (True, False))
                click.echo(f"| {objects:,} | {work} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
