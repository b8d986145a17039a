from pathlib import Path

from tests.github.runner import REFERENCE
from tests.support import git, write, write_data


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
    runner.run("import")
    body = hub.pulls[0]["body"]
    assert "deployment**\n\n```text\nsettings.retention_days" in body
    assert "by hand**\n\n```text\nsystem_prompt: " in body
    assert "Work for Acme." in body
