from pathlib import Path

import pytest

from reconciler.github import record
from reconciler.sandbox import Fault
from tests.github.runner import REFERENCE
from tests.support import edit, git, keyed, servers, write_data

BY_HAND = "workflow_dispatch"


def declare(runner, *slugs):
    write_data({"system_prompt": {"file": "prompt.md"}} | servers(**{slug: {} for slug in slugs}))
    return runner.push()


def recorded(hub):
    return list(dict.fromkeys(row["ref"] for row in hub.deployments))


def test_a_first_apply_adopts_and_deletes_nothing(repository, deploy, runner, hub):
    coder = deploy()
    coder.add_server("trial")
    result = runner.run("apply")
    assert (set(coder.servers()), recorded(hub)) == ({"trial", "wiki", "tickets"}, [repository])
    assert "mcp_servers.trial was held" in result.annotations("warning")[0]
    runner.run(
        "apply", event=BY_HAND, inputs={"allow-delete": "organizations.default.mcp_servers.trial, system_prompt"}
    )
    assert (set(coder.servers()), recorded(hub)) == ({"wiki", "tickets"}, [repository])


def test_a_skipped_run_is_made_up_for(coder, runner):
    declare(runner, "wiki")
    declare(runner, "wiki", "docs")
    runner.run("apply")
    assert set(coder.servers()) == {"wiki", "docs"}


def test_a_half_failed_run_keeps_its_backup_and_what_it_made_is_ours(coder, repository, runner, hub):
    head = declare(runner, "wiki", "tickets", "one", "two")
    coder.box.inject(Fault(writes=True, skip=1, status=400, body={"message": "No."}))
    failed = runner.run("apply", 1)
    assert (len(coder.servers()), len(failed.artifacts), recorded(hub)) == (3, 1, [repository, head])
    assert "Stopped: 1 done, 1 failed" in failed.summary
    reverted = declare(runner, "wiki", "tickets")
    runner.run("apply")
    assert (set(coder.servers()), recorded(hub)) == ({"wiki", "tickets"}, [repository, head, reverted])


def test_held_changes_are_recorded_and_reported_until_released(coder, runner, hub):
    coder.set_prompt("An emergency fix.")
    head = declare(runner, "wiki")
    assert runner.run("apply").outputs["held"] == "1"
    assert (coder.prompt()["system_prompt"], recorded(hub)[-1]) == ("An emergency fix.", head)
    assert "An emergency fix." in hub.issues[0]["body"]
    runner.run("apply", event=BY_HAND, inputs={"overwrite-drift": True})
    assert (coder.prompt()["system_prompt"], hub.issues[0]["state"]) == ("Be brief.", "closed")


def test_a_run_with_a_target_moves_only_those_bases(coder, runner):
    edit("brief", "kind", "prompt.md")
    declare(runner, "wiki")
    runner.run("apply", given={"target": "system_prompt"})
    assert (coder.prompt()["system_prompt"], len(coder.servers())) == ("Be kind.", 2)
    coder.set_prompt("Be brief.")
    assert runner.run("apply").outputs["held"] == "1"
    assert (coder.prompt()["system_prompt"], list(coder.servers())) == ("Be brief.", ["wiki"])


def test_a_rerun_of_an_old_commit_does_not_roll_back(coder, repository, runner):
    step, tip = declare(runner, "wiki"), declare(runner, "docs")
    assert runner.run("apply", sha=step).outputs["superseded"] == "false"
    runner.run("apply", sha=tip)
    assert runner.run("apply", sha=step).outputs["superseded"] == "true"
    assert runner.run("apply", sha=step, event=BY_HAND, inputs={"base": repository}).outputs["superseded"] == "true"
    assert set(coder.servers()) == {"docs"}


def test_a_force_push_is_applied_and_what_it_dropped_is_not(coder, repository, runner):
    dropped = declare(runner, "wiki", "tickets", "docs")
    runner.run("apply")
    git("reset", "--hard", repository)
    git("push", "--force", runner.origin, "main")
    runner.run("apply")
    assert runner.run("apply", sha=dropped).outputs["superseded"] == "true"
    assert set(coder.servers()) == {"wiki", "tickets"}


def test_forged_and_copied_records_count_for_nothing(coder, runner, hub):
    first = hub.deployments[0]
    edit("brief", "kind", "prompt.md")
    runner.push()
    runner.run("apply")
    coder.set_prompt("Be brief.")  # against the first record, this would not be drift
    head = declare(runner, "wiki")
    forged = [first["payload"] | {"commit": head, "time": 2**40}, first["payload"] | {"signature": ["é"]}]
    for payload in (*forged, first["payload"], "text", {}):
        hub.add(hub.deployments, task=first["task"], ref=head, payload=payload)
    runner.run("apply")
    assert (coder.prompt()["system_prompt"], set(coder.servers())) == ("Be brief.", {"wiki"})


@pytest.mark.parametrize("status", [403, 404, 502])
def test_an_api_error_is_never_a_first_apply(coder, runner, hub, status):
    coder.set_prompt("An emergency fix.")
    hub.faults["GET deployments"] = status, "Trouble"
    assert f"with {status}: Trouble." in runner.run("apply", 1).annotations("error")[0]
    assert coder.prompt()["system_prompt"] == "An emergency fix."


def test_a_missing_or_new_key_stops_the_run(coder, repository, runner):
    secrets = runner.environments["coder"]["secrets"]
    secrets["APPLY_RECORD_KEY"] = ""
    assert "openssl rand" in runner.run("apply", 1).log
    secrets["APPLY_RECORD_KEY"] = "n" * 32
    assert "with `base` set" in runner.run("apply", 1).log
    runner.run("apply", event=BY_HAND, inputs={"base": repository})
    assert not runner.run("apply").annotations("notice")


def test_a_record_that_lacks_a_field_is_never_a_first_apply(coder, runner, hub):
    for row in hub.deployments:
        del row["payload"]["data"]
    coder.set_prompt("An emergency fix.")
    assert "with `base` set" in runner.run("apply", 1).log
    assert coder.prompt()["system_prompt"] == "An emergency fix."


def test_the_record_and_the_issue_follow_a_moved_file(coder, runner, hub):
    coder.set_prompt("An emergency fix.")
    runner.run("drift")
    Path("coder-agents.yaml").rename("agents.yaml")
    runner.push()
    assert runner.run("apply", given={"config": "agents.yaml"}).outputs["held"] == "1"
    assert [issue["state"] for issue in hub.issues] == ["closed", "open"]


def test_only_the_named_branch_is_applied(repository, deploy, runner):
    coder = deploy()
    assert "runs only on the branch" in runner.run("apply", 1, event=BY_HAND, ref="refs/heads/change").log
    assert "runs only on the branch" in runner.run("apply", 1, event="pull_request_target").log
    assert coder.writes == []


def test_secrets_are_sent_and_rotated_and_never_shown(deploy, runner, run):
    coder = deploy(RECONCILER_KEY="first-canary")
    write_data(servers(wiki=keyed()))
    run("init", "--action", REFERENCE)
    runner.push()
    runner.run("apply")
    runner.environments["coder"]["secrets"]["RECONCILER_KEY"] = "second-canary"
    result = runner.run("apply", event=BY_HAND)
    assert "Bearer second-canary" in coder.box.mcp_secrets("coder", "wiki").values()
    assert "canary" not in repr(result)


def test_production_waits_for_staging(deploy, runner, run):
    staging, production = deploy("coder-staging"), deploy("coder-production")
    places = {"staging": {"url": staging.url}, "production": {"url": production.url}}
    write_data({"system_prompt": {"text": "One."}, "environments": places})
    run("init", "--action", REFERENCE)
    failed = runner.push()
    staging.box.inject(Fault(writes=True, status=400, body={"message": "No."}))
    assert list(runner.workflow("apply")) == ["apply-staging"]

    edit("One.", "Two.")
    runner.push()
    staging.box.inject(Fault(writes=True, status=400, body={"message": "No."}))
    by_hand = runner.workflow("apply", BY_HAND, inputs={"environment": "production"})
    assert list(by_hand) == ["apply-staging"]
    runner.environments["coder-production"]["secrets"]["APPLY_RECORD_KEY"], key = "", "k" * 32
    runner.workflow("apply")
    runner.environments["coder-production"]["secrets"]["APPLY_RECORD_KEY"] = key
    assert list(runner.workflow("apply", sha=failed)) == ["apply-staging"]
    assert production.writes == []

    staging.set_prompt("An experiment.")
    assert [result.outputs["held"] for result in runner.workflow("apply").values()] == ["1", "0"]
    assert production.prompt()["system_prompt"] == "Two."
    production.set_prompt("An accident.")
    runner.workflow("apply", BY_HAND, inputs={"environment": "production", "overwrite-drift": True})
    assert [coder.prompt()["system_prompt"] for coder in (staging, production)] == ["An experiment.", "Two."]


def test_an_enterprise_server_is_told_how_to_keep_the_backup(repository, deploy, runner):
    deploy()
    runner.server_url = "https://github.example.com"
    result = runner.run("apply")
    assert (result.artifacts, Path(result.outputs["backup"]).is_dir()) == ({}, True)
    assert "--enterprise-server" in result.annotations("warning")[0]


def test_a_release_flag_counts_only_on_the_newest_commit(coder, runner):
    step = declare(runner, "wiki")
    declare(runner, "wiki", "docs")
    coder.set_prompt("An emergency fix.")
    result = runner.run("apply", sha=step, event=BY_HAND, inputs={"overwrite-drift": True})
    assert (result.outputs["superseded"], coder.prompt()["system_prompt"]) == ("true", "An emergency fix.")


def test_trouble_with_the_issue_does_not_fail_a_finished_apply(coder, runner, hub):
    hub.faults["GET issues"] = 410, "Issues are disabled"
    head = declare(runner, "wiki")
    assert "drift issue could not be updated" in runner.run("apply").annotations("warning")[0]
    assert recorded(hub)[-1] == head


def test_a_record_too_large_for_one_deployment_counts_only_when_whole(deploy, runner, run, hub, monkeypatch):
    monkeypatch.setattr(record, "PART_SIZE", 100)
    coder = deploy(RECONCILER_KEY="first-canary")
    many = {f"s{number}": keyed() | {"api_key_value": f"{number} ${{RECONCILER_KEY}}"} for number in range(3)}
    write_data(servers(**many))
    run("init", "--action", REFERENCE)
    runner.push()
    runner.run("apply")
    assert hub.deployments[-1]["payload"]["parts"] > 1
    written = len(coder.writes)
    runner.run("apply")
    assert len(coder.writes) == written
    del hub.deployments[-1]  # back to the record from before the writes, in which no secret is known to be sent
    assert runner.run("drift").outputs["update"] == "3"


def test_a_rebuilt_deployment_starts_afresh_from_a_base(repository, coder, deploy, runner):
    rebuilt = deploy()
    assert "another deployment" in runner.run("apply", 1).log
    runner.run("apply", event=BY_HAND, inputs={"base": "0" * 40})
    assert set(rebuilt.servers()) == {"wiki", "tickets"}
