import pytest

from tests.sandbox.helpers import (
    CODER,
    EXPERIMENTAL,
    PAYMENTS,
    PROVIDERS,
    add_model,
    add_provider,
    column,
    refusal,
    status,
)

MODELS = f"{CODER}/chats/models"
OVERRIDES = f"{CODER}/chats/model-overrides"


def defaults(box):
    return [model["model"] for model in box.call("GET", MODELS)["models"] if model["is_default"]]


def test_each_organization_has_its_own_models_and_default(box):
    provider = add_provider(box)
    here, there = add_model(box, provider, "a"), add_model(box, provider, "b", f"{PAYMENTS}/chats/models")
    listing = box.call("GET", MODELS, user="org-admin")

    assert listing["models"] == [here]
    assert here["is_default"] and there["is_default"]
    assert status(box, "GET", f"{MODELS}/{there['id']}") == 404
    assert "name" not in listing["providers"][0]
    assert listing["providers"][0]["unavailable_reason"] == "user_api_key_required"


def test_election_prefers_a_usable_model_in_list_order(box):
    provider = add_provider(box)
    ids = {name: add_model(box, provider, name, enabled=name != "a")["id"] for name in "dcba"}

    box.call("PATCH", f"{MODELS}/{ids['d']}", {"enabled": False})
    assert defaults(box) == ["d"]
    box.call("PATCH", f"{MODELS}/{ids['d']}", {"is_default": False})
    assert defaults(box) == ["b"]
    box.call("DELETE", f"{PROVIDERS}/claude")
    box.call("DELETE", f"{MODELS}/{ids['b']}")
    assert defaults(box) == ["a"]


def test_denied_writes_look_like_a_missing_model(box):
    model = add_model(box, add_provider(box))
    path = f"{MODELS}/{model['id']}"

    assert [status(box, method, path, {}, "auditor") for method in ("GET", "PATCH", "DELETE")] == [200, 404, 404]
    assert [status(box, "POST", MODELS, body, "auditor") for body in ({}, model)] == [400, 403]


def test_an_acl_key_is_refused_even_as_null(box):
    assert refusal(add_model, box, add_provider(box), group_acl=None)[1].startswith("Model ACLs cannot be set here")


def test_a_slash_on_openrouter_typed_as_openai(box):
    provider = add_provider(box, type="openai", base_url="https://eu.openrouter.ai/api")

    assert refusal(add_model, box, provider, "vendor/big")[1].startswith("OpenRouter-like provider")
    assert add_model(box, provider, "/big")["model"] == "/big"


@pytest.mark.parametrize(("version", "threshold"), [("2.37", 70), ("2.39", 30)])
def test_the_default_threshold_of_a_large_context(start, version, threshold):
    box = start(version)

    assert add_model(box, add_provider(box), context_limit=500_000)["compression_threshold"] == threshold


@pytest.mark.parametrize(
    ("version", "kept"),
    [("2.37", {"use_responses_api": True}), ("2.39", {"use_responses_api": True, "reasoning_model": True})],
)
def test_a_release_keeps_only_the_config_it_knows(start, version, kept):
    box = start(version)
    config = {"cost": "anything", "openai_config": {"use_responses_api": True, "reasoning_model": True}}

    assert add_model(box, add_provider(box), model_config=config)["model_config"] == {"openai_config": kept}


def test_values_pass_through_gos_types(box):
    sent = {
        "google": {"safety_settings": [{"category": ""}]},
        "openai": {"include": [None], "logit_bias": {"7": None}, "metadata": {"n": 2**53 + 1}},
    }

    assert add_model(box, add_provider(box), model_config={"provider_options": sent})["model_config"][
        "provider_options"
    ] == {
        "google": {"safety_settings": [{}]},
        "openai": {"include": [""], "logit_bias": {"7": 0}, "metadata": {"n": 2**53}},
    }


@pytest.mark.parametrize(
    "options",
    [
        {"google": {"thinking_config": {"thinking_level": "huge"}}},
        {"google": {"thinking_config": {"thinking_level": "low", "thinking_budget": 0}}},
        {"openai": {"reasoning_mode": "pro"}},
    ],
)
def test_invalid_options(start, options):
    box = start("main")

    assert refusal(add_model, box, add_provider(box), model_config={"provider_options": options}) == (
        400,
        "Invalid model config.",
    )


def test_the_acl_is_sparse_and_filters_a_members_list(box):
    acl = f"{MODELS}/{add_model(box, add_provider(box))['id']}/acl"
    everyone, oncall = box.call("GET", CODER)["id"], box.add_group("coder", "oncall", ["member"])

    box.call("PATCH", acl, {"group_roles": {everyone: None}})
    assert box.call("GET", MODELS, user="member")["models"] == []
    assert len(box.call("GET", MODELS, user="auditor")["models"]) == 1
    box.call("PATCH", acl, {"group_roles": {oncall: "read"}})
    box.call("PATCH", acl, {})
    assert column(box.call("GET", acl)["groups"], "name") == ["oncall"]
    assert len(box.call("GET", MODELS, user="member")["models"]) == 1
    assert status(box, "GET", acl, user="auditor") == 404


def test_a_bad_acl_entry_fails_the_whole_patch(box):
    model = add_model(box, add_provider(box))
    acl, everyone = f"{MODELS}/{model['id']}/acl", model["organization_id"]
    problems = {
        "does not belong to organization": {box.add_group("payments", "oncall"): "read"},
        "does not exist": {model["id"]: "read"},
        "not a valid chat model role": {model["id"]: "admin"},
        "duplicate entries": {everyone.replace("-", ""): ""},
    }
    for detail, roles in problems.items():
        assert detail in box.http("PATCH", acl, {"group_roles": {everyone: "", **roles}}).text

    assert column(box.call("GET", acl)["groups"], "name") == ["Everyone"]


def test_the_older_acl_shape_has_no_list_of_candidates(start):
    box = start(model_acl_shape="maps")
    model = add_model(box, add_provider(box))
    acl = f"{MODELS}/{model['id']}/acl"

    assert box.call("GET", acl) == {"user_roles": {}, "group_roles": {model["organization_id"]: "read"}}
    assert refusal(box.call, "GET", f"{acl}/available") == (404, "Route not found.")


def test_an_override_outlives_its_model(box):
    model = add_model(box, add_provider(box), model_config={"reasoning_effort": {"default": "low", "max": "low"}})
    override = {"context": "explore", "model_config_id": model["id"], "reasoning_effort": "minimal"}

    assert box.call("PUT", f"{OVERRIDES}/explore", override, "org-admin") == override
    assert status(box, "PUT", f"{PAYMENTS}/chats/model-overrides/explore", override) == 400
    box.call("DELETE", f"{MODELS}/{model['id']}")
    assert box.call("GET", OVERRIDES, user="member") == {"overrides": [override]}
    assert refusal(box.call, "PUT", f"{OVERRIDES}/explore", override) == (400, "Invalid model_config_id.")
    assert status(box, "PUT", f"{OVERRIDES}/explore", {}, "auditor") == 404
    assert box.call("PUT", f"{OVERRIDES}/explore", {}) == {"context": "explore", "model_config_id": ""}
    assert box.call("GET", OVERRIDES) == {"overrides": []}


@pytest.mark.parametrize(("experiments", "expected"), [([], 404), (["*"], 404), (["chat-advisor"], 200)])
def test_the_advisor_override_needs_its_experiment(start, experiments, expected):
    assert status(start("2.37", experiments=experiments), "PUT", f"{OVERRIDES}/advisor", {}) == expected


@pytest.mark.parametrize(("version", "expected"), [("2.37", 200), ("2.39", 404)])
def test_the_old_list_route_does_not_prove_2_36(start, version, expected):
    assert status(start(version), "GET", f"{EXPERIMENTAL}/chats/model-configs") == expected
