import json
import os
import stat
import subprocess
from pathlib import Path

import pytest

from reconciler.sandbox import Fault
from tests.support import (
    CASES,
    actions,
    commit,
    edit,
    example,
    keyed,
    models,
    providers,
    servers,
    spawn,
    write,
    write_data,
)

KEY = {"RECONCILER_KEY": "a-secret-for-the-wiki"}


def test_exactly_the_saved_plan_is_applied(coder, run):
    coder.add_server("docs")
    coder.add_server("old")
    coder.add_server("same")
    write_data({"system_prompt": {"text": "Saved."}} | servers(wiki=keyed(), docs={"description": "New"}, same={}))
    run("plan", "--out", "plan.json")
    assert stat.S_IMODE(Path("plan.json").stat().st_mode) == 0o600
    Path("coder-agents.yaml").unlink()
    coder.edit_server("docs")  # only its timestamp moves
    coder.edit_server("same", display_name="A new first in the list")
    coder.add_server("later")

    assert "must send RECONCILER_KEY" in run("apply", "plan.json", code=1).stderr
    run("apply", "plan.json", env=KEY)
    assert set(coder.servers()) == {"docs", "later", "same", "wiki"}
    assert coder.servers()["same"]["display_name"] != "same"
    assert coder.prompt()["system_prompt"] == "Saved."
    assert "stale" in run("apply", "plan.json", env=KEY, code=1).stderr


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda coder: coder.edit_server("docs", enabled=False), "docs was edited since: enabled"),
        (lambda coder: coder.edit_server("old", description="In use"), "old was edited since: description"),
        (lambda coder: coder.delete_server("docs"), "docs was deleted since"),
        (lambda coder: coder.delete_server("old"), "old was deleted since"),
        (lambda coder: coder.add_server("wiki"), "wiki was created since"),
        (lambda coder: (coder.delete_server("old"), coder.add_server("old")), "old was replaced since"),
    ],
)
def test_an_edit_to_a_touched_object_makes_it_stale(coder, run, edit, reason):
    coder.add_server("docs")
    coder.add_server("old")
    write_data({"system_prompt": {"text": "Saved."}} | servers(wiki={}, docs={"description": "New"}))
    run("plan", "--out", "plan.json")
    edit(coder)
    assert reason in run("apply", "plan.json", code=1).stderr
    assert coder.prompt()["system_prompt"] == ""


def test_an_edit_made_at_the_prompt_is_not_overwritten(coder):
    write("system_prompt: {text: From git.}")
    with spawn("apply", stdin=subprocess.PIPE) as process:
        seen = b""
        while b"Type yes" not in seen:
            seen += process.stderr.read1() or pytest.fail(seen.decode())
        coder.set_prompt("An emergency fix.")
        error = process.communicate(b"yes\n")[1]
    assert (process.returncode, coder.prompt()["system_prompt"]) == (1, "An emergency fix.")
    assert b"system_prompt was edited since" in error


@pytest.mark.parametrize(("answer", "message"), [("no\n", "Cancelled"), ("", "--auto-approve")])
def test_without_a_yes_nothing_is_written(coder, run, answer, message):
    write("system_prompt: {text: From git.}")
    assert message in run("apply", input=answer, code=1).stderr
    assert coder.prompt()["system_prompt"] == ""


def test_another_version_or_deployment_makes_it_stale(start, run):
    coder = start("2.36")
    write_data(servers(wiki={}))
    run("plan", "--out", "plan.json")
    coder.box.inject(Fault(path="buildinfo", body={"deployment_id": "another"}))
    assert "is now another deployment" in run("apply", "plan.json", code=1).stderr
    coder.box.upgrade("2.37")
    assert "The server was Coder v2.36" in run("apply", "plan.json", code=1).stderr
    other = start("2.36")
    assert f"is for {coder.url}" in run("apply", "plan.json", code=1).stderr
    assert (coder.writes, other.box.requests) == ([], [])


def test_a_rename_that_only_the_base_shows_is_saved(coder, run):
    write_data(providers(claude={}) | models(main={"model": "v1"}))
    run("apply", "--auto-approve")
    commit()
    before = coder.models()["v1"]["id"]
    write_data(providers(claude={}) | models(main={"model": "v2"}))
    run("plan", "--base", "HEAD", "--out", "plan.json")
    run("apply", "plan.json")
    assert [(row["id"], row["model"]) for row in coder.model_list()] == [(before, "v2")]


def test_an_empty_plan_stays_empty(coder, run):
    write_data(servers())
    run("plan", "--out", "plan.json")
    coder.add_server("later")
    assert run("apply", "plan.json").stdout == "No changes.\n"


def test_only_a_plan_is_read_or_overwritten(coder, run):
    before = write_data(servers()).read_text()
    assert "is not overwritten" in run("plan", "--out", "coder-agents.yaml", code=1).stderr
    assert Path("coder-agents.yaml").read_text() == before
    os.mkfifo("pipe")
    Path("link").symlink_to(write("", "empty"))
    for name in ("pipe", "link"):
        assert "is not overwritten" in run("plan", "--out", name, code=1).stderr
    assert "not a saved plan" in run("apply", "coder-agents.yaml", code=1).stderr
    run("plan", "--out", "plan.json")
    run("plan", "--out", "plan.json")
    write(json.dumps(json.loads(Path("plan.json").read_text()) | {"format_version": 2}), "plan.json")
    assert "newer release" in run("apply", "plan.json", code=1).stderr


def test_a_plan_of_format_1_still_applies(start, run):
    coder, secrets = start(), example("every-kind")
    edit("bedrock-mantle.eu-west-1.api.aws/anthropic", "bedrock-runtime.eu-west-1.amazonaws.com")  # as it was then
    saved = json.loads((CASES / "format-1" / "plan.json").read_text())
    ours = coder.call("GET", "/api/v2/buildinfo")
    saved |= {"url": coder.url, "deployment_id": ours["deployment_id"], "server_version": ours["version"]}
    for change in saved["changes"]:
        if change["address"][2:3] == ["templates"]:
            change["id"] = coder.templates()[change["address"][3]]["id"]
    write(json.dumps(saved), "plan.json")
    run("apply", "plan.json", env=secrets)
    assert actions(run("plan", "--format", "json")) == {}
