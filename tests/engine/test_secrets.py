"""What counts as a secret, and what does not."""

import random
import string
from pathlib import Path

import pytest

from reconciler.base.secret_forms import is_token_like
from tests.support import keyed, providers, servers, write_data

TOKEN = "Zk8q3LmN0pXr7TbV2cYw"


@pytest.mark.parametrize("alphabet", ["0123456789abcdef", string.ascii_letters + string.digits + "-_", string.digits])
def test_drawn_tokens_are_recognised(alphabet):
    draw = random.Random(1)
    tokens = ["".join(draw.choices(alphabet, k=draw.randint(32, 64))) for _ in range(2000)]
    assert [token for token in tokens if not is_token_like(token)] == []


@pytest.mark.parametrize(
    "text",
    [
        "repos,issues,pull_requests",
        "2025-04-01-preview",
        "Meta-Llama-3.1-70B-Instruct",
        "claude-sonnet-4-5-20250929-v1",
        "oauth-authorization-server",
        "streamGenerateContent",
        "contoso.onmicrosoft.com",
    ],
)
def test_words_dates_and_model_names_are_not(text):
    assert not is_token_like(text)


@pytest.mark.parametrize(
    ("live", "shown", "imported"),
    [
        ("/mcp?read_only=true&toolsets=repos,issues&flag", None, None),
        (f"/s/{TOKEN}/mcp", "/s/***/mcp", "/s/${RECONCILER_WIKI_URL_PATH}/mcp"),
        (f"/?id={TOKEN}&v=2", "/?id=***&v=2", "/?id=${RECONCILER_WIKI_URL_ID}&v=2"),
        ("/?api_key=abc", "/?api_key=***", "/?api_key=${RECONCILER_WIKI_URL_API_KEY}"),
        (f"/?{TOKEN}", "/?***", "/?${RECONCILER_WIKI_URL_QUERY}"),
        (f"/?{TOKEN}=", "/?***", "/?${RECONCILER_WIKI_URL_QUERY}"),
        ("/#token=abc", "/#token=***", "/#token=${RECONCILER_WIKI_URL_TOKEN}"),
    ],
)
def test_only_credentials_in_a_url_are_masked_and_imported_as_variables(start, run, live, shown, imported):
    host = "https://wiki.example.com"
    start().add_server("wiki", url=host + live)
    write_data(servers(wiki={"url": f"{host}/other"}), "other.yaml")
    assert f"url: {host}{shown or live} -> " in run("plan", "-c", "other.yaml").stdout
    run("import")
    assert f"{host}{imported or live}" in Path("coder-agents.yaml").read_text()
    assert run("plan").stdout.endswith("No changes.\n")


def test_a_token_typed_into_a_path_still_loads_and_applies(start, run):
    coder = start()
    write_data(servers(wiki={"url": f"https://wiki.example.com/s/{TOKEN}/mcp"}))
    run("apply", "--auto-approve")
    assert TOKEN in coder.servers()["wiki"]["url"]


@pytest.mark.parametrize(
    "url",
    [
        "localhost:8080/mcp",
        "urn:wiki",
        "file:///srv/mcp",
        "mcp:${HOST}/x",
        "ftp://wiki.example.com/mcp",
        "https://wiki.example.com/a b\\c",
        "https://a$$b.example.com/${RECONCILER_X}/$$/$RECONCILER_X$",
        "me:password@localhost/mcp?token=abc",
        "https://wiki.example.com/#a=b?token=c",
    ],
)
def test_whatever_url_coder_holds_an_import_loads_and_plans_empty(coder, run, url):
    coder.add_server("wiki")
    coder.edit_server("wiki", url=url)
    run("import", "--target", "organizations.default.mcp_servers")
    assert "password" not in Path("coder-agents.yaml").read_text()
    assert run("plan").stdout.endswith("No changes.\n")


def test_a_malformed_url_is_never_written(start, run):
    coder = start()
    write_data(servers(wiki={"url": "wiki.example.com/mcp"}))
    assert "is not a whole URL" in run("apply", "--auto-approve", code=1).stderr
    assert coder.writes == []


def test_an_unused_variable_that_is_no_key_hides_nothing(start, run):
    start().set_prompt("Deploy to eu-west-1.")
    write_data({"system_prompt": {"text": "Deploy."}})
    assert "Deploy to eu-west-1." in run("plan", env={"RECONCILER_REGION": "eu-west-1"}).stdout


def test_a_dummy_key_that_the_file_spells_out_hides_nothing(start, run):
    start()
    write_data(servers(**{"lm-studio": {"url": "https://example.com/?k=${RECONCILER_KEY}"}}))
    assert "mcp_servers.lm-studio" in run("plan", env={"RECONCILER_KEY": "lm-studio"}).stdout


def test_a_key_is_recognised_by_its_form_where_no_variable_is_set(start, run):
    start().add_server("wiki", description=f"Use sk-ant-{TOKEN * 2}, or https://example.com/?token={TOKEN}.")
    write_data(servers(wiki={}))
    assert "Use ***, or https://example.com/?token=***." in run("drift", code=2).stdout


@pytest.mark.parametrize(
    "reference",
    [
        "op://vault/item/key",
        '"op://vault/item/key"',
        "vault:secret/data/llm#key",
        "ref+awssecrets://llm/key",
        "arn:aws:secretsmanager:eu-west-1:123456789012:secret:llm",
        "{{resolve:secretsmanager:llm}}",
        "${{ secrets.LLM_KEY }}",
    ],
)
def test_an_unresolved_reference_is_refused_before_any_write_and_a_plan_works(start, run, reference):
    coder, env = start(), {"RECONCILER_KEY": reference}
    write_data({"system_prompt": {"text": "Hello."}} | providers(claude={"api_keys": ["${RECONCILER_KEY}"]}))
    run("plan", "--out", "saved.json", env=env)
    for arguments in (["--auto-approve"], ["saved.json"]):
        assert "RECONCILER_KEY holds a reference to" in run("apply", *arguments, env=env, code=1).stderr
    assert coder.writes == []


def test_an_unresolved_reference_never_passes_for_an_unchanged_secret(start, run):
    start()
    write_data(servers(wiki=keyed()))
    run("apply", "--auto-approve", env={"RECONCILER_KEY": "a-real-key"})
    env = {"RECONCILER_KEY": "op://vault/item/key"}
    assert run("plan", env=env).stdout.endswith("No changes.\n")
    assert "that was not resolved" in run("apply", "--auto-approve", env=env, code=1).stderr


@pytest.mark.parametrize("query", ["project_key=ENG", "auth=oauth", "country_code=US", "max_tokens=4096"])
def test_a_word_or_number_is_a_setting_and_its_edit_is_drift(start, run, query):
    coder, url = start(), f"https://docs.example.com/mcp?{query}"
    coder.add_server("docs", url=url)
    run("import")
    assert url in Path("coder-agents.yaml").read_text()
    coder.edit_server("docs", url=url[:-1])
    assert url[:-1] + " " in run("drift", code=2).output.replace('"', " ").replace("\n", " ")


@pytest.mark.parametrize("query", ["password=hunter", "key=abc", "api_key=abc", "token=1234", "project_key=a1b2"])
def test_a_word_under_a_credentials_name_is_still_refused(run, query):
    write_data(servers(docs={"url": f"https://docs.example.com/mcp?{query}"}))
    assert "a secret is typed into the file" in run("validate", code=1).output


@pytest.mark.parametrize(("parameter", "shown"), [("team", "payments"), ("password", "***")])
def test_a_word_in_a_urls_variable_is_secret_only_in_a_credentials_place(start, run, parameter, shown):
    start().set_prompt("Ask the payments team.")
    url = f"https://docs.example.com/mcp?{parameter}=${{RECONCILER_WORD}}"
    write_data(servers(docs={"url": url}) | {"system_prompt": {"text": "Hello."}})
    assert f"Ask the {shown} team." in run("plan", env={"RECONCILER_WORD": "payments"}, code=None).output
