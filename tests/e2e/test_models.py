from pathlib import Path

import pytest
import yaml

from reconciler.sandbox import Fault
from tests.dashboard import PROVIDERS
from tests.support import actions, models, providers, write, write_data

EFFORT = {"model_config": {"reasoning_effort": {"default": "low", "max": "medium"}}}
MODELS = "organizations.default.models"


@pytest.fixture
def coder(coder):
    coder.add_provider()
    return coder


def with_overrides(file, **overrides):
    file["organizations"]["default"]["model_overrides"] = overrides
    return file


def test_five_new_models_with_the_third_as_default(coder, run):
    write_data(models("c", **{alias: {} for alias in "abcde"}))
    run("apply", "--auto-approve")
    assert [name for name, row in coder.models().items() if row["is_default"]] == ["c"]
    assert run("plan").stdout == "No changes.\n"


def test_the_whole_config_tree_survives_the_round_trip(coder, run):
    write((Path(__file__).parent / "every_model_option.yaml").read_text())
    run("apply", "--auto-approve")
    assert coder.models()["big"]["model_config"]["provider_options"]["vercel"]["providerOptions"]["order"] == ["b", "a"]
    assert actions(run("plan", "--format", "json")) == {}
    run("import", "--out", "again", "--target", MODELS)
    declared, imported = (
        yaml.safe_load(Path(name).read_bytes())["organizations"]["default"]["models"]["big"]["model_config"]
        for name in ("coder-agents.yaml", "again/coder-agents.yaml")
    )
    assert imported == declared


def test_config_differences_are_shown_by_leaf(coder, run):
    extra = {"openrouter": {"extra_body": {"stream": 1}}}
    coder.add_model("big", model_config={"temperature": 1, "top_k": 0, "provider_options": extra})
    extra["openrouter"]["extra_body"]["stream"] = True
    write_data(models(big={"model_config": {"temperature": 1.0, "provider_options": extra}}))
    assert [line.strip() for line in run("plan").stdout.splitlines() if "->" in line] == [
        "model_config.top_k: 0 -> (unset)",
        "model_config.provider_options.openrouter.extra_body.stream: 1 -> true",
    ]


def test_a_newer_key_is_checked_by_read_back(coder, run):
    write_data(models(big={"model_config_extra": {"provider_options": {"openai": {"from_the_future": 1}}}}))
    error = run("apply", "--auto-approve", code=1).stderr
    assert "model_config.provider_options.openai.from_the_future" in error
    assert "Coder v2.3" in error


def test_previously_changes_a_model_in_place(coder, run):
    before = coder.add_model("old")
    write_data(models("big", big={}))
    assert 'previously: {provider: "claude", model: "old"}' in run("plan").stdout
    write_data(models("big", big={"previously": {"provider": "claude", "model": "old"}}))
    assert actions(run("apply", "--auto-approve", "--format", "json")) == {f"{MODELS}.big": "update"}
    assert coder.models()["big"]["id"] == before["id"]
    coder.add_model("old")
    assert "both it and `previously`" in run("plan", code=1).stderr


def test_twins(coder, run):
    for name in ("One", "Two", "Two"):
        coder.add_model("big", display_name=name)
    run("import", "--out", "imported")
    assert run("plan", "-c", "imported/coder-agents.yaml").stdout == "No changes.\n"
    write_data(models(big={}))
    assert list(actions(run("plan", "--format", "json")).values()) == ["delete", "delete"]
    write_data(models(big={"display_name": "One"}))
    assert actions(run("plan", "--format", "json")) == {
        f'{MODELS}."claude/big"': "delete",
        f'{MODELS}."claude/big#2"': "delete",
    }
    write_data(models(big={"display_name": "One"}, a={"model": "new"}, b={"model": "new"}))
    assert "It repeats a" in run("plan").stdout


def test_a_model_whose_provider_was_deleted(coder, run):
    orphan = coder.add_model("big")
    coder.call("DELETE", f"{PROVIDERS}/claude")
    assert "Its provider was deleted" in run("import", "--out", "imported").stderr
    result = run("plan", "-c", "imported/coder-agents.yaml", "--detailed-exitcode")
    assert "Its provider was deleted" in result.stdout

    write_data(providers(claude={}) | models(big={}))
    run("apply", "--auto-approve")
    assert [(row["id"], row["ai_provider_id"]) for row in coder.model_list()] == [
        (orphan["id"], coder.providers()["claude"]["id"])
    ]


def test_ids_as_providers_really_have_them(coder, run):
    ids = ["anthropic/claude-3.5:beta", "sonnet[1m]", "us.vendor.big-v1:0", *(f"m-{n}" for n in range(16))]
    for model in ids:
        coder.add_model(model)
    run("import")
    assert run("plan").stdout == "No changes.\n"
    write_data(models("kept", kept={"model": ids[0]}))
    for model in ids[1:3]:
        address = f'{MODELS}."claude/{model}"'
        assert actions(run("apply", "--target", address, "--format", "json", input="yes\n")) == {address: "delete"}
    run("apply", "--auto-approve", "--allow-delete", f'{MODELS}."claude/m-*"')
    assert list(coder.models()) == ids[:1]


def test_the_default_is_not_deleted_while_models_remain(coder, run):
    coder.add_model("old")
    write_data(models(new={}))
    assert "default_model would still use it" in run("plan", code=1).stderr
    write_data(models("new", new={}))
    run("apply", input="yes\n")
    assert {name: row["is_default"] for name, row in coder.models().items()} == {"new": True}


def test_a_default_can_name_a_model_that_is_not_declared(coder, run):
    coder.add_model("one")
    coder.add_model("two")
    write("organizations: {default: {default_model: claude/two}}")
    run("apply", "--auto-approve")
    assert coder.models()["two"]["is_default"]
    run("import", "--out", "part", "--target", "organizations.default.default_model")
    assert "default_model: claude/two" in Path("part/coder-agents.yaml").read_text()


def test_overrides(coder, run):
    overrides = {"title_generation": {"model": "big", "reasoning_effort": "low"}, "advisor": {"model": "small"}}
    write_data(
        with_overrides(models(big=EFFORT, small={}), **overrides) | {"settings": {"advisor": {"max_uses_per_run": 2}}}
    )
    run("apply", "--auto-approve")
    assert run("plan").stdout == "No changes.\n"
    write_data({"settings": {"advisor": {"max_uses_per_run": 5}}})
    run("apply", "--auto-approve")

    write_data(models(big=EFFORT))
    assert "model_overrides.advisor would still use it" in run("plan", code=1).stderr
    write_data(with_overrides(models(big=EFFORT), advisor={}, general={"model": "big", "reasoning_effort": "max"}))
    assert "does not offer the effort max" in run("plan", code=1).stderr
    write_data(with_overrides(models(big=EFFORT), advisor={}) | {"settings": {"advisor": {"max_uses_per_run": 5}}})
    assert set(actions(run("apply", "--format", "json", input="y\n")).values()) == {"update", "delete"}
    assert run("plan").stdout == "No changes.\n"


def test_fields_of_another_version_are_errors(coder, run):
    cost = {"cost": {"input_price_per_million_tokens": "3.50", "output_price_per_million_tokens": 100}}
    newer = {"openai_config": {"use_responses_api": False}}
    write_data(models(big={"model_config": newer if coder.is_2_36 else cost}))
    assert "Coder 2.37" in run("apply", "--auto-approve", code=1).stderr
    assert coder.models() == {}
    write_data(models(big={"model_config": cost if coder.is_2_36 else newer}))
    run("apply", "--auto-approve")
    assert run("plan").stdout == "No changes.\n"


def test_import_keeps_keys_newer_than_this_release(start, run):
    coder = start()
    coder.add_provider()
    row = coder.add_model("big") | {"model_config": {"top_k": 1, "openai_config": {"use_batch_api": True}}}
    coder.box.inject(Fault(path="/api/v2/.*/chats/models$", body={"models": [row], "providers": []}, times=None))
    run("import")
    block = yaml.safe_load(Path("coder-agents.yaml").read_bytes())["organizations"]["default"]["models"]["big"]
    assert (block["model_config"], block["model_config_extra"]) == (
        {"top_k": 1},
        {"openai_config": {"use_batch_api": True}},
    )
    assert run("plan").stdout == "No changes.\n"


def test_the_advisors_limits_beside_a_deleted_model(coder, run):
    write_data(with_overrides(models("big", big={}, old={}), advisor={"model": "old"}))
    run("apply", "--auto-approve")
    coder.call("DELETE", f"{coder.models_path()}/{coder.models()['old']['id']}")
    limits = {"settings": {"advisor": {"max_uses_per_run": 3}}}
    write_data(limits)
    run("plan", code=1 if coder.is_2_36 else 0)
    write_data(limits | with_overrides(models("big", big={}), advisor={}))
    run("apply", "--auto-approve")
    assert run("plan").stdout == "No changes.\n"


def test_an_override_on_a_model_that_is_repaired_and_disabled(coder, run):
    coder.add_provider("gone")
    coder.add_model("big", "gone")
    coder.call("DELETE", f"{PROVIDERS}/gone")
    write_data(with_overrides(models(big={"enabled": False}), general={"model": "big"}))
    run("apply", "--auto-approve")
    assert run("plan").stdout == "No changes.\n"


def test_lowering_the_effort_has_a_note(coder, run):
    coder.add_model("big", **EFFORT)
    write_data(models(big={}))
    assert "It no longer offers the effort medium" in run("plan").stdout
