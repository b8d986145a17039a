"""Files that apply cleanly, and do not work."""

import pytest

from tests.support import combined, commit, models, providers, servers, write_data

OPUS, SONNET, HAIKU = (f"us.anthropic.claude-{name}-4-5-20251101-v1:0" for name in ("opus", "sonnet", "haiku"))
MANTLE = {"region": "us-east-1", "protocol": "mantle"}


def said(result):
    return " ".join(result.output.split())


def warnings(run, file):
    write_data(file)
    return " ".join(run("validate").stderr.split())


def offline(run, before, after):
    write_data(before)
    base = commit()
    write_data(after)
    return said(run("plan", "--offline", "--base", base))


def bedrock(**settings):
    block = {"region": "us-east-1", "model": OPUS, "small_fast_model": HAIKU} | settings
    return providers(claude={"type": "bedrock", "settings": block})


@pytest.mark.parametrize(
    ("settings", "model", "called"),
    [
        ({}, SONNET, OPUS),
        ({}, "anthropic.claude-3-5-haiku-20241022-v1:0", HAIKU),
        ({"small_fast_model": SONNET}, HAIKU, SONNET),
        ({}, OPUS, None),
        ({}, "claude-opus-4-5", None),
        ({}, "global.anthropic.claude-haiku-4-5-20251101-v1:0", None),
        ({"model": "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"}, SONNET, None),
        ({"model": f"arn:aws:bedrock:us-east-1:1:inference-profile/{OPUS}"}, OPUS, None),
        ({"protocol": "mantle"}, SONNET, None),
    ],
)
def test_bedrock_calls_another_model(run, settings, model, called):
    found = warnings(run, bedrock(**settings) | models(m={"model": model}))
    assert f"Its chats will call {called}" in found if called else found == ""


@pytest.mark.parametrize(
    ("block", "url", "fix"),
    [
        ({}, "https://llm.example.com/v1", "Take /v1 off its end"),
        ({}, "https://llm.example.com/anthropic/v1/messages/", "Take /v1/messages off its end"),
        ({}, "https://api.anthropic.com/v1/", "on api.anthropic.com it must have no path"),
        ({}, "https://openrouter.ai/api/v1", "its path must be /api"),
        ({"type": "openai"}, "https://api.openai.com", "its path must be /v1"),
        ({"type": "openai-compat"}, "https://llm.example.com/v1/chat/completions", "Take /chat/completions off"),
        ({"type": "azure"}, "https://acme.openai.azure.com/", "its path must be /openai/v1"),
        ({"type": "google"}, "https://generativelanguage.googleapis.com/v1beta", "must be /v1beta/openai"),
        ({"type": "openrouter"}, "https://openrouter.ai", "its path must be /api/v1"),
        ({"type": "vercel"}, "https://ai-gateway.vercel.sh", "its path must be /v1"),
        ({"type": "azure"}, "https://llm.example.com/openai/v1?api-version=preview", "drops the query"),
        ({"type": "bedrock", "settings": MANTLE}, "https://bedrock-mantle.us-east-1.api.aws", "must be /anthropic"),
        ({"type": "bedrock", "settings": MANTLE}, "https://bedrock-runtime.us-east-1.amazonaws.com", "other protocol"),
        (bedrock()["providers"]["claude"], "https://llm.example.com/bedrock", "Remove the path"),
        ({}, "https://coder.example.com/api/v2/aibridge/anthropic", "this deployment's own AI Gateway"),
        ({"type": "openai"}, "https://coder.example.com/api/v2/ai-gateway/openai/v1", "own AI Gateway"),
        ({}, "https://elsewhere.example.com/api/v2/aibridge/anthropic", ""),
        ({}, "https://api.anthropic.com/", ""),
        ({}, "https://llm.example.com/v1/acme/anthropic", ""),
        ({"type": "openai"}, "https://api.openai.com/v1/", ""),
        ({"type": "openai-compat"}, "https://llm.example.com", ""),
        ({"type": "bedrock", "settings": MANTLE}, "https://bedrock-mantle.us-east-1.api.aws/anthropic", ""),
    ],
)
def test_a_base_url_that_coder_extends_wrongly(run, block, url, fix):
    found = warnings(run, {"url": "https://coder.example.com"} | providers(p=block | {"base_url": url}))
    assert fix in found if fix else found == ""


def test_the_own_gateway_without_a_pinned_url(coder, run):
    file = providers(p={"base_url": f"{coder.url}/api/v2/aibridge/anthropic"})
    assert "If it is this deployment's" in warnings(run, file)
    assert "this deployment's own AI Gateway" in said(run("plan"))


@pytest.mark.parametrize(
    ("provider", "model", "warning"),
    [
        ({"enabled": False}, {}, "provider, claude, is disabled, so Coder refuses new chats"),
        ({}, {"enabled": False}, "That model is disabled, so Coder refuses new chats"),
        ({"api_keys": []}, {}, "provider, claude, has no key"),
    ],
)
def test_a_default_model_that_cannot_chat(run, provider, model, warning):
    good = providers(claude={}, other={}) | models("b", a={}, b={"provider": "other"})
    bad = providers(claude=provider, other={}) | models("a", a=model, b={"provider": "other"})
    assert warnings(run, good) == ""
    assert warning in warnings(run, bad)
    assert offline(run, good, bad).count(warning) == 1

    good["organizations"]["default"]["default_model"] = "a"  # the default stays, and what it relies on changes
    assert offline(run, good, bad).count(warning) == 1


def test_only_the_server_may_show_that_a_default_model_cannot_chat(coder, run):
    coder.add_provider("keyed", api_keys=["sk-0123456789"])
    coder.add_provider("claude")
    coder.add_model("b", "keyed")
    coder.add_model("a")
    file = models("a", a={}, b={"provider": "keyed"})
    assert warnings(run, file) == ""
    assert "has no key" in said(run("plan"))
    coder.edit_provider("claude", enabled=False)
    assert "provider, claude, is disabled" in said(run("plan"))

    write_data(
        providers(claude={}, keyed={}, new={}) | models("c", a={}, b={"provider": "keyed"}, c={"provider": "new"})
    )
    assert "provider, new, has no key" in said(run("plan"))


def test_a_providers_change_reaches_its_models(run):
    model = models(m={"model": OPUS})
    assert f"models.m: Its chats will call {SONNET}" in offline(run, bedrock() | model, bedrock(model=SONNET) | model)
    wrong = models(m={"model": SONNET})
    assert "will call" not in offline(run, bedrock() | wrong, bedrock(region="us-east-2") | wrong)


def test_options_for_another_type_of_provider(run):
    config = {"provider_options": {"openai": {"store": False}}, "openai_config": {"use_responses_api": True}}
    file = providers(claude={}) | models(m={"model_config": config})
    for found in (warnings(run, file), offline(run, providers(claude={}) | models(m={}), file)):
        assert "provider_options.openai is not meant for a provider of type anthropic" in found
        assert "openai_config is not meant" in found


def test_oauth_endpoints_stay_on_the_old_host(start, run):
    before, moved = servers(wiki={"auth_type": "oauth2"}), {"url": "https://new.example.com/mcp"}
    after = servers(wiki={"auth_type": "oauth2"} | moved)
    kept = "keeps the sign-in and token URLs that it discovered for https://wiki.example.com"
    assert kept in offline(run, before, after)
    row = start().add_server("wiki", auth_type="oauth2")
    assert f"{kept}. Give" in said(run("plan"))

    client = {name: row[name] for name in ("auth_type", "oauth2_client_id", "oauth2_auth_url", "oauth2_token_url")}
    write_data(servers(wiki=client | moved))
    assert "`oauth2_auth_url` and `oauth2_token_url` will still be on https://wiki.example.com" in said(run("plan"))
    write_data(servers(wiki={"auth_type": "oauth2", "url": "https://wiki.example.com/v2"}))
    assert kept not in said(run("plan"))


def templates(**blocks):
    return {"organizations": {"default": {"templates": blocks}}}


PROMPT = {"system_prompt": {"text": "Call wiki__search, then use the docker template. See jira-cloud."}}


@pytest.mark.parametrize(
    ("after", "warning"),
    [
        (servers(jira={}), "It is deleted, and system_prompt still names wiki."),
        (servers(jira={}, wiki={"enabled": False}), "It is disabled, and system_prompt still names wiki."),
        (servers(jira={}, docs={"previously": "wiki"}), "It is renamed, and system_prompt still names wiki."),
        (templates(docker={"agents_allowed": False}), "It is blocked, and system_prompt still names docker."),
        (servers(wiki={}), ""),
    ],
)
def test_a_prompt_names_what_goes_away(run, after, warning):
    before = PROMPT | combined(servers(wiki={}, jira={}), templates(docker={"agents_allowed": True}))
    found = offline(run, before, PROMPT | combined(before, after))
    assert warning in found if warning else "still names" not in found


def test_only_the_server_shows_which_templates_a_wildcard_blocks(coder, run):
    blocks = {"payments-python": {"agents_allowed": True}, "*": {"agents_allowed": False}}
    assert warnings(run, PROMPT | templates(**blocks)) == ""
    assert "It is blocked, and system_prompt still names docker." in said(run("plan"))
