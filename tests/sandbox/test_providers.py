import pytest

from tests.sandbox.helpers import PROVIDERS, V2, add_provider, column, refusal, status

BEDROCK = {"_type": "bedrock", "_version": 1, "region": "eu-west-1", "model": "big", "small_fast_model": "small"}


def test_keys_added_together_fail_over_in_the_order_of_their_ids(box):
    keys = [f"{letter}-key" for letter in "abcdefgh"]
    created = add_provider(box, api_keys=keys)["api_keys"]
    by_id = [key for _, key in sorted(zip(column(created, "id"), keys, strict=True))]

    assert column(created, "masked") == [f"{key[0]}...y" for key in keys]
    assert box.provider_keys("claude") == by_id

    box.call(
        "PATCH", f"{PROVIDERS}/claude", {"api_keys": [{"api_key": "new"}, *({"id": key["id"]} for key in created)]}
    )
    assert box.provider_keys("claude") == [*by_id, "new"]


def test_a_refused_patch_changes_nothing(box):
    before = add_provider(box, api_keys=["first"])
    kept = {"id": before["api_keys"][0]["id"]}
    for pool in ([kept, kept], [{}], [{**kept, "api_key": "x"}], [{"api_key": " x"}], [{"id": before["id"]}]):
        assert status(box, "PATCH", f"{PROVIDERS}/claude", {"icon": "x", "api_keys": pool}) == 400

    assert box.call("GET", f"{PROVIDERS}/{before['id'].replace('-', '')}") == before


def test_validation_precedes_permission_and_lists_every_failure(box):
    response = box.http("POST", PROVIDERS, {"type": "x", "base_url": "ftp://llm.example.com"}, "member")

    assert column(response.json()["validations"], "field") == ["type", "name", "base_url"]
    assert status(box, "GET", f"{PROVIDERS}/missing", user="auditor") == 403


def test_bedrock_credentials_are_kept_unless_emptied(box):
    add_provider(box, "aws", type="bedrock", settings=BEDROCK | {"access_key": "id", "access_key_secret": "secret"})
    patched = box.call("PATCH", f"{PROVIDERS}/aws", {"settings": BEDROCK | {"access_key": ""}})

    assert patched["settings"] == BEDROCK
    assert box.bedrock_secrets("aws") == {"access_key": "", "access_key_secret": "secret"}


def test_the_external_id_is_the_servers(box):
    settings = add_provider(box, "aws", type="bedrock", settings=BEDROCK | {"role_arn": "arn:aws:iam::1:role/x"})[
        "settings"
    ]

    assert len(settings["external_id"]) == 26
    assert box.call("PATCH", f"{PROVIDERS}/aws", {"settings": settings})["settings"] == settings
    assert status(box, "PATCH", f"{PROVIDERS}/aws", {"settings": settings | {"external_id": "mine"}}) == 400


@pytest.mark.parametrize(
    "fields",
    [
        {"role_arn": "role/x"},
        {"role_arn": "arn:aws:s3:::role/x"},
        {"role_arn": "arn:aws:iam::1:user/x"},
        {"protocol": "grpc"},
        {"protocol": "mantle", "region": "", "access_key": "id"},
        {"external_id": "mine"},
        {"region": ""},
    ],
)
def test_bad_bedrock_settings(box, fields):
    assert refusal(add_provider, box, type="bedrock", settings=BEDROCK | fields) == (
        400,
        "Invalid AI provider request.",
    )


def test_seeded_providers_show_only_in_the_deployments_config(box):
    path = f"{V2}/deployment/config"
    assert "providers" not in box.call("GET", path)["config"]["ai"]["bridge"]
    box.seed_provider("anthropic", "anthropic", "", ["b", "a"])
    box.seed_provider("gateway", "openai", "https://llm.example.com", ["key"])
    config = box.call("GET", path, user="auditor")
    sources = {option["flag"]: option.get("value_source") for option in config["options"]}

    assert column(config["config"]["ai"]["bridge"]["providers"], "name") == ["gateway"]
    assert (sources["ai-gateway-anthropic-key"], sources["ai-gateway-openai-key"]) == ("env", None)
    assert box.provider_keys("anthropic") == ["b", "a"]
    assert status(box, "PATCH", f"{PROVIDERS}/gateway", {"api_keys": []}) == 200
    assert status(box, "GET", path, user="org-admin") == 403


def test_claude_platform_for_aws(start, box):
    settings = {"_type": "claude_platform_aws", "_version": 1, "region": "us-east-1", "workspace_id": "wrkspc_1"}
    add_provider(box, settings=settings, api_keys=["sk-first"])

    assert box.call("PATCH", f"{PROVIDERS}/claude", {"api_keys": [{"api_key": "sk-second"}]})["settings"] == settings
    assert refusal(box.call, "PATCH", f"{PROVIDERS}/claude", {"settings": settings | {"region": ""}})[0] == 400
    assert refusal(add_provider, box, "other", type="bedrock", settings=settings)[0] == 400
    assert refusal(add_provider, start("2.37"), settings=settings) == (400, "Request body must be valid JSON.")
