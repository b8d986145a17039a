"""What a run found, as plain data. Its texts are free of secrets, and still untrusted."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from reconciler.base.errors import Place
from reconciler.chats.causes import Diagnosis

type Status = Literal["passed", "failed", "not tested"]


class ShownCall(NamedTuple):
    """`arguments` is JSON, cut short if it is long."""

    tool: str
    arguments: str
    template: str | None
    by_sub_agent: bool


@dataclass
class Attempt:
    """One chat."""

    chat_id: str | None = None
    seconds: float = 0
    reply: str = ""
    calls: list[ShownCall] = field(default_factory=list)
    fault: Diagnosis | None = None
    unmet: list[str] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def passed(self) -> bool:
        return not self.fault and not self.unmet


@dataclass
class Result:
    address: str
    kind: Literal["probe", "case"]
    question: str
    place: Place | None = None
    model: str | None = None
    runs: int = 1
    must_pass: int = 1
    attempts: list[Attempt] = field(default_factory=list)
    obstacle: str = ""
    personal_key: bool = False

    @property
    def passes(self) -> int:
        return sum(attempt.passed for attempt in self.attempts)

    @property
    def status(self) -> Status:
        if self.passes >= self.must_pass:
            return "passed"
        return "failed" if len(self.attempts) - self.passes > self.runs - self.must_pass else "not tested"

    @property
    def seconds(self) -> float:
        return max((attempt.seconds for attempt in self.attempts), default=0)


@dataclass
class Report:
    url: str
    user: str
    results: list[Result] = field(default_factory=list)
    seconds: float = 0
    differs: list[str] | None = None
    """Addresses at which the deployment is not as the file says. None if the two were not compared."""
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """What fails the run though no test did, such as an interruption."""

    @property
    def counts(self) -> Counter[Status]:
        return Counter(result.status for result in self.results)

    @property
    def attempts(self) -> list[Attempt]:
        return [attempt for result in self.results for attempt in result.attempts]

    @property
    def tokens(self) -> dict[str, int]:
        return {
            "input": sum(attempt.input_tokens for attempt in self.attempts),
            "output": sum(attempt.output_tokens for attempt in self.attempts),
        }

    @property
    def succeeded(self) -> bool:
        """A model may be kept from the test user on purpose. A case that cannot run is never meant."""
        unproven_case = any(result.kind == "case" and result.status != "passed" for result in self.results)
        return not (self.errors or self.counts["failed"] or unproven_case)
