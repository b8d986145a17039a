"""An unattended apply with only a base never reverts a dashboard edit that nobody saw."""

import json

import pytest

from reconciler.sandbox import Fault
from tests.support import actions, combined, commit, git, keyed, models, providers, servers, write_data

NOTHING_YET = "0" * 40
SERVERS = "organizations.default.mcp_servers"
OLD, NEW = ({"RECONCILER_KEY": key} for key in ("sk-the-first-secret-000001", "sk-the-other-secret-000002"))


@pytest.fixture
def apply(run):
    return lambda base, *flags, code=0, env=OLD: run(
        "apply", "--auto-approve", "--base", base, *flags, code=code, env=env
    )


def merged(file):
    write_data(file)
    return commit()


@pytest.fixture
def disabled(coder, apply):
    """The commit at which the server `a` was applied. Somebody has since switched it off."""
    base = merged(servers(a={"description": "Tpyo"}))
    apply(NOTHING_YET)
    coder.edit_server("a", enabled=False)
    return base


def enabled(coder):
    return {slug: row["enabled"] for slug, row in coder.servers().items()}


def test_a_commit_that_never_ran_allows_nothing(coder, apply, disabled):
    merged(servers(a={"description": "Tpyo", "enabled": False}))
    merged(servers(a={"description": "Typo"}))
    apply(disabled, code=2)
    assert enabled(coder) == {"a": False}


def test_a_corrected_rename_hides_no_edit(coder, apply, disabled):
    for slug in ("bb", "b"):
        merged(servers(**{slug: {"description": "Tpyo", "previously": "a"}}))
    apply(disabled, code=2)
    assert enabled(coder) == {"a": False}


def test_a_reverted_delete_hides_no_edit(coder, apply, disabled):
    removed = merged(servers())
    apply(disabled, code=2)
    git("revert", "--no-edit", "HEAD")
    apply(removed, code=2)
    assert enabled(coder) == {"a": False}


def test_what_a_run_made_before_it_failed_can_be_switched_off(coder, apply):
    base = merged(servers())
    # A real Coder fails the second write, as it discovers no OAuth server there.
    merged(servers(a={}, b={"auth_type": "oauth2", "url": f"{coder.url}/no-oauth-here"}))
    if coder.box:
        coder.box.inject(Fault(writes=True, skip=1, status=400))
    apply(base, code=1)
    coder.edit_server("a", enabled=False)
    merged(servers(a={}))
    apply(base, code=2)
    assert enabled(coder) == {"a": False}


def test_a_default_model_from_the_dashboard_blocks_nothing(coder, apply, run):
    file = providers(claude={}) | models(big={})
    base = merged(file | {"system_prompt": {"text": "One."}})
    apply(NOTHING_YET)
    coder.add_model("trial", is_default=True)
    assert list(actions(run("drift", "--format", "json", code=2))) == ['organizations.default.models."claude/trial"']
    merged(file | {"system_prompt": {"text": "Two."}})
    run("plan", "--base", base)
    apply(base, code=2)
    assert (coder.prompt()["system_prompt"], coder.models()["trial"]["is_default"]) == ("Two.", True)


def test_the_plan_that_was_agreed_is_the_one_reported(coder, apply, run, disabled):
    merged({"settings": {"retention_days": 0}} | servers(a={"description": "Tpyo"}, b={}))
    report = json.loads(run("apply", "--base", disabled, "--format", "json", input="yes\n").stdout)
    assert (report["base"], [change["origin"] for change in report["changes"]]) == (disabled, ["git", "drift", "git"])
    assert enabled(coder) == {"a": True, "b": True}
    report = json.loads(run("destroy", "--format", "json", input="yes\n").stdout)
    assert ([note["address"] for note in report["skipped"]], enabled(coder)) == (["settings.retention_days"], {})


def test_a_key_that_may_be_new_is_not_blamed_on_the_dashboard(coder, apply):
    pool = {"api_keys": ["${RECONCILER_KEY}"]}
    base = merged(providers(claude=pool))
    apply(NOTHING_YET)
    merged(providers(claude=pool | {"display_name": "Claude"}))
    output = apply(base, env=NEW, code=2).stdout
    assert ("--rotate providers.claude" in output, "dashboard" in output, "drift" in output) == (True, False, False)
    assert coder.providers()["claude"]["api_keys"][0]["masked"] == "sk-t...0001"
    apply(base, "--rotate", "providers.claude", env=NEW)
    provider = coder.providers()["claude"]
    assert (provider["api_keys"][0]["masked"], provider["display_name"]) == ("sk-t...0002", "Claude")


def test_a_secret_that_is_not_sent_gets_its_flag(coder, apply):
    base = merged(servers(wiki=keyed()))
    apply(NOTHING_YET)
    before = coder.servers()["wiki"]["updated_at"]
    assert f"--rotate {SERVERS}.wiki" in apply(base, env=NEW).stdout
    assert coder.servers()["wiki"]["updated_at"] == before
    assert "1 secret sent" in apply(base, "--rotate", f"{SERVERS}.wiki", env=NEW).stdout


def test_only_what_is_at_coders_default_counts_as_not_set(coder, apply):
    coder.add_provider()
    coder.add_model("plain")
    coder.add_model("named", display_name="By hand")
    coder.add_server("off", enabled=False)
    coder.call("PUT", coder.config_path("auto-archive-days"), {"auto_archive_days": 9})
    file = combined(models(plain={"display_name": "A"}, named={"display_name": "B"}), servers(off={}))
    merged(file | {"system_prompt": {"text": "New."}, "settings": {"retention_days": 60, "auto_archive_days": 5}})
    changes = json.loads(apply(NOTHING_YET, "--format", "json", code=2).stdout)["changes"]
    held = [change["address"].split(".")[-1] for change in changes if change["held"]]
    assert (held, len(changes)) == (["auto_archive_days", "named", "off"], 6)
    assert {model: row["display_name"] for model, row in coder.models().items()} == {"plain": "A", "named": "By hand"}
    assert (coder.prompt()["system_prompt"], enabled(coder)) == ("New.", {"off": False})


def test_naming_a_template_that_the_star_covered_keeps_a_block(coder, apply, run):
    def templates(**named):
        return {"organizations": {"default": {"templates": {"*": {"agents_allowed": True}} | named}}}

    base = merged(templates())
    apply(NOTHING_YET)
    write_data({"organizations": {"default": {"templates": {"docker": {"agents_allowed": False}}}}}, "by-hand.yaml")
    run("apply", "-c", "by-hand.yaml", "--auto-approve")
    merged(templates(docker={"agents_allowed": True}))
    apply(base, code=2)
    assert coder.allowed_templates() == {"payments-python"}


def test_twins_are_drift_and_can_be_deleted(coder, apply, run):
    base = merged(providers(claude={}) | models("m0", **{f"m{number}": {} for number in range(4)}))
    apply(NOTHING_YET)
    for number in range(4):
        coder.add_model(f"m{number}", is_default=number == 0)
    assert list(actions(run("drift", "--format", "json", code=2)).values()) == ["delete"] * 4
    apply(base, "--allow-delete", "organizations.default.models")
    assert sorted(row["model"] for row in coder.model_list()) == ["m0", "m1", "m2", "m3"]
    run("drift")
