"""`--base`: what git changed runs, and what the dashboard changed is held."""

import json
from pathlib import Path

import pytest

from reconciler.resources.naming import Naming
from reconciler.sandbox import Fault
from tests.support import actions, combined, commit, git, keyed, models, providers, servers, write, write_data

SERVERS = "organizations.default.mcp_servers"
NOTHING_YET = "0" * 40
KEY = {"RECONCILER_KEY": "sk-the-first-secret-000001", "RECONCILER_OTHER": "sk-the-other-secret-000002"}


@pytest.fixture
def coder(start):
    return start()


@pytest.fixture
def merge(coder, run):
    """Commits a file and applies it as CI would, from the last commit that was applied."""
    applied = [NOTHING_YET]

    def merge(file, *flags, code=0, env=KEY):
        if file is not None:
            write_data(file)
        head = commit()
        result = run("apply", "--auto-approve", "--base", applied[-1], *flags, code=code, env=env)
        if code != 1:
            applied.append(head)
        return result

    return merge


def test_removing_a_block_deletes_and_revert_restores(coder, merge):
    merge(servers(wiki={}, docs={}))
    merge(servers(wiki={"description": "New"}))
    assert list(coder.servers()) == ["wiki"]
    git("revert", "--no-edit", "HEAD")
    merge(None)
    assert {slug: row["description"] for slug, row in coder.servers().items()} == {"docs": "", "wiki": ""}


def test_a_typo_fix_never_undoes_an_emergency_fix(coder, merge):
    merge(servers(wiki={"description": "Tpyo"}, docs={"description": "Tpyo"}, gone={}))
    coder.edit_server("wiki", enabled=False)
    coder.delete_server("gone")
    fixed = servers(wiki={"description": "Typo"}, docs={"description": "Typo"}, gone={})
    output = merge(fixed, code=2).stdout
    assert f"It was edited in the dashboard. Revert it with --overwrite {SERVERS}.wiki, or all such" in output
    assert "It was deleted in the dashboard" in output
    assert {slug: (row["enabled"], row["description"]) for slug, row in coder.servers().items()} == {
        "docs": (True, "Typo"),
        "wiki": (False, "Tpyo"),
    }
    merge(None, code=2)
    merge(None, "--overwrite-drift")
    assert [(row["enabled"], row["description"]) for row in coder.servers().values()] == [
        (True, "Typo"),
        (True, ""),
        (True, "Typo"),
    ]


def test_what_git_never_declared_or_the_dashboard_edited_is_not_deleted(coder, merge):
    merge(servers(edited={}))
    coder.edit_server("edited", description="In use")
    coder.add_server("by-hand")
    assert "No commit deleted it" in merge(servers(), code=2).stdout
    merge(None, "--overwrite-drift", code=2)
    assert len(coder.servers()) == 2
    merge(None, "--allow-delete", f"{SERVERS}.by-hand", code=2)
    assert list(coder.servers()) == ["edited"]


def test_a_newly_declared_object_that_differs_is_held(coder, merge):
    merge({"system_prompt": {"text": "A"}})
    before = coder.add_server("wiki", description="By hand")
    coder.add_server("docs", description="By hand")
    coder.add_server("same")
    assert "new to the file" in merge(servers(wiki={}, docs={}, same={}), code=2).stdout
    assert coder.servers()["wiki"]["description"] == "By hand"
    merge(None, "--overwrite", f"{SERVERS}.wiki", code=2)
    assert [row["description"] for row in coder.servers().values()] == ["By hand", "", ""]
    assert coder.servers()["wiki"]["id"] == before["id"]


def test_the_commits_since_the_base_never_make_a_write_allowed(coder, merge):
    merge(servers(a={"description": "1"}, z={"description": "1"}))
    coder.box.inject(Fault(writes=True, skip=2, status=400))
    merge(servers(a={"description": "2"}, b={}, z={"description": "2"}), code=1)
    write("this: [does not load")
    commit()
    merge(servers(a={"description": "3"}, z={"description": "3"}), code=2)
    assert {slug: row["description"] for slug, row in coder.servers().items()} == {"a": "2", "b": "", "z": "3"}


def test_what_depends_on_a_held_change_is_held(coder, merge):
    merge(providers(claude={}, spare={}) | models("big", big={}, old={"provider": "spare"}))
    coder.edit_provider("claude", enabled=False)
    coder.edit_model("old", context_limit=5)
    changes = json.loads(
        merge(providers(claude={}) | models("new", big={"context_limit": 9}, new={}), "--format", "json", code=2).stdout
    )["changes"]
    assert {change["address"].split(".")[-1]: change["status"] for change in changes} == {
        "claude": "held",
        "new": "held",
        "default_model": "held",
        '"spare/old"': "held",
        "spare": "held",
        "big": "done",
    }


def test_an_alias_is_the_same_model_and_a_model_may_change_alias(coder, merge, run):
    merge(providers(claude={}) | models("main", main={"model": "v1"}))
    first = coder.models()["v1"]["id"]
    merge(providers(claude={}) | models("main", main={"model": "v2"}))
    assert [(row["id"], row["model"]) for row in coder.model_list()] == [(first, "v2")]

    coder.edit_model("v2", enabled=False)
    write_data(providers(claude={}) | models("renamed", renamed={"model": "v2"}))
    assert actions(run("plan", "--base", "HEAD", "--offline", "--format", "json")) == {}
    merge(None, code=2)


def test_a_secret_is_sent_when_its_text_changes_or_on_rotate(coder, merge):
    def stored():
        return coder.box.mcp_secrets("coder", "wiki")["api_key_value"], coder.box.provider_keys("claude")

    pool = providers(claude={"api_keys": ["${RECONCILER_KEY}"]})
    merge(pool | servers(wiki=keyed()))
    rotated = KEY | {"RECONCILER_KEY": "sk-the-new-secret-00000003"}
    assert "--rotate providers.claude" in merge(None, env=rotated, code=2).stdout
    assert stored() == (f"Bearer {KEY['RECONCILER_KEY']}", [KEY["RECONCILER_KEY"]])
    assert "2 secrets sent" in merge(None, "--rotate", "*", env=rotated).stdout
    assert stored() == (f"Bearer {rotated['RECONCILER_KEY']}", [rotated["RECONCILER_KEY"]])

    other = providers(claude={"api_keys": ["${RECONCILER_OTHER}"]}) | servers(wiki=keyed("RECONCILER_OTHER"))
    assert "must send RECONCILER_OTHER" in merge(other, env={}, code=1).stderr
    assert "${RECONCILER_OTHER} -> https://wiki.example.com" in merge(None, env=rotated).stdout
    assert stored() == (f"Bearer {KEY['RECONCILER_OTHER']}", [KEY["RECONCILER_OTHER"]])


def test_a_live_plan_marks_git_and_drift(coder, merge, run):
    merge(servers(wiki={}, docs={}))
    coder.edit_server("docs", user="org-admin", description="Edited")
    write_data(servers(wiki={"description": "New"}, docs={}))
    lines = [
        " ".join(line.split()) for line in run("plan", "--base", "HEAD").stdout.splitlines() if line.startswith("~")
    ]
    assert lines == [f"~ {SERVERS}.docs drift; changed by org-admin, just now", f"~ {SERVERS}.wiki from git"]


def test_offline_needs_no_server_and_says_so(run):
    write("Be brief.", "prompt.md")
    write_data(
        {"system_prompt": {"file": "prompt.md"}, "settings": {"retention_days": 0}} | servers(wiki=keyed(), old={})
    )
    commit()
    write("Be brief.  \r\n\r\n", "prompt.md")
    moved = {"url": "https://elsewhere.example.net/mcp", "auth_type": "api_key", "api_key_header": "Authorization"}
    write_data({"system_prompt": {"file": "prompt.md"}} | servers(wiki=moved, new=keyed("RECONCILER_NEW")))
    assert (
        run("plan", "--base", "HEAD", "--offline").stdout
        == f"""\
Credentials that will go to a new host:
  ${{RECONCILER_NEW}} -> https://new.example.com  ({SERVERS}.new)
  its stored API key -> https://elsewhere.example.net  ({SERVERS}.wiki)

+ {SERVERS}.new
    url: https://new.example.com/mcp
    auth_type: api_key
    api_key_header: Authorization
    api_key_value: Bearer ${{RECONCILER_NEW}}

- {SERVERS}.old          not in coder-agents.yaml
    ! It leaves every chat.

~ {SERVERS}.wiki
    url: https://wiki.example.com/mcp -> https://elsewhere.example.net/mcp

No longer managed, still live:
  settings.retention_days  To remove it, write:
      settings:
        retention_days: 30
  {SERVERS}.wiki.api_key_value

Secret variables that this change newly needs:
  RECONCILER_NEW

This compares the files with HEAD. It did not look at the server.
Plan: 1 to add, 1 to change, 1 to delete.
"""
    )


def test_a_dropped_section_or_a_newly_unmanaged_object_stays_live(coder, merge):
    merge(providers(claude={}) | combined(servers(wiki={}), models(big={})))
    dropped = providers(claude={}) | models() | {"unmanaged": ['organizations.*.models."claude/*"']}
    assert "          mcp_servers: {}" in merge(dropped).stdout
    assert (list(coder.servers()), list(coder.models())) == (["wiki"], ["big"])


def test_a_moved_file_keeps_its_history(coder, merge):
    merge(servers(wiki={}))
    coder.edit_server("wiki", enabled=False)
    Path("platform").mkdir()
    git("mv", "coder-agents.yaml", "platform")
    merge(None, "-c", "platform/coder-agents.yaml", code=2)


def test_adding_environments_keeps_the_history(coder, merge):
    merge(servers(wiki={}))
    coder.edit_server("wiki", enabled=False)
    merge(servers(wiki={}) | {"environments": {"production": {"url": coder.url}}}, "--env", "production", code=2)


@pytest.mark.parametrize("base", ["no-such-ref", "", "--output=x", "HEAD~1"])
def test_a_base_that_cannot_be_read_is_an_error(coder, run, base):
    write("providers: [broken")
    commit()
    write_data(servers(wiki={}))
    commit()
    assert "cannot be read" in run("apply", "--auto-approve", f"--base={base}", code=1).stderr
    assert coder.writes == []


@pytest.mark.parametrize("flag", ["--target", "--allow-delete", "--rotate"])
def test_a_flag_that_matches_nothing_is_an_error(coder, run, flag):
    write_data(servers(wiki=keyed()))
    error = run("apply", "--auto-approve", flag, f"{SERVERS}.wki", env=KEY, code=1).stderr
    assert f"{flag} {SERVERS}.wki matches nothing" in error
    assert f"Did you mean {SERVERS}.wiki?" in error
    assert coder.writes == []


def test_a_rename_that_is_reverted_before_any_run_hides_no_drift(coder, merge):
    merge(servers(wiki={}))
    coder.edit_server("wiki", enabled=False)
    write_data(servers(kb={"previously": "wiki"}))
    commit()
    merge(servers(wiki={}), code=2)
    assert coder.servers()["wiki"]["enabled"] is False


def test_a_rename_survives_a_skipped_run_and_a_revert(coder, merge):
    merge(servers(a={}))
    before = coder.servers()["a"]["id"]
    write_data(servers(b={"previously": "a"}))
    commit()
    write_data(servers(c={"previously": "b"}))
    commit()
    merge(servers(c={}))
    merge(servers(d={"previously": "c"}))
    git("revert", "--no-edit", "HEAD")
    merge(None)
    assert {slug: row["id"] for slug, row in coder.servers().items()} == {"c": before}


@pytest.mark.parametrize("leaving", [{}, servers() | {"unmanaged": [f"{SERVERS}.a"]}])
def test_a_skipped_run_deletes_nothing_that_no_plan_showed(coder, merge, leaving):
    merge(servers(a={}))
    write_data(leaving)
    commit()
    merge(servers(b={}), code=2)
    assert list(coder.servers()) == ["a", "b"]


def test_a_removed_model_answers_to_its_alias(coder, merge, run):
    merge(providers(claude={}) | models("a", a={}, b={}, old={}))
    without = providers(claude={}) | models("a", a={})
    write_data(without | {"unmanaged": ["organizations.default.models.b"]})
    assert "is an alias" in run("validate", code=1).stderr
    merge(without | {"unmanaged": ["organizations.default.models.b*"]}, "--target", "organizations.*.models.old")
    assert list(coder.models()) == ["a", "b"]


def test_a_file_that_is_moved_and_split_keeps_its_history(coder, merge):
    merge(servers(wiki={}))
    coder.edit_server("wiki", enabled=False)
    Path("coder-agents.yaml").unlink()
    write("organizations: {default: {file: default.yaml}}", "coder/coder-agents.yaml")
    write("mcp_servers: {wiki: {url: 'https://wiki.example.com/mcp'}}", "coder/default.yaml")
    merge(None, "-c", "coder/coder-agents.yaml", code=2)


def test_rotate_does_not_undo_a_change_of_host(coder, merge):
    merge(servers(wiki={"url": "https://wiki.example.com/mcp?token=${RECONCILER_KEY}"}))
    merge(None, "--rotate", SERVERS, env={"RECONCILER_KEY": "new"})
    coder.edit_server("wiki", url="https://failover.example.com/mcp?token=new")
    assert "--rotate" not in merge(None, "--rotate", SERVERS, code=2).stdout


@pytest.mark.parametrize(
    "file",
    [
        providers(claude={"base_url": "https://other.example.net"}),
        servers(docs={"previously": "trial", "url": "https://other.example.net", "auth_type": "custom_headers"}),
    ],
)
def test_offline_warns_of_stored_secrets_that_adopting_would_move(run, file):
    write_data({})
    commit()
    write_data(file)
    second = run("plan", "--base", "HEAD", "--offline").stdout.splitlines()[1]
    assert second.startswith("  if it is live already, its stored")
    assert "-> https://other.example.net" in second


def test_a_variable_for_an_adopted_object_is_announced_even_if_unset(coder, run):
    coder.add_server("wiki", auth_type="api_key", api_key_header="Authorization", api_key_value="stored")
    write_data({})
    commit()
    write_data(servers(wiki=keyed()))
    assert "${RECONCILER_KEY} -> https://wiki.example.com" in run("plan", "--base", "HEAD").stdout
    assert "new host" not in run("plan", "--rotate", SERVERS).stdout


def test_the_base_is_read_as_a_checkout_would_give_it(run, tmp_path_factory, monkeypatch):
    here, shared = Path.cwd(), tmp_path_factory.mktemp("shared")
    monkeypatch.chdir(shared)
    write("From a submodule.", "prompt.md")
    commit()
    monkeypatch.chdir(here)
    write("*.md text eol=crlf", ".gitattributes")
    write("---\r\nname: a\r\n---\r\nDo it.\r\n", "SKILL.md")
    write("system_prompt: {file: shared/prompt.md}\npersonal_skills: {a: {file: SKILL.md}}")
    commit()
    git("-c", "protocol.file.allow=always", "submodule", "add", str(shared), "shared")
    commit()
    assert actions(run("plan", "--base", "HEAD", "--offline", "--format", "json")) == {}


def test_following_renames_takes_work_in_step_with_the_commits(coder, merge, run, monkeypatch):
    def pairings(commits):
        for number in range(commits):
            write_data(servers(b={"previously": "a", "description": f"{number} of {commits}"}))
            commit()
        calls, pair = [], Naming.pair
        with monkeypatch.context() as patch:
            patch.setattr(Naming, "pair", lambda *arguments: calls.append(1) or pair(*arguments))
            run("plan", "--base", base)
        return len(calls)

    merge(servers(a={}))
    base = commit()
    assert pairings(10) * 3 >= pairings(20)
    merge(None)
    assert list(coder.servers()) == ["b"]


def test_overwriting_one_object_needs_a_base(coder, run):
    write_data(servers(wiki={}))
    assert "needs --base or --record" in run("apply", "--auto-approve", "--overwrite", SERVERS, code=1).stderr
    assert coder.writes == []


def test_the_star_blocks_a_new_template_and_holds_an_older_one_that_was_allowed_by_hand(coder, merge):
    for template in coder.templates().values():
        coder.box.plant(template, {"created_at": "2026-01-01T00:00:00Z"})
    merge({"organizations": {"default": {"templates": {"*": {"agents_allowed": False}}}}})
    coder.call("PATCH", f"/api/v2/templates/{coder.templates()['docker']['id']}", {"agents_allowed": True})
    coder.box.add_template("coder", "fresh")
    merge(None, code=2)
    assert coder.allowed_templates() == {"docker"}
