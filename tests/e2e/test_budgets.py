from pathlib import Path

import pytest
import yaml

from reconciler.sandbox import Fault
from tests.engine.test_requests import Rounds
from tests.support import actions, commit, undo_command, write, write_data

AT = "organizations.default.budgets"


def declare(**organizations):
    write_data({"organizations": {key: {"budgets": block} for key, block in organizations.items()}})


def groups(**limits):
    return {"groups": {name: {"limit": limit} for name, limit in limits.items()}}


def users(**blocks):
    return {"users": {name: block if isinstance(block, dict) else {"limit": block} for name, block in blocks.items()}}


def group_ids(coder, org="default"):
    return {row["name"]: row["id"] for row in coder.call("GET", f"/api/v2/organizations/{org}/groups")}


def set_budget(coder, group, micros, org="default"):
    coder.call("PUT", f"/api/v2/groups/{group_ids(coder, org)[group]}/ai/budget", {"spend_limit_micros": micros})


def set_override(coder, user, micros, group="Everyone", org="default"):
    body = {"spend_limit_micros": micros, "group_id": group_ids(coder, org)[group]}
    coder.call("PUT", f"/api/v2/users/{user}/ai/budget/override", body)


def stored(coder):
    """Millionths of a dollar: a group's under `org/group`, and a user's with the group that it is counted under."""
    state, found, names = coder.box._state, {}, {}
    for organization in state.organizations.values():
        for group in organization.groups.values():
            names[group.id] = f"{organization.name}/{group.name}"
            found |= {names[group.id]: group.budget.limit} if group.budget else {}
    return found | {u.name: (u.budget.limit, names[u.budget.group.id]) for u in state.users.values() if u.budget}


@pytest.fixture
def licensed(start):
    coder = start(organizations=["payments"])
    coder.box.add_group("default", "research", ["member"])
    return coder


@pytest.mark.parametrize("version", ["2.36", "2.37", "2.39", "main"])
def test_apply_and_import(start, run, version):
    coder = start(version, organizations=["payments"])
    coder.box.add_group("default", "research", ["member"])
    declare(
        default=groups(everyone="$50", research="1,000.10") | users(Member={"limit": 0.29, "group": "research"}),
        payments=groups(platform=0) | users(auditor=7, tester="none"),
    )
    run("apply", "--auto-approve")
    assert stored(coder) == {
        "coder/Everyone": 50_000_000,
        "coder/research": 1_000_100_000,
        "payments/platform": 0,
        "member": (290_000, "coder/research"),
        "auditor": (7_000_000, "payments/Everyone"),
    }
    assert run("plan").stdout == "No changes.\n"
    run("import", "--out", "again")
    imported = yaml.safe_load(Path("again/coder-agents.yaml").read_text())["organizations"]
    assert {key: block["budgets"] for key, block in imported.items()} == {
        "default": groups(Everyone=50, research=1000.1) | users(member={"limit": 0.29, "group": "research"}),
        "payments": groups(platform=0) | users(auditor=7),
    }
    assert run("plan", "-c", "again/coder-agents.yaml").stdout == "No changes.\n"


def test_groups_are_complete_and_users_are_not(licensed, run):
    set_budget(licensed, "research", 5)
    set_override(licensed, "member", 5)
    declare(default=groups() | users())
    assert actions(run("plan", "--format", "json")) == {f"{AT}.groups.research": "delete"}
    assert not [request for request in licensed.box.requests if "override" in request.path]
    assert "Held." in run("apply", "--auto-approve", code=None).stdout
    assert licensed.writes == []


def test_more_groups_than_one_request_takes(licensed, run):
    for number in range(210):
        licensed.box.add_group("default", f"g{number}")
        set_budget(licensed, f"g{number}", number)
    run("import", "--target", f"{AT}.groups")
    assert Path("coder-agents.yaml").read_text().count("limit:") == 210
    assert sum(request.path.endswith("/ai/spend") for request in licensed.box.requests) == 3


@pytest.mark.parametrize(
    ("block", "said"),
    [
        (groups(Everyone=50, research=200.5), "lifts the cap of its members from $100 a month to $200.50."),
        (groups(Everyone=50), "members with no other budget can spend without limit"),
        (groups(Everyone=50, research=100, platform=60), "lifts the cap of members who have the $50 of Everyone."),
        (users(member=1000), "lifts the cap of member from $100 a month to $1,000."),
        (users(owner=60), "lifts the cap of owner from $50 a month to $60."),
        (users(auditor=11), "lifts the cap of auditor from $10 a month to $11."),
        (users(auditor="none"), "lifts the cap of auditor from $10 a month to $50."),
        (groups() | users(auditor="none"), "lifts the cap of auditor from $10 a month to no limit."),
        (groups(Everyone=40, research=100, platform=45) | users(member=100, auditor=9, tester="none"), None),
    ],
)
def test_the_plan_says_when_a_cap_is_lifted(licensed, run, block, said):
    set_budget(licensed, "Everyone", 50_000_000)
    set_budget(licensed, "research", 100_000_000)
    set_override(licensed, "auditor", 10_000_000)
    set_override(licensed, "tester", 70_000_000)
    declare(default=block)
    plan = run("plan").stdout
    assert said in plan if said else "lift" not in plan


def test_a_cap_from_another_organization_counts(licensed, run):
    set_budget(licensed, "Everyone", 5_000_000, "payments")
    declare(default=users(member=6))
    assert "lifts the cap of member from $5 a month to $6." in run("plan").stdout


def test_an_offline_plan_says_it_too(run):
    declare(default=groups(Everyone=50, research=100))
    base = commit()
    declare(default=groups(Everyone=60) | users(member=70))
    plan = run("plan", "--offline", "--base", base).stdout
    for said in ("from $50 a month to $60", "can spend without limit", "may lift the cap of member"):
        assert said in plan


def test_destroy_lifts_only_what_is_named(licensed, run):
    declare(default=groups(Everyone=50, research=100) | users(member=1))
    run("apply", "--auto-approve")
    before = stored(licensed)
    assert f"--target {AT}.users.member" in run("destroy", "--auto-approve").stdout
    run("destroy", "--auto-approve", "--target", AT)
    assert stored(licensed) == before
    result = run("destroy", "--auto-approve", "--target", f"{AT}.groups.research", "--target", f"{AT}.users.*")
    assert stored(licensed) == {"coder/Everyone": 50_000_000}
    run(*undo_command(result), "--auto-approve")
    assert stored(licensed) == before


def test_undo_restores_and_removes(licensed, run):
    set_budget(licensed, "Everyone", 1)
    set_budget(licensed, "research", 999_999_999_999)
    set_override(licensed, "member", 3, "research")
    set_override(licensed, "tester", 4)
    before = stored(licensed)
    declare(default=groups(Everyone=2, platform=3) | users(member=5, auditor=6, tester="none"))
    result = run("apply", "--auto-approve", "--allow-delete", AT)
    assert stored(licensed).keys() == {"coder/Everyone", "coder/platform", "member", "auditor"}
    run(*undo_command(result), "--auto-approve")
    assert stored(licensed) == before


def test_with_a_base_what_is_unset_is_written_and_an_edit_is_held(licensed, run):
    write("system_prompt: {text: ''}")
    empty = commit()
    set_budget(licensed, "research", 9_000_000)
    set_override(licensed, "tester", 9_000_000)
    declare(default=groups(Everyone=50, research=100) | users(member=1, tester=2))
    base = commit()
    assert run("apply", "--auto-approve", "--base", empty, code=None).stdout.count("Held.") == 2
    assert stored(licensed) == {
        "coder/Everyone": 50_000_000,
        "coder/research": 9_000_000,
        "member": (1_000_000, "coder/Everyone"),
        "tester": (9_000_000, "coder/Everyone"),
    }
    run("apply", "--auto-approve")

    set_budget(licensed, "Everyone", 500_000)
    licensed.call("DELETE", "/api/v2/users/member/ai/budget/override")
    declare(default=groups(Everyone=60) | users(member=3, tester="none"))
    commit()
    assert run("apply", "--auto-approve", "--base", base, code=None).stdout.count("Held.") == 2
    assert stored(licensed) == {"coder/Everyone": 500_000}


def test_drift_names_who_and_update_folds_it(licensed, run):
    declare(default=groups(Everyone=50, research=100) | users(member=1, tester="none", auditor=2))
    run("apply", "--auto-approve")
    set_budget(licensed, "Everyone", 60_250_000)
    set_budget(licensed, "platform", 1)
    licensed.call("DELETE", f"/api/v2/groups/{group_ids(licensed)['research']}/ai/budget")
    set_override(licensed, "member", 1_000_000, "research")
    set_override(licensed, "tester", 4_000_000)
    licensed.call("DELETE", "/api/v2/users/auditor/ai/budget/override")
    assert run("drift", code=None).stdout.count("by owner") == 6
    run("import", "--update")
    assert yaml.safe_load(Path("coder-agents.yaml").read_text())["organizations"]["default"]["budgets"] == (
        groups(Everyone=60.25, platform=0.000001)
        | users(member={"limit": 1, "group": "research"}, tester=4, auditor="none")
    )


def test_a_budget_set_during_the_run_is_not_overwritten(licensed, run):
    declare(default=groups(Everyone=50, research=100))
    licensed.box.inject(Fault(writes=True, hook=lambda _: set_budget(licensed, "research", 1)))
    assert "created since" in run("apply", "--auto-approve", code=1).output
    assert stored(licensed)["coder/research"] == 1


def test_an_override_moves_between_organizations_only_when_both_say_so(licensed, run):
    set_override(licensed, "member", 1_000_000, org="payments")
    declare(default=users(member=2))
    assert "has an override in another organization" in run("apply", "--auto-approve", code=1).stderr
    declare(default=users(member=2), payments=users(member=3))
    assert "one override in all of Coder" in run("apply", "--auto-approve", code=1).stderr
    declare(default=users(member=2), payments=users(member="none"))
    result = run("apply", "--auto-approve")
    assert [request.method for request in licensed.writes] == ["PUT"]
    assert stored(licensed) == {"member": (2_000_000, "coder/Everyone")}
    assert "to no limit" not in result.stdout
    run(*undo_command(result), "--auto-approve")
    assert stored(licensed) == {"member": (1_000_000, "payments/Everyone")}


@pytest.mark.parametrize(
    ("block", "user", "message"),
    [
        (groups(reserch=1), "owner", "coder has no group named reserch. Did you mean research?"),
        (users(me=1), "owner", "coder has no member named me."),
        (users(member={"limit": 1, "group": "nobody"}), "owner", "coder has no group named nobody."),
        (users(owner={"limit": 1, "group": "research"}), "owner", "owner is not in the group research"),
        (users(**{"a@example.com": 1}), "owner", "the key is a Coder user name"),
        (groups(Everyone=1, everyone=2), "owner", "names the same thing"),
        (groups(Everyone="none"), "owner", "must be dollars"),
        (groups(Everyone=50_000_000), "owner", "not the millionths"),
        (users(member=1), "org-admin", "That takes an owner or user admin."),
        (groups(Everyone=1), "auditor", "That takes an owner, or an admin of coder."),
        (groups(), "member", "cannot read all of"),
        (users(member="none"), "tester", "cannot read all of"),
    ],
)
def test_refusals_come_before_any_write(licensed, run, block, user, message):
    declare(default=block)
    assert message in run("apply", "--auto-approve", code=1, env=licensed.token(user)).stderr
    assert licensed.writes == []


def test_without_the_licence(coder, start, run):
    if coder.box:
        coder = start(coder.box.version.lstrip("v")[:4], licensed=False)
    elif coder.call("GET", "/api/v2/entitlements")["has_license"]:
        pytest.skip("this server has a licence")
    run("import", "--out", "again")
    text = Path("again/coder-agents.yaml").read_text()
    assert "budgets" not in text
    assert "model_prices" not in text
    assert run("plan", "-c", "again/coder-agents.yaml").stdout == "No changes.\n"
    assert "needs a Coder licence" in run("import", "--out", "named", "--target", f"{AT}.groups", code=1).stderr

    declare(default=groups(Everyone=1) | users(member=1))
    error = run("apply", "--auto-approve", code=1).stderr
    for section in ("groups", "users"):
        assert f"{AT}.{section} needs a Coder licence with the AI Gateway" in error


@pytest.mark.parametrize("has_licence", [False, True])
def test_spending_adds_no_round_trip_to_an_import(start, run, has_licence):
    coder, rounds = start(licensed=has_licence), Rounds()
    coder.box.inject(Fault(times=None, hook=rounds))
    run("import")
    assert rounds.count == 2


@pytest.mark.parametrize(
    ("block", "code"), [(groups(Everyone="$500") | users(member="none"), 0), (users(member="500.01"), 1)]
)
def test_a_rule_compares_amounts_as_numbers(run, block, code):
    rule = {"each": "organizations.*.budgets.*.*", "require": 'limit == "none" or limit <= 500'}
    write_data({"organizations": {"default": {"budgets": block}}, "rules": {"modest": rule}})
    assert ("breaks the rule modest" in run("validate", code=code).stderr) == bool(code)
