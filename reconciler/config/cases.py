"""The `tests` section: questions for `reconciler test` to ask, and what the answers must be like."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, override

lazy from pydantic_core import SchemaError, SchemaValidator, ValidationError, core_schema

from reconciler.base.address import ORGANIZATIONS, Address, format_address
from reconciler.base.errors import Place, Problem
from reconciler.base.words import suggestion
from reconciler.config.messages import explain
from reconciler.resources.spec import Schema, Spec, about, after, before, limited, required
from reconciler.yaml_text.reader import place_of

TESTS = "tests"
MOST_CASES = 100
MOST_RUNS = 10
MOST_EXPECTATIONS = 20  # in one list
LONGEST_QUESTION = 20_000
LONGEST_EXPECTATION = 500


@cache
def _compiled(pattern: str) -> SchemaValidator:
    # Rust's engine takes time linear in the text. With `re`, a pattern such as (a+)+$ could run for years.
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))


def is_match(pattern: str, text: str) -> bool:
    """Whether the regular expression matches anywhere in the text."""
    return _compiled(pattern).isinstance_python(text.encode(errors="replace").decode())


def _checked_pattern(pattern: str) -> str:
    try:
        _compiled(pattern)
    except SchemaError as error:
        why = str(error).splitlines()[-1].rpartition("rror: ")[2].rstrip(".")
        raise ValueError(f"is not a regular expression that can be used: {why}.") from None
    return pattern


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank.")
    return text


Words = Annotated[str, limited(max_length=LONGEST_EXPECTATION), after(_not_blank)]
Pattern = Annotated[Words, after(_checked_pattern)]


class CallSpec(Spec):
    """A call of a tool."""

    tool: Words = required("The tool's name. An MCP server's tools are SLUG__NAME.")
    template: Words | None = about("The name of the template that the call is given.")
    arguments: dict[str, Words] | None = about("Text that each of these arguments contains, ignoring case.")


def _named(value: Any) -> Any:
    return {"tool": value} if isinstance(value, str) else value


def _or_its_name(schema: Schema) -> Schema:
    return schema | {"json_schema_input_schema": {"type": "union", "choices": [schema["schema"], {"type": "str"}]}}


Call = Annotated[CallSpec, before(_named), _or_its_name]


def _expected(description: str) -> Any:
    return about(description, [], max_length=MOST_EXPECTATIONS)


class CaseSpec(Spec):
    """A question, and what the answer must be like."""

    hints: ClassVar[Mapping[str, str]] = dict.fromkeys(("prompt", "question", "input"), "Write `ask`.")

    ask: Annotated[str, limited(max_length=LONGEST_QUESTION), after(_not_blank)] = required("The message.")
    organization: Words = about("Where to chat.", "default")
    model: Words | None = about("A model's key in this file, or provider/model. Without it, the default model.")
    mcp_servers: list[Words] = _expected("MCP servers to switch on for the chat. Their tools really run.")
    says: list[Words] = _expected("The reply contains each of these, ignoring case.")
    never_says: list[Words] = _expected("The reply contains none of these, ignoring case.")
    matches: list[Pattern] = _expected("Regular expressions that each match somewhere in the reply.")
    never_matches: list[Pattern] = _expected("Regular expressions that match nowhere in the reply.")
    calls: list[Call] = _expected("The agent makes each of these calls, in any order.")
    never_calls: list[Call] = _expected("The agent makes none of these calls.")
    runs: int = about("How many chats ask the question.", 1, ge=1, le=MOST_RUNS)
    must_pass: int | None = about("How many of them must pass. Without it, all.", ge=1, le=MOST_RUNS)

    @override
    def verify(self) -> None:
        if (self.must_pass or 1) > self.runs:
            raise ValueError(f"`must_pass` is more than `runs`, which is {self.runs}, so it can never pass.")
        if any(never.casefold() in words.casefold() for never in self.never_says for words in self.says):
            raise ValueError("`never_says` forbids words that `says` requires, so it can never pass.")
        if any(never in (call, CallSpec(tool=call.tool)) for never in self.never_calls for call in self.calls):
            raise ValueError("`never_calls` forbids a call that `calls` requires, so it can never pass.")


class Case(NamedTuple):
    name: str
    spec: CaseSpec
    place: Place | None

    @property
    def address(self) -> Address:
        return (TESTS, self.name)

    def block(self) -> dict[str, Any]:
        return self.spec.dump()


def read_cases(document: dict[str, Any], problems: list[Problem]) -> list[Case]:
    blocks, place = document.get(TESTS, {}), place_of(document, TESTS)
    if not isinstance(blocks, dict):
        problems.append(
            Problem(f"{TESTS}: must be a mapping of names, each with an `ask`. For none, write {{}}.", place)
        )
        return []
    if len(blocks) > MOST_CASES:
        problems.append(Problem(f"{TESTS}: has {len(blocks):,} cases. The most is {MOST_CASES}.", place))
        return []
    cases = []
    for name, block in blocks.items():
        here = place_of(blocks, name, place)
        try:
            cases.append(Case(str(name), CaseSpec.parse(block), here))
        except ValidationError as error:
            problems += explain(error, CaseSpec, block, (TESTS, name), here)
    return cases


def unknown_models(cases: list[Case], declared: Collection[Address]) -> Iterator[Problem]:
    """Coder does not know a model's key, so one that the file lacks can be found nowhere."""
    for case in cases:
        model, organization = case.spec.model, case.spec.organization.lower()
        models = [address for address in declared if address[::2] == (ORGANIZATIONS, "models") and len(address) == 4]
        # Only the server can say which name `default` stands for.
        own = [address for address in models if address[1].lower() == organization]
        keys = [address[3] for address in own or models]
        if model and "/" not in model and model not in keys:
            message = f"model {model} is not declared. Declare it, or name one that is live as provider/model."
            yield Problem.at(format_address(case.address), message + suggestion(model, keys), case.place)
