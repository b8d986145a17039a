import pytest

from tests.sandbox.helpers import CODER, PAYMENTS, V2, column, refusal, status


def may(box, user, action, **target):
    return box.call("POST", f"{V2}/authcheck", {"checks": {"it": {"object": target, "action": action}}}, user)["it"]


def test_a_user_sees_only_their_organizations(box):
    seen = {user: sorted(column(box.call("GET", f"{V2}/organizations", user=user), "name")) for user in box.tokens}

    assert seen.pop("org-admin") == ["coder"]
    assert list(seen.values()) == [["coder", "payments"]] * 4
    assert status(box, "GET", PAYMENTS, user="org-admin") == 404


def test_an_added_admin_has_rights_in_that_organization_only(box):
    assert box.add_user("lead", org_roles={"payments": "organization-admin"}) == box.tokens["lead"]
    ids = [box.call("GET", path)["id"] for path in (PAYMENTS, CODER)]

    assert [may(box, "lead", "share", resource_type="chat_model_config", organization_id=it) for it in ids] == [
        True,
        False,
    ]
    assert may(box, "lead", "update", resource_type="template", any_org=True)
    assert not may(box, "lead", "update", resource_type="template", organization_id="payments")


def test_naming_yourself_as_owner_is_a_false_yes(box):
    assert may(box, "member", "update", resource_type="deployment_config", owner_id="me")


def test_checks_by_resource_id(box):
    ids = [box.add_template(name, "go") for name in ("coder", "payments")] + [box.add_group("coder", "not-a-template")]
    check = {"object": {"resource_type": "template", "resource_id": ids[0]}, "action": "read"}

    assert [may(box, "org-admin", "update", resource_type="template", resource_id=it) for it in ids] == [
        True,
        False,
        False,
    ]
    assert refusal(may, box, "owner", "read", resource_type="ai_provider", resource_id=ids[0])[0] == 400
    assert refusal(may, box, "owner", "read")[0] == 400
    assert status(box, "POST", f"{V2}/authcheck", {"checks": dict.fromkeys("abcdefghijk", check)}) == 400


def test_groups_and_members_are_filtered(box):
    box.add_group("payments", "Oncall", members=["member"])
    groups = box.call("GET", f"{PAYMENTS}/groups")

    assert column(groups, "name") == ["Everyone", "Oncall", "platform"]
    assert groups[0]["id"] == box.call("GET", PAYMENTS)["id"]
    assert column(box.call("GET", f"{PAYMENTS}/groups", user="member"), "name") == ["Everyone", "Oncall"]
    assert column(box.call("GET", f"{PAYMENTS}/members"), "username") == ["owner", "auditor", "member", "tester"]
    assert column(box.call("GET", f"{PAYMENTS}/members", user="member"), "username") == ["member"]
    assert [status(box, "GET", f"{V2}/users/owner", user=user) for user in ("org-admin", "member")] == [200, 404]


@pytest.mark.parametrize(("version", "expected"), [("2.36", 404), ("2.37", 200)])
def test_case_in_a_groups_name(start, version, expected):
    assert status(start(version), "GET", f"{CODER}/groups/PLATFORM") == expected


def test_groups_need_a_licence(start):
    box = start(licensed=False)

    assert refusal(box.call, "GET", f"{CODER}/groups") == (403, "Template RBAC is a Premium feature. Contact sales!")
    assert not box.http("GET", f"{V2}/entitlements", user=None).json()["features"]["template_rbac"]["enabled"]
