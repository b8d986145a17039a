"""A dashboard edit goes into its organization's own layer, and never into a baseline."""

from pathlib import Path

import pytest
import yaml

from tests.support import edit, write

ROOT = """
    providers:
      claude: {type: anthropic, base_url: "https://llm.example.com"}
    baselines:
      engineering: {file: baseline.yaml}
    organizations:
      default:
        extends: engineering
      payments:
        extends: engineering
        file: payments.yaml
"""
BASELINE = """
    system_prompt: {file: prompt.md}
    default_model: sonnet
    models:
      sonnet: {provider: claude, model: sonnet, context_limit: 200000, model_config: {temperature: 0.5, top_p: 0.5}}
    mcp_servers:
      wiki: {url: "https://wiki.example.com/mcp", description: The wiki, availability: default_on}
      search: {url: "https://search.example.com/mcp"}
"""


@pytest.fixture
def coder(start, run):
    coder = start(organizations=["payments"])
    write(ROOT)
    write(BASELINE, "baseline.yaml")
    write("Test first.\n", "prompt.md")
    write("mcp_servers:\n  search: {description: Ours}\n", "payments.yaml")
    run("apply", "--auto-approve")
    shared = {path: path.read_bytes() for path in map(Path, ["baseline.yaml", "prompt.md"])}
    yield coder
    assert shared == {path: path.read_bytes() for path in shared}


def read(name):
    return yaml.safe_load(Path(name).read_text())


def test_changed_cleared_and_deleted_in_a_team_with_a_file(coder, update):
    coder.edit_server("wiki", "payments", description="", availability="default_off", icon_url="/wiki.svg")
    coder.edit_model("sonnet", "payments", model_config={"temperature": 0.1})
    coder.delete_server("search", "payments")
    coder.add_server("ledger", "payments")
    root = read("coder-agents.yaml")

    update()

    team = read("payments.yaml")
    assert team["models"] == {"sonnet": {"model_config": {"temperature": 0.1, "top_p": None}}}
    assert team["mcp_servers"]["wiki"] == {"description": None, "availability": "default_off", "icon_url": "/wiki.svg"}
    assert team["mcp_servers"]["search"] is None
    assert "ledger" in team["mcp_servers"]
    assert read("coder-agents.yaml") == root


def test_an_organization_without_a_file_gets_keys_beside_extends(coder, update):
    coder.edit_server("wiki", enabled=False)
    coder.delete_server("search")

    update()

    assert read("coder-agents.yaml")["organizations"]["default"] == {
        "extends": "engineering",
        "mcp_servers": {"search": None, "wiki": {"enabled": False}},
    }


def test_a_baseline_that_only_one_organization_extends_is_not_written_either(coder, update):
    edit("  default:\n    extends: engineering\n", "")
    coder.edit_server("wiki", "payments", description="Edited")

    assert update().lines == ["+  wiki:", "+    description: Edited"]


def test_clearing_an_override_does_not_uncover_the_baseline(coder, run, update):
    write("mcp_servers:\n  wiki: {description: Ours}\n", "payments.yaml")
    run("apply", "--auto-approve")
    coder.edit_server("wiki", "payments", description="")

    assert update().lines == ["-  wiki: {description: Ours}", "+  wiki: {description: null}"]


def test_a_server_that_comes_back_does_not_get_the_baselines_fields(coder, run, update):
    write("mcp_servers:\n  wiki: null\n", "payments.yaml")
    run("apply", "--auto-approve", "--allow-delete", "organizations.payments.mcp_servers.wiki")
    coder.add_server("wiki", "payments")

    update()

    assert read("payments.yaml")["mcp_servers"]["wiki"].items() >= {"description": None, "availability": None}.items()


@pytest.mark.parametrize("taken", [False, True])
def test_an_edited_prompt_becomes_the_organizations_own(coder, update, taken):
    own = "organizations/payments/system-prompt.md"
    if taken:
        write("Something else.", own)
    coder.call("PUT", "/api/v2/organizations/payments/chats/config/system-prompt", {"system_prompt": "Count cents."})

    update()

    assert read("payments.yaml")["system_prompt"] == (
        {"file": None, "text": "Count cents."} if taken else {"file": own}
    )


def test_with_environments_the_edit_goes_into_that_one(coder, update):
    with Path("coder-agents.yaml").open("a") as root:
        root.write(f"environments:\n  here:\n    url: {coder.url}\n  there:\n    url: https://there.example.com\n")
    coder.edit_server("wiki", "payments", description="Edited")
    coder.delete_server("search", "payments")

    update("--env", "here")

    assert read("coder-agents.yaml")["environments"]["here"]["organizations"] == {
        "payments": {"mcp_servers": {"search": None, "wiki": {"description": "Edited"}}}
    }


def test_a_secret_that_the_team_may_not_use_goes_into_the_root_file(coder, update):
    coder.add_server("keyed", "payments", auth_type="api_key", api_key_header="X-Key", api_key_value="pasted-here")
    coder.edit_server("wiki", "payments", auth_type="user_oidc")
    team = read("payments.yaml")

    update()

    assert set(read("coder-agents.yaml")["organizations"]["payments"]["mcp_servers"]) == {"keyed", "wiki"}
    assert read("payments.yaml") == team
