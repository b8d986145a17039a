"""A merge that meets a dashboard edit is held. Whatever comes next, neither of the two may be lost."""

from pathlib import Path

import pytest

from reconciler.sandbox import Fault
from tests.github.runner import REFERENCE
from tests.support import edit, git, keyed, models, servers, write_data

BY_HAND = "workflow_dispatch"
PROMPT = {"system_prompt": {"file": "prompt.md"}}
WIKI = {"url": "https://wiki.example.com/mcp", "display_name": "Wiki"}


def merge(runner, data=None, **options):
    if data:
        write_data(data)
    runner.push()
    return runner.run("apply", **options)


def declare(runner, *slugs):
    return merge(runner, PROMPT | servers(**{slug: {} for slug in slugs}))


def adopt(runner, hub):
    if runner.run("import").outputs["changed"] == "true":
        git("pull", "--ff-only", runner.origin, hub.pulls[-1]["head"])
    return Path("coder-agents.yaml").read_text()


def stored_key(coder, slug="wiki"):
    return coder.box.mcp_secrets("coder", slug)["api_key_value"]


@pytest.fixture
def held_prompt(coder, runner):
    coder.set_prompt("An emergency fix.")
    edit("brief", "kind", "prompt.md")
    assert merge(runner).outputs["held"] == "1"
    return coder


@pytest.fixture
def held_secret(deploy, runner, run):
    coder = deploy(RECONCILER_KEY="old-canary", RECONCILER_NEW="new-canary")
    other = keyed("RECONCILER_NEW")
    write_data(servers(wiki=WIKI | keyed(), other=other))
    run("init", "--action", REFERENCE)
    merge(runner)
    coder.edit_server("wiki", description="By hand")
    assert merge(runner, servers(wiki=WIKI | other, other=other)).outputs["held"] == "1"
    assert stored_key(coder) == "Bearer old-canary"
    return coder


def test_it_runs_once_the_dashboard_edit_is_taken_back(held_prompt, runner):
    coder = held_prompt
    coder.edit_server("tickets", description="In use")
    assert declare(runner, "wiki").outputs["held"] == "2"
    assert declare(runner, "wiki", "docs").outputs["held"] == "2"

    coder.set_prompt("Be brief.")
    assert runner.run("apply").outputs["held"] == "1"
    runner.run("apply", event=BY_HAND, inputs={"overwrite-drift": True})
    assert (coder.prompt()["system_prompt"], set(coder.servers())) == ("Be kind.", {"wiki", "docs"})
    coder.set_prompt("Be brief.")  # now this is a rollback in the dashboard
    assert runner.run("apply").outputs["held"] == "1"


def test_the_other_objects_move_on_to_the_newer_base(coder, runner):
    coder.edit_server("tickets", description="In use")
    edit("brief", "kind", "prompt.md")
    declare(runner, "wiki")
    coder.set_prompt("Be brief.")
    assert runner.run("apply").outputs["held"] == "2"


def test_it_does_not_block_a_rename_elsewhere(held_prompt, runner):
    kept = held_prompt.servers()["tickets"]["id"]
    declare(runner, "tickets")
    merge(runner, PROMPT | servers(wiki={"previously": "tickets"}))
    assert {slug: row["id"] for slug, row in held_prompt.servers().items()} == {"wiki": kept}


@pytest.mark.parametrize("commits", [1, 2])
def test_once_reverted_its_text_in_the_dashboard_is_drift(coder, runner, commits):
    coder.set_prompt("An emergency fix.")
    edit("brief", "kind", "prompt.md")
    if commits == 2:
        runner.push()
    declare(runner, "wiki")
    edit("kind", "brief", "prompt.md")
    merge(runner)
    coder.set_prompt("Be kind.")
    declare(runner, "wiki", "docs")
    assert coder.prompt()["system_prompt"] == "Be kind."


def test_once_reverted_import_takes_the_dashboard_edit(held_prompt, runner, hub):
    edit("kind", "brief", "prompt.md")
    merge(runner)
    adopt(runner, hub)
    assert Path("prompt.md").read_text() == "An emergency fix.\n"


def test_once_a_delete_is_reverted_one_in_the_dashboard_is_drift(coder, runner):
    coder.edit_server("tickets", description="In use")
    declare(runner, "wiki")
    declare(runner, "wiki", "tickets")
    coder.call("DELETE", f"{coder.servers_path()}/{coder.servers()['tickets']['id']}")
    declare(runner, "wiki", "tickets", "docs")
    assert set(coder.servers()) == {"wiki", "docs"}


@pytest.mark.parametrize(
    "rename", [("wiki:", "kb:\n        previously: wiki"), ("default:", "coder:")], ids=["object", "organization"]
)
def test_import_keeps_it_after_a_rename(coder, runner, hub, rename):
    coder.edit_server("wiki", enabled=False)
    merge(runner, PROMPT | servers(wiki={"description": "Reviewed"}, tickets={}))
    edit(*rename)
    merge(runner)
    merge(runner)
    assert "Reviewed" in adopt(runner, hub)


def test_a_secret_is_sent_once_the_edit_is_adopted(held_secret, runner, hub):
    adopt(runner, hub)
    merge(runner)
    assert stored_key(held_secret) == "Bearer new-canary"


def test_a_secret_follows_a_rename(held_secret, runner):
    edit("wiki:", "kb:\n        previously: wiki\n        description: By hand")
    merge(runner)
    assert stored_key(held_secret, "kb") == "Bearer new-canary"


def test_naming_a_base_starts_afresh_and_says_which_secret_is_not_sent(held_secret, runner, hub):
    result = runner.run("apply", event=BY_HAND, inputs={"base": hub.deployments[-1]["ref"]})
    assert "--rotate organizations.default.mcp_servers.wiki" in result.log
    assert stored_key(held_secret) == "Bearer old-canary"


def test_the_issue_stays_open_until_the_secret_is_sent(held_secret, runner, hub):
    held_secret.edit_server("wiki", description="")
    runner.run("drift")
    (issue,) = hub.issues
    assert (issue["state"], "is waiting" in issue["body"]) == ("open", True)
    runner.run("apply")
    assert (issue["state"], stored_key(held_secret)) == ("closed", "Bearer new-canary")


def test_import_writes_no_secret_that_the_file_has_stopped_using(held_secret, runner, hub):
    held_secret.edit_server("wiki", description="Use old-canary")
    assert "canary" not in adopt(runner, hub)


def test_a_held_model_upgrade_is_reported_as_one_change(deploy, runner, run, hub):
    coder = deploy()
    coder.add_provider()
    write_data(models(big={"model": "one", "display_name": "Big"}))
    run("init", "--action", REFERENCE)
    merge(runner)
    coder.edit_model("one", display_name="By hand")
    merge(runner, models(big={"model": "two", "display_name": "Big"}))
    reported = hub.issues[0]["body"]
    outputs = runner.run("drift").outputs
    assert (outputs["update"], outputs["delete"], [issue["body"] for issue in hub.issues]) == ("1", "0", [reported])


def test_an_environment_with_a_new_name_and_url_keeps_its_dashboard_edit(deploy, runner, run):
    def file(text, name, url):
        return {"system_prompt": {"text": text}, "environments": {name: {"url": url}}}

    coder = deploy("coder-prod")
    write_data(file("One.", "prod", coder.url))
    run("init", "--action", REFERENCE)
    merge(runner)
    coder.set_prompt("An emergency fix.")
    merge(runner, file("Two.", "prod", coder.url))
    for url in (coder.url, coder.url.replace("127.0.0.1", "localhost")):
        runner.environments["coder-prod"]["vars"]["CODER_URL"] = url
        merge(runner, file("Two.", "production", url), given={"environment": "production"})
    assert coder.prompt()["system_prompt"] == "An emergency fix."


@pytest.mark.parametrize("later", [[{"wiki": {}}], [{"kb": {}}, {"kb": {"previously": "wiki"}}]])
def test_reverting_around_a_held_rename_keeps_the_dashboard_edit(coder, runner, later):
    coder.edit_server("wiki", enabled=False)
    for declared in ({"kb": {"previously": "wiki"}}, *later):
        assert merge(runner, PROMPT | servers(tickets={}, **declared)).outputs["held"] == "1"
    assert coder.servers()["wiki"]["enabled"] is False


def test_a_delete_finished_by_hand_frees_the_name(coder, runner):
    kept = coder.servers()["tickets"]["id"]
    coder.edit_server("wiki", enabled=False)
    declare(runner, "tickets")
    coder.delete_server("wiki")
    merge(runner, PROMPT | servers(wiki={"previously": "tickets"}))
    assert {slug: row["id"] for slug, row in coder.servers().items()} == {"wiki": kept}


def test_what_a_failed_run_wrote_before_the_hold_is_not_drift(coder, runner):
    coder.box.inject(Fault(writes=True, skip=1, status=400, body={"message": "No."}))
    merge(runner, PROMPT | servers(tickets={"description": "One"}, wiki={"description": "One"}), code=1)
    assert coder.servers()["tickets"]["description"] == "One"
    coder.edit_server("tickets", enabled=False)
    assert merge(runner, PROMPT | servers(tickets={"description": "Two"}, wiki={})).outputs["held"] == "1"
    coder.edit_server("tickets", enabled=True)
    runner.run("apply")
    assert coder.servers()["tickets"]["description"] == "Two"
