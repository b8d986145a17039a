import re
import subprocess
import sys

import pytest

from reconciler.sandbox.faults import Fault
from tests.dashboard import SKILLS
from tests.lint.files import skill_text
from tests.support import write, write_data

MANUAL = "---\nname: {}\ndisable-model-invocation: true\n---\nBody.\n"
ORGANIZATION_PROMPT = "/api/v2/organizations/default/chats/config/system-prompt"


def parts(result):
    """Each part's title, with its sources and then its lines."""
    found = re.findall(r"(?m)^(\w[\w -]+) \([\d,]+ bytes?\)\n((?:from .*\n)+)\n((?:    .*\n|\n)+)", result.stdout)
    return {title: [line.strip() for line in (sources + text).split("\n") if line] for title, sources, text in found}


def notes(result):
    return result.stdout.partition("Total: ")[2].splitlines()[2:]


def project_file(**project):
    return {"organizations": {"default": {"projects": {"Billing": project}}}}


def skills(*names):
    return {name: {"text": skill_text(name, "Ours")} for name in names}


def test_the_file_alone(run):
    write("Hello {{ company }}.", "prompt.md.j2")
    own = skills("release", "off", "button") | {"manual": {"text": MANUAL.format("manual")}}
    own["off"]["enabled"] = own["button"]["model_invocable"] = False
    data = project_file(instructions={"text": "Bill."}, skills=own)
    data["organizations"]["default"]["system_prompt"] = {"text": "Team."}
    personal = skills("terse") | {"mine": {"text": MANUAL.format("mine")}}
    write_data(
        data | {"vars": {"company": "Acme"}, "system_prompt": {"file": "prompt.md.j2"}, "personal_skills": personal}
    )
    result = run("preview", "--project", "Billing")
    assert parts(result) == {
        "Deployment prompt": ["from coder-agents.yaml: system_prompt", "Hello Acme."],
        "Organization prompt": ["from coder-agents.yaml: organizations.default.system_prompt", "Team."],
        "Skill index": [
            "from coder-agents.yaml: organizations.default.projects.Billing.skills, 1 skill",
            "from coder-agents.yaml: personal_skills, 1 skill",
            *("<available-skills>", "- release: Ours", "- terse: Ours", "</available-skills>"),
        ],
        "Project instructions": [
            "from coder-agents.yaml: organizations.default.projects.Billing",
            *("<project-instructions>", "Bill.", "</project-instructions>"),
        ],
    }
    assert notes(result) == [
        "Left out of personal_skills, as disabled or manual only: mine.",
        "Left out of organizations.default.projects.Billing.skills, as disabled or manual only: "
        "button, manual and off.",
        "Not shown, since only Coder has them: the built-in prompt and organizations.default.skills.",
        "Nothing was read from Coder. No Coder deployment is set. Run `coder login`, or set CODER_URL and "
        "CODER_SESSION_TOKEN.",
    ]
    assert "Project instructions" not in parts(run("preview"))


def test_where_the_file_is_looked_for(run):
    for name in ("coder-agents.yaml", "shop/coder-agents.yaml", "other.yaml"):
        write_data({"system_prompt": {"text": name}}, name)
    write("Text.", "bare/AGENTS.md")
    for flags, used in (
        (["shop"], "shop/coder-agents.yaml"),
        (["bare"], "coder-agents.yaml"),
        (["shop", "-c", "other.yaml"], "other.yaml"),
        (["shop", "-c", "coder-agents.yaml"], "coder-agents.yaml"),
    ):
        assert parts(run("preview", *flags))["Deployment prompt"] == [f"from {used}: system_prompt", used]
    assert "missing.yaml does not exist" in run("preview", "-c", "missing.yaml", code=1).stderr


@pytest.mark.parametrize("flag", ["--env", "--organization", "--project"])
def test_a_flag_with_nothing_to_choose_from_is_an_error(run, flag):
    assert "No configuration file was found." in run("preview", flag, "x", code=1).stderr


def test_choosing_the_environment_organization_and_project(run):
    def prompts(*names):
        return {"organizations": {name: {"system_prompt": {"text": name}} for name in names}}

    def chosen(*flags):
        return parts(run("preview", *flags))["Organization prompt"][1]

    write_data(prompts("Pay"))
    assert chosen() == "Pay"
    write_data(prompts("Pay", "web") | {"environments": {"s": {"url": "https://s.example.com"} | prompts("default")}})
    assert chosen("--env", "s") == "default"
    write_data(prompts("Pay", "web"))
    assert chosen("--organization", "pay") == "Pay"
    assert run("preview", code=1).stderr == "Error: Choose an organization with --organization: Pay, web.\n"
    assert run("preview", "--organization", "webb", code=1).stderr.endswith("in the file. Did you mean web?\n")
    write_data(project_file(description="x"))
    assert run("preview", "--project", "Biling", code=1).stderr.endswith("in the file. Did you mean Billing?\n")


def test_what_the_file_does_not_manage_is_live(run, coder):
    coder.set_prompt("Live prompt.")
    coder.call("POST", SKILLS, {"content": skill_text("theirs", "Live")})
    coder.call("POST", SKILLS, {"content": skill_text("terse", "Old")})
    live = f"from {coder.url} (live): "
    result = run("preview")
    assert parts(result)["Built-in prompt"][0] == f"{live}default_system_prompt"
    assert parts(result)["Built-in prompt"][1] == coder.prompt()["default_system_prompt"].split("\n")[0]
    assert parts(result)["Deployment prompt"] == [f"{live}system_prompt", "Live prompt."]
    assert notes(result) == ["No configuration file was found."]

    write_data({"url": coder.url, "system_prompt": {"text": "New prompt."}, "personal_skills": skills("terse")})
    result = run("preview")
    assert list(parts(result)) == ["Built-in prompt", "Deployment prompt", "Skill index"]
    assert parts(result)["Deployment prompt"] == ["from coder-agents.yaml: system_prompt", "New prompt."]
    assert parts(result)["Skill index"] == [
        "from coder-agents.yaml: personal_skills, 1 skill",
        f"{live}personal_skills, 1 skill",
        *("<available-skills>", "- terse: Ours", "- theirs: Live", "</available-skills>"),
    ]
    assert notes(result) == []


def test_the_built_in_prompt_follows_whoever_manages_the_switch(run, start):
    start().set_prompt("Live.", include_default=False)
    result = run("preview")
    assert list(parts(result)) == ["Deployment prompt"]
    assert "The built-in prompt is off: include_default_system_prompt is false." in notes(result)
    write_data({"system_prompt": {"text": ""}})
    assert list(parts(run("preview"))) == ["Built-in prompt"]


def test_a_live_project_and_the_skills_that_an_apply_would_leave(run, start):
    coder = start()
    own = skills("kept", "trial", "off")
    own["off"]["enabled"] = False
    write_data(project_file(instructions={"text": "Live."}, skills=own))
    run("apply", "--auto-approve")
    coder.call("PUT", ORGANIZATION_PROMPT, {"system_prompt": "Live team."})
    writes = len(coder.writes)

    def preview(data):
        write_data(data)
        found = parts(run("preview", "--project", "Billing"))
        assert found["Organization prompt"][1] == "Live team."
        return found["Project instructions"][2], [line[2:-6] for line in found["Skill index"] if line[0] == "-"]

    new = {"instructions": {"text": "New."}}
    assert preview({}) == ("Live.", ["kept", "trial"])
    assert preview(project_file(**new)) == ("New.", ["kept", "trial"])
    assert preview(project_file(**new, skills=skills("new"))) == ("New.", ["new"])
    unmanaged = {"unmanaged": ["organizations.*.projects.*.skills.trial"]}
    assert preview(project_file(**new, skills=skills("new")) | unmanaged) == ("New.", ["new", "trial"])
    assert len(coder.writes) == writes


def test_a_personal_skill_that_was_switched_off_stays_out(run, start):
    coder = start("main")
    for name in ("declared", "undeclared"):
        coder.call("POST", SKILLS, {"content": skill_text(name)})
        coder.call("PATCH", f"{SKILLS}/{name}", {"enabled": False})
    write_data({"personal_skills": skills("declared")})
    result = run("preview")
    assert "Skill index" not in parts(result)
    assert notes(result) == ["Left out of personal_skills, as disabled or manual only: declared and undeclared."]


def test_an_older_server_lacks_some_layers(run, start):
    start("2.37").call("POST", SKILLS, {"content": MANUAL.format("manual")})
    personal = {"manual": {"text": MANUAL.format("manual")}}
    write_data({"organizations": {"default": {"system_prompt": {"text": "Team."}}}, "personal_skills": personal})
    result = run("preview")
    assert "- manual" in parts(result)["Skill index"]
    assert notes(result)[0].startswith("No chat gets this yet: organizations.default.system_prompt needs Coder 2.39")


def test_an_organization_that_only_the_server_has(run, start):
    coder = start(organizations=["payments"])
    coder.call("PUT", ORGANIZATION_PROMPT.replace("default", "payments"), {"system_prompt": "Pay."})
    assert parts(run("preview", "--organization", "payments"))["Organization prompt"][1] == "Pay."
    assert "Organization prompt" not in parts(run("preview"))
    write_data({"organizations": {"soon": {"system_prompt": {"text": "Soon."}}}})
    result = run("preview")
    assert parts(result)["Organization prompt"][1] == "Soon."
    assert notes(result) == [
        "Not shown, since only Coder has them: organizations.soon.skills.",
        "Coder has no organization soon that this token can see.",
    ]


def test_a_token_that_may_not_read_the_prompt(run, start):
    coder = start()
    write("Repository.", "AGENTS.md")
    result = run("preview", env=coder.token("member"))
    assert list(parts(result)) == ["Instruction files"]
    assert notes(result)[0].startswith("Not shown, since only Coder has them: the built-in prompt")
    assert "This token may not read the live system_prompt. That takes an owner." in notes(result)


def test_a_server_that_fails_or_a_bad_token_is_named(run, start):
    coder = start()
    write_data({"system_prompt": {"text": "Ours."}})
    expired = run("preview", env={"CODER_SESSION_TOKEN": "not-valid"})
    assert list(parts(expired)) == ["Deployment prompt"]
    assert notes(expired)[-1].startswith("Nothing was read from Coder. GET /api/v2/organizations answered 401")
    coder.box.inject(Fault(path=SKILLS, status=500, times=10))
    failing = run("preview")
    assert list(parts(failing)) == ["Built-in prompt", "Deployment prompt"]
    assert notes(failing)[-1].startswith("The live personal_skills could not be read.")


def test_the_pin_keeps_the_token_from_another_deployment(run, start):
    coder = start()
    write_data({"url": "https://coder.example.com", "system_prompt": {"text": "Ours."}})
    result = run("preview")
    assert list(parts(result)) == ["Deployment prompt"]
    assert f"is for https://coder.example.com, but CODER_URL points at {coder.url}." in notes(result)[-1]
    assert not coder.box.requests


def test_without_a_file_or_credentials_nothing_slow_is_imported():
    command = [sys.executable, "-X", "importtime", "-m", "reconciler", "preview"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "reconciler.operations.preview" in done.stderr
    assert not re.findall(r"pydantic|httpx|jinja2", done.stderr)


def index(result):
    return [line[2:].partition(":")[0] for line in parts(result)["Skill index"] if line[0] == "-"]


def organization_skills():
    own = skills("open", "off", "named", "theirs")
    own["off"]["enabled"] = False
    own["named"]["access"], own["theirs"]["access"] = {"users": ["member"]}, {"users": ["auditor"]}
    return {"organizations": {"default": {"skills": own}}}


def test_organization_skills_in_the_file(run):
    write_data(organization_skills() | {"personal_skills": skills("open")})
    result = run("preview")
    assert index(result) == ["named", "personal/open", "org/open", "theirs"]
    assert notes(result)[:2] == [
        "Left out of organizations.default.skills, as disabled or manual only: off.",
        "Shown of organizations.default.skills, though `access` gives them only to some users: named and theirs.",
    ]


def test_organization_skills_go_by_the_user(run, start):
    coder = start("main")
    write_data(organization_skills())
    assert index(run("preview")) == ["named", "open", "theirs"]
    result = run("preview", env=coder.token("member"))
    assert index(result) == ["named", "open"]
    assert "Left out of organizations.default.skills, as `access` leaves this token's user out: theirs." in notes(
        result
    )
    run("apply", "--auto-approve")
    write_data({})
    assert index(run("preview")) == ["named", "open", "theirs"]
    assert index(run("preview", env=coder.token("member"))) == ["named", "open"]


@pytest.mark.parametrize(("group", "shown"), [("ours", ["open", "shared"]), ("others", ["open"])])
def test_an_organization_skill_for_a_group(run, start, group, shown):
    coder = start("main")
    coder.box.add_group("coder", "ours", members=["member"])
    coder.box.add_group("coder", "others", members=["auditor"])
    own = skills("open", "shared")
    own["shared"]["access"] = {"groups": [group]}
    write_data({"organizations": {"default": {"skills": own}}})
    assert index(run("preview", env=coder.token("member"))) == shown


def test_nothing_is_said_of_organization_skills_on_a_server_without_them(run, start):
    start("2.37")
    assert "skills" not in " ".join(notes(run("preview")))
