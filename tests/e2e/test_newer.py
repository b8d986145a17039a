"""A Coder that is newer than this release: new values, new fields, and fields that are gone."""

import json
import os
import random
import re
from pathlib import Path

import pytest

from reconciler.sandbox import Fault
from tests.dashboard import EXPERIMENTAL
from tests.generators import BEDROCK, EFFORT, SECRETS, random_deployment
from tests.support import actions, combined, edit, models, providers, servers, write, write_data

ADVISOR = "/api/v2/chats/config/advisor"
OVERRIDES = "/api/v2/organizations/default/chats/model-overrides"
DEFAULT = "organizations.default"


def furnish(coder):
    """One of each thing that has an enum or takes a whole-object write. Returns what `plant` takes for each."""
    settings = {"_type": "bedrock", "_version": 1, **BEDROCK}
    things = {
        "provider": coder.add_provider("first"),
        "bedrock": coder.add_provider("second", type="bedrock", settings=settings),
        "model": coder.add_model("newest", "first", model_config=EFFORT),
        "server": coder.add_server("newest"),
        "oauth": coder.add_server("signed-in", auth_type="oauth2"),
        "advisor": coder.moved_path("advisor"),
        "prompt": coder.config_path("system-prompt"),
        "retention": coder.config_path("retention-days"),
    }
    coder.set_prompt("Unrelated")
    path = f"{EXPERIMENTAL}/model-override" if coder.is_2_36 else OVERRIDES
    coder.call("PUT", f"{path}/explore", {"model_config_id": things["model"]["id"], "reasoning_effort": "low"})
    return things


def imports_and_plans_empty(run, folder="."):
    imported = run("import", "--out", folder)
    assert actions(run("plan", "-c", f"{folder}/coder-agents.yaml", "--format", "json")) == {}
    return " ".join(imported.output.split())


def rows_in(value):
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from rows_in(part)


def in_overrides(change):
    """For `rewrite`: changes each override that names a model."""

    def rewrite(method, path, body):
        for row in rows_in(body) if "model-override" in path else ():
            if row.get("model_config_id"):
                row.update(change)
        return body

    return rewrite


NEW_VALUES = [
    ("provider", "type", "novel"),
    ("provider", "settings._type", "novel"),
    ("bedrock", "settings._version", 2),
    ("bedrock", "settings.protocol", "novel"),
    ("model", "model_config.reasoning_effort.max", "novel"),
    ("model", "model_config.reasoning_effort.default", "novel"),
    ("model", "model_config.provider_options.anthropic.thinking_display", "novel"),
    ("model", "model_config.provider_options.google.thinking_config.thinking_level", "novel"),
    ("model", "model_config.provider_options.openai.reasoning_mode", "novel"),
    ("model", "compression_threshold", 101),
    ("server", "transport", "novel"),
    ("server", "availability", "novel"),
    ("server", "auth_type", "novel"),
    ("oauth", "oauth2_client_registration", "novel"),
    ("advisor", "max_output_tokens", 2**31),
    ("retention", "retention_days", 9999),
    ("override", "reasoning_effort", "novel"),
    ("desktop", "provider", "novel"),
]


@pytest.mark.parametrize(("thing", "field", "value"), NEW_VALUES)
def test_a_new_value_leaves_that_object_alone(start, run, thing, field, value):
    rng = random.Random(f"{thing}.{field}")
    version = rng.choice(["2.36", "2.37", "2.39"])
    coder = start(version)
    random_deployment(rng, coder, version, ["default"])
    things = furnish(coder) | {"desktop": coder.moved_path("computer-use-provider")}
    run("import", "--out", "older")
    if thing == "override":
        coder.box.rewrite(in_overrides({field: value}))
    else:
        coder.box.plant(things[thing], {field: value})

    assert f"({value}) is newer than this release" in imports_and_plans_empty(run, "newer")

    # A file from before the upgrade still declares it.
    older = ("-c", "older/coder-agents.yaml")
    assert f"({value}) is newer than this release" in " ".join(run("drift", *older).output.split())
    write("Edited", "older/system-prompt.md")
    assert actions(run("apply", *older, "--auto-approve", "--format", "json")) == {"system_prompt": "update"}
    assert [request.path for request in coder.writes] == [things["prompt"]]


def test_what_is_too_new_is_neither_written_nor_destroyed(start, run):
    coder = start()
    coder.box.plant(coder.add_server("wiki"), {"availability": "on_request"})
    coder.box.plant(ADVISOR, {"max_output_tokens": 2**31})
    write_data(servers(wiki={"description": "New"}, other={}) | {"settings": {"advisor": {"max_uses_per_run": 3}}})
    other = f"{DEFAULT}.mcp_servers.other"

    applied = run("apply", "--auto-approve", "--format", "json")
    assert actions(applied) == {other: "create"}
    warned = [note["address"] for note in json.loads(applied.stdout)["warnings"]]
    assert warned == ["settings.advisor", f"{DEFAULT}.mcp_servers.wiki"]
    assert actions(run("destroy", "--auto-approve", "--format", "json")) == {other: "delete"}
    assert [request.method for request in coder.writes] == ["POST", "DELETE"]


UNRELATED = {
    "provider": ("novel", "    base_url: https://llm.example.com\n", "    base_url: https://b.example.com\n"),
    "bedrock": ("settings.novel", "region: eu-west-1", "region: eu-west-2"),
    "model": ("novel", "context_limit: 200000", "context_limit: 100000"),
    "server": ("novel", "newest.example.com", "b.example.com"),
    "advisor": ("novel", "\n  advisor: {}", "\n  advisor: {max_uses_per_run: 2}"),
    "prompt": ("novel", "file: system-prompt.md", "text: Edited"),
    "retention": ("novel", "  retention_days: 30", "  retention_days: 60"),
}


@pytest.mark.parametrize("version", ["2.36", "main"])
@pytest.mark.parametrize("thing", UNRELATED)
def test_a_new_field_is_reported_and_kept(start, run, version, thing):
    coder = start(version)
    field, old, new = UNRELATED[thing]
    coder.box.plant(furnish(coder)[thing], {field: "precious", "unset": ""})
    report = f"does not know its `{field}`. That is not managed"
    assert report in imports_and_plans_empty(run)

    edit(old, new)
    assert "update" in actions(run("apply", "--auto-approve", "--format", "json")).values()
    assert " ".join(run("drift").output.split()).count(report) == 1


def test_a_new_key_of_model_config_is_imported_and_kept(start, run):
    coder = start()
    coder.box.plant(furnish(coder)["model"], {"model_config.provider_options.anthropic.speed": "fast"})
    imports_and_plans_empty(run)
    edit("default: low", "default: medium")
    run("apply", "--auto-approve")
    assert coder.models()["newest"]["model_config"]["provider_options"] == {"anthropic": {"speed": "fast"}}


def test_a_new_field_of_an_override_is_sent_back(start, run):
    coder = start()
    furnish(coder)
    coder.box.rewrite(in_overrides({"novel": 3}))
    assert "does not know its `novel`" in imports_and_plans_empty(run)
    edit("reasoning_effort: low", "reasoning_effort: high")
    run("apply", "--auto-approve")
    assert [request.body["novel"] for request in coder.writes] == [3]


def test_the_advisors_model_keeps_a_new_limit_on_2_36(start, run):
    coder = start("2.36")
    coder.box.plant(furnish(coder)["advisor"], {"novel": 3})
    write("organizations: {default: {model_overrides: {advisor: {model: first/newest}}}}")
    run("apply", "--auto-approve")
    assert coder.call("GET", coder.moved_path("advisor"))["novel"] == 3


def test_deleting_says_that_a_new_field_is_lost(start, run):
    coder = start()
    coder.box.plant(coder.add_server("wiki"), {"has_client_certificate": True})
    write_data(servers())
    assert "No undo brings back its `has_client_certificate`" in run("plan").stdout


def test_a_new_override_is_reported_and_keeps_its_model(start, run):
    coder = start()
    coder.add_provider()
    coder.add_model("big")
    novel = {"context": "vision", "model_config_id": coder.add_model("small")["id"]}
    coder.box.rewrite(lambda _, path, body: {"overrides": [novel]} if path.endswith("/model-overrides") else body)
    assert imports_and_plans_empty(run, "all").count("the override vision, which is newer than this release") == 1

    write_data(models("big", big={}))
    assert "the override vision, which is newer" in run("apply", input="yes\n", code=1).stderr
    assert coder.writes == []


def test_nothing_is_reported_as_new_on_a_known_server(coder, run):
    rng = random.Random(7)
    random_deployment(rng, coder, coder.box.version if coder.box else "2.36", ["default"])
    settings = {"_type": "bedrock", "_version": 1, "role_arn": "arn:aws:iam::1:role/r", **BEDROCK}
    coder.add_provider("with-role", type="bedrock", settings=settings)
    coder.add_provider("with-key", api_keys=[SECRETS["RECONCILER_S0"]])
    coder.add_model("thinker", "with-key", model_config=EFFORT)
    assert "this release" not in imports_and_plans_empty(run)


@pytest.mark.parametrize("version", ["2.36", "main"])
def test_each_field_goes_missing(start, run, version):
    """Either nothing needs it, or the error names it. Set NEWER_FIELDS to try more than a sample."""
    coder = start(version)
    furnish(coder)
    coder.edit_provider("first", api_keys=[{"api_key": SECRETS["RECONCILER_S0"]}])
    seen = set()

    def look(method, path, body):
        if method == "GET" and "message" not in body:
            seen.update((re.sub(r"[0-9a-f-]{36}", "", path), name) for row in rows_in(body) for name in row)
        return body

    coder.box.rewrite(look)
    run("import", "--out", "whole")
    for number, (route, name) in enumerate(
        random.Random(version).sample(sorted(seen), min(len(seen), int(os.environ.get("NEWER_FIELDS", "40"))))
    ):

        def drop(method, path, body, route=route, name=name):
            for row in list(rows_in(body)) if re.sub(r"[0-9a-f-]{36}", "", path) == route else ():
                row.pop(name, None)
            return body

        coder.box.rewrite(drop)
        result = run("import", "--out", number, code=None)
        assert result.exception is None or isinstance(result.exception, SystemExit), (route, name)
        if result.exit_code:
            assert "Coder v2." in result.stderr, (route, name, result.stderr)
            assert f"`{name}`" in result.stderr or "list" in result.stderr, (route, name, result.stderr)
        else:
            assert actions(run("plan", "-c", f"{number}/coder-agents.yaml", "--format", "json")) == {}, (route, name)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda row: row.pop("compression_threshold"), "`compression_threshold`"),
        (lambda row: row.update(compression_threshold=None), "a whole number in `compression_threshold`"),
        (lambda row: row.update(enabled="yes"), "a boolean in `enabled`"),
    ],
)
def test_a_field_that_is_needed_is_named(start, run, change, said):
    coder = start()
    furnish(coder)

    def rewrite(method, path, body):
        for row in body["models"] if path.endswith("/chats/models") and "models" in body else ():
            change(row)
        return body

    coder.box.rewrite(rewrite)
    assert f"Coder v2.39.0+5a9db0c gave a model without {said}, which" in run("import", code=1).stderr
    assert not Path("coder-agents.yaml").exists()


def test_the_advisor_keeps_its_model_where_only_mcp_servers_have_moved(start, run):
    coder = start("2.36")
    model = furnish(coder)["model"]["id"]
    coder.call("PUT", coder.moved_path("advisor"), {"model_config_id": model, "reasoning_effort": "low"})
    coder.box.inject(Fault(path="^/api/experimental/organizations/default/mcp-servers$", body=[], times=None))
    write("settings: {advisor: {max_uses_per_run: 2}}")
    run("apply", "--auto-approve")
    kept = {"model_config_id": model, "reasoning_effort": "low", "max_uses_per_run": 2}
    assert kept.items() <= coder.call("GET", coder.moved_path("advisor")).items()


def test_settings_are_found_under_v2_alone(start, run):
    coder = start("2.39")
    file = {"settings": {"advisor": {"max_uses_per_run": 2}, "computer_use_provider": "openai"}}
    write_data(file | providers(claude={}) | combined(models(big={})))
    run("apply", "--auto-approve")
    assert not [request.path for request in coder.writes if "experimental" in request.path]
    run("import", "--out", "again")
    assert "computer_use_provider: openai" in Path("again/coder-agents.yaml").read_text()


def test_projects_and_personal_skills_are_found_under_v2(start, run):
    coder = start()
    coder.box.inject(Fault(method="GET", path="^/api/v2/(chats/projects|users/me/skills)$", body=[], times=None))
    skill = {"text": "---\nname: a\n---\nStep."}
    for file in ({"personal_skills": {"a": skill}}, {"organizations": {"default": {"projects": {"P": {}}}}}):
        write_data(file)
        run("apply", "--auto-approve", code=1)  # the sandbox takes no write there
    assert [r.path.startswith("/api/v2/") for r in coder.writes] == [True, True]
