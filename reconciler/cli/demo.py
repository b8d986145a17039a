import click


@click.command("demo")
def command() -> None:
    """Watch the whole story, against a stand-in Coder.

    It uses a temporary folder and none of your credentials.

    \b
    Example:
      reconciler demo
    """
    from reconciler.demo import run_demo

    run_demo()
