import click

lazy from reconciler.github.apply import apply_commit
lazy from reconciler.github.drift import check_drift
lazy from reconciler.github.import_ import propose_import
lazy from reconciler.github.job import run
lazy from reconciler.github.lint import lint_repository
lazy from reconciler.github.plan import plan_pull_request


@click.group("github", hidden=True)
def command() -> None:
    """What the GitHub action runs. Inputs come from the runner's environment.

    \b
    Example:
      reconciler github plan
    """


@command.command()
def plan() -> int:
    """Comment on a pull request with its plan."""

    return run(plan_pull_request)


@command.command()
def apply() -> int:
    """Apply what changed since the last applied commit."""

    return run(apply_commit)


@command.command()
def drift() -> int:
    """Open, update or close the drift issue."""

    return run(check_drift)


@command.command("import")
def import_() -> int:
    """Open a pull request with the live configuration."""

    return run(propose_import)


@command.command()
def lint() -> int:
    """Annotate what Coder would drop from the repository."""

    return run(lint_repository)
