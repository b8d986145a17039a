"""What rules and baselines add to an unchanged plan of 1,000 objects. Run it with `python -m benchmarks.teams`."""

import os
import tempfile
from pathlib import Path
from statistics import median

import click
import yaml

from benchmarks import inputs
from benchmarks.measure import measure, reconciler
from reconciler.sandbox import Sandbox

ORGANIZATIONS, OBJECTS = 50, 1000
SERVERS, MODELS = "organizations.*.mcp_servers.*", "organizations.*.models.*"
RULES = [
    (MODELS, "", 'provider in ["anthropic", "openai"]'),
    (MODELS, "", "context_limit <= 1000000"),
    (MODELS, "enabled", 'model is not like("*-preview", "*-beta")'),
    (MODELS, 'provider == "openai"', "model_config.temperature <= 1"),
    (MODELS, "model_config.max_output_tokens is defined", "model_config.max_output_tokens < context_limit"),
    (MODELS, "", "not model_config.provider_options.openai.store"),
    (MODELS, "", "compression_threshold is none or compression_threshold >= 50"),
    (MODELS, "", "key | length <= 40"),
    (SERVERS, 'availability == "force_on"', '(url | host) is like("*.example.com")'),
    (SERVERS, '(url | host) is not like("*.example.com")', "tool_allow_list"),
    (SERVERS, "", 'url.startswith("https://")'),
    (SERVERS, "", "description | length >= 10"),
    (SERVERS, "", 'transport != "sse"'),
    (SERVERS, 'auth_type == "user_oidc"', '(url | host) is like("*.internal.example.com")'),
    (SERVERS, "forward_coder_headers", '(url | host) is like("*.example.com")'),
    (SERVERS, "allow_in_plan_mode", "tool_allow_list"),
    (SERVERS, "", '"execute" not in tool_allow_list'),
    ("providers.*", "", '(base_url | host) is like("*.example.com")'),
    ("organizations.*", "", "default_model in models"),
    ("organizations.*", "", 'mcp_servers.values() | selectattr("availability", "eq", "force_on") | length <= 3'),
]


def write_variants(folder: Path, organizations: int, objects: int) -> None:
    """The rules meet objects that all differ. A baseline gives each organization the same ones."""
    inputs.write_configuration(folder, organizations, objects)
    plain = yaml.safe_load((folder / "coder-agents.yaml").read_text())
    rules = {f"rule-{n}": {"each": each, "when": when, "require": must} for n, (each, when, must) in enumerate(RULES)}
    shared, names = plain["organizations"]["default"], plain["organizations"]
    extending = {"baselines": {"all": shared}, "organizations": {name: {"extends": "all"} for name in names}}
    files = {
        "no rules": plain,
        "20 rules": plain | {"rules": rules},
        "written out": plain | {"organizations": dict.fromkeys(names, shared)},
        "one baseline": plain | extending,
    }
    dumper = type("Dumper", (yaml.SafeDumper,), {"ignore_aliases": lambda *_: True})
    for name, data in files.items():
        (folder / f"{name}.yaml").write_text(yaml.dump(data, Dumper=dumper, sort_keys=False))


def compare(folder: Path, names: tuple[str, str], runs: int) -> None:
    """Two files that declare the same objects, in turns."""
    with Sandbox(organizations=inputs.organization_names(ORGANIZATIONS), rate_limit=None) as box:
        ours = ("CODER_", "RECONCILER_", "PYTHONDONTWRITEBYTECODE")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        environment |= {"CODER_URL": box.url, "CODER_SESSION_TOKEN": box.tokens["owner"], **inputs.SECRETS}
        measure(reconciler("apply", "--auto-approve", "-c", f"{names[0]}.yaml"), folder, environment)
        plans = [reconciler("plan", "--detailed-exitcode", "-c", f"{name}.yaml") for name in names]
        turns = [[measure(plan, folder, environment) for plan in plans] for _ in range(runs)]
    for figure, label in (("seconds", "seconds"), ("cpu_seconds", "processor seconds")):
        pairs = [[getattr(run, figure) for run in turn] for turn in turns]
        first, second = map(median, zip(*pairs, strict=True))
        added = median(two / one for one, two in pairs) - 1  # within a turn, so that a change of load cancels out
        click.echo(f"| {names[1]} against {names[0]}, {label} | {first:.3f} | {second:.3f} | {added:+.0%} |")


@click.command()
@click.option("--runs", default=15, show_default=True)
def main(runs: int) -> None:
    click.echo("| Median | Without | With | Added |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as path:
        write_variants(Path(path), ORGANIZATIONS, OBJECTS)
        compare(Path(path), ("no rules", "20 rules"), runs)
        compare(Path(path), ("written out", "one baseline"), runs)


if __name__ == "__main__":
    main()
