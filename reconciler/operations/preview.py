"""Finds the file and the deployment that a preview draws on. With neither, it imports nothing slow."""

from contextlib import ExitStack
from pathlib import Path

from reconciler.base.errors import ReconcilerError
from reconciler.operations.connection import Connection
from reconciler.preview.layers import Chat, Layers
lazy from reconciler.config.load import load
lazy from reconciler.preview.sources import gather_layers

_ONLY_REPOSITORY = "Only the repository is shown: no built-in, deployment or organization prompt, and no project."
_NO_FILE = "No configuration file was found."


def find_config(repository: Path, config: Path, *, named: bool) -> Path | None:
    """A file that the user named must exist. The default one need not."""
    return config if named else next((path for path in (repository / config, config) if path.exists()), None)


def read_layers(config: Path | None, environment: str | None, chat: Chat, *, verbose: bool, timeout: float) -> Layers:
    desired = None
    if config:
        desired = load(config, environment)
    elif environment:
        raise ReconcilerError(f"--env needs a file. {_NO_FILE} Name one with -c.")
    notes = [] if desired else [_NO_FILE]
    with ExitStack() as stack:
        try:
            server = stack.enter_context(Connection(verbose, timeout).open(desired.url if desired else None))
            server.organizations()
        except ReconcilerError as error:
            server = None
            notes.append(f"Nothing was read from Coder. {error}")
        if not desired and not server:
            if any(chat):
                raise ReconcilerError(f"--organization and --project need a file or a deployment. {' '.join(notes)}")
            return Layers(notes=[_ONLY_REPOSITORY, *notes])

        layers = gather_layers(desired, server, chat)
    return layers._replace(notes=[*layers.notes, *notes])
