"""A secret in every place that one can live, and a search of everything printed or written."""

import re
from pathlib import Path

import pytest

from reconciler.kinds.providers.kind import Providers
from reconciler.sandbox import Fault
from tests.dashboard import SKILLS
from tests.readable import differences, readable_state
from tests.support import combined, commit, edit, example, keyed, models, providers, servers, undo_command, write_data

FORMATS = ("text", "markdown", "json")
IN_URLS = """\
      linked:
        url: https://me:${RECONCILER_PASSWORD}@linked.example.com/${RECONCILER_PATH}/mcp?key=${RECONCILER_QUERY}
        auth_type: oauth2
        oauth2_client_id: ${RECONCILER_CLIENT}
        oauth2_auth_url: https://linked.example.com/authorize?tenant=${RECONCILER_TENANT}
        oauth2_token_url: https://linked.example.com/${RECONCILER_PATH}/token
"""


def test_no_secret_is_printed_or_saved(start, run, monkeypatch):
    coder, printed = start(), []
    names = [*example("every-kind"), *re.findall(r"RECONCILER_\w+", IN_URLS)]
    edit("    mcp_servers:\n", f"    mcp_servers:\n{IN_URLS}")
    edit("base_url: https://api.anthropic.com", "base_url: https://api.anthropic.com/${RECONCILER_PATH}")
    commit()
    monkeypatch.setenv("CODER_HEADER", "X-Proxy=canary-in-a-header")
    coder.add_server(
        "by-hand", url="https://canary-user:canary-pw@hand.example.com/mcp?token=canary-query&canary-b4Re9xQ2mZ7k"
    )
    coder.add_server("docs", url="https://docs.example.com/mcp?token=canary-replaced")
    coder.add_provider(
        "by-hand", base_url="https://llm.example.com?key=canary-base", api_keys=["canary-key-by-hand-canary"]
    )

    def secrets(generation):
        return {name: f'canary-{generation}<"{index}-x7Kq2Lp9Zr4T-canary' for index, name in enumerate(names)} | {
            name: f"canary-{generation}-{name[11:]}-x7Kq2Lp9Zr4T" for name in re.findall(r"RECONCILER_\w+", IN_URLS)
        }

    def do(*arguments, env):
        result = run(*arguments, "--verbose", env=env, code=None, input="yes\n")
        printed.append(result.output)
        return result

    for generation in ("old", "new"):
        env = secrets(generation)
        for skip in (0, 12, 3, 2, 1):
            coder.box.inject(Fault(writes=True, skip=skip, times=None, echo=True))
            do("apply", "--rotate", "*", env=env)
            coder.box.clear_faults()
        for format_ in FORMATS:
            for variables in (env, {}):
                do("plan", "--format", format_, "--out", f"{generation}-{format_}-{len(variables)}.plan", env=variables)
                do("drift", "--format", format_, env=variables)
                do("plan", "--format", format_, "--base", "HEAD", env=variables)
            assert do("apply", "--format", format_, env=env).exit_code == 0
    assert do("import", "--out", "imported", env=env).exit_code == 0
    printed.append(run("render", env=env).output)
    destroyed = do("destroy", env={})
    assert do(*undo_command(destroyed), env=env).exit_code == 0

    def crash(self, live, section):
        raise ValueError(env, coder.tokens["owner"], coder.servers())

    monkeypatch.setattr(Providers, "read", crash)
    assert "unexpected ValueError" in do("plan", env=env).stderr

    assert "canary-new" in coder.servers()["linked"]["url"]
    assert "***" in "".join(printed)
    written = [path.read_text() for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts]
    for text in printed + written:
        assert re.findall(r".*(?:cana|nary).*", text.replace("test_canary.py", "")) == []
        assert coder.tokens["owner"] not in text


def paste_everywhere(coder, secret):
    """Into every text that the dashboard lets one type, names and nested keys too."""
    text, url = f"Use {secret} here", f"https://pasted.example.com/{secret}?note={secret}"
    coder.set_prompt(f"{'A long line. ' * 11}{secret}")  # a diff cuts it in the middle
    coder.call("PUT", coder.config_path("plan-mode-instructions"), {"plan_mode_instructions": text})
    coder.call("POST", SKILLS, {"content": f"---\nname: notes\ndescription: {text}\n---\n{text}\n"})
    coder.call("PATCH", f"/api/v2/templates/{coder.templates()['docker']['id']}", {"description": text})
    nested = {"provider_options": {"openrouter": {"extra_body": {secret: [{"key": text}]}}}}
    oauth = {"oauth2_client_id": secret, "oauth2_auth_url": url, "oauth2_token_url": url, "oauth2_scopes": text}
    for name in ("declared", "undeclared"):
        coder.add_provider(name, display_name=text, icon=text, base_url=url)
        coder.add_model(name, name, display_name=text, model_config=nested)
        coder.add_server(name, url=url, display_name=text, description=text, icon_url=url, tool_deny_list=[secret])
        coder.add_server(f"{name}-oauth", auth_type="oauth2", **oauth)
        coder.add_server(f"{name}-key", auth_type="api_key", api_key_header=secret, api_key_value="stored")
    coder.edit_model(coder.add_model(secret, "declared")["model"], is_default=True)
    coder.add_server(secret, url=f"https://{secret}.example.com")


@pytest.mark.parametrize("pasted", ["token", "RECONCILER_PROVIDER_KEY", "RECONCILER_KEY", "RECONCILER_IN_URL"])
def test_a_secret_pasted_anywhere_reaches_no_output_and_no_file(coder, run, monkeypatch, tmp_path, pasted):
    names = ("RECONCILER_PROVIDER_KEY", "RECONCILER_KEY", "RECONCILER_IN_URL")
    env = {name: f"Qx{index}Zk8q3LmN0pXr7TbV2cYw" for index, name in enumerate(names)}
    secret, printed = env.get(pasted, coder.tokens["owner"]), []
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    paste_everywhere(coder, secret)
    before = readable_state(coder)
    declared = {"declared": {"url": "https://example.com/${RECONCILER_IN_URL}"}, "declared-oauth": {}}
    write_data(
        {"system_prompt": {"text": "Hello."}, "plan_mode_instructions": {"text": "Plan."}}
        | {"personal_skills": {"notes": {"text": "---\nname: notes\n---\nNotes.\n"}}}
        | providers(declared={"api_keys": ["${RECONCILER_PROVIDER_KEY}"]})
        | combined(
            models("declared", declared={"provider": "declared", "display_name": "Declared"}),
            servers(**declared, **{"declared-key": keyed()}),
            {"organizations": {"default": {"templates": {"docker": {"description": "Docker."}}}}},
        )
    )
    commit()

    def do(*arguments, code=0):
        printed.append((result := run(*arguments, env=env, code=code, input="yes\n")).output)
        return result

    for format_ in FORMATS:
        do("plan", "--format", format_, "--base", "HEAD")
        do("drift", "--format", format_, code=2)
    do("plan", "--out", "saved.plan", "--target", "system_prompt", "--target", "providers.declared")
    assert "would hold a secret" in do("plan", "--out", "named.plan", code=1).stderr
    do("import", "--out", "imported", "--target", "*", "--target", "personal_skills")
    do("plan", "-c", "imported/coder-agents.yaml")
    applied = do("apply", "--verbose")
    for format_ in FORMATS:
        do("plan", *undo_command(applied)[1:], "--format", format_)
    do(*undo_command(applied), code=2)  # nobody has the key of the deleted server
    assert differences(before, readable_state(coder)) == {"organizations.default.mcp_servers.undeclared-key": None}
    do("import", "--update", code=2)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    do("preview")

    written = [path.read_text() for path in tmp_path.rglob("*") if path.is_file() and ".git" not in path.parts]
    for text in printed + written:
        assert re.findall(f"(?i).*(?:{secret[:10]}|{secret[-10:]}).*", text) == []


def test_a_secret_of_one_letter_leaves_other_text_intact(start, run):
    coder = start()
    write_data(providers(claude={"api_keys": ["${RECONCILER_KEY}"]}) | servers(wiki=keyed()))
    assert (
        "Plan: 2 to add, 0 to change, 0 to delete."
        in run("apply", "--auto-approve", env={"RECONCILER_KEY": "a"}).stdout
    )
    coder.box.inject(Fault(writes=True, status=400, body={"message": "Rejected the value 'e' here."}))
    assert (
        "Rejected the value '***' here." in run("apply", "--auto-approve", env={"RECONCILER_KEY": "e"}, code=1).stderr
    )
    run("apply", "--auto-approve", env={"RECONCILER_KEY": "e"})
    assert (coder.box.provider_keys("claude"), coder.box.mcp_secrets("coder", "wiki")["api_key_value"]) == (
        ["e"],
        "Bearer e",
    )


@pytest.mark.parametrize(
    "file",
    [
        providers(claude={"api_keys": ["canary"]}),
        providers(claude={"api_keys": "canary"}),
        providers(claude={"api_key": "canary"}),
        providers(claude={"api_keys": ["${canary}"]}),
        providers(aws={"type": "bedrock", "settings": {"access_key_secret": "canary"}}),
        servers(wiki=keyed() | {"api_key_value": "Bearer canary"}),
        servers(wiki={"auth_type": "custom_headers", "custom_headers": {"X-Api-Key": "canary"}}),
        servers(wiki={"auth_type": "custom_headers", "custom_headers": {"X-Other": "Bearer canary"}}),
        servers(wiki={"url": "https://me:canary@wiki.example.com"}),
        servers(wiki={"url": "https://wiki.example.com?access_token=canary"}),
        {"url": "https://me:canary@coder.example.com"},
    ],
)
def test_a_typed_secret_is_refused_without_being_repeated(run, file):
    write_data(file)
    assert "canary" not in run("validate", code=1).output


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (keyed("GITHUB_TOKEN"), "only variables that start with RECONCILER_"),
        ({"url": "https://${RECONCILER_KEY}.example.com"}, "cannot stand in a URL's host"),
        ({"url": "https://example.com${RECONCILER_KEY}"}, "cannot stand in a URL's host"),
        ({"url": "${RECONCILER_KEY}"}, "cannot stand in a URL's host"),
        ({"url": "https://${RECONCILER_KEY}@example.com"}, "would change the URL's host"),
    ],
)
def test_a_variable_cannot_reach_other_credentials_or_choose_a_host(start, run, block, message):
    coder = start()
    write_data(servers(wiki=block))
    assert message in run("apply", "--auto-approve", env={"RECONCILER_KEY": "evil.example.net/"}, code=1).stderr
    assert coder.writes == []


def test_a_variable_is_not_read_anywhere_else(start, run):
    coder = start()
    write_data({"system_prompt": {"text": "${RECONCILER_KEY} $$"}} | servers(wiki={"description": "${RECONCILER_KEY}"}))
    assert "variables work only in secrets" in run("apply", "--auto-approve", env={"RECONCILER_KEY": "canary"}).stdout
    assert (coder.prompt()["system_prompt"], coder.servers()["wiki"]["description"]) == (
        "${RECONCILER_KEY} $$",
        "${RECONCILER_KEY}",
    )


def test_a_secret_pasted_into_the_dashboard_is_not_printed(start, run):
    start().add_server("wiki", description="Use canary-of-some-length to sign in")
    write_data(servers(wiki={}))
    assert "Use *** to sign in" in run("drift", env={"RECONCILER_KEY": "canary-of-some-length"}, code=2).stdout
