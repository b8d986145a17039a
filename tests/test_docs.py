"""Every YAML sample, command line and link in the docs."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml

from reconciler.cli.group import COMMANDS, cli
from tests.support import ROOT, write

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
REFERENCE = [page for page in PAGES if page.parent.name != "guides"]  # tests/guides runs the others
OTHER_YAML = {"on", "jobs", "repos", "hooks", "stages", "steps", "env", "name", "permissions"}


def blocks(*languages):
    for page in REFERENCE:
        for language, text in re.findall(r"(?ms)^ *```(\w+)\n(.*?)^ *```", page.read_text()):
            if language in languages:
                yield pytest.param(text, id=page.name)


def command_lines():
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        fenced = "".join(re.findall(r"(?ms)^ *```(?:sh|console|yaml)\n(.*?)^ *```", text))
        for line in re.findall(r"(?m)^[ $-]*reconciler (.*)", fenced):
            yield pytest.param(re.split(r' 2?[|>&]| "\$@"', line)[0], id=page.name)
        for line in re.findall(r"`reconciler ([a-z][^`]*)`", text):
            yield pytest.param(re.sub(r" \[[A-Z]+\]", "", line), id=page.name)


@pytest.mark.parametrize("text", list(blocks("yaml")))
def test_yaml(run, text):
    sample = yaml.load(text, yaml.BaseLoader)
    if isinstance(sample, list) or OTHER_YAML & sample.keys() or "script:" in text:  # a workflow, or a hook
        assert "reconciler" in text or "uses:" in text or "RECONCILER_" in text
        return
    for name in re.findall(r"(?m)^[^#\n]*file: ([\w./-]+\.md)", text):
        write("A text.", name)
    write(text)
    assert run("validate").stderr == ""


@pytest.mark.parametrize("line", list(command_lines()))
def test_command_line(line):
    name, *arguments = shlex.split(line, comments=True)
    assert name in COMMANDS
    Path("plan.json").touch()
    Path("saved.json").touch()
    for argument in arguments:
        if "/" in argument and not Path(argument).suffix and not Path(argument).is_absolute():
            Path(argument).mkdir(parents=True, exist_ok=True)
    command = cli.get_command(click.Context(cli), name)
    assert command.make_context(name, arguments).args == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else ()
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_readme_links_to_every_page():
    linked = re.findall(r"\]\(([^)#]+)", PAGES[0].read_text())
    assert set(PAGES[1:]) <= {ROOT / path for path in linked}


def test_the_picture_is_real_output():
    drawn = subprocess.run([sys.executable, ROOT / "scripts/plan_picture.py"], capture_output=True, check=True).stdout
    assert drawn == (ROOT / "docs/plan.svg").read_bytes(), "run `make picture`"
