import pytest

from tests.sandbox.helpers import EXPERIMENTAL, column, refusal, status

MINE = f"{EXPERIMENTAL}/chats/projects"
PROJECTS = f"{EXPERIMENTAL}/organizations/coder/chats/projects"
KEY = "disable-model-invocation"


def add_project(box, name="Billing", user="owner"):
    return f"{PROJECTS}/{box.call('POST', PROJECTS, {'name': name}, user)['id']}"


def skill(name="release", extra=""):
    return f"---\nname: {name}\n{extra}---\nRun the checklist.\n"


def test_a_project_is_listed_only_for_its_owner(box):
    path = add_project(box, user="member")

    assert (box.call("GET", MINE), column(box.call("GET", MINE, user="member"), "name")) == ([], ["Billing"])
    assert [status(box, "GET", path, user=user) for user in ("owner", "org-admin", "auditor")] == [200, 200, 404]
    assert status(box, "GET", path.replace("/coder/", "/payments/")) == 404
    assert [status(box, "DELETE", path, user="member") for _ in range(2)] == [204, 404]
    assert box.call("GET", MINE, user="member") == []


def test_names_may_repeat_up_to_the_cap(box):
    assert len({add_project(box) for _ in range(100)}) == 100
    assert refusal(add_project, box)[0] == 409


def test_the_fields_of_a_project(box):
    path = add_project(box)
    project = box.call("PATCH", path, {"name": " Ledger ", "description": " As is ", "icon": " /a.png "})

    assert (project["name"], project["description"], project["icon"]) == ("Ledger", " As is ", "/a.png")
    assert refusal(box.call, "PATCH", path, {"name": ""}) == (400, "Name must not be blank.")
    assert [refusal(add_project, box, name)[1] for name in ("", " ", "é" * 65)] == [
        "Validation failed.",
        "Name is required.",
        "Name must be at most 64 characters.",
    ]


def test_instructions_are_sanitized_and_cleared_only_by_delete(box):
    path = f"{add_project(box)}/instructions"

    assert box.call("PUT", path, {"instructions": "Cents. \r\n"})["instructions"] == "Cents."
    assert refusal(box.call, "PUT", path, {"instructions": "\u200b"}) == (400, "Instructions must not be blank.")
    box.call("DELETE", path)
    assert box.call("GET", path).items() >= {"instructions": "", "updated_by": None}.items()


def test_memories_are_normalised_and_cannot_be_edited(box):
    path, body = (
        f"{add_project(box)}/memories",
        {"name": " Freeze ", "description": "When\n it stops", "body": "Soon. \n"},
    )
    memory = box.call("POST", path, body)

    assert [memory[key] for key in body] == ["freeze", "When it stops", "Soon."]
    assert box.call("GET", path) == [memory]
    assert status(box, "POST", path, body) == 409
    for wrong in ({"name": "-a"}, {"description": "a" * 151}, {"body": "é" * 4097}, {"body": " "}):
        assert refusal(box.call, "POST", path, body | wrong) == (400, "Invalid chat project memory.")
    assert [status(box, method, f"{path}/{memory['id']}", {}) for method in ("PATCH", "DELETE", "GET")] == [
        405,
        204,
        404,
    ]


def test_a_skill_starts_enabled(box):
    path = f"{add_project(box)}/skills"
    created = box.call("POST", path, {"content": skill(), "enabled": False, "action": True})

    assert (created["enabled"], created["action"], created["model_invocable"]) == (True, True, True)
    assert refusal(box.call, "PATCH", f"{path}/release", {}) == (400, "No skill fields to update.")
    box.call("PATCH", f"{path}/release", {"enabled": False})
    [listed] = box.call("GET", path)
    assert (listed["enabled"], "content" in listed) == (False, False)


def test_the_skill_cap_is_tested_before_the_name(box):
    path = f"{add_project(box)}/skills"
    for number in range(100):
        box.call("POST", path, {"content": skill(f"s{number}")})

    assert refusal(box.call, "POST", path, {"content": skill("s0")}) == (409, "Project skill limit reached.")


@pytest.mark.parametrize(
    ("variant", "invocable", "kept", "once_invocable"),
    [
        ("A", True, f"{KEY}: true # why\n", f"{KEY}: true # why\n"),
        ("B", False, "", ""),
        ("C", False, f"{KEY}: true # why\n", f"{KEY}: false # why\n"),
    ],
)
def test_the_frontmatter_key_in_an_edit(start, variant, invocable, kept, once_invocable):
    box = start(skill_variant=variant)
    path = f"{add_project(box)}/skills"
    box.call("POST", path, {"content": skill()})
    edited = box.call("PATCH", f"{path}/release", {"content": skill(extra=f"{KEY}: true # why\n")})

    assert (edited["model_invocable"], edited["content"]) == (invocable, skill(extra=kept))
    assert box.call("PATCH", f"{path}/release", {"model_invocable": True})["content"] == skill(extra=once_invocable)
    assert not box.call("POST", path, {"content": skill("other", f"{KEY}: true\n")})["model_invocable"]


def test_variant_c_inserts_the_key_and_refuses_one_it_cannot_edit(start):
    box, path = start(skill_variant="C"), f"{EXPERIMENTAL}/users/me/skills"
    created = box.call("POST", path, {"content": skill().replace("\n", "\r\n"), "model_invocable": False})

    assert created["content"].startswith(f"---\r\n{KEY}: true\r\nname: release\r\n")
    for value in ("", " [true]"):
        assert status(box, "POST", path, {"content": skill("other", f"{KEY}:{value}\n")}) == 400


def test_an_owner_can_read_and_delete_a_personal_skill_but_not_write_it(box):
    path, body = f"{EXPERIMENTAL}/users/member/skills", {"content": skill()}
    box.call("POST", path, body, "member")
    answers = {
        user: [status(box, method, f"{path}/release", body, user) for method in ("GET", "PATCH", "DELETE", "PATCH")]
        for user in ("auditor", "owner")
    }

    assert answers == {"auditor": [404, 403, 404, 403], "owner": [200, 403, 204, 404]}
