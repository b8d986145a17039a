"""One step of a workflow job: its inputs, and its outputs, annotations and summary."""

import json
import os
import re
import secrets
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from reconciler.base.errors import Invalid, Problem, ReconcilerError
from reconciler.base.workflow_commands import annotation
from reconciler.config.desired import DEFAULT_FILE
from reconciler.config.files import Files
from reconciler.engine.plan import Plan
from reconciler.github.api import Api
from reconciler.github.git import Checkout, credentials
from reconciler.render.data import plan_data
from reconciler.render.markdown import code, render_error, render_plan

SUMMARY_LIMIT = 900_000  # GitHub drops a step's summary past 1 MiB; the rest is for a result or an error
ERROR_LIMIT = 50_000


def run(flow: Callable[[Job], int]) -> int:
    with ExitStack() as stack:
        job = Job(stack)
        try:
            return flow(job)
        except ReconcilerError as error:
            for problem in error.problems if isinstance(error, Invalid) else [Problem(str(error))]:
                job.annotate("error", problem)
            job.summarize(render_error("This run failed.", error, ERROR_LIMIT))
            return 1


def variable(name: str) -> str:
    """One that every runner sets."""
    if not os.environ.get(name):
        raise ReconcilerError(f"{name} is not set. This command runs only in GitHub Actions.")
    return os.environ[name]


class Job:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._summary, self._outputs = variable("GITHUB_STEP_SUMMARY"), variable("GITHUB_OUTPUT")
        self.config = Path(self.input("config") or DEFAULT_FILE)
        self.environment = self.input("environment") or None
        self.targets = self.lines("target")
        self.root = Files(self.config).root

    def input(self, name: str) -> str:
        return os.environ.get("INPUT_" + name.upper().replace("-", "_"), "").strip()

    def flag(self, name: str) -> bool:
        if (value := self.input(name).lower()) not in ("true", "false", ""):
            raise ReconcilerError(f"The input `{name}` must be true or false.")
        return value == "true"

    def lines(self, name: str) -> tuple[str, ...]:
        """One to a line or, as the form of a manual run has one line, between commas. Quotes keep a comma."""
        entries = re.findall(r'(?:"(?:\\.|[^"\\\n])*"|[^,\n])+', self.input(name))
        return tuple(filter(None, map(str.strip, entries)))

    @cached_property
    def event(self) -> dict[str, Any]:
        event: dict[str, Any] = json.loads(Path(variable("GITHUB_EVENT_PATH")).read_bytes())
        return event

    @cached_property
    def api(self) -> Api:
        url = f"{variable('GITHUB_API_URL')}/repos/{variable('GITHUB_REPOSITORY')}"
        return self._stack.enter_context(closing(Api(url, self._token)))

    @cached_property
    def git(self) -> Checkout:
        if not (self.root / ".git").exists():
            raise ReconcilerError(f"{self.config} is in no git repository. Put actions/checkout before this step.")
        return Checkout(self.root, credentials(variable("GITHUB_SERVER_URL"), self._token))

    @property
    def _token(self) -> str:
        if not (token := self.input("github-token")):
            raise ReconcilerError("The input `github-token` is empty. Leave it out, or set the secret that it names.")
        return token

    @property
    def run_url(self) -> str:
        return (
            f"{variable('GITHUB_SERVER_URL')}/{variable('GITHUB_REPOSITORY')}/actions/runs/{variable('GITHUB_RUN_ID')}"
        )

    def in_repository(self, path: Path | str) -> str:
        return Path(os.path.relpath(Path(path).parent.resolve() / Path(path).name, self.root)).as_posix()

    def subject(self, environment: str | None) -> str:
        """What a run is about, in words. It is not ours, so Markdown needs it in `code`."""
        name = self.in_repository(self.config)
        return f"{name} ({environment})" if environment else name

    def heading(self, title: str, environment: str | None) -> str:
        return f"### {title} {code(self.subject(environment))}"

    def annotate(self, level: str, problem: Problem | str) -> None:
        message, place, _ = Problem(problem) if isinstance(problem, str) else problem
        file, line = (self.in_repository(place.file), place.line) if place else (None, None)
        click.echo(annotation(level, message, file, line))

    def summarize(self, *paragraphs: str) -> None:
        _append(self._summary, "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph))

    def output(self, name: str, value: object) -> None:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        end = secrets.token_hex(16)
        _append(self._outputs, f"{name}<<{end}\n{text}\n{end}\n")

    def publish(self, title: str, plans: Sequence[Plan]) -> None:
        """Puts plans in the job summary and in the action's outputs."""
        for plan in plans:
            shown = render_plan(plan, SUMMARY_LIMIT // len(plans), "The job's log has all of it.")
            self.summarize(self.heading(title, plan.environment), shown)
        folder = Path(tempfile.mkdtemp(prefix="reconciler-plan-", dir=variable("RUNNER_TEMP")))
        whole = (f"{self.heading(title, plan.environment)}\n\n{render_plan(plan)}\n" for plan in plans)
        (folder / "plan.md").write_bytes("\n".join(whole).encode())
        (folder / "plan.json").write_bytes(json.dumps([plan_data(plan) for plan in plans], indent=2).encode())
        self.output("plan", folder / "plan.md")
        self.output("plan-json", folder / "plan.json")
        self.output("changed", any(plan.counts for plan in plans))
        for action in ("create", "update", "delete"):
            self.output(action, sum(plan.counts[action] for plan in plans))
        self.output("held", sum(len(plan.held) for plan in plans))


def _append(path: str, text: str) -> None:
    with Path(path).open("ab") as file:
        file.write(text.encode())
