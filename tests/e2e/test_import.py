"""What a first import makes of secrets."""

from pathlib import Path

import yaml

from tests.support import actions

KEY = "abcd-Zk8q3LmN0pXr7TbV2cYw-wxyz"


def imported():
    return yaml.safe_load(Path("coder-agents.yaml").read_text())


def test_providers_that_share_a_key_share_its_variable(coder, run):
    for name, keys in {"a": [KEY], "b": [KEY, KEY[::-1]], "c": ["short"], "d": ["sheet"]}.items():
        coder.add_provider(name, api_keys=keys)
    run("import", "--target", "providers")
    assert {name: set(block["api_keys"]) for name, block in imported()["providers"].items()} == {
        "a": {"${RECONCILER_A_API_KEY}"},
        "b": {"${RECONCILER_A_API_KEY}", "${RECONCILER_B_API_KEY}"},
        "c": {"${RECONCILER_C_API_KEY}"},
        "d": {"${RECONCILER_D_API_KEY}"},
    }


def test_the_summary_lists_stubs(coder, run):
    coder.add_server("wiki", auth_type="custom_headers", custom_headers={"X-Team": "a"})
    assert "commented stub:\n  organizations.default.mcp_servers.wiki: custom_headers\n" in run("import").stdout


def test_a_field_that_holds_a_key_is_left_out_with_a_warning(coder, run):
    coder.add_server("wiki", description=f"Use {KEY}", display_name="In eu-west-1")
    result = run("import", env={"RECONCILER_LLM": KEY, "RECONCILER_REGION": "eu-west-1"})
    assert "wiki: `description` holds the value of RECONCILER_LLM, so it is left out." in result.stderr
    block = imported()["organizations"]["default"]["mcp_servers"]["wiki"]
    assert (block["display_name"], "description" in block) == ("In eu-west-1", False)


def test_an_object_that_cannot_do_without_such_a_field_stays_unmanaged(coder, run):
    coder.set_prompt(f"Call Coder with {coder.tokens['owner']}.")
    coder.add_provider()
    coder.add_model(KEY)
    coder.add_server(KEY, url="https://example.com")
    result = run("import", env={"RECONCILER_LLM": KEY})
    assert "system_prompt: It holds the value of CODER_SESSION_TOKEN" in result.stderr
    assert "zk8q3" not in (result.output + Path("coder-agents.yaml").read_text()).lower()
    assert actions(run("plan", "--format", "json")) == {}
