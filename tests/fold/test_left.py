"""What cannot be folded is named with its diff, and its lines stay."""

import json
from pathlib import Path

import pytest

from reconciler.base.errors import ReconcilerError
from reconciler.fold import checking
from reconciler.fold.draft import Draft
from reconciler.fold.saving import save
from tests.support import actions, combined, commit, models, providers, servers, write, write_data

SERVERS = "organizations.default.mcp_servers"


def deploy(run, text, *args, env=None):
    write(text)
    run("apply", "--auto-approve", *args, env=env)


def test_a_template(start, run, update):
    coder = start()
    write("We are {{ company }}.\n", "prompt.md.j2")
    deploy(run, "vars: {company: Acme}\nsystem_prompt:\n  file: prompt.md.j2\n")
    coder.set_prompt("::error::We are \x1b[31mhere.", include_default=False)

    result = update(code=2)

    assert result.lines == ["+  include_default_system_prompt: false"]
    assert "- We are Acme.\n    + ::error::We are \\x1b[31mhere.\n" in result.stdout
    assert "! Not folded. It is rendered from the template prompt.md.j2. Make the change there.\n" in result.stdout
    [change] = json.loads(run("plan", "--format", "json").stdout)["changes"]
    assert "include_default" not in json.dumps(change["fields"])


@pytest.mark.parametrize(
    ("slug", "fields", "outcome"),
    [
        ("a", {"description": "New"}, "is shared through an anchor"),
        ("a", {"icon_url": "/a.png"}, "is shared through an anchor"),
        ("a", {"url": "https://new.example.com"}, "+        url: https://new.example.com"),
        ("b", {"description": "New"}, "comes from an anchor or a merge key"),
        ("b", {"icon_url": "/b.png"}, "+        icon_url: /b.png"),
        ("c", {"tool_deny_list": ["other"]}, "comes from an anchor or a merge key"),
        ("c", {"description": "New"}, "+        description: &unused New"),
    ],
)
def test_anchors(start, run, update, slug, fields, outcome):
    coder = start()
    deploy(
        run,
        """
        x-risky: &risky [delete]
        organizations:
          default:
            mcp_servers:
              a: &common
                url: https://a.example.com
                description: Ours
              b:
                <<: *common
                url: https://b.example.com
              c:
                url: https://c.example.com
                description: &unused Old
                tool_deny_list: *risky
        """,
    )
    coder.edit_server(slug, **fields)

    if outcome.startswith("+"):
        assert update().lines[-1] == outcome
    else:
        result = update(code=2)
        assert outcome in result.stdout
        assert result.lines == []


@pytest.fixture
def staging(start, run):
    coder = start()
    write("Be brief.\n", "prompt.md")
    deploy(
        run,
        f"""
        system_prompt: {{file: prompt.md}}
        settings: {{retention_days: 90, auto_archive_days: 5}}
        organizations:
          default:
            mcp_servers:
              shared: {{url: "https://shared.example.com"}}
              tuned: {{url: "https://tuned.example.com", description: Both}}
        environments:
          staging:
            url: {coder.url}
            organizations:
              default:
                mcp_servers:
                  tuned:
                    description: Staging
          production:
            url: https://coder.example.com
            settings: {{auto_archive_days: 50}}
        """,
        "--env",
        "staging",
    )
    return coder


def test_what_environments_share_is_left(staging, run, update):
    staging.set_prompt("Be long.")
    staging.call("PUT", staging.config_path("retention-days"), {"retention_days": 7})
    staging.delete_server("shared")

    result = update("--env", "staging", code=2)

    assert result.lines == []
    assert "prompt.md is shared with the environment production." in result.stdout
    assert result.stdout.count("Its value in coder-agents.yaml is shared with the environment production.") == 2


def test_what_is_an_environments_own_is_folded(staging, run, update):
    production = run("render", "--env", "production").stdout
    staging.call("PUT", staging.config_path("auto-archive-days"), {"auto_archive_days": 6})
    staging.edit_server("tuned", description="", enabled=False)
    staging.add_server("trial")

    lines = update("--env", "staging").lines

    assert lines[1:6] == [
        "+settings: {retention_days: 90, auto_archive_days: 6}",
        "-            description: Staging",
        "+            description: null",
        "+            enabled: false",
        "+          trial:",
    ]
    assert run("render", "--env", "production").stdout == production


def test_files_that_objects_share(start, run, update):
    coder = start(organizations=["payments"])
    write("Be brief.\n", "both.md")
    write("mcp_servers: {}\n", "team.yaml")
    deploy(
        run,
        """
        system_prompt: {file: both.md}
        plan_mode_instructions: {file: ./both.md}
        organizations: {default: {file: team.yaml}, payments: {file: team.yaml}}
        """,
    )
    coder.set_prompt("Be long.")
    coder.add_server("wiki")

    result = update(code=2)

    assert "both.md is shared with plan_mode_instructions." in result.stdout
    assert (Path("both.md").read_text(), Path("team.yaml").read_text()) == ("Be brief.\n", "mcp_servers: {}\n")
    assert "{default: {file: team.yaml, mcp_servers: {wiki: " in result.lines[1]


def test_secrets_and_variables(start, run, update):
    coder, env = start(), {"RECONCILER_KEY": "sk-the-one-we-applied-1234"}
    deploy(
        run,
        """
        providers:
          claude: {type: anthropic, base_url: "https://llm.example.com", api_keys: ["${RECONCILER_KEY}"]}
        organizations:
          default:
            mcp_servers:
              a: {url: "https://a.example.com/mcp?key=${RECONCILER_KEY}"}
              b: {url: "https://b.example.com/mcp?key=${RECONCILER_KEY}"}
        """,
        env=env,
    )
    coder.edit_provider("claude", api_keys=[{"api_key": "sk-rotated-in-the-dashboard"}], enabled=False)
    coder.edit_server("a", url="https://a.example.com/mcp?key=rotated-there-too")
    coder.edit_server("b", url="https://c.example.com/mcp?key=rotated-there-too")
    coder.add_server("note", description=f"Use {env['RECONCILER_KEY']}")

    result = update(code=2, env=env)

    assert result.lines[1:] == [result.lines[0].replace("-", "+", 1).replace("]}", "], enabled: false}")]
    assert "The secret `api_keys` differs" in result.stdout
    assert result.stdout.count("A variable in `url` has another value") == 2
    assert "It holds the value of RECONCILER_KEY" in result.stdout
    assert "rotated" not in result.output and "1234" not in result.output


def test_absent_and_previously(start, update):
    coder = start()
    coder.add_server("banned")
    coder.add_server("old", display_name="new")
    write(f"""
        organizations:
          default:
            mcp_servers:
              new: {{url: "https://old.example.com/mcp", previously: old}}
        absent: [{SERVERS}.banned]
    """)

    result = update(code=2)

    assert result.lines == []
    assert "listed under `absent`" in result.stdout and "renames it with `previously`" in result.stdout


@pytest.mark.parametrize("trials", [48, 1])
def test_an_edit_that_would_change_another_object(start, run, update, monkeypatch, trials):
    coder = start()
    monkeypatch.setattr(checking, "MOST_TRIALS", trials)
    write("Use {{ organizations.default.mcp_servers | join(', ') }}.\n", "prompt.j2")
    coder.add_server("wiki")
    servers = '{mcp_servers: {wiki: {url: "https://wiki.example.com/mcp"}}}'
    deploy(run, f"system_prompt: {{file: prompt.j2}}\norganizations:\n  default: {servers}\n")
    coder.add_server("jira")
    coder.edit_server("wiki", enabled=False)

    assert "It would also change system_prompt." in update(code=2).stdout

    left = {f"{SERVERS}.jira"} | ({f"{SERVERS}.wiki"} if trials == 1 else set())
    assert actions(run("plan", "--format", "json")).keys() == left


def test_a_model_stays_while_what_names_it_cannot_be_folded(start, run, update):
    coder = start()
    coder.add_provider()
    deploy(
        run,
        """
        x-model: &model a
        organizations:
          default:
            default_model: *model
            models:
              a: {provider: claude, model: a, context_limit: 1000}
              b: {provider: claude, model: b, context_limit: 1000}
        """,
    )
    coder.call("DELETE", f"{coder.models_path()}/{coder.models()['a']['id']}")

    result = update(code=2)

    assert result.lines == []
    assert "would not be valid: organizations.default.default_model: uses" in result.stdout


def test_no_new_file_is_written_through_a_link_out_of_the_repository(start, run, update, tmp_path_factory):
    coder, outside = start(), tmp_path_factory.mktemp("outside")
    deploy(run, "organizations: {default: {projects: {Billing: {}}}}")
    Path("organizations").symlink_to(outside)
    [project] = coder.call("GET", "/api/experimental/chats/projects")
    path = f"/api/experimental/organizations/default/chats/projects/{project['id']}/instructions"
    coder.call("PUT", path, {"instructions": "Mind the cents."})

    assert "lies outside" in update(code=2).stdout
    assert list(outside.iterdir()) == []


def test_a_file_that_changed_meanwhile_is_not_overwritten():
    config = write("providers: {}\n")
    first = Draft(config, None)
    assert first.desired.sections
    write("settings: {}\n")

    with pytest.raises(ReconcilerError, match="changed during the update"):
        save(Draft(config, None, {config.resolve(): "version: 1\n"}, first.originals))
    assert config.read_text() == "version: 1\nsettings: {}\n"


def test_with_a_base_what_git_changed_since_is_not_undone(start, run, update):
    coder = start()
    write_data(providers(claude={}) | combined(models(main={"model": "v1"}), servers(wiki={})))
    run("apply", "--auto-approve")
    base = commit()
    write_data(providers(claude={}) | combined(models(main={"model": "v2"}), servers(wiki={"icon_url": "/a"}, new={})))
    coder.edit_server("wiki", description="By hand")
    result = update("--base", base, code=2)
    assert result.lines == ["+        description: By hand"]
    assert result.stdout.count("is not applied yet") == 4


def test_a_starter_is_not_said_to_match_the_server(start, run):
    start()
    run("init")
    for flags in ([], ["--update"]):
        assert "declares nothing yet" in run("import", *flags, code=1).stderr
