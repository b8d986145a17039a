"""Histories that mix the record, waits, saved plans, folds and undo, mostly with skills, projects and budgets."""

from pathlib import Path

import pytest
import yaml

from reconciler.sandbox import Fault
from tests.dashboard import SKILLS as PERSONAL
from tests.e2e.test_budgets import set_override, users
from tests.e2e.test_budgets import stored as budgets
from tests.e2e.test_personal_things import project_url
from tests.e2e.test_skills import PLATFORM, SKILLS, text
from tests.e2e.test_skills import stored as stored_skills
from tests.engine.test_races import during_a_wait
from tests.support import RECORD, commit, keyed, org, providers, servers, undo_command, write_data

OLD, NEW = "sk-the-first-secret-000001", "sk-the-other-secret-000002"
BY_HAND = text(body="Fixed by hand.")


@pytest.fixture
def coder(start, monkeypatch):
    monkeypatch.setenv("APPLY_RECORD_KEY", "k" * 32)
    monkeypatch.setenv("RECONCILER_KEY", OLD)
    coder = start("main", organizations=["payments"])
    coder.box.add_group("default", "research", ["member"])
    return coder


def skills(**blocks):
    return org(skills={name: {"text": text(name)} | block for name, block in blocks.items()})


def spending(**organizations):
    return {"organizations": {key: {"budgets": block} for key, block in organizations.items()}}


def declared():
    return yaml.safe_load(Path("coder-agents.yaml").read_text())["organizations"]["default"]


def test_switching_a_skill_off_keeps_a_text_edited_during_a_wait(coder, merge):
    merge(skills(deploy={}))
    during_a_wait(coder, lambda: coder.call("PATCH", f"{SKILLS}/deploy", {"content": BY_HAND}))
    merge(skills(deploy={"enabled": False}), code=1)
    assert stored_skills(coder)["deploy"][0] == BY_HAND


def test_a_skill_edited_during_a_wait_is_not_deleted(coder, run):
    coder.call("POST", SKILLS, {"content": text()})
    write_data(skills())
    during_a_wait(coder, lambda: coder.call("PATCH", f"{SKILLS}/deploy", {"content": BY_HAND}))
    run("apply", input="yes\n", code=1)
    assert "deploy" in stored_skills(coder)


def test_a_saved_delete_of_a_skill_is_stale_once_its_text_is_edited(coder, merge, run):
    merge(skills(deploy={}))
    write_data(skills())
    commit()
    run("plan", "--out", ".git/plan.json")
    coder.call("PATCH", f"{SKILLS}/deploy", {"content": BY_HAND})
    assert "was edited since: text" in run("apply", ".git/plan.json", code=1).stderr
    assert "deploy" in stored_skills(coder)


def test_a_rotation_waits_while_its_object_is_too_new(coder, merge, monkeypatch):
    merge(servers(wiki=keyed()))
    coder.box.plant(coder.servers()["wiki"], {"availability": "on_request"})
    monkeypatch.setenv("RECONCILER_KEY", NEW)
    merge(None)
    coder.edit_server("wiki", availability="default_off")
    result = merge(None)
    assert coder.box.mcp_secrets("coder", "wiki")["api_key_value"] == f"Bearer {NEW}", result.output


def test_a_commit_that_was_skipped_as_too_new_is_not_the_base(coder, merge):
    merge(servers(wiki={}))
    coder.box.plant(coder.servers()["wiki"], {"availability": "on_request"})
    merge(servers(wiki={"description": "From git"}))
    coder.edit_server("wiki", availability="default_off")
    merge(None)
    assert coder.servers()["wiki"]["description"] == "From git"


def test_import_keeps_an_unapplied_restriction_on_a_held_skill(coder, merge, run):
    merge(skills(deploy={}))
    coder.call("PATCH", f"{SKILLS}/deploy", {"content": BY_HAND})
    merge(skills(deploy={"access": PLATFORM}), code=2)
    result = run("import", "--update", "--record", RECORD, code=2)
    assert declared()["skills"]["deploy"].get("access") == PLATFORM, result.output


def test_import_keeps_an_unapplied_setting_on_a_held_object(coder, merge, run):
    block = {"text": text("deploy")}
    merge({"personal_skills": {"deploy": block}})
    coder.call("PATCH", f"{PERSONAL}/deploy", {"content": BY_HAND})
    merge({"personal_skills": {"deploy": block | {"enabled": False}}}, code=2)
    result = run("import", "--update", "--record", RECORD, code=2)
    assert "enabled: false" in Path("coder-agents.yaml").read_text(), result.output


def test_a_write_that_coder_refused_is_not_a_base(coder, merge):
    merge(skills(deploy={}))
    coder.box.inject(Fault(writes=True, status=400, body={"message": "No."}))
    merge(skills(deploy={"enabled": False}), code=1)
    coder.call("PATCH", f"{SKILLS}/deploy", {"enabled": False})
    result = merge(skills(deploy={"text": text(body="A typo fixed.")}), code=2)
    assert not stored_skills(coder)["deploy"][1], result.output


def test_undo_of_a_limit_whose_override_was_removed_since(coder, run):
    set_override(coder, "member", 10_000_000)
    write_data(spending(default=users(member=20)))
    applied = run("apply", "--auto-approve")
    coder.call("DELETE", "/api/v2/users/member/ai/budget/override")
    result = run(*undo_command(applied), "--auto-approve", code=2)
    assert "it has lost its group since" in result.stdout


def test_a_held_override_does_not_block_the_rest(coder, merge):
    merge(spending(default=users(member=10)))
    set_override(coder, "member", 5_000_000)
    file = spending(default=users(member="none"), payments=users(member=10))
    merge(file | {"system_prompt": {"text": "From git."}}, code=2)
    assert coder.prompt()["system_prompt"] == "From git."


def test_removing_an_override_that_was_edited_is_held(coder, merge):
    merge(spending(default=users(member=10)))
    set_override(coder, "member", 10_000_000, "research")
    merge(spending(default=users(member="none")), code=2)
    assert budgets(coder)["member"] == (10_000_000, "coder/research")


def test_an_override_set_in_another_organization_during_a_wait(coder, merge):
    during_a_wait(coder, lambda: set_override(coder, "member", 0, org="payments"))
    merge(spending(default=users(member=500)), code=1)
    assert budgets(coder)["member"] == (0, "payments/Everyone")


def project(name="Billing", **block):
    return org(projects={name: block})


def test_a_skill_removed_with_a_projects_rename_is_deleted_by_the_retry(coder, merge):
    both = {name: {"text": text(name)} for name in ("a", "b")}
    merge(project(skills=both))
    coder.box.inject(Fault(method="DELETE", status=500))
    merge(project("Ledger", previously="Billing", skills={"a": both["a"]}), code=1)
    merge(None)
    assert [row["name"] for row in coder.call("GET", f"{project_url(coder)}/skills")] == ["a"]


def test_undo_of_a_skill_in_a_project_that_was_renamed_since(coder, run):
    write_data(project(skills={}))
    run("apply", "--auto-approve")
    write_data(project(skills={"a": {"text": text("a")}}))
    applied = run("apply", "--auto-approve")
    coder.call("PATCH", project_url(coder), {"name": "Ledger"})
    result = run(*undo_command(applied), "--auto-approve", code=2)
    assert "Billing is gone, or has another name now" in result.stdout


def test_a_deleted_skill_comes_back_though_one_of_its_users_had_left(coder, run):
    write_data(skills(deploy={"access": {"users": ["member", "auditor"]}}))
    run("apply", "--auto-approve")
    state = coder.box._state
    home = next(o for o in state.organizations.values() if o.name == "coder")
    gone = next(key for key, user in home.members.items() if user.name == "member")
    for holder in (home, *home.groups.values()):
        holder.members.pop(gone, None)
    write_data(skills())
    applied = run("apply", input="yes\n")
    assert "the access of member, which coder no longer has" in applied.stdout.partition("yes")[0]
    run(*undo_command(applied), "--auto-approve")
    write_data(skills(deploy={"access": {"users": ["auditor"]}}))
    run("drift")


def test_no_plan_is_saved_with_a_record_that_it_could_not_move(coder, merge, run):
    merge(skills(deploy={}))
    assert "cannot go with --record" in run("plan", "--record", RECORD, "--out", "plan.json", code=1).stderr


def test_an_environment_that_takes_anothers_name_keeps_its_own_base(coder, merge):
    on, off = skills(deploy={}), skills(deploy={"enabled": False})
    ours, other = {"url": coder.url} | on, {"url": "https://other.example.com"} | off
    merge({"environments": {"next": ours, "production": other}}, "--env", "next")
    coder.call("PATCH", f"{SKILLS}/deploy", {"enabled": False})
    result = merge({"environments": {"production": ours, "legacy": other}}, "--env", "production", code=2)
    assert not stored_skills(coder)["deploy"][1], result.output


def test_a_created_server_that_was_renamed_since_is_deleted_by_the_undo(coder, run):
    write_data(servers(wiki={}))
    applied = run("apply", "--auto-approve")
    coder.edit_server("wiki", slug="docs")
    run(*undo_command(applied), "--auto-approve")
    assert coder.servers() == {}


def test_import_keeps_an_unapplied_move_to_claude_platform(coder, merge, run):
    merge(providers(aws={}))
    coder.edit_provider("aws", display_name="By hand")
    merge(providers(aws={"settings": {"region": "us-east-1", "workspace_id": "wrkspc_1"}}), code=2)
    result = run("import", "--update", "--record", RECORD, code=2)
    assert "wrkspc_1" in Path("coder-agents.yaml").read_text(), result.output


def test_import_keeps_an_unapplied_skill_of_a_deleted_project(coder, merge, run):
    merge(project(skills={}))
    coder.call("DELETE", project_url(coder))
    merge(project(skills={"a": {"text": text("a")}}), code=2)
    result = run("import", "--update", "--record", RECORD, code=2)
    assert declared()["projects"], result.output


def test_a_secret_of_another_environment_is_hidden(coder, run, monkeypatch):
    monkeypatch.setenv("RECONCILER_SIGNING", secret := "correct-horse-battery-staple")
    signed = servers(wiki={"signing_secret": "${RECONCILER_SIGNING}", "forward_coder_headers": True})
    environments = {"staging": {"url": coder.url}, "production": {"url": "https://other.example.com"} | signed}
    write_data(skills(deploy={}) | {"environments": environments})
    coder.call("POST", SKILLS, {"content": text(body=f"Sign with {secret}.")})
    assert secret not in run("drift", "--env", "staging", code=2).output


MANUAL = text(more="disable-model-invocation: true\n")


@pytest.mark.parametrize("variant", "AB")
def test_a_saved_plan_of_a_manual_skill_is_not_stale(start, run, variant):
    start("main", skill_variant=variant)
    write_data(skills(deploy={"text": MANUAL} if variant == "B" else {"model_invocable": False}))
    run("apply", "--auto-approve")
    write_data(skills(deploy={"text": MANUAL, "enabled": False}))
    run("plan", "--out", "plan.json")
    assert "1 changed" in run("apply", "plan.json").stdout


def test_import_folds_a_skill_that_was_made_manual(coder, run):
    write_data(skills(deploy={}))
    run("apply", "--auto-approve")
    edited = MANUAL.replace("Private steps.", "Fixed by hand.")
    coder.call("PATCH", f"{SKILLS}/deploy", {"content": edited, "model_invocable": False})
    run("import", "--update")
    assert "Fixed by hand." in Path("coder-agents.yaml").read_text()
    run("drift")


def test_a_group_budget_set_during_a_wait_is_not_replaced(coder, merge):
    (group,) = (
        row["id"] for row in coder.call("GET", "/api/v2/organizations/default/groups") if row["name"] == "research"
    )
    url = f"/api/v2/groups/{group}/ai/budget"
    during_a_wait(coder, lambda: coder.call("PUT", url, {"spend_limit_micros": 0}))
    merge(spending(default={"groups": {"research": {"limit": 500}}}), code=1)
    assert coder.call("GET", url)["spend_limit_micros"] == 0
