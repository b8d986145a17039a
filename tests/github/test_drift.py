from datetime import UTC, datetime, timedelta

from tests.github.hub import BOT
from tests.support import write


def test_the_issue_is_edited_only_when_the_drift_changes(coder, runner, hub):
    coder.set_prompt("One.")
    runner.run("drift")
    (issue,) = hub.issues
    assert "ago" not in issue["body"]
    assert "just now" not in issue["body"]
    others = [
        hub.add(hub.issues, "member", body=issue["body"], id=0),
        hub.add(hub.issues, BOT, body=issue["body"], pull_request={}),
        *(hub.add(hub.issues, BOT, body=None) for _ in range(4)),
    ]
    hub.requests.clear()
    runner.run("drift")
    assert hub.writes == []

    coder.set_prompt("Two.")
    runner.run("drift")
    assert hub.writes == [f"PATCH issues/{issue['number']}"]
    assert "Two." in issue["body"]

    coder.set_prompt("Be brief.")
    assert runner.run("drift").outputs["changed"] == "false"
    assert [row for row in hub.issues if row["state"] == "open"] == others


def test_an_error_fails_the_job_and_leaves_the_issue_open(coder, runner, hub):
    coder.set_prompt("One.")
    runner.run("drift")
    coder.box.set_token_expiry("owner", datetime.now(UTC) - timedelta(hours=1))
    assert runner.run("drift", 1).outputs["changed"] == ""
    assert hub.issues[0]["state"] == "open"


def test_a_token_about_to_expire_opens_the_issue(coder, runner, hub):
    expires = datetime.now(UTC) + timedelta(days=1)
    coder.box.set_token_expiry("owner", expires)
    runner.run("drift")
    assert hub.issues[0]["title"] == "The Coder token is about to expire: coder-agents.yaml"
    assert f"The token expires at {expires:%Y-%m-%dT%H:%M}" in hub.issues[0]["body"]


def test_a_partial_check_leaves_the_issue_and_a_twin_is_closed(coder, runner, hub):
    coder.set_prompt("One.")
    runner.run("drift")
    hub.add(hub.issues, body=hub.issues[0]["body"])
    runner.run("drift", given={"target": "organizations"})
    assert [issue["state"] for issue in hub.issues] == ["open", "open"]
    runner.run("drift")
    assert [issue["state"] for issue in hub.issues] == ["open", "closed"]


def test_an_undeclared_server_is_shown_with_its_host_and_followed(coder, runner, hub):
    coder.add_server("trial", url="https://one.example.com/s/canary/mcp?key=canary")
    runner.run("drift")
    assert "url: https://one.example.com/...\n" in hub.issues[0]["body"]
    coder.edit_server("trial", availability="force_on")
    runner.run("drift")
    assert "availability: force_on" in hub.issues[0]["body"]
    assert "canary" not in hub.issues[0]["body"]


def test_a_live_object_that_breaks_a_rule_opens_the_issue(coder, runner, hub):
    rule = 'rules: {off: {each: organizations.*.mcp_servers.*, require: key != "extra"}}'
    write(f"organizations: {{default: {{}}}}\n{rule}")
    runner.push()
    coder.add_server("extra")
    runner.run("drift")
    assert "extra: breaks the rule off" in hub.issues[0]["body"]
