from pathlib import Path

import click

from reconciler.cli import options
lazy from reconciler.github.scaffold import initialize, show_initialized
lazy from reconciler.github.updating import show_updated, update_workflows


@click.command("init")
@options.config
@click.option("--organization", metavar="NAME", help="Manage one organization, with its admin's token and no owner's.")
@click.option(
    "--action", metavar="OWNER/REPO@REF", help="Where the action is. [default: where this was installed from]"
)
@click.option("--branch", metavar="NAME", help="The branch that is applied. [default: the repository's default]")
@click.option("--enterprise-server", is_flag=True, help="Keep backups the way GitHub Enterprise Server needs.")
@click.option("--update", is_flag=True, help="Only add the secret variables that the workflows do not pass yet.")
def command(
    config: Path,
    environment: str | None,
    organization: str | None,
    action: str | None,
    branch: str | None,
    enterprise_server: bool,
    update: bool,
) -> None:
    """Write a starter file, a prompt and the GitHub workflows.

    It overwrites nothing. If the file exists, the workflows are fitted to its environments and secret variables;
    with --env, to that environment alone. After the file gains a variable, --update adds it to the workflows and keeps
    your edits to them.

    \b
    Example:
      reconciler init
      reconciler init --update
      reconciler init -c teams/payments/coder-agents.yaml --organization payments
    """

    if not update:
        show_initialized(initialize(config, environment, organization, action, branch, enterprise_server))
    elif organization or action or branch or enterprise_server:
        raise click.UsageError("--update only adds variables, so it takes no option but -c and --env.")
    else:
        show_updated(update_workflows(config, environment))
