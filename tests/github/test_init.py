import json
import re
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from tests.support import commit, git, keyed, servers, write, write_data


def workflow(name):
    return yaml.safe_load(Path(f".github/workflows/{name}.yml").read_bytes())


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("options", [(), ("--organization", "payments")])
def test_the_starter_is_valid_as_it_is_and_uncommented(run, options):
    run("init", *options)
    assert "0 objects" in run("validate").stdout
    config = Path("coder-agents.yaml")
    config.write_text(re.sub(r"(?m)^# (?=system_|organizations| )", "", config.read_text()))
    assert "2 objects" in run("validate").stdout


def test_nothing_is_overwritten(run):
    write("Ours.", "system-prompt.md")
    write("name: ours\n", ".github/workflows/coder-agents-plan.yml")
    write("dist", ".prettierignore")
    assert "Kept system-prompt.md" in run("init").stdout
    assert (Path("system-prompt.md").read_text(), workflow("coder-agents-plan")) == ("Ours.", {"name": "ours"})
    assert Path(".prettierignore").read_text().splitlines()[::2] == ["dist", "/system-prompt.md"]
    before = files()
    assert "Wrote" not in run("init").stdout
    assert files() == before


def test_the_workflows_fit_the_file(run, monkeypatch):
    places = {"on": {"url": "https://a.example.com"}, "EU west": {"url": "https://b.example.com"} | servers(w=keyed())}
    write("Hello.", "platform/[v2].md")
    write_data({"system_prompt": {"file": "[v2].md"}, "environments": places}, "platform/coder-agents.yaml")
    commit()
    git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    with monkeypatch.context() as patch:
        patch.chdir("platform")
        assert "secret    RECONCILER_KEY" in run("init").stdout
    applying = workflow("coder-agents-platform-apply")
    assert applying[True]["push"] == {"branches": ["trunk"]}
    first, second = (job["steps"][1] for job in applying["jobs"].values())
    assert [step["with"]["environment"] for step in (first, second)] == ["on", "EU west"]
    assert first["with"]["config"] == "platform/coder-agents.yaml"
    assert second["env"].items() - first["env"].items() == {("RECONCILER_KEY", "${{ secrets.RECONCILER_KEY }}")}
    assert "secrets." not in Path(".github/workflows/coder-agents-platform-plan.yml").read_text()
    assert Path(".prettierignore").read_text().endswith("\n/platform/\\[v2\\].md\n")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/acme/reconciler.git", "acme/reconciler@abc123"),
        ("ssh://git@github.com/acme/reconciler", "acme/reconciler@abc123"),
        ("https://github.com.example.com/acme/reconciler", "OWNER/REPO@REF"),
        ("file:///src/reconciler", "OWNER/REPO@REF"),
    ],
)
def test_the_action_is_where_the_package_came_from(run, monkeypatch, url, expected):
    write(json.dumps({"url": url, "vcs_info": {"commit_id": "abc123"}}), "package/direct_url.json")
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(Path("package")))
    assert ("cannot run yet" in run("init").stdout) == expected.startswith("OWNER")
    assert workflow("coder-agents-plan")["jobs"]["plan"]["steps"][1]["uses"] == expected


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({}, ["--action", "reconciler"], "--action takes"),
        ({}, ["--branch", "${{ github.token }}"], "cannot go in a workflow"),
        ({"environments": {"a' || 'b": {"url": "https://a.example.com"}}}, [], "cannot go in a workflow"),
        ({"environments": {"a b": {"url": "https://a.example.com"}, "A-b": {"url": "b.example.com"}}}, [], "apart"),
        ({"system_prompt": {"text": "Hello."}}, ["--organization", "payments"], "declares system_prompt"),
    ],
)
def test_what_cannot_work_writes_nothing(run, data, options, message):
    path = write_data(data)
    assert message in run("init", *options, code=1).stderr
    assert list(files()) == [path]


def test_an_organization_may_be_declared_as_default(run):
    write_data({"organizations": {"default": {"mcp_servers": {}}}})
    assert "a token of an admin of coder" in run("init", "--organization", "coder").stdout


def test_a_second_run_names_the_action_and_keeps_edits(run):
    path = Path(".github/workflows/coder-agents-plan.yml")
    run("init")
    path.write_bytes(edited := path.read_bytes().replace(b"\n", b"\r\n") + b"# ours\r\n")
    assert "cannot run yet" in run("init").stdout

    assert "cannot run yet" not in run("init", "--action", "acme/reconciler@v1").stdout

    assert path.read_bytes() == edited.replace(b"OWNER/REPO@REF", b"acme/reconciler@v1")
    assert "workflows" not in "".join(re.findall("Wrote.*", run("init", "--action", "acme/reconciler@v2").stdout))
