import json
import os
import stat
from pathlib import Path

import pytest

from reconciler.engine.undo import backup
from reconciler.sandbox import Fault
from tests.dashboard import PROVIDERS
from tests.readable import readable_state
from tests.support import (
    CASES,
    actions,
    combined,
    commit,
    edit,
    example,
    git,
    keyed,
    models,
    providers,
    servers,
    undo_command,
    write,
    write_data,
)

KEY = {"RECONCILER_KEY": "a-secret-for-the-wiki"}
TOKEN = "Zk8q3LmN0pXr7TbV2cYw"
KEYS = {"RECONCILER_A": "aaaa-first-key-of-the-pool-1111", "RECONCILER_B": "bbbb-second-key-of-the-pool-2222"}


def apply(run, file, **options):
    write_data(file)
    return run("apply", input="yes\n", **options)


def undo(run, applied, *flags, **options):
    return run(*undo_command(applied), "--auto-approve", *flags, **options)


def uploaded():
    return "".join(path.read_text() for path in Path(".reconciler").rglob("*") if path.is_file())


def test_the_undo_restores_what_the_run_touched_and_nothing_else(coder, run):
    coder.set_prompt("Before.", include_default=False)
    coder.add_provider()
    model = coder.add_model("v1")
    renamed = coder.add_server(
        "confluence", auth_type="api_key", api_key_header="Authorization", api_key_value="stored"
    )
    for slug in ("old", "same"):
        coder.add_server(slug)
    file = combined(
        servers(wiki=keyed() | {"previously": "confluence"}, same={}, new={}),
        models("b", a={"previously": {"provider": "claude", "model": "v1"}}, b={}),
    )
    write_data({"system_prompt": {"text": "After."}} | file)
    applied = run("apply", input="yes\n")
    assert "cannot bring back:\n  the prompt in chats already started" in applied.stdout
    coder.add_server("later")
    coder.edit_server("same", description="Edited later")

    run(*undo_command(applied), "--auto-approve")
    assert (coder.prompt()["system_prompt"], coder.prompt()["include_default_system_prompt"]) == ("Before.", False)
    assert [(row["id"], row["model"]) for row in coder.model_list()] == [(model["id"], "v1")]
    live = coder.servers()
    assert set(live) == {"confluence", "later", "old", "same"}
    assert (live["confluence"]["id"], live["confluence"]["has_api_key"]) == (renamed["id"], True)
    assert live["same"]["description"] == "Edited later"


def test_undoing_a_destroy_names_the_secrets_it_needs(coder, run):
    secrets = example("minimal")
    run("apply", "--auto-approve", env=secrets)
    destroyed = run("destroy", "--auto-approve")
    assert "Undoing it needs RECONCILER_ANTHROPIC_KEY." in destroyed.stdout
    assert "api_keys, except from RECONCILER_ANTHROPIC_KEY" in destroyed.stdout
    run(*undo_command(destroyed), "--auto-approve", env=secrets)
    assert run("plan", env=secrets).stdout == "No changes.\n"


def test_what_coder_would_refuse_does_not_block_the_rest(coder, run):
    coder.add_provider("gone")
    coder.add_model("big", "gone")
    coder.call("DELETE", f"{PROVIDERS}/gone")
    write_data({"system_prompt": {"text": "After."}} | providers(claude={}) | models(big={}))
    applied = run("apply", "--auto-approve")
    assert "models.big: provider: what it used was gone already" in applied.stdout
    run(*undo_command(applied), "--auto-approve")
    assert (coder.prompt()["system_prompt"], list(coder.providers())) == ("", ["claude"])


def test_a_half_failed_run_is_undone(start, run):
    coder = start()
    write_data(servers(a={}, b={}, c={}))
    coder.box.inject(Fault(writes=True, skip=1, status=400))
    run(*undo_command(run("apply", "--auto-approve", code=1)), "--auto-approve")
    assert coder.servers() == {}


def test_a_deleted_restricted_object_comes_back_restricted(start, run):
    start()
    write_data(servers(wiki={"access": {"users": ["member"]}}))
    run("apply", "--auto-approve")
    write_data(servers(), "none.yaml")
    run(*undo_command(run("apply", "-c", "none.yaml", input="yes\n")), "--auto-approve")
    assert run("plan").stdout == "No changes.\n"


def test_the_command_for_a_large_run_is_as_short(start, run):
    coder = start()
    write_data(servers(**{f"s{number}": {} for number in range(70)}))
    command = undo_command(run("apply", "--auto-approve"))
    assert len(command) == 3
    run(*command, "--auto-approve")
    assert coder.servers() == {}


def test_backups_are_private_ignored_and_pruned(start, run, monkeypatch):
    start()
    monkeypatch.setattr(backup, "KEPT", 2)
    for number in range(4):
        write(f"system_prompt: {{text: Version {number}}}")
        commit()
        run("apply", "--auto-approve")
    kept = sorted(Path(".reconciler/backups").glob("*/backup.json"))
    assert ["Version 1" in kept[0].read_text(), "Version 2" in kept[1].read_text(), len(kept)] == [True, True, 2]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (kept[0], kept[0].parent)] == [0o600, 0o700]
    assert git("status", "--porcelain") == ""


def test_without_a_backup_nothing_is_written(start, run, tmp_path_factory):
    coder = start()
    write("system_prompt: {text: After.}")
    Path(".reconciler").symlink_to(tmp_path_factory.mktemp("elsewhere"))
    assert ".reconciler is a link" in run("apply", "--auto-approve", code=1).stderr
    assert coder.writes == []


def test_a_backup_of_format_1_still_restores(start, run):
    coder, secrets = start(), example("every-kind")
    write(
        (CASES / "format-1" / "backup.yaml").read_text().replace("https://coder.example.com", coder.url), "backup.yaml"
    )
    run("apply", "-c", "backup.yaml", "--auto-approve", env=secrets)
    edit("bedrock-mantle.eu-west-1.api.aws/anthropic", "bedrock-runtime.eu-west-1.amazonaws.com")  # as it was then
    assert actions(run("plan", "--target", "providers", "--target", "organizations.*.m*", "--format", "json")) == {}


@pytest.mark.parametrize(
    ("live", "file"),
    [
        ("?read_only=true", ""),
        ("?toolsets=repos,issues,pulls", "?toolsets=repos"),
        ("/${HOME}/$$", "/other"),
        (f"/s/{TOKEN}/mcp?key=abc", "/other"),
    ],
)
def test_a_url_is_restored_exactly(coder, run, live, file):
    url = "https://wiki.example.com/mcp"
    coder.add_server("wiki", url=url + live)
    applied = apply(run, servers(wiki={"url": url + file}))
    planned = run("plan", *undo_command(applied)[1:], "--format", "json")
    assert actions(planned) == {"organizations.default.mcp_servers.wiki": "update"}
    undone = undo(run, applied)
    assert coder.servers()["wiki"]["url"] == url + live
    everything = applied.output + planned.output + undone.output + uploaded()
    assert (TOKEN in everything, "key=abc" in everything) == (False, False)


def test_an_unused_variable_alters_nothing(coder, run):
    coder.set_prompt("Deploy to eu-west-1 ***.")
    applied = apply(run, {"system_prompt": {"text": "Deploy."}}, env={"RECONCILER_REGION": "eu-west-1"})
    undo(run, applied)
    assert coder.prompt()["system_prompt"] == "Deploy to eu-west-1 ***."


def test_odd_urls_names_and_twins_come_back(coder, run):
    coder.add_provider()
    for model in ("big", "big", "big", "two\nlines"):
        coder.add_model(model)
    coder.add_server("local", url="localhost:8080/mcp")
    coder.add_server("two\nlines", url="https://example.com")
    before = readable_state(coder)
    undo(run, apply(run, combined(models(big={}), servers())))
    assert readable_state(coder) == before


@pytest.mark.parametrize("limit", [200000, 1000])
def test_destroyed_twins_come_back_once(coder, run, limit):
    apply(run, providers(claude={}) | models("b", a={"model": "big"}, b={"model": "big", "context_limit": limit}))
    before = readable_state(coder)
    destroyed = run("destroy", "--auto-approve")
    undo(run, destroyed)
    assert readable_state(coder) == before
    undo(run, destroyed)
    assert readable_state(coder) == before


def test_a_created_twin_goes_and_the_earlier_one_stays(coder, run):
    coder.add_provider()
    earlier = coder.add_model("big")
    undo(run, apply(run, models(a={"model": "big"}, b={"model": "big"})))
    assert [row["id"] for row in coder.model_list()] == [earlier["id"]]


def test_runs_are_undone_one_after_another(coder, run):
    first = apply(run, servers(wiki={"description": "One"}))
    second = apply(run, servers(wiki={"description": "Two"}))
    undo(run, apply(run, servers()))
    undo(run, second)
    assert coder.servers()["wiki"]["description"] == "One"
    undo(run, first)
    assert coder.servers() == {}


def test_a_later_edit_to_another_field_survives(coder, run):
    coder.add_server("wiki", description="Before")
    applied = apply(run, servers(wiki={"description": "After"}))
    coder.edit_server("wiki", enabled=False)
    undo(run, applied)
    assert (coder.servers()["wiki"]["description"], coder.servers()["wiki"]["enabled"]) == ("Before", False)


def test_a_key_that_joined_a_pool_is_taken_back_and_a_first_name_is_said_to_last(coder, run):
    apply(run, providers(claude={"api_keys": ["${RECONCILER_A}"]}) | models(big={}), env=KEYS)
    [first] = coder.providers()["claude"]["api_keys"]
    pool = ["${RECONCILER_A}", "${RECONCILER_B}"]
    applied = apply(run, providers(claude={"api_keys": pool}) | models(big={"display_name": "Big"}), env=KEYS)
    assert "models.big: its empty display_name: Coder cannot clear one" in applied.output.partition("Type yes")[0]
    undo(run, applied, env=KEYS)
    assert [key["id"] for key in coder.providers()["claude"]["api_keys"]] == [first["id"]]


def test_a_rotation_has_no_undo_and_says_how_to_send_the_old_key(coder, run):
    file = providers(claude={"api_keys": ["${RECONCILER_A}"]})
    apply(run, file, env=KEYS)
    rotated = apply(run, file, env={"RECONCILER_A": KEYS["RECONCILER_B"]})
    assert "apply with --rotate providers.claude" in rotated.stdout
    assert ("To undo" in rotated.stdout, len(list(backup.FOLDER.iterdir()))) == (False, 1)


def test_runs_that_only_send_a_secret_again_prune_nothing(start, run, monkeypatch):
    coder = start()
    monkeypatch.setattr(backup, "KEPT", 1)
    created = apply(run, servers(wiki=keyed()), env=KEY)
    assert json.loads(run("apply", "--auto-approve", "--format", "json", env=KEY).stdout)["backup"] is None
    undo(run, created)
    assert coder.servers() == {}


def test_what_the_run_does_not_touch_is_not_in_the_backup(coder, run):
    coder.add_server("theirs", url=f"https://theirs.example.com/s/{TOKEN}/mcp")
    coder.add_server("wiki")
    apply(run, servers(wiki={"description": "After"}) | {"unmanaged": ["organizations.default.mcp_servers.theirs"]})
    assert ("wiki" in uploaded(), "theirs" in uploaded()) == (True, False)


def test_elsewhere_only_the_object_with_a_credential_is_left(coder, run, tmp_path):
    coder.add_server("private", url=f"https://private.example.com/s/{TOKEN}/mcp")
    coder.add_server("plain")
    applied = apply(run, servers())
    [kept] = Path(os.environ["XDG_STATE_HOME"], "reconciler").glob(f"{Path(undo_command(applied)[2]).parent.name}*")
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    undone = undo(run, applied, env={"XDG_STATE_HOME": str(tmp_path)}, code=2)
    assert "private: Not restored: it held what may be a credential" in undone.stdout
    assert list(coder.servers()) == ["plain"]


def test_a_private_part_goes_with_its_backup(start, run, monkeypatch, tmp_path):
    start().add_server("wiki", url=f"https://wiki.example.com/{TOKEN}")
    monkeypatch.setattr(backup, "KEPT", 1)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    apply(run, servers())
    assert len(list(tmp_path.glob("state/*/*"))) == 1
    apply(run, servers(docs={}))
    assert list(tmp_path.glob("state/*/*")) == []


def test_pasted_secrets_are_restored_from_where_they_came(coder, run):
    text = f"Use {KEY['RECONCILER_KEY']}"
    coder.set_prompt(f"Token: {coder.tokens['owner']}")
    coder.add_server("docs", description=text)
    applied = apply(run, {"system_prompt": {"text": "After."}} | servers(wiki=keyed(), docs={}), env=KEY)
    undone = undo(run, applied, env={"RECONCILER_KEY": "has-been-rotated-since"}, code=2)
    assert "docs: Not restored: it held the value of RECONCILER_KEY" in undone.stdout
    assert coder.prompt()["system_prompt"] == f"Token: {coder.tokens['owner']}"
    undo(run, applied, env=KEY)
    assert coder.servers()["docs"]["description"] == text


def test_an_unset_key_does_not_keep_the_provider_and_its_models_away(coder, run):
    apply(run, providers(claude={"api_keys": ["${RECONCILER_A}"]}) | models(big={}), env=KEYS)
    destroyed = run("destroy", "--auto-approve")
    assert "Set RECONCILER_A, and undo again" in undo(run, destroyed, code=2).stdout
    assert list(coder.models()) == ["big"]
    undo(run, destroyed, env=KEYS)
    assert run("plan", env=KEYS).stdout == "No changes.\n"


def test_a_refused_delete_is_named_before_the_question_and_the_rest_is_restored(coder, run):
    applied = apply(run, {"system_prompt": {"text": "After."}} | providers(claude={}))
    coder.add_model("later")
    undone = run(*undo_command(applied), input="yes\n", code=2)
    assert "It cannot be restored: it would be deleted, but" in undone.output.partition("Type yes")[0]
    assert (coder.prompt()["system_prompt"], list(coder.providers())) == ("", ["claude"])


def test_a_write_that_coder_refuses_stops_only_what_depends_on_it(start, run):
    coder = start()
    apply(run, providers(claude={}) | combined(models(big={}), servers(wiki={})))
    destroyed = run("destroy", "--auto-approve")
    coder.box.inject(Fault(method="POST", path="/ai/providers", status=400))
    assert "1 done, 1 failed, 2 not tried" in undo(run, destroyed, code=1).stdout
    assert list(coder.servers()) == ["wiki"]


def test_what_a_stopped_run_never_made_is_not_deleted(start, run):
    coder = start()
    coder.box.inject(Fault(writes=True, skip=1, status=400))
    applied = apply(run, servers(a={}, b={}, c={}), code=1)
    coder.add_server("c")
    undo(run, applied)
    assert list(coder.servers()) == ["c"]


def test_a_provider_that_was_left_enabled_is_disabled_again(start, run):
    coder = start()
    coder.add_provider(enabled=False)
    coder.box.inject(Fault(method="PATCH", path="/ai/providers", skip=1, status=400))
    applied = apply(run, providers(claude={"enabled": False}) | models(big={}), code=1)
    assert coder.providers()["claude"]["enabled"]
    undo(run, applied)
    assert (coder.providers()["claude"]["enabled"], coder.model_list()) == (False, [])


def test_a_target_restores_a_part(coder, run):
    applied = apply(run, servers(a={}, b={}))
    undo(run, applied, "--target", "organizations.default.mcp_servers.a")
    assert list(coder.servers()) == ["b"]
    assert "matches nothing in this backup" in undo(run, applied, "--target", "providers", code=1).stderr


def test_a_backup_may_be_saved_again_but_not_edited(start, run):
    start().set_prompt("Before.")
    applied = apply(run, {"system_prompt": {"text": "After."}})
    path = Path(undo_command(applied)[2])
    assert "is a backup" in run("drift", "-c", path, code=1).stderr
    text = path.read_text()
    for damaged in (text.replace("Before", "***"), text[:40], "[]"):
        path.write_text(damaged)
        assert "was edited or damaged" in undo(run, applied, code=1).stderr
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert "Applied: 0 added, 1 changed" in undo(run, applied).stdout


def test_a_mask_in_a_backup_of_format_1_is_refused_for_that_object(coder, run):
    coder.set_prompt("After.")
    for slug in ("wiki", "created"):
        coder.add_server(slug, description="After")
    write("", "old/undo.txt")
    file = {"system_prompt": {"text": "Deploy to ***."}} | servers(wiki={"description": "Before"})
    path = write_data(file | {"absent": ["organizations.default.mcp_servers.created"]}, "old/coder-agents.yaml")
    path.write_text("# What was live before a run. undo.txt has the command to restore it.\n" + path.read_text())
    flags = ["--target", "system_prompt", "--target", "organizations", "--allow-delete", "*.*.*.created"]
    assert "may have masked a value" in run("apply", "-c", path, *flags, "--auto-approve", code=2).stdout
    assert coder.prompt()["system_prompt"] == "After."
    assert {slug: row["description"] for slug, row in coder.servers().items()} == {"wiki": "Before"}
    run("apply", "-c", path, "--target", "system_prompt", "--overwrite", "system_prompt", "--auto-approve")
    assert coder.prompt()["system_prompt"] == "Deploy to ***."


def test_unknown_headers_do_not_block_the_undo_of_the_rest(coder, run):
    coder.add_server("wiki")
    for slug in ("deleted", "switched"):
        coder.add_server(slug, auth_type="custom_headers", custom_headers={"X-Team": "a"}, enabled=False)
    write_data(servers(switched={}))
    applied = run("apply", input="yes\n")
    assert "switched: auth_type and custom_headers: Coder never showed its custom_headers" in applied.stdout
    run(*undo_command(applied), "--auto-approve")
    assert {slug: row["enabled"] for slug, row in coder.servers().items()} == {"wiki": True, "switched": False}


def test_an_organizations_admin_undoes_their_own_run(start, run):
    coder = start()
    coder.add_provider()
    coder.add_model("old")
    before, admin = readable_state(coder), coder.token("org-admin")
    undo(run, apply(run, combined(models("big", big={}), servers(wiki={})), env=admin), env=admin)
    assert readable_state(coder) == before


DRAWN = "0123456789abcdef0123456789abcdef"


def backup_text(result):
    return Path(undo_command(result)[-1]).read_text()


def test_a_key_in_a_variable_that_the_file_does_not_use_is_not_in_the_backup(coder, run, tmp_path):
    coder.set_prompt(f"Use {DRAWN}.")
    write_data({"system_prompt": {"text": "New."}})
    applied = run("apply", "--auto-approve", env={"RECONCILER_OLD_KEY": DRAWN})
    assert DRAWN not in applied.output + backup_text(applied)
    for environment in ({}, {"RECONCILER_OLD_KEY": DRAWN, "XDG_STATE_HOME": str(tmp_path / "elsewhere")}):
        coder.set_prompt("New.")
        run(*undo_command(applied), "--auto-approve", env=environment)
        assert coder.prompt()["system_prompt"] == f"Use {DRAWN}."


def test_elsewhere_a_credential_comes_from_the_variable_that_the_run_did_not_have(coder, run, tmp_path):
    url = "https://docs.example.com/s/{}/mcp".format
    coder.add_server("docs", url=url(DRAWN))
    write_data(servers(docs={"url": url("${RECONCILER_PATH}")}))
    base = commit()
    write_data(servers())
    commit()
    applied = run("apply", "--auto-approve", "--base", base, env={"CI": "true"})
    assert DRAWN not in backup_text(applied) and "this runner" not in applied.output
    elsewhere = {"XDG_STATE_HOME": str(tmp_path / "elsewhere"), "RECONCILER_PATH": DRAWN}
    run(*undo_command(applied), "--auto-approve", env=elsewhere)
    assert coder.servers()["docs"]["url"] == url(DRAWN)


@pytest.mark.parametrize("ci", ["true", ""])
def test_ci_is_told_what_only_its_runner_could_restore(coder, run, ci):
    coder.add_server("docs", url=f"https://docs.example.com/s/{DRAWN}/mcp")
    write_data(servers(docs={"url": "https://docs.example.com/mcp"}))
    assert ("docs: except on this runner" in run("apply", "--auto-approve", env={"CI": ci}).output) == bool(ci)


def test_a_urls_token_stays_out_of_the_texts_that_quote_it(coder, run):
    url = f"https://docs.example.com/s/{DRAWN}/mcp"
    coder.add_server("docs", url=url, description=f"See {url}")
    coder.set_prompt(f"The docs are at {url}")
    imported = run("import")
    assert "`description` holds a credential" in imported.output
    assert not [file for file in Path().glob("*.*") if file.is_file() and DRAWN in file.read_text()]
    write_data(servers(docs={"url": "https://docs.example.com/mcp"}) | {"system_prompt": {"text": "New."}})
    applied = run("apply", "--auto-approve")
    assert DRAWN not in applied.output + backup_text(applied)
    run(*undo_command(applied), "--auto-approve")
    assert coder.prompt()["system_prompt"] == f"The docs are at {url}"
    assert coder.servers()["docs"]["description"] == f"See {url}"


def test_a_backup_that_a_browser_renamed_gets_one_message(start, run):
    start()
    apply(run, servers(wiki={}))
    next(Path(".reconciler").rglob("backup.json")).copy(Path("backup (1).json"))
    (line,) = run("apply", "-c", "backup (1).json", code=1).stderr.splitlines()
    assert "is a backup. To undo with it, name it backup.json" in line
