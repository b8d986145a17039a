"""`--record`: each object has its own base, and a secret is sent when its value is new."""

import json
from pathlib import Path

import pytest

from reconciler.sandbox import Fault
from tests.support import actions, combined, commit, edit, git, keyed, models, providers, servers, write, write_data

SERVERS = "organizations.default.mcp_servers"
RECORD = Path(".git/record.json")
OLD, NEW = "sk-the-first-secret-000001", "sk-the-other-secret-000002"
BEDROCK = {"type": "bedrock", "settings": {"region": "us-east-1", "model": "big", "small_fast_model": "small"}}
VARIABLE = "${RECONCILER_KEY}"


@pytest.fixture
def coder(start, monkeypatch):
    monkeypatch.setenv("APPLY_RECORD_KEY", "k" * 32)
    monkeypatch.setenv("RECONCILER_KEY", OLD)
    return start()


@pytest.fixture
def merge(coder, run):
    def merge(file, *flags, code=0, key=None):
        if file is not None:
            write_data(file)
            commit()
        return run(
            "apply", "--auto-approve", "--record", RECORD, *flags, code=code, env=key and {"RECONCILER_KEY": key}
        )

    return merge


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


def test_a_restricted_server_that_was_left_half_made_is_finished(coder, merge):
    coder.box.inject(Fault("PATCH", "/acl", status=400))
    merge(servers(wiki={"access": {"users": ["member"]}}), code=1)
    merge(None)
    assert coder.servers()["wiki"]["enabled"]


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
