"""Organization files and environments."""

import pytest
import yaml

from tests.support import write

FILE = """
    settings: {retention_days: 90, debug_logging: true}
    organizations:
      payments: {file: teams/payments.yaml}
    environments:
      staging:
        url: https://staging.example.com
        settings: {debug_logging: null}
        organizations:
          payments:
            mcp_servers:
              ledger: {tool_deny_list: [c]}
              old: ~
      production: {url: "https://coder.example.com"}
"""
PAYMENTS = """
    system_prompt: {file: payments.md}
    mcp_servers:
      ledger: {url: "https://ledger.example.com", tool_deny_list: [a, b]}
      old: {url: "https://old.example.com"}
"""


@pytest.fixture(autouse=True)
def files(isolated):
    write(FILE)
    write(PAYMENTS, "teams/payments.yaml")
    write("Cents.", "teams/payments.md")


def test_mappings_merge_lists_replace_and_null_removes(run):
    ledger = {"url": "https://ledger.example.com", "tool_deny_list": ["c"]}
    assert yaml.safe_load(run("render", "--env", "staging").stdout) == {
        "version": 1,
        "url": "https://staging.example.com",
        "settings": {"retention_days": 90},
        "organizations": {"payments": {"system_prompt": {"text": "Cents."}, "mcp_servers": {"ledger": ledger}}},
    }
    assert "old:" in run("render", "--env", "production").stdout


def test_an_environment_must_be_chosen_and_pins_its_deployment(start, run):
    coder = start()
    assert "choose one with --env: staging, production" in run("plan", code=1).stderr
    assert "Did you mean staging?" in run("plan", "--env", "stagin", code=1).stderr
    assert "is for https://staging.example.com, but CODER_URL" in run("plan", "--env", "staging", code=1).stderr
    assert coder.box.requests == []


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "teams/payments.yaml",
            "old: {url",
            "old: {uri",
            "teams/payments.yaml:4: organizations.payments.mcp_servers.old.uri",
        ),
        ("teams/payments.yaml", "system_prompt: {file: payments.md}", "providers: {}", "teams/payments.yaml:1: "),
        (
            "coder-agents.yaml",
            "[c]",
            "c",
            "coder-agents.yaml:12: organizations.payments.mcp_servers.ledger.tool_deny_list",
        ),
        ("coder-agents.yaml", "[c]", "c", "(in staging)"),
        ("coder-agents.yaml", "old: ~", "old:", "old: has no value"),
        ("coder-agents.yaml", "https://coder.example.com", "https://staging.example.com/", "the same `url` as staging"),
        ("coder-agents.yaml", '{url: "https://coder.example.com"}', "{}", "needs its own `url`"),
        ("coder-agents.yaml", "teams/payments.yaml}", "[a]}", "`file` takes a path"),
    ],
)
def test_errors_point_at_what_the_user_wrote(run, name, old, new, message):
    write((FILE if name == "coder-agents.yaml" else PAYMENTS).replace(old, new), name)
    assert message in run("validate", code=1).stderr
