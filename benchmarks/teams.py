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


def write_variants(folder: Path, organizations: int, objects: int) -> list[str]:
    """Three files that declare the same objects, which are alike in every organization."""
    inputs.write_configuration(folder, organizations, objects)
    plain = yaml.safe_load((folder / "coder-agents.yaml").read_text())
    shared = plain["organizations"]["default"]
    plain["organizations"] = dict.fromkeys(plain["organizations"], shared)
    rules = {f"rule-{n}": {"each": each, "when": when, "require": must} for n, (each, when, must) in enumerate(RULES)}
    extending = dict.fromkeys(plain["organizations"], {"extends": "all"})  # noqa: RUF024
    variants = {
        "written out": plain,
        "with 20 rules": plain | {"rules": rules},
        "from one baseline": plain | {"baselines": {"all": shared}, "organizations": extending},
    }
    dumper = type("Dumper", (yaml.SafeDumper,), {"ignore_aliases": lambda *_: True})
    for name, data in variants.items():
        (folder / f"{name}.yaml").write_text(yaml.dump(data, Dumper=dumper, sort_keys=False))
    return list(variants)


@click.command()
@click.option("--runs", default=15, show_default=True)
def main(runs: int) -> None:
    organizations, objects = inputs.SIZES["large"]
    names = inputs.organization_names(organizations)
    with tempfile.TemporaryDirectory() as path, Sandbox(organizations=names, rate_limit=None) as box:
        folder = Path(path)
        variants = write_variants(folder, organizations, objects)
        ours = ("CODER_", "RECONCILER_", "PYTHONDONTWRITEBYTECODE")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        environment |= {"CODER_URL": box.url, "CODER_SESSION_TOKEN": box.tokens["owner"], **inputs.SECRETS}
        measure(reconciler("apply", "--auto-approve", "-c", f"{variants[0]}.yaml"), folder, environment)
        seconds: dict[str, list[float]] = {name: [] for name in variants}
        for _ in range(runs):
            for name in variants:
                command = reconciler("plan", "--detailed-exitcode", "-c", f"{name}.yaml")
                seconds[name].append(measure(command, folder, environment).seconds)
    click.echo("| The file | Median, seconds | Fastest | Median against the first |\n|---|--:|--:|--:|")
    for name, times in seconds.items():
        ratio = median(times) / median(seconds[variants[0]]) - 1
        click.echo(f"| {name} | {median(times):.3f} | {min(times):.3f} | {ratio:+.0%} |")


if __name__ == "__main__":
    main()
