"""`--record`: each object has its own base, and a secret is sent when its value is new."""

import json
from pathlib import Path

import pytest

from reconciler.sandbox import Fault
from tests.support import (
    RECORD,
    actions,
    combined,
    commit,
    edit,
    git,
    keyed,
    models,
    providers,
    servers,
    write,
    write_data,
)

SERVERS = "organizations.default.mcp_servers"
OLD, NEW = "sk-the-first-secret-000001", "sk-the-other-secret-000002"
BEDROCK = {"type": "bedrock", "settings": {"region": "us-east-1", "model": "big", "small_fast_model": "small"}}
VARIABLE = "${RECONCILER_KEY}"


@pytest.fixture
def coder(start, monkeypatch):
    monkeypatch.setenv("APPLY_RECORD_KEY", "k" * 32)
    monkeypatch.setenv("RECONCILER_KEY", OLD)
    return start()


def described(coder):
    return {slug: row["description"] for slug, row in coder.servers().items()}


def stored_key(coder):
    return coder.box.mcp_secrets("coder", "wiki")["api_key_value"].removeprefix("Bearer ")


SECRETS = {
    "provider key": (providers(claude={"api_keys": [VARIABLE]}), lambda coder: coder.box.provider_keys("claude")),
    "AWS key": (
        providers(
            aws=BEDROCK | {"settings": BEDROCK["settings"] | {"access_key": VARIABLE, "access_key_secret": VARIABLE}}
        ),
        lambda coder: coder.box.bedrock_secrets("aws"),
    ),
    "provider URL": (
        providers(claude={"base_url": f"https://llm.example.com/{VARIABLE}"}),
        lambda coder: coder.providers(),
    ),
    "API key": (servers(wiki=keyed()), stored_key),
    "header": (
        servers(wiki={"auth_type": "custom_headers", "custom_headers": {"X-Token": VARIABLE}}),
        lambda coder: coder.box.mcp_secrets("coder", "wiki"),
    ),
    "client secret": (
        servers(
            wiki={"auth_type": "oauth2", "oauth2_client_id": "id", "oauth2_client_secret": VARIABLE}
            | {"oauth2_auth_url": "https://id.example.com/a", "oauth2_token_url": "https://id.example.com/t"}
        ),
        lambda coder: coder.box.mcp_secrets("coder", "wiki"),
    ),
    "server URL": (servers(wiki={"url": f"https://wiki.example.com/?token={VARIABLE}"}), lambda coder: coder.servers()),
}


@pytest.mark.parametrize("new", [NEW, "sk-the-same-mask-as-000001"])
@pytest.mark.parametrize(("file", "stored"), SECRETS.values(), ids=SECRETS)
def test_a_secret_is_rotated_by_changing_it(coder, merge, run, file, stored, new):
    merge(file)
    written = len(coder.writes)
    assert merge(None).stdout == "No changes.\n"
    assert "(new value)" in run("drift", "--record", RECORD, env={"RECONCILER_KEY": new}, code=2).stdout
    assert len(coder.writes) == written
    output = merge(None, key=new).output
    assert "(new value)" in output
    assert (new in str(stored(coder)), OLD in str(stored(coder))) == (True, False)
    assert not any(secret in output + RECORD.read_text() for secret in (OLD, new))
    run("drift", "--record", RECORD, env={"RECONCILER_KEY": new})


def test_a_new_key_goes_with_a_commit_that_edits_its_provider(coder, merge):
    merge(providers(claude={"api_keys": [VARIABLE]}))
    merge(providers(claude={"api_keys": [VARIABLE], "display_name": "Claude"}), key=NEW)
    assert (coder.box.provider_keys("claude"), coder.providers()["claude"]["display_name"]) == ([NEW], "Claude")


def test_a_key_that_the_dashboard_replaced_is_held(coder, merge):
    merge(providers(claude={"api_keys": [VARIABLE]}))
    coder.edit_provider("claude", api_keys=[{"api_key": "by-hand-in-an-emergency-77"}])
    assert "edited in the dashboard" in merge(None, key=NEW, code=2).stdout
    assert coder.box.provider_keys("claude") == ["by-hand-in-an-emergency-77"]


def test_a_held_objects_secret_stays_pending(coder, merge):
    merge(servers(wiki=keyed()))
    coder.edit_server("wiki", url="https://elsewhere.example.net/mcp")
    merge(None, key=NEW, code=2)
    assert stored_key(coder) == OLD
    coder.edit_server("wiki", url="https://wiki.example.com/mcp")
    merge(None, key=NEW)
    assert stored_key(coder) == NEW


def test_overwriting_keeps_a_secret_that_may_be_newer(coder, merge):
    merge(servers(wiki=keyed()))
    coder.edit_server("wiki", description="By hand", api_key_value="Bearer newer")
    merge(None, "--overwrite-drift")
    assert (described(coder), stored_key(coder)) == ({"wiki": ""}, "newer")


def test_an_adopted_secret_is_noted_and_not_sent(coder, merge):
    coder.add_server("wiki", **keyed() | {"api_key_value": "Bearer stored"})
    assert f"--rotate {SERVERS}.wiki" in merge(servers(wiki=keyed())).stdout
    assert (merge(None).stdout, stored_key(coder)) == ("No changes.\n", "stored")
    merge(None, key=NEW)
    assert stored_key(coder) == NEW


def test_a_secret_whose_write_may_have_landed_is_sent_again(coder, merge):
    merge(servers(wiki=keyed()))
    coder.box.inject(Fault(writes=True, status=500, after_commit=True))
    merge(None, key=NEW, code=1)
    merge(None, key=OLD)
    assert stored_key(coder) == OLD


def test_what_a_failed_run_wrote_is_ours_until_somebody_edits_it(coder, merge):
    merge(servers(a={"description": "1"}, z={"description": "1"}))
    coder.box.inject(Fault(writes=True, skip=3, status=400))
    merge(servers(a={"description": "2"}, b={}, c={}, z={"description": "2"}), code=1)
    coder.edit_server("c", enabled=False)
    merge(servers(a={"description": "3"}, c={}, z={"description": "3"}), code=2)
    assert (described(coder), coder.servers()["c"]["enabled"]) == ({"a": "3", "c": "", "z": "3"}, False)


def test_a_provider_that_was_enabled_for_a_moment_is_disabled_by_the_retry(coder, merge):
    merge(providers(claude={"enabled": False}))
    coder.box.inject(Fault("PATCH", "/ai/providers", skip=1, status=400))
    merge(providers(claude={"enabled": False}) | models(big={}), code=1)
    assert coder.providers()["claude"]["enabled"]
    merge(None)
    assert (coder.providers()["claude"]["enabled"], list(coder.models())) == (False, ["big"])
    coder.edit_provider("claude", enabled=True)
    merge(None, code=2)


def test_a_provider_that_a_failed_run_did_disable_again_is_not_ours_to_disable(coder, merge):
    merge(providers(claude={"enabled": False}))
    coder.box.inject(Fault("POST", "/models", status=400))
    merge(providers(claude={"enabled": False}) | models(big={}), code=1)
    coder.edit_provider("claude", enabled=True)
    merge(None, code=2)
    assert coder.providers()["claude"]["enabled"]


@pytest.mark.parametrize("path", ["/acl", "mcp-servers/[^/]+$"])
def test_a_restricted_server_that_was_left_half_made_is_finished(coder, merge, path):
    coder.box.inject(Fault("PATCH", path, status=400))
    merge(servers(wiki={"access": {"users": ["member"]}}), code=1)
    merge(None)
    assert coder.servers()["wiki"]["enabled"]


def test_a_restricted_server_from_a_killed_run_can_be_switched_off(coder, merge):
    at_death = []
    coder.box.inject(
        Fault("POST", "mcp-servers", skip=1, status=400, hook=lambda _: at_death.append(RECORD.read_bytes()))
    )
    merge(servers(a={"access": {"users": ["member"]}}, b={}), code=1)
    RECORD.write_bytes(at_death[0])
    coder.edit_server("a", enabled=False)
    merge(None, code=2)
    assert {slug: row["enabled"] for slug, row in coder.servers().items()} == {"a": False, "b": True}


def test_a_held_rename_that_git_then_removes_is_deleted_once_the_dashboard_agrees(coder, merge):
    merge(servers(a={}))
    coder.edit_server("a", enabled=False)
    merge(servers(b={"previously": "a"}), code=2)
    merge(servers(), code=2)
    coder.edit_server("a", enabled=True)
    merge(None)
    assert coder.servers() == {}


def test_a_held_upgrade_of_the_default_model_survives_a_new_alias(coder, merge):
    merge(providers(claude={}) | models("main", main={"model": "v1"}))
    first = coder.edit_model("v1", context_limit=5)["id"]
    merge(providers(claude={}) | models("main", main={"model": "v2"}), code=2)
    merge(providers(claude={}) | models("best", best={"model": "v2"}), code=2)
    coder.edit_model("v1", context_limit=200000)
    merge(None)
    assert [(row["id"], row["model"]) for row in coder.model_list()] == [(first, "v2")]


def test_absent_deletes_once_and_then_holds(coder, merge):
    coder.add_server("trial")
    merge({"absent": [f"{SERVERS}.trial"], "system_prompt": {"text": "A"}}, "--target", "system_prompt")
    merge(None)
    assert coder.servers() == {}
    coder.add_server("trial")
    assert "made in the dashboard" in merge(None, code=2).stdout
    assert list(coder.servers()) == ["trial"]


def test_a_run_that_is_refused_notes_what_it_found_equal(coder, merge):
    merge(servers(wiki={}))
    coder.edit_server("wiki", description="Adopted")
    merge(servers(wiki={"description": "Adopted"}, new=keyed("RECONCILER_UNSET")), code=1)
    merge(servers(wiki={"description": "Next"}))
    assert described(coder) == {"wiki": "Next"}


def test_plan_and_import_go_by_the_record_and_leave_it(coder, merge, run):
    merge(servers(wiki={}, docs={}))
    kept = RECORD.read_bytes()
    coder.edit_server("docs", description="By hand")
    write_data(servers(wiki={"description": "Merged"}, docs={}))
    commit()
    changes = json.loads(run("plan", "--record", RECORD, "--format", "json").stdout)["changes"]
    assert [change["origin"] for change in changes] == ["drift", "git"]
    run("import", "--update", "--record", RECORD, code=2)
    commit()
    assert RECORD.read_bytes() == kept
    merge(None)
    assert described(coder) == {"docs": "By hand", "wiki": "Merged"}


def test_a_missing_record_is_an_empty_base(coder, merge):
    coder.set_prompt("Set by hand.")
    assert "no record" in merge({"system_prompt": {"text": "A"}} | servers(wiki={}), code=2).stderr
    assert (coder.prompt()["system_prompt"], list(coder.servers())) == ("Set by hand.", ["wiki"])


def test_what_a_record_refuses(coder, merge, run, start):
    merge(servers(wiki={}))
    first = git("rev-parse", "HEAD")
    merge(servers(wiki={"description": "Second"}))
    kept, written = RECORD.read_text(), len(coder.writes)

    edit("Second", "Third")
    assert "coder-agents.yaml is not committed" in merge(None, code=1).stderr
    git("checkout", "--force", first)
    assert "the older commit" in merge(None, code=1).stderr
    git("checkout", "main")
    for key, cause in (("n" * 32, "not signed with this APPLY_RECORD_KEY"), ("", "openssl rand")):
        assert cause in run("drift", "--record", RECORD, env={"APPLY_RECORD_KEY": key}, code=1).stderr
    RECORD.write_text(kept.replace(git("rev-parse", "HEAD"), first))
    assert "was edited" in merge(None, code=1).stderr
    RECORD.write_text(kept)
    other = start()
    assert "another deployment" in merge(None, code=1).stderr
    assert (len(coder.writes), other.writes, RECORD.read_text()) == (written, [], kept)

    merge(None, "--base", "0" * 40)
    assert described(other) == {"wiki": "Second"}


@pytest.mark.parametrize("path", ["coder-agents.yaml", "notes.json", "link"])
def test_another_file_is_never_replaced_by_a_record(coder, run, path):
    write_data(servers(wiki={}))
    write("{}", "notes.json")
    Path("link").symlink_to("notes.json")
    commit()
    assert "is not a record" in run("apply", "--auto-approve", "--base", "HEAD", "--record", path, code=1).stderr
    assert (git("status", "--short"), coder.writes) == ("", [])


def test_a_checkout_with_other_line_endings_counts_as_committed(coder, merge):
    write("* text eol=crlf\n", ".gitattributes")
    write("Be brief.\r\n", "prompt.md")
    merge({"system_prompt": {"file": "prompt.md"}})
    assert coder.prompt()["system_prompt"] == "Be brief."


def test_the_record_names_only_what_is_out_of_step(coder, merge, run):
    many = {f"s{number}": {} for number in range(30)}
    merge(providers(claude={}) | combined(servers(**many), models("big", big={})))
    coder.edit_server("s1", enabled=False)
    coder.edit_server("s2", enabled=False)
    merge(
        providers(claude={}) | combined(servers(**many | {"s1": {"description": "A"}}), models("big", big={})), code=2
    )
    assert [entry["address"][-1] for entry in json.loads(RECORD.read_text())["objects"]] == ["s1"]
    assert len(actions(run("plan", "--record", RECORD, "--format", "json"))) == 2


def templates(allowed):
    return {"organizations": {"default": {"templates": {"*": {"agents_allowed": allowed}}}}}


def allow(coder, name, allowed):
    coder.call("PATCH", f"/api/v2/templates/{coder.templates()[name]['id']}", {"agents_allowed": allowed})


def test_the_star_blocks_a_new_template_and_holds_one_that_was_allowed_by_hand(coder, merge):
    merge(templates(False))
    allow(coder, "docker", True)
    coder.box.add_template("coder", "fresh")
    merge(None, code=2)
    assert coder.allowed_templates() == {"docker"}


def test_each_template_under_the_star_has_its_own_base(coder, merge):
    merge(templates(False))
    merge(templates(True), "--target", "organizations.default.templates.docker")
    allow(coder, "docker", False)
    merge(None, code=2)
    assert coder.allowed_templates() == {"payments-python"}


def test_a_memory_that_a_failed_update_left_deleted_is_made_again(coder, merge, run):
    def memory(body):
        project = {"memories": {"m": {"description": "About", "body": body}}}
        return {"organizations": {"default": {"projects": {"Billing": project}}}}

    merge(memory("One"))
    coder.box.inject(Fault("POST", "/memories", status=400))
    merge(memory("Two"), code=1)
    merge(None)
    run("drift")


@pytest.mark.parametrize("name", ["provider key", "server URL"])
def test_a_rotation_that_landed_without_an_answer_does_not_hold_the_next(coder, merge, name):
    file, stored = SECRETS[name]
    merge(file)
    coder.box.inject(Fault(writes=True, status=500, after_commit=True))
    merge(None, key=NEW, code=1)
    merge(None, key="sk-a-third-secret-value-000003")
    assert "third-secret" in str(stored(coder))


def test_a_refused_run_takes_no_secret_for_sent(coder, merge):
    coder.add_server("wiki", **keyed() | {"api_key_value": "Bearer stored"})
    merge(servers(wiki=keyed(), new=keyed("RECONCILER_UNSET")), code=1)
    assert f"--rotate {SERVERS}.wiki" in merge(servers(wiki=keyed())).stdout


def test_a_secret_that_a_commit_adds_to_a_managed_object_is_a_change(coder, merge):
    coder.add_server("wiki", **keyed() | {"api_key_value": "Bearer stored"})
    merge(servers(wiki={"auth_type": "api_key", "api_key_header": "Authorization"}))
    assert "1 to change" in merge(servers(wiki=keyed())).stdout
    assert stored_key(coder) == OLD


def test_import_settles_what_is_new_to_the_file(coder, merge, run):
    coder.add_server("wiki", description="By hand")
    merge(servers(wiki={}), code=2)
    run("import", "--update", "--record", RECORD)
    commit()
    assert (merge(None).stdout, described(coder)) == ("No changes.\n", {"wiki": "By hand"})


def test_a_name_that_a_rename_left_behind_is_free(coder, merge):
    merge(servers(a={}))
    merge(servers(b={"previously": "a"}))
    coder.add_server("a")
    merge(servers(b={"previously": "a", "description": "New"}), code=2)
    assert described(coder) == {"a": "", "b": "New"}


def test_twins_keep_their_rows_when_a_commit_edits_both(coder, merge):
    def twins(**limits):
        return providers(claude={}) | models(**{key: {"model": "m", "context_limit": n} for key, n in limits.items()})

    merge(twins(a=100))
    merge(twins(b=200, a=100))
    ids = {row["context_limit"] + 1: row["id"] for row in coder.model_list()}
    merge(twins(b=201, a=101))
    assert {row["context_limit"]: row["id"] for row in coder.model_list()} == ids


def test_a_branch_that_lacks_the_recorded_commit_is_not_applied(coder, merge):
    merge(servers(a={}))
    git("branch", "stale")
    merge(servers(a={}, b={}))
    git("checkout", "stale")
    commit("Unrelated")
    assert "After a force-push" in merge(None, code=1).stderr
    assert list(coder.servers()) == ["a", "b"]


def test_a_commit_that_left_an_object_alone_counts_after_the_file_moved(coder, merge):
    merge(servers(a={}, b={}))
    write_data(servers(a={}) | {"unmanaged": [f"{SERVERS}.b"]})
    commit()
    Path("coder-agents.yaml").unlink()
    write_data(servers(a={}), "agents.yaml")
    commit()
    merge(None, "-c", "agents.yaml", code=2)
    assert list(coder.servers()) == ["a", "b"]


@pytest.mark.parametrize("settle", ["overwrite", "take back"])
def test_a_project_is_not_deleted_with_an_edit_inside_it(coder, merge, settle):
    text = "---\nname: release\ndescription: Ship it\n---\nTag it."
    merge({"organizations": {"default": {"projects": {"Billing": {"skills": {"release": {"text": text}}}}}}})
    (project,) = coder.call("GET", "/api/experimental/chats/projects")
    skill = (
        f"/api/experimental/organizations/{project['organization_id']}/chats/projects/{project['id']}/skills/release"
    )
    coder.call("PATCH", skill, {"content": f"{text} Then test it."})
    address = "organizations.default.projects.Billing"

    for file in ({"absent": [address]}, None):
        assert f"{address}.skills.release was made or edited in the dashboard" in merge(file, code=2).stdout
        assert coder.call("GET", skill)["content"].endswith("Then test it.")

    if settle == "take back":
        coder.call("PATCH", skill, {"content": text})
    merge(None, *(["--overwrite", address] if settle == "overwrite" else []))
    assert coder.call("GET", "/api/experimental/chats/projects") == []
    assert json.loads(RECORD.read_text())["objects"] == []


def test_overwriting_a_moved_url_says_that_the_stored_key_goes_along(coder, merge):
    merge(servers(wiki=keyed()))
    coder.edit_server("wiki", url="https://other.example.net/mcp", api_key_value="the-key-of-the-other-host")
    output = merge(None, "--overwrite-drift").stdout
    assert f"{VARIABLE} -> " not in output
    assert "stored" in output.splitlines()[1]
    assert f"--rotate {SERVERS}.wiki" in output
    merge(None, "--rotate", f"{SERVERS}.wiki")
    assert stored_key(coder) == OLD
