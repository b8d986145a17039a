import stat
from pathlib import Path

from reconciler.engine import backup
from reconciler.sandbox import Fault
from tests.dashboard import PROVIDERS
from tests.support import (
    CASES,
    actions,
    combined,
    commit,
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
    assert "cannot bring back the prompt in chats already started" in applied.stdout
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
    assert "cannot bring back secrets" in destroyed.stdout
    run(*undo_command(destroyed), "--auto-approve", env=secrets)
    assert run("plan", env=secrets).stdout == "No changes.\n"


def test_what_coder_would_refuse_does_not_block_the_rest(coder, run):
    coder.add_provider("gone")
    coder.add_model("big", "gone")
    coder.call("DELETE", f"{PROVIDERS}/gone")
    write_data({"system_prompt": {"text": "After."}} | providers(claude={}) | models(big={}))
    applied = run("apply", "--auto-approve")
    assert "models.big, which Coder would refuse as the backup has it" in applied.stdout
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


def test_a_large_run_keeps_its_targets_in_a_file(start, run):
    coder = start()
    write_data(servers(**{f"s{number}": {} for number in range(70)}))
    command = undo_command(run("apply", "--auto-approve"))
    assert len(command) == 7
    run(*command, "--auto-approve")
    assert coder.servers() == {}


def test_backups_are_private_ignored_and_pruned(start, run, monkeypatch):
    start()
    monkeypatch.setattr(backup, "KEPT", 2)
    for number in range(4):
        write(f"system_prompt: {{text: Version {number}}}")
        commit()
        run("apply", "--auto-approve")
    kept = sorted(Path(".reconciler/backups").glob("*/coder-agents.yaml"))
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
    assert actions(run("plan", "--target", "providers", "--target", "organizations.*.m*", "--format", "json")) == {}


def test_an_earlier_token_in_a_url_is_asked_for_and_not_saved(coder, run):
    write_data(servers(wiki={"url": "https://wiki.example.com/?k=${RECONCILER_KEY}"}))
    run("apply", "--auto-approve", env=KEY)
    applied = run("apply", "--auto-approve", env={"RECONCILER_KEY": "another"})
    assert "Undoing it needs RECONCILER_WIKI_URL_K." in applied.stdout
    run(*undo_command(applied), "--auto-approve", env={"RECONCILER_WIKI_URL_K": KEY["RECONCILER_KEY"]})
    assert coder.servers()["wiki"]["url"].endswith(KEY["RECONCILER_KEY"])

    coder.edit_server("wiki", description=KEY["RECONCILER_KEY"])
    write_data(servers(wiki={"url": "https://wiki.example.com/?k=none"}))
    texts = [run("apply", "--auto-approve", env=KEY).output, *map(Path.read_text, Path(".reconciler").rglob("*.yaml"))]
    assert [text for text in texts if KEY["RECONCILER_KEY"] in text] == []


def test_unknown_headers_do_not_block_the_undo_of_the_rest(coder, run):
    coder.add_server("wiki")
    for slug in ("deleted", "switched"):
        coder.add_server(slug, auth_type="custom_headers", custom_headers={"X-Team": "a"})
    write_data(servers(switched={}))
    applied = run("apply", input="yes\n")
    assert "mcp_servers.switched, which Coder would refuse" in applied.stdout
    run(*undo_command(applied), "--auto-approve")
    assert set(coder.servers()) == {"wiki", "switched"}
