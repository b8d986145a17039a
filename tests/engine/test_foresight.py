"""What a merge will refuse, the offline plan of its pull request says first."""

import pytest

from tests.support import combined, commit, edit, git, models, providers, servers, write_data

OPENROUTER = providers(claude={"type": "openai", "base_url": "https://openrouter.ai/api/v1"})
EFFORT = {"organizations": {"default": {"model_overrides": {"general": {"model": "big", "reasoning_effort": "max"}}}}}
SKILLS = {f"s{n}": {"text": f"---\nname: s{n}\ndescription: A skill\n---\nDo it."} for n in range(101)}


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        (servers(), servers(wiki={"auth_type": "api_key", "api_key_header": "A", "access": {}}), "`api_key_value`"),
        (servers(wiki={}), servers(wiki={"auth_type": "custom_headers"}), "Give `custom_headers`"),
        (servers(wiki={}), servers(wiki={"auth_type": "oauth2"}), "only for a new server"),
        (OPENROUTER, OPENROUTER | models(big={"model": "vendor/big"}), "a model with a slash"),
        (providers(claude={}), providers(claude={}) | combined(models(big={}), EFFORT), "does not offer the effort"),
        ({"personal_skills": {}}, {"personal_skills": SKILLS}, "101 skills; Coder allows 100"),
    ],
)
def test_the_offline_plan_gives_the_reason_that_apply_will(start, run, before, after, why):
    start()
    write_data(before)
    run("apply", "--auto-approve")
    base = commit()
    write_data(after)
    assert why in run("plan", "--offline", "--base", base, "--format", "markdown").stdout
    assert why in run("apply", "--auto-approve", code=1).stderr


def test_the_revert_of_a_delete_says_that_the_headers_are_needed(start, run):
    start().add_server("wiki", auth_type="custom_headers", custom_headers={"X-Team": "a"})
    run("import", "--target", "organizations.default.mcp_servers")
    commit()
    write_data(servers())
    deleted = commit()
    git("revert", "--no-edit", "HEAD")
    assert "apply will refuse it: Coder has no secret" in run("plan", "--offline", "--base", deleted).stdout
    edit("# custom_headers:", "custom_headers:")
    edit("#   Authorization", "  Authorization")
    assert "refuse" not in run("plan", "--offline", "--base", deleted).stdout


def test_what_only_the_server_knows_is_not_guessed(run):
    write_data(models())
    base = commit()
    write_data(combined(models(big={"model_config": {"reasoning_effort": {"default": "low", "max": "max"}}}), EFFORT))
    assert "refuse" not in run("plan", "--offline", "--base", base).stdout
