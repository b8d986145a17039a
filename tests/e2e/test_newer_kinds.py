"""Prices, budgets, skills and projects on a Coder whose answers have gained or lost a field."""

import os
import random
import re

import pytest

from tests.e2e.test_examples import PERSONAL
from tests.e2e.test_newer import rows_in
from tests.support import actions, edit, example, write_data

ROUTES = r"model-prices|/groups|/budget|skill|/projects|/entitlements"
NEWER = ("-c", "newer.yaml")


@pytest.fixture
def furnished(start, run):
    coder = start("main")
    example("every-kind")
    run("apply", *NEWER, "--auto-approve")
    project = {"instructions": {"text": "Cents."}, "memories": {"dates": {"description": "When", "body": "Never."}}}
    write_data({"organizations": {"default": {"projects": {"Billing": project}}}})
    run("apply", "--auto-approve")
    return coder


def route_of(path):
    return re.sub(r"[0-9a-f-]{36}", "", path)


def test_each_field_goes_missing(furnished, run):
    """Either nothing needs it, or the error names it. Set NEWER_FIELDS to try more than a sample."""
    seen = set()

    def look(method, path, body):
        if "message" not in body and re.search(ROUTES, path):
            seen.update((route_of(path), name) for row in rows_in(body) for name in row)
        return body

    furnished.box.rewrite(look)
    assert "this release" not in run("import", "--out", "whole", *PERSONAL).output
    assert len(seen) > 50
    sample = random.Random(1).sample(sorted(seen), min(len(seen), int(os.environ.get("NEWER_FIELDS", "20"))))
    for number, (route, name) in enumerate(sample):

        def drop(method, path, body, route=route, name=name):
            for row in list(rows_in(body)) if route_of(path) == route else ():
                row.pop(name, None)
            return body

        furnished.box.rewrite(drop)
        result = run("import", "--out", number, *PERSONAL, code=None)
        assert result.exception is None or isinstance(result.exception, SystemExit), (route, name)
        if result.exit_code:
            assert f"`{name}`" in result.stderr or "list" in result.stderr, (route, name, result.stderr)


@pytest.mark.parametrize(
    ("route", "old", "new"),
    [
        ("model-prices", "input: 2.70", "input: 2"),
        ("/budget/override", "limit: 10}", "limit: 9}"),
        ("/ai/budget$", "limit: 200", "limit: 100"),
        ("/skill-settings", "skills: true", "skills: false"),
    ],
)
def test_a_write_that_replaces_everything_sends_a_new_field_back(furnished, run, route, old, new):
    def add(method, path, body):
        for row in rows_in(body) if re.search(route, path) and "message" not in body else ():
            row["novel"] = 3
        return body

    furnished.box.rewrite(add)
    furnished.box.requests.clear()
    edit(old, new, "newer.yaml")
    run("apply", *NEWER, "--auto-approve")
    assert [request.body.get("prices", [request.body])[0]["novel"] for request in furnished.writes] == [3]


def test_a_skills_new_field_is_reported(furnished, run):
    def add(method, path, body):
        for row in rows_in(body) if path.endswith("default/skills") and "message" not in body else ():
            row["novel"] = 3
        return body

    furnished.box.rewrite(add)
    assert "does not know its `novel`" in run("import", "--out", "again").stderr
    assert actions(run("plan", "-c", "again/coder-agents.yaml", "--format", "json")) == {}
    assert "No undo brings back its `novel`" in run("destroy", *NEWER, "--auto-approve").stdout
