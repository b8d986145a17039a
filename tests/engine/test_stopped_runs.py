"""Histories with a run that stops, a --target, or several commits, and what the next run or an undo makes of them."""

from pathlib import Path

import pytest

from reconciler.sandbox import Fault
from tests.e2e.test_personal_things import project_url
from tests.e2e.test_skills import text
from tests.engine.test_races import during_a_wait
from tests.support import RECORD, commit, keyed, org, servers, spawn, undo_command, write_data

OLD, NEW = "sk-the-first-secret-000001", "sk-the-other-secret-000002"
WIKI = {"url": "https://wiki.example.com/mcp"}


@pytest.fixture
def coder(start, monkeypatch):
    monkeypatch.setenv("APPLY_RECORD_KEY", "k" * 32)
    monkeypatch.setenv("RECONCILER_KEY", OLD)
    return start("main", organizations=["payments"])


def teams(baseline, **organizations):
    return {"baselines": {"eng": baseline}, "organizations": organizations}


EXTENDS = {"extends": "eng"}


def process(*arguments):
    """A process of its own, which knows no secret from an earlier command."""
    child = spawn(*map(str, arguments), text=True)
    out, err = child.communicate()
    return child.returncode, out + err


def test_a_commit_on_the_way_does_not_release_the_delete_of_an_edited_server(coder, merge):
    baseline = {"mcp_servers": {"wiki": WIKI}}
    merge(teams(baseline, default=EXTENDS, payments=EXTENDS))
    coder.edit_server("wiki", org="payments", description="By hand")
    left = teams(baseline, default=EXTENDS)
    write_data(left)
    commit()
    result = merge(left | {"absent": ["organizations.payments.mcp_servers.wiki"]}, code=None)
    assert (result.exit_code, list(coder.servers("payments"))) == (2, ["wiki"]), result.output
    assert "No longer managed" not in result.stdout
    merge(None, code=2)


def test_undo_keeps_the_edit_that_stopped_the_run(coder, run):
    coder.add_server("wiki", description="Old")
    write_data(servers(wiki={"description": "From git"}))
    during_a_wait(coder, lambda: coder.edit_server("wiki", description="By hand"))
    applied = run("apply", "--auto-approve", code=1)
    result = run(*undo_command(applied), "--auto-approve")
    assert coder.servers()["wiki"]["description"] == "By hand", applied.output + result.output


def test_undo_keeps_a_later_edit_of_what_the_run_never_came_to_delete(coder, run):
    coder.add_server("wiki")
    write_data(servers(a={}, b={}))
    coder.box.inject(Fault("POST", "mcp-servers", skip=1, status=400))
    applied = run("apply", input="yes\n", code=1)
    coder.edit_server("wiki", enabled=False, description="Switched off by security")
    result = run(*undo_command(applied), "--auto-approve")
    assert not coder.servers()["wiki"]["enabled"], applied.output + result.output


def billing(**skills):
    return org(projects={"Billing": {"skills": {name: {"text": text(name)} for name in skills}}})


GONE = {"absent": ["organizations.default.projects.Billing"]}


def test_a_project_whose_skill_is_edited_during_a_wait_is_not_deleted(coder, merge):
    merge(billing(a=1))
    skill = f"{project_url(coder)}/skills/a"
    during_a_wait(coder, lambda: coder.call("PATCH", skill, {"content": text("a", body="By hand.")}))
    result = merge(GONE, code=None)
    assert (result.exit_code, len(coder.call("GET", "/api/experimental/chats/projects"))) == (1, 1), result.output


def test_a_saved_delete_of_a_project_is_stale_once_its_skill_is_edited(coder, merge, run):
    merge(billing(a=1))
    write_data(GONE)
    commit()
    run("plan", "--base", "HEAD~1", "--out", ".git/plan.json")
    coder.call("PATCH", f"{project_url(coder)}/skills/a", {"content": text("a", body="By hand.")})
    result = run("apply", ".git/plan.json", code=None)
    assert (result.exit_code, len(coder.call("GET", "/api/experimental/chats/projects"))) == (1, 1), result.output


def test_a_skill_that_git_never_declared_does_not_go_with_its_project(coder, merge):
    merge(billing(a=1))
    coder.call("POST", f"{project_url(coder)}/skills", {"content": text("mine")})
    merge(None, code=2)
    result = merge(GONE, code=None)
    assert (result.exit_code, len(coder.call("GET", "/api/experimental/chats/projects"))) == (2, 1), result.output


def test_a_header_edited_during_a_wait_is_not_dropped(coder, merge):
    merge(servers(wiki=keyed()))
    during_a_wait(coder, lambda: coder.edit_server("wiki", api_key_header="X-By-Hand"))
    result = merge(servers(wiki={}), code=None)
    assert (result.exit_code, coder.servers()["wiki"].get("api_key_header")) == (1, "X-By-Hand"), result.output


def test_a_new_template_is_blocked_after_a_targeted_run(coder, merge, monkeypatch):
    own = {name: {"agents_allowed": True} for name in coder.templates()}
    file = org(templates=own | {"*": {"agents_allowed": False}})
    merge(file)
    coder.box.add_template("default", "gpu")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
    merge(file | {"system_prompt": {"text": "From git."}}, "--target", "system_prompt")
    result = merge(None, code=None)
    assert (result.exit_code, "gpu" in coder.allowed_templates()) == (0, False), result.output


def test_a_targeted_run_does_not_make_an_old_template_new(coder, merge, run):
    coder.box.add_template("default", "gpu")
    coder.box.plant(coder.templates()["gpu"], {"created_at": "2026-01-01T00:00:00Z"})
    write_data(org(templates={"*": {"agents_allowed": False}}))
    commit()
    run("apply", "--auto-approve")
    coder.call("PATCH", f"/api/v2/templates/{coder.templates()['gpu']['id']}", {"agents_allowed": True})
    run("apply", "--auto-approve", "--base", "HEAD", code=2)
    merge(None, "--base", "HEAD", "--target", "organizations.default.templates.docker")
    result = merge(None, code=None)
    assert (result.exit_code, "gpu" in coder.allowed_templates()) == (2, True), result.output


def test_a_rotation_that_landed_before_its_retry_was_refused_is_taken_back(coder, merge, monkeypatch):
    merge(servers(wiki=keyed()))
    monkeypatch.setenv("RECONCILER_KEY", NEW)
    coder.box.inject(Fault(writes=True, status=502, after_commit=True))
    coder.box.inject(Fault(writes=True, status=403, body={"message": "No."}))
    merge(None, code=1)
    assert coder.box.mcp_secrets("coder", "wiki")["api_key_value"] == f"Bearer {NEW}"
    monkeypatch.setenv("RECONCILER_KEY", OLD)
    result = merge(None)
    assert coder.box.mcp_secrets("coder", "wiki")["api_key_value"] == f"Bearer {OLD}", result.output


def test_an_environment_that_gets_a_new_name_and_url_keeps_its_record(coder, merge, monkeypatch):
    file = servers(wiki={}, search={})
    merge(file | {"url": coder.url})
    coder.delete_server("wiki")
    merge(None, code=2)
    moved = coder.url.replace("127.0.0.1", "localhost")
    monkeypatch.setenv("CODER_URL", moved)
    result = merge(file | {"environments": {"production": {"url": moved}}}, "--env", "production", code=None)
    assert (result.exit_code, list(coder.servers())) == (2, ["search"]), result.output


def test_import_folds_an_edit_beside_an_unapplied_auth_type(coder, merge, run):
    merge(servers(wiki={}))
    coder.edit_server("wiki", description="By hand")
    merge(servers(wiki=keyed()), code=2)
    result = run("import", "--update", "--record", RECORD, code=2)
    assert "By hand" in Path("coder-agents.yaml").read_text(), result.output


def test_a_saved_plan_hides_a_secret_that_only_its_base_uses(coder, monkeypatch, merge):
    monkeypatch.setenv("RECONCILER_SIGNING", value := "correct-horse-battery-staple")
    merge(servers(wiki={"signing_secret": "${RECONCILER_SIGNING}", "forward_coder_headers": True}))
    coder.set_prompt(f"Sign with {value}.")
    write_data(servers() | {"system_prompt": {"text": "From git."}})
    commit()
    _, output = process("plan", "--base", "HEAD~1", "--out", "plan.json")
    assert value not in output, output
    code, output = process("apply", "plan.json")
    leaks = [str(p) for p in Path(".reconciler").rglob("*") if p.is_file() and value in p.read_text()]
    assert (code, value in output, leaks) == (0, False, []), output


def test_a_project_that_is_removed_and_then_absent_keeps_an_edit(coder, merge):
    merge(org(projects={"Billing": {"description": "Old"}}))
    coder.call("PATCH", project_url(coder), {"description": "By hand"})
    write_data(org(projects={}))
    commit()
    result = merge(GONE, code=None)
    assert (result.exit_code, len(coder.call("GET", "/api/experimental/chats/projects"))) == (2, 1), result.output


def test_a_saved_plan_hides_a_secret_of_another_environment(coder, monkeypatch):
    monkeypatch.setenv("RECONCILER_SIGNING", value := "correct-horse-battery-staple")
    signed = servers(wiki={"signing_secret": "${RECONCILER_SIGNING}", "forward_coder_headers": True})
    environments = {"staging": {"url": coder.url}, "production": {"url": "https://other.example.com"} | signed}
    write_data({"system_prompt": {"text": "From git."}, "environments": environments})
    coder.set_prompt(f"Sign with {value}.")
    assert value not in process("plan", "--env", "staging", "--out", "plan.json")[1]
    code, output = process("apply", "plan.json")
    leaks = [path.name for path in Path().rglob("*") if path.is_file() and value in path.read_text()]
    assert (code, value in output, leaks) == (0, False, []), output


def test_a_create_that_landed_though_it_was_refused_is_deleted_by_a_revert(coder, merge):
    merge(servers())
    coder.box.inject(Fault(writes=True, status=400, after_commit=True))
    merge(servers(wiki={}), code=1)
    merge(servers())
    assert coder.servers() == {}
