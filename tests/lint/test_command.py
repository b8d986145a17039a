import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from reconciler.base.workflow_commands import annotation
from reconciler.lint.findings import RULES
from tests.lint.files import TOKEN, skill, write
from tests.support import ROOT

MESSAGE = "` #` starts a YAML comment, so the agent never sees the rest of the description."
FIX = "Put the description in quotes."
SUMMARY = "Checked 1 file: 1 error, 0 warnings.\n"


def test_the_three_formats(run):
    skill(description="Fix #12")
    file, rule = "skills/x/SKILL.md", "description-cut"
    assert run("lint", code=1).stdout == f"{file}:3: error [{rule}] {MESSAGE}\n  Fix: {FIX}\n\n{SUMMARY}"
    assert run("lint", Path.cwd(), "--format", "github", code=1).stdout == (
        f"::error file={file},line=3,title={rule}::{MESSAGE}%0A{FIX}\n{SUMMARY}"
    )
    assert json.loads(run("lint", "--format", "json", code=1).stdout) == {
        "format_version": 1,
        "files": 1,
        "errors": 1,
        "warnings": 0,
        "findings": [{"file": file, "line": 3, "rule": rule, "level": "error", "message": MESSAGE, "fix": FIX}],
    }


@pytest.mark.parametrize("parts", [{"description": '""'}, {"body": "`<!-- sample -->`"}])
def test_warnings_alone_succeed(run, parts):
    skill(**parts)
    assert run("lint").stdout.endswith("Checked 1 file: 0 errors, 1 warning.\n")


def test_an_empty_folder_is_not_called_clean(run):
    assert run("lint").stdout.startswith("Found no skills, instruction files or .mcp.json.")


@pytest.mark.parametrize("form", ["text", "json", "github"])
@pytest.mark.parametrize("description", [None, "Sound", "Cut #12"])
def test_a_subfolder_points_to_the_top_whatever_it_holds(run, monkeypatch, form, description):
    write(".git/HEAD")
    write("web/app/index.html")
    if description:
        skill(container="web/app/skills", description=description)
    assert run("lint", "--format", form, code=None).stderr == ""
    monkeypatch.chdir("web/app")
    assert run("lint", "--format", form, code=None).stderr.endswith("run: reconciler lint ../..\n")
    write(".git", "gitdir: elsewhere")
    assert run("lint", "--format", form, code=None).stderr == ""


def test_rules_can_be_switched_off(run, lint):
    skill(description="Fix #12", body=f"{TOKEN}\u200b")
    assert lint("--disable", "credential,description-cut") == ["skills/x/SKILL.md:5 invisible-character"]
    assert run("lint", "--disable", "credentials", code=1).stderr == (
        'Error: There is no rule "credentials". Did you mean credential?\n'
    )


@pytest.mark.parametrize("form", ["text", "json", "github"])
def test_no_credential_is_printed(run, form):
    skill(TOKEN, description=f"{TOKEN}: x")
    write(
        ".mcp.json", json.dumps({"mcpServers": {TOKEN: {"type": "hunter2hunter2", "env": {"PASS": "hunter2$hunter2"}}}})
    )
    output = run("lint", "--format", form, code=1).output
    assert "credential" in output
    assert TOKEN not in output
    assert "hunter2" not in output


@pytest.mark.parametrize("form", ["text", "json", "github"])
def test_a_name_cannot_drive_a_terminal_or_a_runner(run, form):
    write(".mcp.json", json.dumps({"mcpServers": {"\n::stop-commands::a\r\x1b[2J##[error]\ud800": {}}}))
    output = run("lint", "--format", form, code=1).stdout
    assert "stop-commands" in output
    assert not re.search(r"(?m)^\s*::stop|\r|\x1b|##\[", output)


def test_annotations_are_escaped():
    assert annotation("notice", "50%\nb") == "::notice::50%25%0Ab"
    assert annotation("error", "m", "a,line=1::b", 2, "t") == "::error file=a%2Cline=1%3A%3Ab,line=2,title=t::m"


def test_the_example_repository_passes_the_pre_commit_hook(run, monkeypatch):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
    monkeypatch.chdir(ROOT / "examples" / "repository")
    assert run(*shlex.split(hook["entry"])[1:]).stdout == "Checked 4 files: no problems.\n"


def test_the_docs_list_every_rule_under_its_level():
    _, errors, warnings = re.split(r"### (?:Errors|Warnings)", (ROOT / "docs" / "lint.md").read_text("utf-8"))
    sections = {"error": errors, "warning": warnings.partition("\n## ")[0]}
    listed = {rule: level for level, text in sections.items() for rule in re.findall(r"(?m)^\| `([a-z-]+)`", text)}
    assert listed == RULES


def test_lint_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "reconciler", "lint", "examples/repository"]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    assert "reconciler.lint.check" in imports
    assert not re.search("pydantic|httpx|jinja2|markdown_it", imports)
