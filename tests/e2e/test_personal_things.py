import json
from pathlib import Path

import pytest

from tests.dashboard import SKILLS
from tests.support import actions, undo_command, write, write_data

PROJECT = "organizations.default.projects.Billing"
PROJECTS = "/api/experimental/organizations/default/chats/projects"
MEMORY = {"description": "When  deploys\nstop", "body": "No deploys in December.  \n"}


def skill(name, extra=""):
    return f"---\nname: {name}\n{extra}---\nDo it.\n"


def declare(name="Billing", **block):
    write_data({"organizations": {"default": {"projects": {name: block}}}})


def project_url(coder):
    [project] = coder.call("GET", "/api/experimental/chats/projects")
    return f"{PROJECTS}/{project['id']}"


def test_personal_skills_are_exact_and_never_deleted_by_omission(coder, run):
    coder.call("POST", SKILLS, {"content": skill("by-hand")})
    content = "\ufeff" + skill("terse").replace("\n", "\r\n")
    Path("SKILL.md").write_bytes(content.encode())
    write("personal_skills: {terse: {file: SKILL.md}}")
    plan = run("apply", "--auto-approve").stdout
    assert "personal_skills: 1 other not managed" in plan
    assert "those of owner" in plan
    assert coder.call("GET", f"{SKILLS}/terse")["content"] == content
    run("drift")

    write("personal_skills: {}")
    run("drift")
    write("absent: [personal_skills.terse]")
    run("apply", "--auto-approve", code=2)
    run("apply", input="yes\n")
    assert [row["name"] for row in coder.call("GET", SKILLS)] == ["by-hand"]


def test_a_skill_that_coder_would_refuse_fails_validation(run):
    write_data(
        {"personal_skills": {"a": {"text": skill("b")}, "c": {"text": skill("c", "description: Use when: x\n")}}}
    )
    error = run("validate", code=1).stderr
    assert "personal_skills.a: the skill's frontmatter names it b" in error
    assert "personal_skills.c: Coder would refuse this skill at its line 3" in error


@pytest.mark.parametrize("variant", "ABC")
def test_project_skill_flags(start, run, variant):
    coder = start(skill_variant=variant)
    manual = skill("manual", "disable-model-invocation: true\n")
    skills = {
        "manual": {"text": manual},
        "button": {"text": skill("button"), "action": True, "enabled": False, "model_invocable": False},
    }
    declare(skills=skills, instructions={"text": "Cents.  \r\n"})
    run("apply", "--auto-approve")
    rows = coder.call("GET", f"{project_url(coder)}/skills")
    assert [(row["enabled"], row["action"], row["model_invocable"]) for row in rows] == [
        (False, True, False),
        (True, False, False),
    ]
    assert actions(run("plan", "--format", "json")) == {}
    declare(skills={"manual": {"text": skill("manual")}})
    assert actions(run("apply", "--format", "json", input="yes\n")) == {
        PROJECT: "update",
        f"{PROJECT}.skills.button": "delete",
        f"{PROJECT}.skills.manual": "update",
    }
    assert coder.call("GET", f"{project_url(coder)}/instructions")["instructions"] == ""


def test_what_agents_learned_survives_everything(start, run):
    coder = start()
    declare(memories={"Freeze": MEMORY}, skills={"release": {"text": skill("release")}})
    run("apply", "--auto-approve")
    url = project_url(coder)
    coder.call("POST", f"{url}/memories", {"name": "learned", "description": "By an agent", "body": "A fact."})
    run("drift")
    declare("Invoices", previously="Billing", memories={})
    run("apply", input="yes\n")
    assert "it would delete what agents learned" in run("destroy", "--auto-approve", "--target", "organizations").stdout
    assert project_url(coder) == url

    destroyed = run("destroy", "--auto-approve", "--target", "organizations.default.projects.Invoices")
    assert coder.call("GET", "/api/experimental/chats/projects") == []
    run(*undo_command(destroyed), "--auto-approve")
    url = project_url(coder)
    assert [(row["name"], row["body"]) for row in coder.call("GET", f"{url}/memories")] == [
        ("freeze", "No deploys in December."),
        ("learned", "A fact."),
    ]
    assert coder.call("GET", f"{url}/skills/release")["content"] == skill("release")


def test_projects_are_the_token_users(start, run):
    coder = start()
    declare(description="Mine")
    run("apply", "--auto-approve")
    theirs = json.loads(run("plan", "--format", "json", env=coder.token("member")).stdout)
    assert (theirs["owner"], theirs["summary"]["create"]) == ("member", 1)
    run("plan", "--out", "plan.json", env=coder.token("member"))
    assert "projects and skills of member" in run("apply", "plan.json", code=1).stderr


def test_projects_with_one_name_are_an_error_only_if_declared(start, run):
    coder = start()
    for _ in range(2):
        coder.call("POST", PROJECTS, {"name": "Billing"})
    declare("Other")
    run("plan")
    declare()
    assert "Several projects have this name" in run("plan", code=1).stderr


def test_limits_are_checked_before_any_write(start, run):
    coder = start()
    declare(memories={f"m{number}": dict(MEMORY) for number in range(201)})
    assert "201 memories; Coder allows 200" in run("apply", "--auto-approve", code=1).stderr
    assert coder.writes == []


@pytest.mark.parametrize("version", ["2.36", "2.37"])
def test_older_servers_have_no_projects(start, run, version):
    start(version)
    declare()
    assert "needs a Coder with Projects" in run("plan", code=1).stderr
