import pytest

from reconciler.sandbox import Fault
from tests.support import combined, models, servers, write_data

RESTRICTED = {"access": {"groups": ["platform"], "users": ["Auditor"]}}


def both(block):
    return combined(models(big=block), servers(wiki=block))


def usable_by_a_member(coder):
    rows = coder.call("GET", coder.models_path(), user="member")["models"] + coder.call(
        "GET", coder.servers_path(), user="member"
    )
    return [row for row in rows if row["enabled"]]


@pytest.fixture
def coder(start):
    dashboard = start()
    dashboard.add_provider()
    return dashboard


@pytest.mark.parametrize("failing", range(7))
@pytest.mark.parametrize("after_commit", [False, True])
def test_a_restricted_object_is_never_open(coder, run, failing, after_commit):
    exposed = []
    write_data(both(RESTRICTED))
    coder.box.inject(Fault(writes=True, skip=failing, status=500, after_commit=after_commit))
    coder.box.inject(Fault(times=None, hook=lambda _: exposed.extend(usable_by_a_member(coder))))
    run("apply", "--auto-approve", code=None)
    coder.box.clear_faults()
    assert exposed + usable_by_a_member(coder) == []
    run("apply", "--auto-approve")
    assert usable_by_a_member(coder) == []
    assert coder.models()["big"]["enabled"]
    assert coder.servers()["wiki"]["enabled"]
    assert run("plan").stdout == "No changes.\n"


def test_an_access_list_that_is_not_kept_leaves_the_object_disabled(coder, run):
    write_data(servers(wiki=RESTRICTED))
    coder.box.inject(Fault(path="/acl$", writes=True, ignore_field="group_roles"))
    assert "did not keep `access`" in run("apply", "--auto-approve", code=1).stderr
    assert not coder.servers()["wiki"]["enabled"]


@pytest.mark.parametrize("shape", ["lists", "maps"])
def test_a_plan_says_when_access_widens(start, run, shape):
    coder = start(model_acl_shape=shape)
    coder.add_provider()
    write_data(both(RESTRICTED))
    assert "widen" not in run("apply", "--auto-approve").stdout
    write_data(both({}))
    assert run("plan").stdout == "No changes.\n"
    write_data(both({"access": {"users": ["auditor", "member"]}}))
    assert run("apply", "--auto-approve").stdout.count("! Access widens to member.") == 2
    assert len(usable_by_a_member(coder)) == 2
    write_data(both({"access": {"groups": ["everyone"]}}))
    assert run("plan").stdout.count("! Access widens to everyone in the organization.") == 2


def test_an_unknown_name_fails_before_any_write(coder, run):
    write_data(both({"access": {"groups": ["platfrom"], "users": ["nobody"]}}))
    error = run("apply", "--auto-approve", code=1).stderr
    assert "no group named platfrom. Did you mean platform?" in error
    assert "no user named nobody" in error
    assert coder.writes == []


def test_2_36_has_only_everyone(start, run):
    start("2.36")
    write_data(servers(wiki=RESTRICTED))
    assert "`access` needs Coder 2.37 or later" in run("plan", code=1).stderr
    write_data(servers(wiki={"access": {"groups": ["Everyone"]}}))
    run("apply", "--auto-approve")
    assert run("plan").stdout == "No changes.\n"
