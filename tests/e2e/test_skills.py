"""Organization skills, and a personal skill's `enabled`."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from reconciler.sandbox import Fault
from tests.dashboard import SKILLS as PERSONAL
from tests.support import ROOT, actions, commit, example, undo_command, write_data

SKILLS = "/api/experimental/organizations/default/skills"
AT = "organizations.default.skills"
PLATFORM = {"groups": ["platform"]}


def text(name="deploy", body="Private steps.", more=""):
    return f"---\nname: {name}\ndescription: A private summary.\n{more}---\n{body}\n"


def declare(**skills):
    blocks = {name: {"text": text(name)} | block for name, block in skills.items()}
    write_data({"organizations": {"default": {"skills": blocks}}})


def stored(coder):
    def whole(name):
        row, access = coder.call("GET", f"{SKILLS}/{name}"), coder.call("GET", f"{SKILLS}/{name}/acl")
        granted = sorted(entry.get("username", entry.get("name")) for entry in access["groups"] + access["users"])
        return row["content"], row["enabled"], row["model_invocable"], granted

    return {row["name"]: whole(row["name"]) for row in coder.call("GET", SKILLS)}


def watch_as_member(coder):
    """What a plain member could read of enabled skills, after each write."""
    seen = []

    def look(_):
        rows = (row for row in coder.call("GET", SKILLS, user="member") if row["enabled"])
        seen.extend(coder.call("GET", f"{SKILLS}/{row['name']}", user="member")["content"] for row in rows)

    coder.box.inject(Fault(writes=True, times=None, after_commit=True, hook=look))
    return seen


@pytest.mark.parametrize("variant", "ABC")
def test_apply_import_and_destroy(start, run, variant):
    coder = start("main", skill_variant=variant)
    manual = text("manual", more="disable-model-invocation: true\n")
    declare(
        open={},
        manual={"text": manual},
        off={"enabled": False},
        secret={"access": PLATFORM | {"users": ["Member"]}, "model_invocable": False},
    )
    run("apply", "--auto-approve", env=coder.token("org-admin"))
    assert {name: values[1:] for name, values in stored(coder).items()} == {
        "open": (True, True, ["Everyone"]),
        "manual": (True, False, ["Everyone"]),
        "off": (False, True, ["Everyone"]),
        "secret": (True, False, ["member", "platform"]),
    }
    assert run("plan").stdout == "No changes.\n"
    run("import", "--out", "again")
    assert Path("again/organizations/default/skills/off/SKILL.md").read_text() == text("off")
    assert run("plan", "-c", "again/coder-agents.yaml").stdout == "No changes.\n"
    before, result = stored(coder), run("destroy", "--auto-approve")
    assert stored(coder) == {}
    run(*undo_command(result), "--auto-approve")
    assert stored(coder) == before


@pytest.mark.parametrize("block", [{"access": PLATFORM}, {"enabled": False}])
def test_a_new_skills_text_never_reaches_those_it_is_not_for(start, run, block):
    coder = start("main")
    seen = watch_as_member(coder)
    declare(deploy=block)
    run("apply", "--auto-approve")
    assert len(seen) == 1
    assert "private" not in seen[0].lower()
    assert stored(coder)["deploy"][0] == text()


def test_access_narrows_before_the_new_text_and_widens_after_it(start, run):
    coder = start("main")
    declare(deploy={"text": text(body="Public.")})
    run("apply", "--auto-approve")
    seen = watch_as_member(coder)
    declare(deploy={"access": PLATFORM})
    run("apply", "--auto-approve")
    declare(deploy={"text": text(body="Public."), "access": {"groups": ["Everyone"]}})
    assert "Access widens to everyone" in run("apply", "--auto-approve").stdout
    assert seen == [text(body="Public.")]


def test_when_access_changes_hands_neither_side_sees_the_others_text(start, run):
    coder = start("main")
    declare(deploy={"access": PLATFORM})
    run("apply", "--auto-approve")
    seen, theirs = watch_as_member(coder), text(body="For the member.")
    declare(deploy={"text": theirs, "access": {"users": ["member"]}})
    run("apply", "--auto-approve")
    declare(deploy={"access": PLATFORM})
    run("apply", "--auto-approve")
    assert seen == [theirs]


@pytest.mark.parametrize("skip", [1, 2])
def test_a_create_that_stops_half_way_is_finished_by_the_next_run(start, run, monkeypatch, tmp_path_factory, skip):
    coder = start("main")
    monkeypatch.setenv("APPLY_RECORD_KEY", "a-key-that-is-long-enough-for-the-record")
    record = tmp_path_factory.mktemp("record") / "record.json"
    declare(deploy={"access": PLATFORM, "model_invocable": False})
    commit()
    coder.box.inject(Fault(writes=True, skip=skip, status=400, body={"message": "No."}))
    run("apply", "--auto-approve", "--record", record, code=1)
    assert "Private" not in stored(coder)["deploy"][0]
    run("apply", "--auto-approve", "--record", record)
    assert stored(coder) == {"deploy": (text(), True, False, ["platform"])}


def test_dashboard_edits_are_reported_held_and_folded(start, run):
    coder = start("main")
    declare(deploy={"access": PLATFORM}, gone={})
    run("apply", "--auto-approve")
    base = commit()
    coder.call("PATCH", f"{SKILLS}/deploy", {"content": text(body="Edited.")})
    coder.call("DELETE", f"{SKILLS}/gone")
    coder.call("POST", SKILLS, {"content": text("extra")})
    assert run("drift", code=None).stdout.count("by owner") == 3
    assert run("apply", "--auto-approve", "--base", base, code=None).stdout.count("Held.") == 3
    run("import", "--update")
    assert run("plan").stdout == "No changes.\n"


def test_without_access_an_auditor_can_plan(start, run):
    coder = start("main")
    coder.call("POST", SKILLS, {"content": text()})
    declare(deploy={"enabled": False})
    assert actions(run("plan", "--format", "json", env=coder.token("auditor"))) == {f"{AT}.deploy": "update"}
    assert "cannot read all of" in run("plan", code=1, env=coder.token("member")).stderr


def test_the_hundred_and_first_skill_is_refused(start, run):
    coder = start("main")
    declare(**{f"s{number}": {} for number in range(101)})
    assert "101 skills; Coder allows 100" in run("apply", "--auto-approve", code=1).stderr
    assert coder.writes == []


def test_the_newer_example_and_the_members_switch(start, run):
    coder = start("main")
    example("every-kind")
    schema = json.loads((ROOT / "schemas/config.schema.json").read_bytes())
    jsonschema.validate(yaml.safe_load(Path("newer.yaml").read_text()), schema)
    switch = "/api/experimental/organizations/default/skill-settings"
    run("apply", "-c", "newer.yaml", "--auto-approve")
    assert coder.call("GET", switch) == {"members_can_disable_skills": True}
    assert actions(run("plan", "-c", "newer.yaml", "--format", "json")) == {}
    run("destroy", "-c", "newer.yaml", "--auto-approve")
    assert coder.call("GET", switch) == {"members_can_disable_skills": False}


def test_a_server_without_organization_skills_says_so(coder, run):
    if not coder.box and not coder.is_2_36:
        pytest.skip("this server may have them")
    write_data({"organizations": {"default": {"skills": {}, "members_can_disable_skills": True}}})
    assert run("plan", code=1).stderr.count("needs a Coder with organization skills") == 2


def personal(**block):
    write_data({"personal_skills": {"deploy": {"text": text()} | block}})


def test_a_personal_skills_switch_is_left_alone_unless_declared(start, run):
    coder = start("main")
    personal(enabled=False)
    run("apply", "--auto-approve")
    personal(text=text(body="New."))
    run("apply", "--auto-approve")
    assert coder.call("GET", f"{PERSONAL}/deploy")["enabled"] is False
    run("import", "--out", "again", "--target", "personal_skills")
    assert "enabled: false" in Path("again/coder-agents.yaml").read_text()
    personal(enabled=True)
    result = run("apply", "--auto-approve")
    assert coder.call("GET", f"{PERSONAL}/deploy")["enabled"] is True
    run(*undo_command(result), "--auto-approve")
    assert coder.call("GET", f"{PERSONAL}/deploy")["enabled"] is False


@pytest.mark.parametrize("enabled", [False, True])
def test_a_personal_skills_switch_alone_is_written_and_undone(start, run, enabled):
    coder = start("main")
    personal(enabled=not enabled)
    run("apply", "--auto-approve")
    personal(enabled=enabled)
    result = run("apply", input="yes\n")
    assert coder.call("GET", f"{PERSONAL}/deploy")["enabled"] is enabled
    run(*undo_command(result), "--auto-approve")
    assert coder.call("GET", f"{PERSONAL}/deploy")["enabled"] is not enabled


def test_a_server_that_would_drop_the_switch_is_refused(coder, run):
    if not coder.box and not coder.is_2_36:
        pytest.skip("this server may have it")
    for stored_skills in (0, 1):
        personal(enabled=False)
        assert "needs a Coder that can disable a personal skill" in run("apply", "--auto-approve", code=1).stderr
        assert len(coder.call("GET", PERSONAL)) == stored_skills
        personal(enabled=True)
        run("apply", "--auto-approve")
    assert actions(run("plan", "--format", "json")) == {}


@pytest.mark.parametrize("index", range(10))
@pytest.mark.parametrize("after_commit", [False, True], ids=["before-commit", "after-commit"])
def test_the_newer_example_converges_whichever_write_fails(start, run, index, after_commit):
    coder = start("main")
    example("every-kind")
    coder.box.inject(Fault(writes=True, skip=index, status=500, after_commit=after_commit))
    run("apply", "-c", "newer.yaml", "--auto-approve", code=None)
    assert 500 in [request.status for request in coder.writes]
    run("apply", "-c", "newer.yaml", "--auto-approve")
    assert actions(run("plan", "-c", "newer.yaml", "--format", "json")) == {}
