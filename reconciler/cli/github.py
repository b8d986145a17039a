import click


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
    from reconciler.github.job import run
    from reconciler.github.plan import plan_pull_request

    return run(plan_pull_request)


@command.command()
def apply() -> int:
    """Apply what changed since the last applied commit."""
    from reconciler.github.apply import apply_commit
    from reconciler.github.job import run

    return run(apply_commit)


@command.command()
def drift() -> int:
    """Open, update or close the drift issue."""
    from reconciler.github.drift import check_drift
    from reconciler.github.job import run

    return run(check_drift)


@command.command("import")
def import_() -> int:
    """Open a pull request with the live configuration."""
    from reconciler.github.import_ import propose_import
    from reconciler.github.job import run

    return run(propose_import)


@command.command()
def lint() -> int:
    """Annotate what Coder would drop from the repository."""
    from reconciler.github.job import run
    from reconciler.github.lint import lint_repository

    return run(lint_repository)
