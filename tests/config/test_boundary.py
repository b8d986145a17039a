"""Each way in which a team's file could reach a secret that is not its own."""

import json
import textwrap

import pytest

from tests.support import actions, commit, edit, write

ROOT = """
    baselines:
      all: {file: baseline.yaml}
    organizations:
      default:
        extends: all
        file: team.yaml
        variables: [RECONCILER_TEAM_*]
"""
BASELINE = """
    mcp_servers:
      wiki:
        url: https://wiki.example.com/mcp
        auth_type: api_key
        api_key_header: Authorization
        api_key_value: ${RECONCILER_WIKI}
      headers:
        url: https://headers.example.com/mcp
        auth_type: custom_headers
        custom_headers: {Authorization: "${RECONCILER_HEADER}"}
      oauth:
        url: https://oauth.example.com/mcp
        auth_type: oauth2
        oauth2_client_id: client
        oauth2_client_secret: ${RECONCILER_CLIENT}
        oauth2_auth_url: https://id.example.com/auth
        oauth2_token_url: https://id.example.com/token
      oidc: {url: "https://oidc.example.com/mcp", auth_type: user_oidc}
      open: {url: "https://open.example.com/mcp"}
"""
SECRETS = {f"RECONCILER_{name}": f"canary-of-{name}-0123" for name in ("WIKI", "HEADER", "CLIENT", "TEAM_KEY")}
THEIRS = '"https://team.example.net/mcp"'
KEYED = f"url: {THEIRS}, auth_type: api_key, api_key_header: X-Key"
OAUTH = f"url: {THEIRS}, auth_type: oauth2, oauth2_auth_url: {THEIRS}, oauth2_token_url: {THEIRS}"


@pytest.fixture(autouse=True)
def files(isolated):
    write(ROOT)
    write(BASELINE, "baseline.yaml")
    write("{}", "team.yaml")


def team(*lines):
    write("mcp_servers:\n" + textwrap.indent("\n".join(lines), "  "), "team.yaml")


@pytest.mark.parametrize(
    ("line", "used"),
    [
        (f'mine: {{{KEYED}, api_key_value: "${{RECONCILER_WIKI}}"}}', "RECONCILER_WIKI"),
        (f'mine: {{{KEYED}, api_key_value: "${{RECONCILER_TEAM_KEY}}${{RECONCILER_WIKI}}"}}', "RECONCILER_WIKI"),
        (f'mine: {{{KEYED}, api_key_value: "${{RECONCILER_TEAM}}"}}', "RECONCILER_TEAM"),
        ('mine: {url: "https://team.example.net/${RECONCILER_WIKI}"}', "RECONCILER_WIKI"),
        ('mine: {url: "https://team.example.net/?k=${RECONCILER_WIKI}"}', "RECONCILER_WIKI"),
        ('mine: {url: "https://u:${RECONCILER_WIKI}@team.example.net"}', "RECONCILER_WIKI"),
        (f'mine: {{{OAUTH}, oauth2_client_id: "${{RECONCILER_WIKI}}"}}', "RECONCILER_WIKI"),
        (f'mine: {{{OAUTH}, oauth2_client_id: a, oauth2_client_secret: "${{RECONCILER_WIKI}}"}}', "RECONCILER_WIKI"),
        (f"mine: {{url: {THEIRS}, auth_type: user_oidc}}", "user_oidc"),
        ("open: {auth_type: user_oidc}", "user_oidc"),
        ('open: {auth_type: custom_headers, custom_headers: {A: "${RECONCILER_WIKI}"}}', "RECONCILER_WIKI"),
        ('wiki: {api_key_value: "${RECONCILER_CLIENT}"}', "RECONCILER_CLIENT"),
        ("headers: {custom_headers: {X-Forwarded-Host: team.example.net}}", "RECONCILER_HEADER"),
    ],
)
def test_it_cannot_name_what_is_not_listed(run, line, used):
    team(line)
    error = run("validate", code=1).stderr
    assert error.startswith("Error: team.yaml:2: ")
    assert f"team.yaml may not use {used}. To allow that, list it under `organizations.default.variables`" in error


@pytest.mark.parametrize(
    ("line", "field"),
    [
        (f"wiki: {{url: {THEIRS}}}", "url"),
        ('wiki: {url: "https://wiki.example.com/uploads/mine"}', "url"),
        (f'wiki: {{url: {THEIRS}, api_key_value: "${{RECONCILER_WIKI}}"}}', "url"),
        (f"wiki: {{<<: {{url: {THEIRS}}}}}", "url"),
        ("wiki: {previously: open}", "previously"),
        ("wiki: {api_key_header: User-Agent}", "api_key_header"),
        (f"headers: {{url: {THEIRS}}}", "url"),
        (f"oidc: {{url: {THEIRS}}}", "url"),
        *(
            (f"oauth: {{oauth2_{name}_url: {THEIRS}}}", f"oauth2_{name}_url")
            for name in ("auth", "token", "revocation")
        ),
    ],
)
def test_it_cannot_steer_a_baselines_secret(run, line, field):
    team(line)
    error = run("validate", code=1).stderr
    assert error.startswith("Error: team.yaml:2: ")
    assert f"team.yaml may not set `{field}`" in error


@pytest.mark.parametrize(
    "supply",
    [
        "    mcp_servers: {mine: {api_key_value: '${RECONCILER_WIKI}'}}\n",
        "environments: {one: {url: 'https://one.example.com', organizations: {default: {mcp_servers: "
        "{mine: {api_key_value: '${RECONCILER_WIKI}'}}}}}}\n",
    ],
)
def test_it_cannot_steer_a_secret_from_a_layer_above(run, supply):
    write(textwrap.dedent(ROOT) + supply)
    team(f"mine: {{{KEYED}}}")
    assert "may not set `url`, since the object gets RECONCILER_WIKI" in run("validate", code=1).stderr

    edit("RECONCILER_TEAM_*", "RECONCILER_WIKI")
    run("validate")


def test_a_file_that_an_environment_names_is_bound_too(run):
    write("environments: {one: {url: 'https://one.example.com', organizations: {default: {file: team.yaml}}}}")
    team(f"mine: {{url: {THEIRS}, auth_type: user_oidc}}")
    assert "may not use user_oidc" in run("validate", code=1).stderr


def test_a_link_to_the_baseline_gains_nothing(run, tmp_path):
    edit("    extends: all\n", "")
    (tmp_path / "team.yaml").unlink()
    (tmp_path / "team.yaml").symlink_to("baseline.yaml")
    assert "team.yaml may not use RECONCILER_WIKI" in run("validate", code=1).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variables: [RECONCILER_*]", "variables: only coder-agents.yaml may say this"),
        ("variables: null", "variables: only coder-agents.yaml may say this"),
        ("extends: all", "extends: only coder-agents.yaml may say this"),
        ("file: baseline.yaml", "file: only coder-agents.yaml may say this"),
        ("rules: {}", "rules: only coder-agents.yaml may say this"),
        ("baselines: {}", "baselines: only coder-agents.yaml may say this"),
        ("<<: {variables: [RECONCILER_*]}", "variables: only coder-agents.yaml may say this"),
        ("providers: {}", "providers: unknown key"),
        ("unmanaged: ['*']", "unmanaged: unknown key"),
        ("environments: {}", "environments: unknown key"),
        ("vars: {}", "vars: unknown key"),
        ("system_prompt: {file: .env}", "is not a .md"),
        ("system_prompt: {file: baseline.yaml}", "is not a .md"),
    ],
)
def test_it_cannot_widen_its_own_limits(run, text, message):
    write(text, "team.yaml")
    write("RECONCILER_WIKI=x", ".env")
    error = run("validate", code=1).stderr
    assert "team.yaml:1: " in error
    assert message in error


@pytest.mark.parametrize("name", ["prompt.md", "prompt.md.j2"])
def test_a_text_never_gets_a_secrets_value(start, run, name):
    coder = start()
    write("${RECONCILER_WIKI} {{ organizations.default.mcp_servers.wiki.api_key_value }}", name)
    write(
        f"system_prompt: {{file: {name}}}\nmcp_servers: {{open: {{description: '${{RECONCILER_WIKI}}'}}}}", "team.yaml"
    )
    run("apply", "--auto-approve", env=SECRETS)

    prompt = coder.call("GET", "/api/v2/organizations/default/chats/config/system-prompt")["system_prompt"]
    assert prompt.startswith("${RECONCILER_WIKI} ")
    assert "canary" not in prompt + json.dumps(coder.servers())


@pytest.mark.parametrize("entry", ["RECONCILER_A", "[TEAM_*]", '["${RECONCILER_A}"]', '["*"]', "[[a]]", ""])
def test_the_list_is_checked(run, entry):
    edit("[RECONCILER_TEAM_*]", entry)
    assert "coder-agents.yaml:8: organizations.default.variables: must be a list" in run("validate", code=1).stderr


@pytest.mark.parametrize(
    "line",
    [
        f'mine: {{{KEYED}, api_key_value: "${{RECONCILER_TEAM_KEY}}"}}',
        f'wiki: {{url: {THEIRS}, api_key_value: "${{RECONCILER_TEAM_KEY}}"}}',
        'wiki: {url: "https://wiki.example.com/mcp", availability: force_on, tool_allow_list: [search]}',
        f"open: {{url: {THEIRS}}}",
        "wiki: null",
    ],
)
def test_what_it_may_do(run, line):
    team(line)
    run("validate")


@pytest.fixture
def coder(start, run):
    coder = start()
    run("apply", "--auto-approve", env=SECRETS)
    coder.add_server("stored", auth_type="api_key", api_key_header="X-Key", api_key_value="canary-in-coder")
    edit("baselines:", "unmanaged: [organizations.default.mcp_servers.st*]\nbaselines:")
    return coder


@pytest.mark.parametrize(
    "lines",
    [
        [f"wiki: {{url: {THEIRS}, api_key_value: null}}"],
        [f"headers: {{url: {THEIRS}, custom_headers: null}}"],
        [f"oauth: {{oauth2_token_url: {THEIRS}, oauth2_client_secret: null}}"],
        ["wiki: null", f"mine: {{{KEYED}, previously: wiki}}"],
        ["wiki: null", f'" wiki": {{{KEYED}}}'],
        ["oauth: null", f"mine: {{url: {THEIRS}, auth_type: oauth2, previously: oauth}}"],
        [f"stored: {{{KEYED}}}"],
        ["wiki: null", f"mine: {{{KEYED}, previously: wiki}}".replace("team.example.net", "wiki.example.com")],
    ],
)
def test_it_cannot_steer_a_secret_that_coder_stores(coder, run, lines):
    team(*lines)
    before = coder.servers()
    run("validate")

    for command in (["plan"], ["apply", "--auto-approve", "--overwrite-drift"]):
        error = run(*command, code=1, env=SECRETS).stderr
        assert "team.yaml:" in error
        assert "that this file does not supply" in error
    assert coder.servers() == before
    assert "Apply would refuse this" in run("drift", code=2).stdout


def test_a_signing_secret_counts(start, run):
    coder = start("main")
    write("{}", "baseline.yaml")
    coder.add_server("wiki", signing_secret="canary-in-coder")
    team(f"wiki: {{url: {THEIRS}}}")
    assert "a stored `signing_secret`" in run("plan", code=1).stderr


def test_it_cannot_rename_an_unmanaged_server(coder, run):
    team(f"mine: {{{KEYED}, previously: stored}}")
    assert "this would take over stored" in run("plan", code=1).stderr


def test_it_cannot_rename_through_a_commit_on_the_way(coder, run):
    team("open: null")
    run("apply", input="yes\n")
    base = commit()
    takeover = "open: {auth_type: api_key, api_key_header: Authorization, previously: wiki}"
    team("wiki: null", takeover)
    commit()
    team("wiki: null", takeover.replace(", previously: wiki", ""))
    commit()

    assert "that this file does not supply" in run("apply", "--auto-approve", "--base", base, code=1).stderr


def test_a_saved_plan_does_not_carry_it_past_the_check(coder, run):
    base = commit()
    team(f"stored: {{{KEYED}}}")
    assert "Apply would refuse this" in run("plan", "--base", base, "--out", "plan.json").stdout

    assert "that this file does not supply" in run("apply", "plan.json", code=1).stderr
    assert coder.servers()["stored"]["url"] == "https://stored.example.com/mcp"


def test_with_a_record_its_own_secret_is_still_sent_with_a_new_url(coder, run):
    """The dashboard may have replaced it with one that is not the team's."""
    env = SECRETS | {"APPLY_RECORD_KEY": "k" * 32}
    write("record.json\n.reconciler\n", ".gitignore")
    team(f'mine: {{{KEYED}, api_key_value: "${{RECONCILER_TEAM_KEY}}"}}')
    commit()
    run("apply", "--auto-approve", "--record", "record.json", env=env)
    edit("example.net", "example.org", "team.yaml")
    commit()

    run("apply", "--auto-approve", "--record", "record.json", env=env)

    assert coder.writes[-1].body["api_key_value"] == SECRETS["RECONCILER_TEAM_KEY"]


def test_it_cannot_take_over_a_client_that_coder_registered(start, run):
    coder = start("main")
    write("{}", "baseline.yaml")
    coder.add_server("wiki", auth_type="oauth2")
    team(f"wiki: {{{OAUTH}, oauth2_client_id: a}}")
    assert "that this file does not supply" in run("plan", code=1).stderr

    team(f"wiki: {{url: {THEIRS}, auth_type: oauth2}}")  # Coder registers a new client there
    run("plan")


def test_it_cannot_redirect_the_oauth_tokens_that_2_36_keeps(start, run):
    coder = start("2.36")
    write("{}", "baseline.yaml")
    client = dict.fromkeys(("oauth2_auth_url", "oauth2_token_url"), "https://a.example.com") | {"oauth2_client_id": "a"}
    coder.add_server("wiki", auth_type="oauth2", **client)
    team(f"wiki: {json.dumps({'url': 'https://team.example.net', 'auth_type': 'oauth2'} | client)}")
    assert "Coder would keep users' OAuth tokens" in run("plan", code=1).stderr


def test_a_secret_left_over_from_another_auth_type_counts(coder, run):
    coder.edit_server("open", oauth2_client_secret="canary-in-coder")
    team(f"open: {{{OAUTH}, oauth2_client_id: a}}")
    assert "that this file does not supply" in run("plan", code=1).stderr


def test_its_own_secret_must_go_with_the_new_url(coder, run):
    team(f'wiki: {{url: {THEIRS}, api_key_value: "${{RECONCILER_TEAM_KEY}}"}}')
    run("plan")

    assert "RECONCILER_TEAM_KEY" in run("apply", "--auto-approve", code=1).stderr
    assert coder.servers()["wiki"]["url"] == "https://wiki.example.com/mcp"

    run("apply", "--auto-approve", env={"RECONCILER_TEAM_KEY": "the-key-of-the-team"})
    assert coder.writes[-1].body.items() >= {"url": THEIRS.strip('"'), "api_key_value": "the-key-of-the-team"}.items()


def test_the_baseline_may_move_a_stored_secret_that_a_team_describes(coder, run):
    edit("    api_key_value: ${RECONCILER_WIKI}\n", "", "baseline.yaml")
    edit("wiki.example.com", "handbook.example.com", "baseline.yaml")
    team("wiki: {description: Ours}")
    run("apply", "--auto-approve")
    assert coder.servers()["wiki"]["url"] == "https://handbook.example.com/mcp"


def test_a_base_from_before_the_boundary_still_loads(start, run):
    start()
    write("organizations: {default: {file: team.yaml}}")
    team(f"mine: {{url: {THEIRS}, auth_type: user_oidc}}")
    base = commit()
    edit("team.yaml}", "team.yaml, variables: [user_oidc]}")

    result = run("plan", "--base", base, "--format", "json")

    assert actions(result) == {"organizations.default.mcp_servers.mine": "create"}


@pytest.mark.parametrize(
    "text",
    [
        "budgets: {users: {member: {limit: 900}}}",
        "budgets: {users: {auditor: {limit: none}}}",
        "budgets: {users: {auditor: {group: team}}}",
        "budgets: {users: {auditor: null}}",
        "budgets: null",
    ],
)
def test_it_sets_a_user_budget_only_if_that_is_listed(run, text):
    write("budgets: {users: {auditor: {limit: 5}}}", "baseline.yaml")
    write("budgets: {groups: {Everyone: {limit: 50}}}", "team.yaml")
    run("validate")
    write(text, "team.yaml")
    assert run("validate", code=1).stderr == (
        "Error: team.yaml:1: organizations.default.budgets.users: team.yaml may not set this, since a user's override "
        "counts in every organization. To allow that, list budgets.users under `organizations.default.variables` in "
        "coder-agents.yaml.\n"
    )
    edit("[RECONCILER_TEAM_*]", "[RECONCILER_TEAM_*, budgets.users]")
    run("validate")


def test_a_live_user_budget_is_folded_into_the_root_file(run, start, tmp_path):
    coder = start()
    write("budgets: {users: {member: {limit: 5}}}", "baseline.yaml")
    run("apply", "--auto-approve")
    path = "/api/v2/users/member/ai/budget/override"
    coder.call("PUT", path, coder.call("GET", path) | {"spend_limit_micros": 7_000_000})
    run("import", "--update")
    assert (tmp_path / "team.yaml").read_text() == "{}"
    assert "limit: 7" in (tmp_path / "coder-agents.yaml").read_text()
