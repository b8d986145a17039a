import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from reconciler.config.cases import is_match
from reconciler.config.dump import document
from reconciler.config.load import load, load_document
from tests.support import models, write, write_data

EVERYTHING = """
    tests:
      routing:
        organization: payments
        model: claude/sonnet
        mcp_servers: [wiki]
        ask: Start a workspace.
        says: [3.10, yes]
        never_says: [push to main]
        matches: ['(?i)pull.request']
        never_matches: ['sk-\\w+']
        calls: [list_templates, {tool: create_workspace, template: payments, arguments: {name: ledger}}]
        never_calls: [execute]
        runs: 3
        must_pass: 2
"""


def test_a_case_survives_a_saved_plan_and_fits_the_schema(run):
    desired = load(write(EVERYTHING))
    assert desired.tests[0].spec.says == ["3.10", "yes"]
    saved = load_document(json.loads(json.dumps(document(desired))), "saved")
    assert saved.tests == [case._replace(place=None) for case in desired.tests]
    schema = json.loads(run("schema").stdout)
    jsonschema.validate(document(desired), schema)
    jsonschema.validate({"version": 1, "tests": {"a": {"ask": "Hi", "never_calls": ["execute"]}}}, schema)
    assert yaml.safe_load(run("render").stdout)["tests"]["routing"]["runs"] == 3


def test_an_environment_changes_and_removes_cases():
    write("""
        tests: {a: {ask: A}, b: {ask: B}}
        environments:
          staging: {url: https://staging.example.com, tests: {a: {runs: 2}, b: null}}
    """)
    assert [(case.name, case.spec.runs) for case in load(Path("coder-agents.yaml"), "staging").tests] == [("a", 2)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("say: [x]", ":5: tests.a.say: unknown key. Did you mean says?"),
        ("says: x", ":5: tests.a.says: must be a list"),
        ("says: ['  ']", ":5: tests.a.says.0: must not be blank."),
        ("says:", ":5: tests.a.says: has no value."),
        ("matches: ['(']", ":5: tests.a.matches.0: is not a regular expression that can be used: unclosed group."),
        ("matches: ['(a)\\1']", "backreferences are not supported"),
        ("matches: ['((a{999}){999}){999}']", "size limit"),
        ("calls: [{tool: x, tempate: y}]", ":5: tests.a.calls.0.tempate: unknown key. Did you mean template?"),
        ("calls: [{template: y}]", ":5: tests.a.calls.0: `tool` is required."),
        ("runs: 0", ":5: tests.a.runs: must be greater than or equal to 1."),
        ("runs: 11", ":5: tests.a.runs: must be less than or equal to 10."),
        ("must_pass: 2", ":3: tests.a: `must_pass` is more than `runs`, which is 1"),
        ("says: [a pull request]\n    never_says: [Pull]", "can never pass"),
        ("calls: [{tool: x, template: y}]\n    never_calls: [x]", "can never pass"),
    ],
)
def test_a_mistake_is_named_with_its_line(run, line, message):
    write(f"tests:\n  a:\n    ask: Hello\n    {line}\n")
    assert message in run("validate", code=1).stderr


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        (None, "tests: must be a mapping of names"),
        ([{"ask": "Hi"}], "tests: must be a mapping of names"),
        ({"a": "Hi"}, "tests.a: must be a mapping"),
        ({"a": {}}, "tests.a: `ask` is required."),
        ({f"case-{number}": {"ask": "Hi"} for number in range(101)}, "has 101 cases. The most is 100."),
        ({"a": {"ask": "Hi", "model": "sonet"}}, "model sonet is not declared. Declare it, or name one that is live"),
    ],
)
def test_a_wrong_section(run, tests, message):
    write_data(models(sonnet={}) | {"tests": tests})
    assert message in run("validate", code=1).stderr


def test_a_pattern_that_backtracks_forever_elsewhere_ends():
    assert not is_match("(a+)+$", "a" * 100_000 + "!")
    assert is_match(r"\bb\b", "a\nb \ud800")
