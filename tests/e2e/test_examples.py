import json
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from reconciler.config.load import load
from reconciler.kinds.registry import all_kinds
from tests.support import ROOT, actions, edit, example

PERSONAL = ["--target", "*", "--target", "personal_skills", "--target", "organizations.*.projects"]


def test_minimal(coder, run):
    secrets = example("minimal")
    run("apply", "--auto-approve", env=secrets)
    assert coder.models()["claude-sonnet-4-5"]["is_default"]
    assert coder.servers()["docs"]["enabled"]
    assert coder.prompt()["include_default_system_prompt"]
    assert run("plan", env=secrets).stdout == "No changes.\n"

    run("destroy", "--auto-approve")
    assert (coder.providers(), coder.models(), coder.servers(), coder.prompt()["system_prompt"]) == ({}, {}, {}, "")
    assert run("destroy", "--auto-approve").stdout == "No changes.\n"


@pytest.mark.parametrize(
    ("environment", "url", "company"),
    [
        ("staging", "https://coder.staging.example.com", "Acme (staging)"),
        ("production", "https://coder.example.com", "Acme"),
    ],
)
def test_multi_organization(start, run, environment, url, company):
    coder, secrets = start("2.37", organizations=("payments",)), example("multi-organization")
    edit(url, coder.url)
    coder.add_server("trial-notes", "payments")
    run("apply", "--env", environment, "--auto-approve", env=secrets)
    prompt = coder.prompt()["system_prompt"]
    assert prompt.startswith(f"You help the engineers of {company}.\n\n## Conventions\n")
    assert prompt.endswith("handbook.\n- In payments, use `ledger`: Read-only queries on the ledger.")
    assert set(coder.servers("payments")) == {"ledger", "trial-notes"}
    assert ("staging" in coder.servers("payments")["ledger"]["url"]) == (environment == "staging")
    assert actions(run("drift", "--env", environment, "--format", "json")) == {}


def test_every_kind_is_applied_and_imported_again(start, run):
    start()
    secrets = example("every-kind")
    declared = [item for name in ("coder-agents.yaml", "newer.yaml") for item in load(Path(name)).items()]
    assert {type(item.kind) for item in declared} == {type(kind) for kind in all_kinds()}
    run("apply", "--auto-approve", env=secrets)
    assert actions(run("plan", "--format", "json", env=secrets)) == {}

    run("import", "--out", "again", *PERSONAL)
    assert actions(run("plan", "-c", "again/coder-agents.yaml", "--format", "json")) == {}
    imported = yaml.safe_load(Path("again/coder-agents.yaml").read_bytes())
    jsonschema.validate(imported, json.loads(Path("again/coder-agents.schema.json").read_bytes()))
    project = imported["organizations"]["default"]["projects"]["Billing rewrite"]
    assert (
        Path("again", project["skills"]["cut-release"]["file"]).read_bytes()
        == Path("skills/cut-release/SKILL.md").read_bytes()
    )
    assert project["memories"] == {
        "freeze-dates": {"description": "When deploys stop", "body": "No deploys from 18 December."}
    }
    assert imported["organizations"]["default"]["mcp_servers"]["wiki"]["access"] == {
        "groups": ["platform"],
        "users": ["auditor"],
    }

    run("import", "--out", "plain")
    assert "projects" not in Path("plain/coder-agents.yaml").read_text()
    assert "personal_skills" not in Path("plain/coder-agents.yaml").read_text()


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples").glob("*/coder-agents.yaml")), ids=lambda path: path.parent.name
)
def test_examples_fit_the_schema_and_have_no_warnings(run, path):
    jsonschema.validate(
        yaml.safe_load(path.read_bytes()), json.loads((ROOT / "schemas/config.schema.json").read_bytes())
    )
    shutil.copytree(path.parent, "copy")
    assert run("validate", "-c", "copy/coder-agents.yaml").stderr == ""


def test_demo_tells_the_whole_story(run, capfd):
    result = run("demo", env={"CODER_URL": "https://never-contacted.invalid"})
    assert [line.split()[2] for line in result.stdout.splitlines() if line.startswith("$")] == [
        "import", "plan", "plan", "apply", "test", "apply", "test", "apply", "drift", "destroy",
    ]  # fmt: skip
    output = capfd.readouterr().out
    assert "Drift: 2 objects differ from git." in output
    assert 'Failed says: the reply lacks "run the tests".' in output
