"""An edit made while an apply runs is not written over."""

import pytest

from reconciler.engine import freshness
from reconciler.sandbox import Fault
from tests.support import actions, models, providers, servers, spawn, write_data


@pytest.fixture
def coder(start):
    return start()


def during_a_wait(coder, edit, **which):
    limited = {"status": 429, "headers": {"Retry-After": "0"}}
    coder.box.inject(Fault(**{"writes": True} | which | limited, hook=lambda _: edit()))


@pytest.mark.parametrize("file", [servers(), servers(wiki={"description": "From git"})], ids=["delete", "update"])
def test_an_edit_during_the_rate_limits_wait(coder, run, file):
    coder.add_server("wiki")
    write_data(file)
    during_a_wait(coder, lambda: coder.edit_server("wiki", description="By hand"))
    assert "not written, as it was edited since: description" in run("apply", input="yes\n", code=1).stderr
    assert coder.servers()["wiki"]["description"] == "By hand"


def test_a_prompt_edited_during_a_wait(coder, run):
    write_data({"system_prompt": {"text": "From git."}})
    during_a_wait(coder, lambda: coder.set_prompt("By hand."))
    run("apply", "--auto-approve", code=1)
    assert coder.prompt()["system_prompt"] == "By hand."


def test_an_access_list_edited_during_a_wait(coder, run):
    server = coder.add_server("wiki")
    acl, auditor = f"{coder.servers_path()}/{server['id']}/acl", coder.call("GET", "/api/v2/users/me", user="auditor")
    write_data(servers(wiki={"access": {"users": ["member"]}}))
    during_a_wait(coder, lambda: coder.call("PATCH", acl, {"user_roles": {auditor["id"]: "read"}}))
    assert "edited since: access" in run("apply", "--auto-approve", code=1).stderr
    assert [user["username"] for user in coder.call("GET", acl)["users"]] == ["auditor"]


def test_a_model_made_during_a_wait_gets_no_twin(coder, run):
    coder.add_provider()
    write_data(models(big={}))
    during_a_wait(coder, lambda: coder.add_model("big"))
    assert "was created since" in run("apply", "--auto-approve", code=1).stderr
    assert len(coder.model_list()) == 1


def test_a_wait_with_no_edit_or_one_to_an_unmanaged_field_stops_nothing(coder, run):
    coder.add_provider()
    coder.add_model("big")
    write_data(models(big={"context_limit": 9}, new={"access": {"users": ["member"]}}))
    during_a_wait(coder, lambda: coder.edit_model("big", display_name="By hand"))
    during_a_wait(coder, lambda: None, path="/acl")
    run("apply", "--auto-approve")
    assert (coder.models()["big"]["context_limit"], coder.models()["big"]["display_name"]) == (9, "By hand")


def test_a_long_run_reads_lists_again_and_not_objects(coder, run, monkeypatch):
    monkeypatch.setattr(freshness, "FRESH_SECONDS", 0)
    for slug in "abc":
        coder.add_server(slug)
    write_data(servers(**{slug: {"description": "From git"} for slug in "abc"}))
    coder.box.inject(Fault(writes=True, skip=1, hook=lambda _: coder.edit_server("c", enabled=False)))
    run("apply", "--auto-approve", code=1)
    assert [(row["description"], row["enabled"]) for row in coder.servers().values()] == [
        ("From git", True),
        ("From git", True),
        ("", False),
    ]
    assert not [request for request in coder.box.requests if request.method == "GET" and "servers/" in request.path]


def test_two_applies_at_once_leave_what_the_next_run_repairs(start, run):
    coder = start(latency_ms=40)
    coder.add_provider()
    write_data(providers(claude={}) | models("m0", **{f"m{number}": {} for number in range(30)}))
    with spawn("apply", "--auto-approve") as one, spawn("apply", "--auto-approve") as other:
        errors = b"".join(process.communicate()[1] for process in (one, other))
    assert b"unexpected" not in errors
    assert set(actions(run("drift", "--format", "json", code=None)).values()) <= {"delete", "create", "update"}
    run("apply", "--auto-approve", "--allow-delete", "organizations.default.models")
    assert sorted(row["model"] for row in coder.model_list()) == sorted(f"m{number}" for number in range(30))
    run("drift")


def test_a_provider_enabled_by_hand_is_not_disabled_after_a_write(coder, run):
    coder.add_provider(enabled=False)
    write_data(providers(claude={"enabled": False}) | models(big={}))
    during_a_wait(coder, lambda: coder.edit_provider("claude", enabled=True))
    assert "was enabled since" in run("apply", "--auto-approve", code=1).stderr
    assert coder.providers()["claude"]["enabled"]


def test_what_comes_into_use_during_a_wait_is_not_deleted(coder, run):
    coder.add_provider()
    coder.add_provider("spare")
    coder.add_model("a")
    coder.add_model("b")
    for file, edit in (
        (models("a", a={}), lambda: coder.edit_model("b", is_default=True)),
        (providers(claude={}), lambda: coder.add_model("c", "spare")),
    ):
        write_data(file)
        during_a_wait(coder, edit)
        assert "is now used by" in run("apply", input="yes\n", code=1).stderr
    assert (sorted(coder.providers()), sorted(coder.models())) == (["claude", "spare"], ["a", "b", "c"])
