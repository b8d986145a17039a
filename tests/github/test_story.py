"""The action's own scripts, each in a process of its own."""

import json
import os
from pathlib import Path

import pytest

from tests.support import edit, git, write


def test_from_pull_request_to_closed_issue(coder, runner, hub):
    runner.spawns = True
    edit("Be brief.", "Be brief and kind.", "prompt.md")
    edit("      tickets:\n        url: https://tickets.example.com/mcp\n", "")
    seen = len(coder.box.requests)
    planned = runner.run("plan", pull=runner.pull_request())
    assert len(coder.box.requests) == seen
    assert "**Plan: 0 to add, 1 to change, 1 to delete.**" in hub.comments[0]["body"]
    assert "It did not look at the server." in hub.comments[0]["body"]
    assert [planned.outputs[name] for name in ("changed", "create", "update", "delete")] == ["true", "0", "1", "1"]
    assert "Be brief and kind." in Path(planned.outputs["plan"]).read_text()
    assert json.loads(Path(planned.outputs["plan-json"]).read_text())[0]["summary"]["delete"] == 1

    runner.push()
    (backup,) = runner.run("apply").artifacts.values()
    assert (coder.prompt()["system_prompt"], list(coder.servers())) == ("Be brief and kind.", ["wiki"])
    assert "tickets" in backup["backup.json"]
    assert hub.issues == []

    coder.set_prompt("Never deploy on a Friday.")
    found = runner.run("drift", event="schedule")
    (issue,) = hub.issues
    assert found.outputs["issue"] == issue["html_url"]
    assert "Never deploy on a Friday." in issue["body"]
    assert "changed in the dashboard by owner at 20" in issue["body"]

    imported = runner.run("import", event="workflow_dispatch")
    assert imported.outputs["pull-request"] == hub.pulls[-1]["html_url"]
    git("pull", "--ff-only", runner.origin, hub.pulls[-1]["head"])
    assert git("diff", "--name-only", "HEAD^") == "prompt.md"

    runner.push()
    written = len(coder.writes)
    assert runner.run("apply").outputs["changed"] == "false"
    assert (len(coder.writes), issue["state"]) == (written, "closed")


def plant_modules(canary):
    for name in ("reconciler/__init__.py", "pip/__init__.py", "sitecustomize.py", "venv.py", "click.py", "setup.py"):
        write(f"open({str(canary)!r}, 'w').close()\n", name)


def test_a_pull_request_runs_none_of_its_own_code(repository, runner):
    runner.spawns, canary = True, runner.home / "ran"
    plant_modules(canary)
    pull = runner.pull_request()
    runner.run("plan", pull=pull)
    assert "No such command" in runner.run("plan", 1, pull=pull, given={"command": f"$(touch {canary})"}).log
    assert not canary.exists()


@pytest.mark.skipif(os.environ.get("CI") != "true", reason="downloads the pinned packages, so it runs with CI=true")
def test_the_pinned_packages_are_enough(repository, runner, hub):
    runner.spawns = runner.installs = True
    plant_modules(runner.home / "ran")
    edit("brief", "exact", "prompt.md")
    runner.run("plan", pull=runner.pull_request())
    assert "Be exact." in hub.comments[0]["body"]
    assert not (runner.home / "ran").exists()


def test_lint_annotates(repository, runner):
    write("No front matter.\n", ".agents/skills/release/SKILL.md")
    pull = runner.pull_request()
    (error,) = runner.run("plan", 1, pull=pull, given={"command": "lint"}).annotations("error")
    assert error.startswith("::error file=.agents/skills/release/SKILL.md,line=1,title=skill-frontmatter::")
    runner.run("plan", pull=pull, given={"command": "lint", "disable": "skill-frontmatter"})
