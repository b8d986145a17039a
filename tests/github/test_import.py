from pathlib import Path

from tests.github.runner import REFERENCE
from tests.support import edit, git, keyed, servers, write, write_data


def test_the_starter_changes_nothing_and_import_replaces_it(deploy, runner, run, hub):
    coder = deploy()
    coder.set_prompt("Ours.")
    coder.add_server("wiki")
    run("init", "--action", REFERENCE)
    runner.push()
    runner.run("apply")
    runner.run("import")
    git("pull", "--ff-only", runner.origin, hub.pulls[0]["head"])
    runner.push()
    runner.run("apply")
    assert Path("system-prompt.md").read_text() == "Ours.\n"
    assert "close and reopen" in hub.pulls[0]["body"]
    assert (coder.writes, hub.issues) == ([], [])


def test_an_organization_needs_no_owner(deploy, runner, run, hub):
    coder = deploy("coder-coder", "org-admin")
    coder.add_server("wiki")
    run("init", "--action", REFERENCE, "--organization", "coder", "-c", "team/coder-agents.yaml")
    runner.push()
    runner.run("apply")
    runner.run("import", inputs={"target": "organizations.coder"})
    git("pull", "--ff-only", runner.origin, hub.pulls[0]["head"])
    runner.push()
    runner.run("apply")
    coder.edit_server("wiki", description="Edited.")
    runner.run("drift")
    runner.run("apply", event="workflow_dispatch", inputs={"overwrite-drift": True})
    assert (coder.servers()["wiki"]["description"], hub.issues[0]["state"]) == ("", "closed")
    assert {request.user for request in coder.box.requests} == {"org-admin"}


def test_a_second_run_opens_no_second_pull_request(coder, runner, hub):
    assert runner.run("import").outputs["changed"] == "false"
    coder.set_prompt("Ours.")
    hub.faults["POST pulls"] = 403, "GitHub Actions is not permitted to create or approve pull requests."
    assert "Actions settings" in runner.run("import", 1).log
    hub.faults.clear()
    assert {runner.run("import").outputs["pull-request"] for _ in range(2)} == {hub.pulls[0]["html_url"]}


def test_what_cannot_be_folded_is_named_with_its_diff(coder, runner, hub):
    write("Work for {{ company }}.\n", "prompt.md.j2")
    write_data(
        {"vars": {"company": "Acme"}, "system_prompt": {"file": "prompt.md.j2"}, "settings": {"retention_days": 5}}
    )
    runner.push()
    runner.run("apply")
    coder.set_prompt("Ours.")
    coder.call("PUT", coder.config_path("retention-days"), {"retention_days": 9})
    runner.run("import")
    body = hub.pulls[0]["body"]
    assert "deployment**\n\n```text\nsettings.retention_days" in body
    assert "by hand**\n\n```text\nsystem_prompt: " in body
    assert "Work for Acme." in body


def test_a_merged_change_that_was_held_survives_the_adoption(coder, runner, hub):
    coder.edit_server("wiki", enabled=False)
    coder.edit_server("tickets", description="In use")
    coder.set_prompt("An emergency fix.")
    edit("brief", "kind", "prompt.md")
    write_data({"system_prompt": {"file": "prompt.md"}} | servers(wiki={"description": "Reviewed"}))
    runner.push()
    runner.run("apply")
    runner.run("import")
    assert hub.pulls[0]["body"].count("is not applied yet") == 3
    git("pull", "--ff-only", runner.origin, hub.pulls[0]["head"])
    assert (Path("prompt.md").read_text(), "tickets" in Path("coder-agents.yaml").read_text()) == ("Be kind.\n", False)
    runner.push()
    assert runner.run("apply").outputs["held"] == "2"
    assert [coder.servers()["wiki"][name] for name in ("enabled", "description")] == [False, "Reviewed"]


def test_a_secret_pasted_in_the_dashboard_is_not_committed(deploy, runner, run, hub):
    coder = deploy(RECONCILER_KEY="the-canary-value")
    write_data(servers(wiki=keyed()))
    run("init", "--action", REFERENCE)
    runner.push()
    runner.run("apply")
    coder.edit_server("wiki", description="Use the-canary-value")
    assert "canary" not in repr(runner.run("import"))
    assert hub.pulls == []


def test_a_rerun_of_an_old_commit_proposes_nothing(coder, repository, runner, hub):
    edit("brief", "kind", "prompt.md")
    runner.push()
    runner.run("apply")
    assert "Start a new run" in runner.run("import", 1, sha=repository).log
    runner.run("drift", sha=repository)
    assert (hub.pulls, hub.issues) == ([], [])
