"""A record that release 0.1.0 stored, with a held edit, rename, delete and secret in it, is read whole."""

import json

from tests.github.runner import REFERENCE
from tests.support import CASES, commit, keyed, servers, write_data

FILES = (
    {"system_prompt": {"text": "One."}} | servers(old={}, gone={}, wiki=keyed("RECONCILER_OLD"), calm={}),
    {"system_prompt": {"text": "Two."}}
    | servers(new={"previously": "old"}, wiki=keyed("RECONCILER_NEW"), calm={"description": "Applied"}),
)
SECRETS = {"RECONCILER_OLD": "old-canary", "RECONCILER_NEW": "new-canary"}


def commit_at_a_fixed_time(file, monkeypatch):
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2027-01-01T00:00:00Z")
    write_data(file)
    return commit()


def edit_in_the_dashboard(coder, description):
    coder.set_prompt(description or "One.")
    for slug in ("old", "gone", "wiki"):
        coder.edit_server(slug, description=description)


def test_held_merges_run_once_the_dashboard_agrees(deploy, runner, hub, run, monkeypatch):
    coder = deploy(**SECRETS)
    env = SECRETS | coder.token("owner") | {"CODER_URL": coder.url}
    commit_at_a_fixed_time(FILES[0], monkeypatch)
    run("apply", "--auto-approve", env=env)
    coder.edit_server("calm", description="Applied")
    edit_in_the_dashboard(coder, "By hand")
    head = commit_at_a_fixed_time(FILES[1], monkeypatch)
    for row in json.loads((CASES / "format-1/deployments.json").read_text()):
        hub.add(hub.deployments, **row)
    assert hub.deployments[-1]["ref"] == head
    run("init", "--action", REFERENCE)
    runner.push()

    assert runner.run("apply").outputs["held"] == "4"
    assert coder.prompt()["system_prompt"] == "By hand"
    edit_in_the_dashboard(coder, "")
    coder.edit_server("calm", description="")
    assert runner.run("apply").outputs["held"] == "1"
    assert (coder.prompt()["system_prompt"], list(coder.servers())) == ("Two.", ["calm", "new", "wiki"])
    assert coder.box.mcp_secrets("coder", "wiki")["api_key_value"] == "Bearer new-canary"
