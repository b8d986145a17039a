from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.base.terminal import say, show, visible_line
lazy from reconciler.base.words import count
lazy from reconciler.engine.findings import warnings_about
lazy from reconciler.github.passing import warnings_about_workflows
lazy from reconciler.operations.validate import load_all


@click.command("validate")
@options.config
def command(config: Path, environment: str | None) -> None:
    """Check the files, without a server.

    Without --env, every environment is checked. It warns of a secret variable that a GitHub workflow does not pass.

    \b
    Example:
      reconciler validate -c platform/coder-agents.yaml
    """

    loaded = load_all(config, environment)
    warnings = dict.fromkeys(warning for desired in loaded for warning in warnings_about(desired))
    for warning in (*warnings, *warnings_about_workflows(config, loaded)):
        say(f"Warning: {warning}")
    for desired in loaded:
        where = f" for {desired.environment}" if desired.environment else ""
        show(visible_line(f"{config} is valid{where}: {count(sum(1 for _ in desired.items()), 'object')}."))
