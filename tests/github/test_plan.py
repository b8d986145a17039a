import copy

from tests.github.hub import BOT
from tests.github.runner import REFERENCE
from tests.support import edit, git, keyed, servers, write, write_data


def test_one_comment_is_edited_in_place_on_any_page(repository, runner, hub):
    edit("brief", "kind", "prompt.md")
    pull = runner.pull_request()
    for _ in range(7):
        hub.add(hub.comments, BOT, on=pull["number"], body="Another workflow's.")
    runner.run("plan", pull=pull)
    ours = hub.comments[-1]
    forged = hub.add(hub.comments, "member", on=pull["number"], body=ours["body"], id=0)
    quoting = hub.add(hub.comments, BOT, on=pull["number"], body="> " + ours["body"], id=-1)
    edit("kind", "exact", "prompt.md")
    runner.run("plan", pull=runner.pull_request(pull))
    assert len(hub.comments) == 10
    assert ["Be exact." in row["body"] for row in (ours, forged, quoting)] == [True, False, False]


def test_an_unrelated_change_gets_no_comment_though_main_moved(repository, runner, hub):
    write("Hello.\n", "README.md")
    pull = runner.pull_request()
    git("checkout", "--detach", repository)
    edit("brief", "kind", "prompt.md")
    runner.push()
    git("checkout", "main")
    assert runner.run("plan", pull=runner.pull_request(pull)).outputs["changed"] == "false"
    assert hub.writes == []


def test_a_rerun_of_an_old_commit_leaves_the_comment(repository, runner, hub):
    edit("brief", "kind", "prompt.md")
    pull = runner.pull_request()
    old = copy.deepcopy(pull)
    edit("kind", "exact", "prompt.md")
    runner.run("plan", pull=runner.pull_request(pull))
    runner.run("plan", pull=old)
    assert ["Be exact." in comment["body"] for comment in hub.comments] == [True]


def test_a_fork_gets_the_summary_and_its_new_variables(repository, runner, hub):
    write_data(servers(wiki=keyed("RECONCILER_WIKI")))
    result = runner.run("plan", pull=runner.pull_request(fork=True))
    assert hub.comments == []
    assert "newly needs**\n\n```text\nRECONCILER_WIKI" in result.summary
    assert "cannot comment" in result.annotations("notice")[0]


def test_a_refused_comment_fails_when_it_is_no_fork(repository, runner, hub):
    edit("brief", "kind", "prompt.md")
    pull = runner.pull_request()
    hub.faults[f"POST issues/{pull['number']}/comments"] = 403, "Resource not accessible by integration"
    assert "`permissions`" in runner.run("plan", 1, pull=pull).annotations("error")[0]


def test_a_rewritten_128_kib_prompt_fits_in_a_comment(repository, runner, hub):
    write("".join(f"Old rule {number:05} of é, at length.\n" for number in range(3900)), "prompt.md")
    runner.push()
    write("".join(f"New law {number:05} for ü, as long...\n" for number in range(3900)), "prompt.md")
    write_data({"system_prompt": {"file": "prompt.md"}, "url": "https://coder.example.com"} | servers(wiki=keyed()))
    result = runner.run("plan", pull=runner.pull_request())
    body = hub.comments[0]["body"]
    assert 50_000 < len(body) < 65_536
    assert body.index("**Plan: 0 to add, 2") < body.index("mcp_servers.tickets") < body.index("**Warnings**")
    assert "[the job summary](https://github.com/acme/agents/actions/runs/" in body
    assert "New law 03899" in result.summary
    assert "New law 03899" not in body


def test_errors_are_annotations_and_withdraw_the_earlier_plan(repository, runner, hub):
    edit("brief", "kind", "prompt.md")
    pull = runner.pull_request()
    runner.run("plan", pull=pull)
    edit("url: https://wiki.example.com/mcp", "url: https://wiki.example.com/mcp\n        availabilty: default_on")
    (error,) = runner.run("plan", 1, pull=runner.pull_request(pull)).annotations("error")
    assert error.startswith("::error file=coder-agents.yaml,line=9::")
    assert "There is no plan for this commit." in hub.comments[0]["body"]
    assert "Be kind." not in hub.comments[0]["body"]


def test_a_repair_of_a_broken_main_is_compared_with_what_last_loaded(repository, runner, hub):
    edit("system_prompt", "system_promt")
    edit("brief", "kind", "prompt.md")
    runner.push()
    edit("system_promt", "system_prompt")
    (warning,) = runner.run("plan", pull=runner.pull_request()).annotations("warning")
    assert f"The base is broken, so this compares with {repository[:12]}" in warning
    assert all(text in hub.comments[0]["body"] for text in ("The base is broken", "system_promt", "Be kind."))


def test_a_base_that_is_not_there_fails(repository, runner):
    result = runner.run("plan", 1, pull=runner.pull_request(), given={"base": "no-such-branch"})
    assert "no-such-branch" in result.annotations("error")[0]


def test_each_environment_and_file_has_its_comment(runner, run, hub):
    places = {name: {"url": f"https://{name}.example.com"} for name in ("staging", "production")}
    runner.push()
    for name in ("coder-agents.yaml", "team/coder-agents.yaml"):
        write_data({"system_prompt": {"text": "Hello."}, "environments": places}, name)
    run("init", "--action", REFERENCE)
    pull = runner.pull_request()
    assert runner.run("plan", pull=pull).outputs["create"] == "2"
    runner.run("plan", pull=pull, given={"config": "team/coder-agents.yaml"})
    write_data({"system_prompt": {"text": "Hello."}, "environments": {"production": places["production"]}})
    runner.run("plan", pull=runner.pull_request(pull))
    assert ["no longer has" in comment["body"] for comment in hub.comments] == [True, False, False, False]


def test_a_live_plan_tells_the_pull_request_from_drift(coder, runner, hub, monkeypatch):
    coder.edit_server("wiki", description="Edited.")
    edit("brief", "kind", "prompt.md")
    monkeypatch.setenv("CODER_URL", coder.url)
    monkeypatch.setenv("CODER_SESSION_TOKEN", coder.tokens["owner"])
    runner.run("plan", pull=runner.pull_request(), given={"live": "true"})
    assert "prompt   from git" in hub.comments[0]["body"]
    assert "wiki   drift; changed by owner" in hub.comments[0]["body"]


def test_a_prompt_cannot_give_the_runner_a_command(repository, runner):
    write("::error::forged\n##[error]forged\n", "prompt.md")
    result = runner.run("plan", pull=runner.pull_request())
    assert "forged" in result.log
    assert "##[" not in result.log
    assert not [line for line in result.log.splitlines() if line.lstrip().startswith("::")]


def test_another_account_is_told_to_name_itself(repository, runner, hub):
    hub.login = "agents-app[bot]"
    edit("brief", "kind", "prompt.md")
    pull = runner.pull_request()
    assert "github-user: agents-app[bot]" in runner.run("plan", pull=pull).annotations("warning")[0]
    runner.run("plan", pull=pull, given={"github-user": hub.login})
    assert len(hub.comments) == 1


def test_removing_only_a_rule_gets_a_comment(repository, runner, hub):
    edit("version: 1\n", "version: 1\nrules: {named: {each: providers.*, require: display_name}}\n")
    runner.push()
    edit("rules: {named: {each: providers.*, require: display_name}}\n", "")
    runner.run("plan", pull=runner.pull_request())
    assert "named: removed" in hub.comments[-1]["body"]
