"""The arrangement of docs/teams.md, from the files to the server."""

import json
import re
from pathlib import Path

import pytest

from tests.support import actions, commit, edit, example, servers, write_data

TEAMS = ["payments", "data", "mobile"]


def secrets():
    texts = (path.read_text() for path in Path().rglob("*.yaml"))
    return {name: f"canary-of-{name.lower()}" for text in texts for name in re.findall(r"\{(RECONCILER_\w+)", text)}


@pytest.mark.parametrize("environment", ["staging", "production"])
def test_the_example(start, run, environment):
    coder = start("2.37", organizations=TEAMS)
    example("teams")
    edit({"staging": "https://coder.staging.example.com"}.get(environment, "https://coder.example.com"), coder.url)

    run("apply", "--env", environment, "--auto-approve", env=secrets())

    assert {name: set(coder.servers(name)) for name in ["default", *TEAMS]} == {
        "default": {"security", "wiki"},
        "payments": {"security", "wiki", "ledger", "processor"},
        "data": {"security", "wiki", "warehouse"},
        "mobile": {"security"},
    }
    assert ("staging" in coder.servers("data")["security"]["url"]) == (environment == "staging")
    assert coder.models("mobile")["claude-haiku-4-5"]["is_default"]
    assert coder.models("data")["claude-sonnet-4-5"]["model_config"]["max_output_tokens"] == 16000
    report = json.loads(run("drift", "--env", environment, "--format", "json").stdout)
    assert (report["changes"], report["violations"], report["warnings"]) == ([], [], [])
    assert all(f"/teams/{name}.yaml " in Path(".github/CODEOWNERS").read_text() for name in TEAMS)

    coder.delete_server("security", "mobile")
    output = run("drift", "--env", environment, code=2).stdout
    assert "organizations.mobile: breaks the rule security-server-stays" in output


@pytest.mark.parametrize(
    ("old", "new"),
    [("default_model: sonnet", "default_model: haiku"), ("claude-sonnet-4-5", "claude-sonnet-5")],
)
def test_replacing_the_default_model_in_50_organizations(start, run, old, new):
    names = [f"team-{number}" for number in range(1, 50)]
    start(organizations=names, rate_limit=None)
    example("teams")
    text = Path("coder-agents.yaml").read_text().partition("environments:")[0]
    blocks = "".join(f"  {name}: {{extends: engineering}}\n" for name in names)
    Path("coder-agents.yaml").write_text(re.sub(r"(?s)  payments:.*?\n\n", blocks, text, count=1))
    run("apply", "--auto-approve", env=secrets())
    base = commit()

    edit(old, new, "baselines/engineering.yaml")

    for flags in ([], ["--base", base], ["--base", base, "--offline"]):
        output = run("plan", *flags).stdout
        assert len(output.splitlines()) < 30, output
        assert set(re.findall(r"team-\d+", output)) == set(names)
    assert run("plan", "--base", base, "--format", "markdown").stdout.count("<details>") == 1
    assert len(actions(run("plan", "--base", base, "--format", "json"))) == 50


def test_two_repositories_share_a_collection(start, run):
    coder = start()
    for name in ("wiki", "ledger"):
        write_data(servers(**{name: {}}) | {"unmanaged": ["organizations.default.mcp_servers.*"]}, f"{name}.yaml")
        run("apply", "--auto-approve", "-c", f"{name}.yaml")
    assert set(coder.servers()) == {"wiki", "ledger"}
    run("drift", "-c", "wiki.yaml")

    absent = {
        "unmanaged": ["organizations.default.mcp_servers.*"],
        "absent": ["organizations.default.mcp_servers.wiki"],
    }
    write_data(servers() | absent, "wiki.yaml")
    run("apply", "-c", "wiki.yaml", input="yes\n")
    assert set(coder.servers()) == {"ledger"}


def test_a_baseline_that_cannot_be_read_blames_no_team(run):
    example("teams")
    edit("    provider: anthropic", "\tprovider: anthropic", "baselines/engineering.yaml")
    (error,) = run("validate", code=1).stderr.splitlines()
    assert error.startswith("Error: baselines/engineering.yaml:")
