import pytest

from reconciler.coder import audit
from reconciler.sandbox import Fault
from tests.support import actions, models, providers, write_data

KEYS = {f"RECONCILER_K{number}": f"sk-{number}-aaaaaaaaaaaaaaaaaaaa-{number}" for number in range(1, 5)}
BEDROCK = {"region": "eu-west-1", "model": "big", "small_fast_model": "small"}


def pool(*numbers):
    return providers(claude={"api_keys": [f"${{RECONCILER_K{number}}}" for number in numbers]})


def stored(coder):
    return [(key["masked"][-1], key["id"]) for key in coder.providers()["claude"]["api_keys"]]


def test_every_type(coder, run):
    types = ["anthropic", "azure", "copilot", "google", "openai", "openai-compat", "openrouter", "vercel"]
    aws = {"type": "bedrock", "settings": BEDROCK | {"role_arn": "arn:aws:iam::111122223333:role/coder"}}
    write_data(providers(**{f"my-{name}": {"type": name} for name in types}, aws=aws))
    run("apply", "--auto-approve")
    assert sorted(row["type"] for row in coder.providers().values()) == sorted([*types, "bedrock"])
    assert run("plan").stdout == "No changes.\n"


def test_a_pool_keeps_its_order_and_the_keys_that_stay(coder, run):
    write_data(pool(3, 1, 2))
    run("apply", "--auto-approve", env=KEYS)
    before = stored(coder)
    assert [last for last, _ in before] == ["3", "1", "2"]

    write_data(pool(1, 2, 4))
    run("apply", "--auto-approve", env=KEYS)
    assert stored(coder)[:2] == before[1:]
    assert stored(coder)[2][0] == "4"
    write_data(pool(4, 2, 1))
    assert run("plan", env=KEYS).stdout == "No changes.\n"


def test_a_pool_is_sent_whole_or_not_at_all(coder, run):
    write_data(pool(1, 2))
    assert "RECONCILER_K1 and RECONCILER_K2" in run("apply", "--auto-approve", code=1).stderr
    assert coder.providers() == {}
    run("apply", "--auto-approve", env=KEYS)
    before = stored(coder)

    partly = {"RECONCILER_K1": "sk-another-key-aaaaaaaaaaaaaaa", "RECONCILER_K2": ""}
    assert "only partly set" in run("apply", "--auto-approve", env=partly, code=1).stderr
    assert "providers.claude: api_keys" in run("apply", "--auto-approve").stdout
    write_data(providers(claude={"icon": "/a.svg"}))
    run("apply", "--auto-approve")
    assert stored(coder) == before


def test_a_key_added_in_the_dashboard_is_drift_with_no_secret_set(coder, run):
    write_data(pool(1))
    coder.add_provider(api_keys=[KEYS["RECONCILER_K1"], "added-in-the-dashboard"])
    assert "api_keys: [${RECONCILER_K1}] -> (2 stored keys)" in run("drift", code=2).stdout


def test_rotate_sends_a_key_whose_mask_is_the_same(coder, run):
    write_data(pool(1))
    run("apply", "--auto-approve", env=KEYS)
    before, twin = stored(coder), {"RECONCILER_K1": KEYS["RECONCILER_K1"].replace("aaaaa", "bbbbb") + "\n"}
    run("apply", "--auto-approve", "--rotate", "providers.claude", env=twin)
    assert stored(coder) != before
    assert not coder.box or coder.box.provider_keys("claude") == [twin["RECONCILER_K1"].strip()]


def test_the_same_key_twice_is_refused(coder, run):
    write_data(pool(1, 2))
    result = run("apply", "--auto-approve", env=dict.fromkeys(KEYS, "the-very-same-key"), code=1)
    assert "are the same key" in result.stderr
    assert coder.providers() == {}


def test_bedrock_settings_go_whole_and_its_keys_stay(coder, run):
    keys = {"access_key": "${RECONCILER_K1}", "access_key_secret": "${RECONCILER_K2}"}
    write_data(providers(aws={"type": "bedrock", "settings": BEDROCK | keys}))
    run("apply", "--auto-approve", env=KEYS)
    write_data(providers(aws={"type": "bedrock", "settings": BEDROCK | keys | {"region": "us-east-1"}}))
    assert "partly set" in run("apply", "--auto-approve", env={"RECONCILER_K1": "only-one"}, code=1).stderr
    run("apply", "--auto-approve")
    assert coder.providers()["aws"]["settings"].items() >= (BEDROCK | {"region": "us-east-1"}).items()
    assert not coder.box or coder.box.bedrock_secrets("aws")["access_key_secret"] == KEYS["RECONCILER_K2"]


def test_the_older_bedrock_form_is_the_same_provider(coder, run):
    coder.add_provider("aws", settings={"_type": "bedrock", "_version": 1, "protocol": "invoke-model", **BEDROCK})
    write_data(providers(aws={"type": "bedrock", "settings": BEDROCK}))
    assert run("plan").stdout == "No changes.\n"


def test_a_type_cannot_change(coder, run):
    coder.add_provider()
    write_data(providers(claude={"type": "openai"}))
    assert "cannot change a provider's type from anthropic to openai" in run("plan", code=1).stderr


@pytest.mark.parametrize("command", [["plan"], ["apply", "--auto-approve", "--allow-delete", "providers"]])
def test_a_provider_in_use_is_not_deleted(coder, run, command):
    coder.add_provider()
    coder.add_model("big")
    write_data(providers())
    assert 'organizations.default.models."claude/big" would still use it' in run(*command, code=1).stderr
    run("drift", code=2)
    run("apply", "--auto-approve", code=2)
    assert list(coder.providers()) == ["claude"]


def test_disabling_names_the_models(coder, run):
    coder.add_provider()
    coder.add_model("big")
    write_data(providers(claude={"enabled": False}))
    assert 'Disabling it affects organizations.default.models."claude/big"' in run("plan").stdout


def test_models_can_be_put_on_a_provider_that_is_declared_disabled(coder, run):
    write_data(providers(claude={"enabled": False}) | models(big={}))
    assert "enabled during the write" in run("apply", "--auto-approve").stdout
    assert not coder.providers()["claude"]["enabled"]
    write_data(models(big={}, small={}))
    assert "while providers.claude is disabled. Enable that first" in run("plan", code=1).stderr


def test_use_in_another_organization_counts(start, run):
    coder = start(organizations=("payments",))
    coder.add_provider()
    coder.add_model("big", org="payments")
    write_data(providers(claude={}) | models())
    assert "organizations.payments.models" in run("destroy", "--auto-approve", code=1).stderr
    assert coder.writes == []


@pytest.mark.parametrize(
    ("name", "variable"), [("anthropic", "CODER_AI_GATEWAY_ANTHROPIC_KEY"), ("indexed", "CODER_AI_GATEWAY_PROVIDER_0_")]
)
@pytest.mark.parametrize("change", [{"base_url": "https://new.example.com"}, {"api_keys": ["${RECONCILER_K1}"]}])
def test_a_seeded_provider_is_not_changed_so_that_coder_cannot_start(start, run, name, variable, change):
    coder = start("2.36")
    coder.box.seed_provider(name, "anthropic", "https://llm.example.com", ["from-the-environment"])
    coder.add_provider()
    write_data(providers(**{name: change, "claude": change}))
    error = run("apply", "--auto-approve", env=KEYS, code=1).stderr
    assert variable in error
    assert "providers.claude" not in error
    assert coder.writes == []
    assert "Apply would refuse this" in run("drift", env=KEYS, code=2).stdout

    write_data(providers(**{name: {"display_name": "Renamed"}, "claude": change}))
    assert len(actions(run("apply", "--auto-approve", "--format", "json", env=KEYS))) == 2


def test_a_seeded_provider_can_be_repaired_and_its_deletion_is_final(start, run):
    coder = start("2.36")
    for name in ("first", "second"):
        coder.box.seed_provider(name, "anthropic", "https://llm.example.com", ["from-the-environment"])
    write_data(providers(first={"base_url": "https://new.example.com"}, second={}))
    assert "renumber the later ones" in run("plan", code=1).stderr
    coder.edit_provider("first", base_url="https://typo.example.com")
    write_data(providers(first={}, second={}))
    run("apply", "--auto-approve")
    assert coder.providers()["first"]["base_url"] == "https://llm.example.com"
    destroyed = run("destroy", "--auto-approve").stdout
    assert "It will not do so again, and no undo can." in destroyed
    assert "To undo" not in destroyed


def test_a_token_that_cannot_see_what_is_seeded_cannot_change_a_url(start, run):
    coder = start()
    coder.add_provider()
    write_data(providers(claude={"base_url": "https://new.example.com"}))
    coder.box.inject(Fault(path="authcheck", skip=1, body={"0": True, "1": False}))
    assert "to see whether Coder seeds it" in run("apply", "--auto-approve", code=1).stderr
    assert coder.writes == []


def test_who_deleted_a_provider_is_found_behind_many_later_writes(coder, run, monkeypatch):
    monkeypatch.setattr(audit, "ROWS_FOR_A_TYPE", 2)
    write_data(providers(claude={}, other={}))
    run("apply", "--auto-approve")
    coder.call("DELETE", f"/api/v2/ai/providers/{coder.providers()['claude']['id']}")
    for enabled in (False, True, False, True):
        coder.edit_provider("other", enabled=enabled)
    assert "deleted in the dashboard by owner" in run("drift", code=2).stdout
