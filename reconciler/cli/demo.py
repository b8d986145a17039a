import click

lazy from reconciler.operations.demo import run_demo


@click.command("demo")
def command() -> None:
    """Watch the whole story, against a stand-in Coder.

    It uses a temporary folder and none of your credentials.

    \b
    Example:
      reconciler demo
    """

    run_demo()
