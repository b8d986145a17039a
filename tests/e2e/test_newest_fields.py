"""What came after Coder 2.37: each through plan, apply, import, drift, undo and destroy."""

from pathlib import Path

import pytest
import yaml

from tests.support import actions, combined, edit, models, providers, servers, undo_command, write, write_data

ENV = {"RECONCILER_KEY": "sk-ant-0123456789abcdefghij"}
DEFAULT = "organizations.default"
WIKI = f"{DEFAULT}.mcp_servers.wiki"
OVERRIDES = "/api/v2/organizations/default/chats/model-overrides"
PLATFORM = {"region": "us-east-1", "workspace_id": "wrkspc_1"}
CLIENT = {
    "oauth2_client_id": "ours",
    "oauth2_auth_url": "https://id.example.com/a",
    "oauth2_token_url": "https://id.example.com/t",
}
SIGNED = {"signing_secret": "${RECONCILER_KEY}", "forward_coder_headers": True}
PRO = {"openai_config": {"reasoning_model": True}, "provider_options": {"openai": {"reasoning_mode": "pro"}}}
DESKTOP = {"organizations": {"default": {"model_overrides": {"computer_use": {"model": "big"}}}}}


def apply(run, *more):
    return run("apply", *more, input="yes\n", env=ENV)


def undo(run, applied):
    run(*undo_command(applied), "--auto-approve", env=ENV)


def imported(run, folder="imported"):
    run("import", "--out", folder)
    assert actions(run("plan", "-c", f"{folder}/coder-agents.yaml", "--format", "json")) == {}
    return yaml.safe_load(Path(folder, "coder-agents.yaml").read_text())


def drift(run):
    return actions(run("drift", "--format", "json", code=None))


def test_claude_platform(start, run):
    coder = start()
    write_data(providers(aws={"settings": PLATFORM, "api_keys": ["${RECONCILER_KEY}"]}))
    apply(run)
    stored = {"_type": "claude_platform_aws", "_version": 1, **PLATFORM}
    assert coder.providers()["aws"]["settings"] == stored
    assert coder.box.provider_keys("aws") == [*ENV.values()]
    block = imported(run)["providers"]["aws"]
    assert (block["type"], block["settings"], len(block["api_keys"])) == ("anthropic", PLATFORM, 1)

    edit("wrkspc_1", "wrkspc_2")
    applied = apply(run)
    assert coder.providers()["aws"]["settings"] == stored | {"workspace_id": "wrkspc_2"}
    undo(run, applied)
    assert coder.providers()["aws"]["settings"] == stored
    assert drift(run) == {"providers.aws": "update"}
    run("import", "--update")
    assert drift(run) == {}

    write_data(providers(aws={"settings": PLATFORM, "api_keys": []}))
    assert "signs its requests with the server's own AWS identity" in run("plan").stdout
    run("destroy", "--auto-approve")
    assert coder.providers() == {}


def test_a_plain_provider_becomes_claude_platform_for_good(start, run):
    start().add_provider("aws")
    write_data(providers(aws={"settings": PLATFORM}))
    assert "Coder cannot take `settings` off a provider" in apply(run).stdout
    write_data(providers(aws={}))
    assert "It is Claude Platform for AWS. Declare" in run("drift").output


@pytest.mark.parametrize(
    ("block", "error"),
    [
        ({"type": "bedrock", "settings": PLATFORM}, "whose type is anthropic"),
        ({"settings": PLATFORM | {"role_arn": "x"}}, "`settings.role_arn` is for Bedrock"),
        ({"settings": {"workspace_id": "w"}}, "needs `settings.region`"),
        ({"settings": {"claude_platform_aws": PLATFORM}}, "directly under `settings`"),
    ],
)
def test_claude_platform_mistakes(run, block, error):
    write_data(providers(aws=block))
    assert error in run("validate", code=1).stderr


def test_computer_use(start, run):
    coder = start("main")
    file = providers(claude={}) | combined(models("big", big={}, small={}), DESKTOP)
    write_data(file)
    apply(run)

    def pinned():
        names = {row["id"]: name for name, row in coder.models().items()}
        return {row["context"]: names[row["model_config_id"]] for row in coder.call("GET", OVERRIDES)["overrides"]}

    assert pinned() == {"computer_use": "big"}
    everything = imported(run)
    assert everything["organizations"]["default"]["model_overrides"]["computer_use"] == {"model": "big"}
    assert "computer_use_provider" not in everything["settings"]

    file["organizations"]["default"]["model_overrides"] = {"computer_use": {"model": "small"}}
    write_data(file)
    applied = apply(run)
    assert pinned() == {"computer_use": "small"}
    undo(run, applied)
    assert drift(run) == {f"{DEFAULT}.model_overrides.computer_use": "update"}

    write_data(models("small", small={}), "without.yaml")
    assert "model_overrides.computer_use would still use it" in run("plan", "-c", "without.yaml", code=1).stderr
    run("destroy", "--auto-approve")
    assert pinned() == {}


def test_signing_secret(start, run):
    coder = start("main")
    write_data(servers(wiki={"forward_coder_headers": True}))
    apply(run)
    write_data(servers(wiki=SIGNED))
    applied = apply(run)
    assert coder.box.mcp_secrets("coder", "wiki")["signing_secret"] == ENV["RECONCILER_KEY"]
    assert ENV["RECONCILER_KEY"] not in applied.output
    assert drift(run) == {}
    block = imported(run)["organizations"]["default"]["mcp_servers"]["wiki"]
    assert block["signing_secret"] == "${RECONCILER_WIKI_SIGNING_SECRET}"

    undo(run, applied)
    assert coder.servers()["wiki"]["has_signing_secret"] is False
    assert drift(run) == {WIKI: "update"}
    run("destroy", "--auto-approve")
    apply(run)  # with no server to tell by
    assert coder.servers()["wiki"]["has_signing_secret"] is True

    write_data(servers(wiki={"signing_secret": "${RECONCILER_KEY}"}))
    assert "only with `forward_coder_headers: true`" in run("validate").stderr


def test_oauth2_resource(start, run):
    coder = start("main")
    write_data(servers(wiki={"auth_type": "oauth2", **CLIENT}))
    apply(run)
    write_data(servers(wiki={"auth_type": "oauth2", "oauth2_resource": "urn:example:wiki", **CLIENT}))
    applied = apply(run)
    assert "Every user must sign in" in applied.stdout
    assert coder.servers()["wiki"]["oauth2_resource"] == "urn:example:wiki"
    assert imported(run)["organizations"]["default"]["mcp_servers"]["wiki"]["oauth2_resource"] == "urn:example:wiki"
    undo(run, applied)
    assert "oauth2_resource" not in coder.servers()["wiki"]
    assert drift(run) == {WIKI: "update"}


def test_a_client_that_coder_registered(start, run):
    coder = start("main")
    write_data(servers(wiki={}))
    apply(run)
    write_data(servers(wiki={"auth_type": "oauth2", "oauth2_scopes": "read"}))
    assert "register a client" in apply(run).stdout
    first = coder.servers()["wiki"]
    assert first["oauth2_client_registration"] == "dynamic"
    block = imported(run)["organizations"]["default"]["mcp_servers"]["wiki"]
    assert block.keys().isdisjoint([*CLIENT, "oauth2_client_secret"])

    edit("wiki.example.com", "moved.example.com")
    applied = apply(run)
    moved = coder.servers()["wiki"]
    assert (moved["oauth2_token_url"], moved["oauth2_scopes"]) == ("https://moved.example.com/oauth/token", "read")
    assert "Coder keeps the sign-in" not in applied.stdout
    assert drift(run) == {}
    undo(run, applied)
    changed = {name for name, value in coder.servers()["wiki"].items() if first[name] != value}
    assert changed == {"oauth2_client_id", "updated_at"}

    for file in (servers(wiki={}), servers()):
        write_data(file)
        undo(run, apply(run))
        again = coder.servers()["wiki"]
        assert (again["oauth2_client_registration"], again["oauth2_scopes"]) == ("dynamic", "read")

    write_data(servers(wiki={"auth_type": "oauth2", **CLIENT}))
    assert "takes the place of the one that Coder registered" in apply(run).stdout
    assert (CLIENT | {"oauth2_client_registration": "manual"}).items() <= coder.servers()["wiki"].items()


def test_an_older_import_keeps_its_client_when_the_url_moves(start, run):
    coder = start("main")
    row = coder.add_server("wiki", auth_type="oauth2")
    client = {name: row[name] for name in (*CLIENT, "oauth2_scopes", "oauth2_revocation_url")}
    write_data(servers(wiki={"auth_type": "oauth2", "url": "https://wiki.example.com/v2", **client}))
    apply(run)
    assert client.items() <= coder.servers()["wiki"].items()


def test_reasoning_options(start, run):
    coder = start()
    gpt = providers(claude={"type": "openai"})
    write_data(gpt | models(big={}))
    apply(run)
    write_data(gpt | models(big={"model_config": PRO}))
    applied = apply(run)
    assert coder.models()["big"]["model_config"] == PRO
    assert imported(run)["organizations"]["default"]["models"]["big"]["model_config"] == PRO
    undo(run, applied)
    assert "model_config" not in coder.models()["big"]
    assert drift(run) == {f"{DEFAULT}.models.big": "update"}

    write_data(gpt | models(big={"model_config": PRO | {"openai_config": {"use_responses_api": False}}}))
    assert "cannot go with anything false" in run("validate", code=1).stderr


GPT = providers(claude={"type": "openai"})
RESOURCE = {"auth_type": "oauth2", "oauth2_resource": "urn:a:b", **CLIENT}


@pytest.mark.parametrize(
    ("version", "options", "file", "error"),
    [
        ("2.37", {}, providers(aws={"settings": PLATFORM}), "Claude Platform for AWS needs Coder 2.38 or later"),
        ("2.37", {}, GPT | models(big={"model_config": PRO}), "reasoning_mode` needs Coder 2.38 or later"),
        ("2.39", {}, providers(claude={}) | models(big={"model_config": PRO}), "only on a provider of type openai"),
        ("2.36", {}, GPT | combined(models(big={}), DESKTOP), "use `settings.computer_use_provider`"),
        ("2.39", {}, GPT | combined(models(big={}), DESKTOP), "use `settings.computer_use_provider`"),
        ("main", {"experiments": ()}, GPT | combined(models(big={}), DESKTOP), "chat-virtual-desktop"),
        ("main", {}, providers(claude={"type": "google"}) | combined(models(big={}), DESKTOP), "anthropic or openai"),
        ("main", {}, {"settings": {"computer_use_provider": "openai"}}, "`model_overrides.computer_use`"),
        ("2.36", {}, servers(wiki=SIGNED), "`signing_secret` needs a newer Coder"),
        ("2.39", {}, servers(wiki=SIGNED), "may drop `signing_secret`"),
        ("2.37", {}, servers(wiki=RESOURCE), "`oauth2_resource` needs a newer Coder"),
        ("main", {}, servers(wiki=RESOURCE | {"oauth2_resource": "https://a.example.com#b"}), "takes no fragment"),
    ],
)
def test_refused_before_any_write(start, run, version, options, file, error):
    coder = start(version, **options)
    write_data({"system_prompt": {"text": "First"}} | file)
    assert error in run("apply", "--auto-approve", env=ENV, code=1).stderr
    assert coder.writes == []


def test_an_existing_server_shows_what_would_be_dropped(coder, run):
    coder.add_server("wiki")
    write_data(servers(wiki=SIGNED))
    assert "would drop it" in run("apply", input="yes\n", env=ENV, code=1).stderr
    write_data(servers(wiki={"signing_secret": ""}, other=RESOURCE | {"oauth2_resource": ""}))
    apply(run)
    assert drift(run) == {}
    write("organizations: {default: {model_overrides: {computer_use: {}}}}")
    assert "needs a newer Coder" in run("plan", code=1).stderr
