"""`test`. The test user's token holds the chats. The ordinary token, if there is one, only reads."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from reconciler.base.errors import CoderError, ReconcilerError
from reconciler.base.redact import SESSION_VARIABLE
from reconciler.base.terminal import visible_line
from reconciler.base.threads import together
from reconciler.base.words import count
from reconciler.chats import TOKEN_VARIABLE, tester_token
from reconciler.chats.catalog import Catalog
from reconciler.chats.client import ChatClient
from reconciler.chats.results import Report
from reconciler.chats.runner import Runner
from reconciler.chats.suite import Selection, Suite
from reconciler.chats.tester import Tester
from reconciler.coder.credentials import find_credentials, is_token
from reconciler.coder.server import Server
from reconciler.config.desired import Desired
from reconciler.operations.connection import Connection
from reconciler.operations.drift import drift

NO_TOKEN = (
    f"{TOKEN_VARIABLE} is not set. A chat acts as its user, so tests need the token of a user who may chat and may not "
    "create workspaces. `reconciler test --help` says how to make one."
)


def test(desired: Desired, selection: Selection, connection: Connection, timeout: float | None = None) -> Report:
    """`timeout` is for each chat."""
    with open_tester(desired, connection) as session:
        report = session.run(selection, timeout)
    if not report.attempts and not report.errors:
        report.errors.append("No chat ran, so nothing is proven.")
    return report


class Session:
    def __init__(self, desired: Desired, connection: Connection, client: ChatClient, tester: Tester) -> None:
        self.desired, self.connection, self.client, self.tester = desired, connection, client, tester

    def run(self, selection: Selection, timeout: float | None = None) -> Report:
        tester = Tester(self.tester.server.again(), in_person=self.tester.in_person)
        report = Report(self.client.url, self.tester.name)
        if tester.in_person and selection.cases and self.desired.tests:
            selection = selection._replace(cases=False)
            report.warnings.append(f"{count(len(self.desired.tests), 'case')} did not run without {TOKEN_VARIABLE}.")
        with ExitStack() as stack:
            try:
                admin = stack.enter_context(self.connection.open(self.desired.url))
            except ReconcilerError:
                admin = None
            checks, _ = together(
                lambda: Suite(Catalog(self.desired, tester.server, admin), tester).checks(selection),
                lambda: self._compare(report, signed_in=admin is not None),
            )
        Runner(self.client, timeout).run(checks, report)
        return report

    def _compare(self, report: Report, *, signed_in: bool) -> None:
        why = f"That takes {SESSION_VARIABLE}, or `coder login`."
        if signed_in:
            try:
                report.differs = [change.name for change in drift(self.desired, (), self.connection).changes]
                return
            except ReconcilerError as error:
                why = str(error).partition("\n")[0]
        report.warnings.append(f"the live deployment was tested, and was not compared with the file. {why}")


@contextmanager
def open_tester(desired: Desired, connection: Connection) -> Iterator[Session]:
    """Fails at once if there is no user to chat as."""
    token = tester_token()
    if not token and not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise ReconcilerError(NO_TOKEN)
    if token and not is_token(token):
        raise ReconcilerError(f"{TOKEN_VARIABLE} holds a space or a character that no token has. Copy it again.")
    credentials = find_credentials(desired.url, token)
    with ChatClient(credentials, verbose=connection.verbose, timeout=connection.timeout) as client:
        tester = Tester(Server(client), in_person=not token)
        try:
            _, client.route = together(tester.server.me, lambda: tester.chats_route)
        except CoderError as error:
            if token and error.status == 401:
                raise ReconcilerError(f"Coder refused {TOKEN_VARIABLE}. It may have expired: make a new one.") from None
            raise
        if tester.in_person:
            _ask_to_probe(tester)
        yield Session(desired, connection, client, tester)


def _ask_to_probe(tester: Tester) -> None:
    question = (
        f"{TOKEN_VARIABLE} is not set, so no case will run. Probe the models as {tester.name}? A probe tells the "
        "model to use no tool, but it has your rights. Type yes to go on: "
    )
    click.echo(visible_line(question), err=True, nl=False)
    if sys.stdin.readline().strip().lower() not in ("yes", "y"):
        raise ReconcilerError("Cancelled. No chat was started.")
