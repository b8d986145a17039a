"""What `main` has and 2.39 lacks."""

import pytest

from tests.sandbox.helpers import CODER, EXPERIMENTAL, V2, add_model, add_provider, add_server, column, refusal, status

SKILLS = f"{EXPERIMENTAL}/organizations/coder/skills"
SKILL = {"content": "---\nname: review\ndescription: Reviews.\n---\nRead the diff.\n"}
COMPUTER_USE = f"{CODER}/chats/model-overrides/computer_use"
REGISTRATION = "oauth2_client_registration"


@pytest.fixture
def main(start):
    return start("main", experiments=["chat-virtual-desktop"])


def edit(box, server, **fields):
    return box.call("PATCH", f"{CODER}/mcp-servers/{server['id']}", fields)


def test_2_39_has_none_of_it(box):
    server = add_server(box, signing_secret="secret", auth_type="oauth2", oauth2_resource="https://api.example.com")

    assert server.keys().isdisjoint(("has_signing_secret", "oauth2_resource", REGISTRATION))
    assert "enabled" not in box.call("POST", f"{EXPERIMENTAL}/users/me/skills", SKILL)
    assert refusal(box.call, "GET", SKILLS) == (404, "Route not found.")
    assert refusal(box.call, "PUT", COMPUTER_USE, {}) == (400, "Invalid chat model override context.")


def test_an_override_replaces_the_computer_use_setting(start, main):
    capable, other = (add_model(main, add_provider(main, kind, type=kind)) for kind in ("anthropic", "google"))

    assert [status(main, "PUT", COMPUTER_USE, {"model_config_id": row["id"]}) for row in (capable, other)] == [200, 400]
    assert column(main.call("GET", f"{CODER}/chats/model-overrides")["overrides"], "context") == ["computer_use"]
    assert refusal(main.call, "GET", f"{V2}/chats/config/computer-use-provider") == (404, "Route not found.")
    assert status(start("main"), "PUT", COMPUTER_USE, {}) == 404


def test_an_organizations_skill_and_its_access(main):
    one, everyone = f"{SKILLS}/review", main.call("GET", CODER)["id"]
    assert [status(main, "POST", SKILLS, SKILL, user) for user in ("member", "org-admin", "owner")] == [403, 201, 409]
    assert [status(main, method, one, {"enabled": False}, "member") for method in ("GET", "PATCH")] == [200, 403]
    assert column(main.call("GET", f"{one}/acl")["groups"], "name") == ["Everyone"]

    main.call("PATCH", f"{one}/acl", {"group_roles": {everyone: ""}})
    main.call("PATCH", one, {"enabled": False})

    assert [column(main.call("GET", SKILLS, user=user), "enabled") for user in ("member", "auditor")] == [[], [False]]
    assert status(main, "GET", f"{one}/acl", user="auditor") == 404
    main.call("DELETE", one)
    rows = main.call("GET", f"{V2}/audit?q=resource_type:organization_skill")["audit_logs"]
    assert column(rows, "action") == ["delete", "write", "write", "create"]


def test_who_may_write_skills_and_the_members_switch(main):
    path, body = SKILLS.replace("skills", "skill-settings"), {"members_can_disable_skills": True}
    target = {"resource_type": "organization_skill", "organization_id": main.call("GET", CODER)["id"]}
    checks = {"checks": {action: {"action": action, "object": target} for action in ("read", "share")}}

    assert main.call("POST", f"{V2}/authcheck", checks, "auditor") == {"read": True, "share": False}
    assert [status(main, "PUT", path, body, user) for user in ("auditor", "org-admin")] == [403, 200]
    assert main.call("GET", path) == body


def test_a_personal_skill_can_be_disabled(main):
    path = f"{EXPERIMENTAL}/users/me/skills"

    assert main.call("POST", path, SKILL | {"enabled": False})["enabled"] is True
    assert main.call("PATCH", f"{path}/review", {"enabled": False})["enabled"] is False


def test_a_signing_secret_outlives_a_change_of_auth(main):
    server = add_server(main, signing_secret=" secret ")

    assert edit(main, server, auth_type="user_oidc", url="https://new.example.com")["has_signing_secret"] is True
    assert main.mcp_secrets("coder", "wiki")["signing_secret"] == "secret"
    assert edit(main, server, signing_secret="")["has_signing_secret"] is False


def test_an_automatic_client_follows_the_url_until_it_is_made_manual(main):
    first = add_server(main, auth_type="oauth2")
    assert (first[REGISTRATION], first["oauth2_resource"]) == ("dynamic", first["url"])
    assert edit(main, first, oauth2_scopes="read")["oauth2_client_id"] == first["oauth2_client_id"]

    moved = edit(main, first, url="https://new.example.com/mcp")
    assert moved["oauth2_client_id"] != first["oauth2_client_id"]
    assert (moved["oauth2_resource"], moved["oauth2_scopes"]) == (moved["url"], "read write")

    assert refusal(edit, main, first, oauth2_client_id="mine")[0] == 400
    edit(main, first, oauth2_client_id="mine", **{REGISTRATION: "manual"})
    manual = edit(main, first, url=first["url"])
    assert (manual["oauth2_client_id"], manual["oauth2_resource"]) == ("mine", moved["url"])
    assert refusal(edit, main, first, oauth2_resource="https://a.example.com/#b") == (400, "Invalid OAuth2 resource.")
    assert refusal(edit, main, first, auth_type="api_key")[0] == 400
    assert "oauth2_resource" not in edit(main, first, auth_type="none")


def test_an_upgrade_makes_every_client_manual(box):
    server = add_server(box, auth_type="oauth2")
    box.upgrade("main")

    assert edit(box, server, enabled=False)[REGISTRATION] == "manual"
