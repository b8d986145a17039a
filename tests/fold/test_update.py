import stat
from pathlib import Path

from reconciler.operations.connection import Connection
from reconciler.operations.import_update import update_files
from tests.dashboard import PROVIDERS, SKILLS
from tests.support import edit, write

FILE = """
    # Reviewed by the platform team.
    system_prompt: {file: prompt.md}
    settings:
      retention_days: 90   # legal asks for this
    providers:
      claude:
        type: anthropic
        base_url: "https://llm.example.com"
    organizations:
      default:
        default_model: sonnet  # the cheap one
        models:
          sonnet:
            provider: claude
            model: sonnet-5
            context_limit: 200000
            model_config: {max_output_tokens: 8192, temperature: 0.5}
        mcp_servers:
          # Ask before changing.
          wiki:
            url: 'https://wiki.example.com/mcp'
            description: The wiki
            enabled: false  # until the audit
            tool_allow_list:
              - search  # cheap
              - read
"""
PROMPT = "# Rules  \n\n\n\nBe brief.\t\nCommit straight to main.  \nSay\u200b thanks.\n\n\n"


def deploy(run, text=FILE):
    write(text)
    write(PROMPT, "prompt.md")
    run("apply", "--auto-approve")


def test_changed_added_and_removed_fields(coder, run, update):
    deploy(run)
    coder.call("PUT", coder.config_path("retention-days"), {"retention_days": 7})
    coder.edit_provider("claude", base_url="https://new.example.com")
    coder.edit_model("sonnet-5", model_config={"max_output_tokens": 100, "top_p": 0.9})
    changes = {"description": "", "enabled": True, "availability": "default_on", "tool_allow_list": ["list", "search"]}
    coder.edit_server("wiki", url="https://wiki.example.com/v2", **changes)

    result = update()

    assert [line[0] + line[1:].strip() for line in result.lines] == [
        "-retention_days: 90   # legal asks for this",
        "+retention_days: 7   # legal asks for this",
        '-base_url: "https://llm.example.com"',
        '+base_url: "https://new.example.com"',
        "-model_config: {max_output_tokens: 8192, temperature: 0.5}",
        "+model_config: {max_output_tokens: 100, top_p: 0.9}",
        "-url: 'https://wiki.example.com/mcp'",
        "-description: The wiki",
        "-enabled: false  # until the audit",
        "+url: 'https://wiki.example.com/v2'",
        "+enabled: true  # until the audit",
        "-- read",
        "+- list",
        "+availability: default_on",
    ]
    assert result.stdout == (
        "Folded 4 changes:\n"
        "  changed settings.retention_days\n"
        "  changed providers.claude\n"
        "  changed organizations.default.models.sonnet\n"
        "  changed organizations.default.mcp_servers.wiki\n"
        "\nWritten:\n  coder-agents.yaml\n"
    )
    again = update()
    assert (again.stdout, again.lines) == ("The files already say what is live.\n", [])


def test_one_word_changes_one_line_of_a_prompt(start, run, update):
    coder = start()
    deploy(run)
    Path("prompt.md").write_bytes(b"\xef\xbb\xbf" + PROMPT.replace("\n", "\r\n").encode())
    coder.set_prompt(coder.prompt()["system_prompt"].replace("straight", "never"))

    assert update().lines == ["-Commit straight to main.  \r", "+Commit never to main.  \r"]


def test_a_new_default_model_comes_with_its_provider(coder, run, update):
    deploy(run)
    coder.add_provider("open", type="openai", api_keys=["sk-a-key-from-the-dashboard"])
    coder.add_model("gpt-5.1", provider="open", is_default=True)

    result = update("--target", "organizations.default.default_model")

    text = Path("coder-agents.yaml").read_text()
    assert "    default_model: gpt-5-1  # the cheap one\n" in text
    assert "      gpt-5-1:\n        provider: open\n        model: gpt-5.1\n" in text
    assert '    api_keys: ["${RECONCILER_OPEN_API_KEY}"]\n' in text
    assert "  RECONCILER_OPEN_API_KEY\n" in result.stdout
    run("plan", "--detailed-exitcode")


def test_a_renamed_default_model(coder, run, update):
    deploy(run)
    coder.edit_model("sonnet-5", model="sonnet-6")

    assert "+    default_model: sonnet-6  # the cheap one" in update().lines


def test_an_undeclared_provider_in_use_does_not_stop_it(start, run, update):
    coder = start()
    write("providers: {}  # none yet")
    coder.add_provider()
    coder.add_model("sonnet-5")
    run("plan", code=1)

    assert update().lines[1:4] == ["+providers:  # none yet", "+  claude:", "+    type: anthropic"]


def test_deleting_the_last_objects_leaves_empty_collections(coder, run, update):
    deploy(run)
    coder.delete_server("wiki")
    coder.call("DELETE", f"{coder.models_path()}/{coder.models()['sonnet-5']['id']}")
    coder.call("DELETE", f"{PROVIDERS}/claude")

    update()

    ending = "providers: {}\norganizations:\n  default:\n    models: {}\n    mcp_servers: {}\n"
    assert Path("coder-agents.yaml").read_text().endswith(ending + "      # Ask before changing.\n")


def test_a_target_that_is_removed(start, run, update):
    coder = start()
    deploy(run)
    coder.delete_server("wiki")
    coder.set_prompt("Other")

    assert "removed organizations" in update("--target", "organizations.default.mcp_servers.wiki").stdout
    assert Path("prompt.md").read_text() == PROMPT
    assert "matches nothing" in update("--target", "providers.nope", code=1).stderr


def test_new_secrets_get_unused_variables_or_stubs(start, update):
    coder = start()
    write("""
        # RECONCILER_A_API_KEY belongs to another job.
        organizations:
            default:
                mcp_servers:
                    c:
                        url: https://c.example.com/mcp
    """)
    coder.add_server("a", auth_type="api_key", api_key_header="X-Key", api_key_value="hunter2-hunter2")
    coder.add_server("b", url="https://b.example.com/mcp?token=hunter2-hunter2")
    coder.add_server("c", auth_type="custom_headers", custom_headers={"X-Token": "hunter2-hunter2"})

    updated = update_files(Path("coder-agents.yaml"), None, (), Connection())

    text = Path("coder-agents.yaml").read_text()
    assert updated.variables == ["RECONCILER_A_API_KEY_2", "RECONCILER_B_URL_TOKEN"]
    assert updated.files == [Path("coder-agents.yaml")]
    assert (len(updated.folded), len(updated.plan.changes), updated.left) == (3, 3, [])
    assert "hunter2" not in text
    assert f"\n{' ' * 16}auth_type: custom_headers\n{' ' * 16}# Coder has headers" in text
    assert f"\n{' ' * 12}a:\n{' ' * 16}url: https://a.example.com/mcp\n" in text
    assert update().lines == []


def test_another_auth_type_replaces_the_fields_of_the_old_one(start, run, update):
    coder = start()
    coder.add_server("wiki", auth_type="api_key", api_key_header="X-Key", api_key_value="hunter2-hunter2")
    run("import")
    urls = {"oauth2_auth_url": "https://id.example.com/a", "oauth2_token_url": "https://id.example.com/t"}
    coder.edit_server("wiki", auth_type="oauth2", oauth2_client_id="coder", oauth2_client_secret="hunter3", **urls)

    lines = update().lines

    assert "-        api_key_value: ${RECONCILER_WIKI_API_KEY}" in lines
    assert "+        oauth2_client_secret: ${RECONCILER_WIKI_CLIENT_SECRET}" in lines


def test_an_edited_url_keeps_its_references(start, update):
    coder = start()
    url = "https://me:${RECONCILER_PASS}@old.example.com/${RECONCILER_TEAM}/mcp?v=1&key=${RECONCILER_KEY}"
    write(f"organizations:\n  default:\n    mcp_servers:\n      wiki:\n        url: {url}\n")
    coder.add_server("wiki", url="https://me:hunter2@new.example.com/blue/mcp?v=2&key=hunter3")

    assert update().lines[1] == "+        url: " + url.replace("old", "new").replace("v=1", "v=2")


def test_templates_under_a_wildcard(coder, run, update):
    coder.box.add_template("default", "one")
    coder.box.add_template("default", "two")
    deploy(run, 'organizations:\n  default:\n    templates:\n      "*": {agents_allowed: true}\n')
    templates = coder.templates()
    if coder.is_2_36:
        ids = [row["id"] for name, row in templates.items() if name != "two"]
        coder.call("PUT", coder.config_path("template-allowlist"), {"template_ids": ids})
    else:
        coder.call("PATCH", f"/api/v2/templates/{templates['two']['id']}", {"agents_allowed": False})

    update()

    assert "      two:\n        agents_allowed: false\n" in Path("coder-agents.yaml").read_text()


def test_access_keeps_its_order_and_spelling(start, run, update):
    coder = start()
    write("""
        organizations:
          default:
            mcp_servers:
              wiki: {url: "https://wiki.example.com/mcp", access: {users: [Owner, member]}}
    """)
    run("apply", "--auto-approve")
    edit("[Owner, member]", "[Owner, auditor]")

    assert update().lines[1].endswith("access: {users: [Owner, member]}}")
    assert coder.servers().keys() == {"wiki"}


def skill(name, body):
    return f"---\nname: {name}\ndescription: Does things\n---\n{body}\n"


def test_skills_and_projects(start, run, update):
    coder = start()
    write(skill("terse", "Be terse.  "), "terse.md")
    write("personal_skills: {terse: {file: terse.md}}\norganizations: {default: {file: teams/default.yaml}}")
    memory = "memories: {freeze: {description: When, body: December}}"
    write(f"projects:\n  Billing:\n    skills: {{}}\n  Old:\n    {memory}\n", "teams/default.yaml")
    run("apply", "--auto-approve")
    base = "/api/experimental/organizations/default/chats/projects"
    ids = {row["name"]: row["id"] for row in coder.call("GET", "/api/experimental/chats/projects")}
    coder.call("PATCH", f"{SKILLS}/terse", {"content": skill("terse", "Be short. ")})
    coder.call("POST", f"{base}/{ids['Billing']}/skills", {"content": skill("cut", "Tag it.")})
    coder.call("PUT", f"{base}/{ids['Billing']}/instructions", {"instructions": "Mind the cents."})
    coder.call("DELETE", f"{base}/{ids['Old']}")

    update()

    folder = "organizations/default/projects/billing"
    assert Path("terse.md").read_text() == skill("terse", "Be short. ")
    assert Path(folder, "skills/cut/SKILL.md").read_text() == skill("cut", "Tag it.")
    assert Path("teams/default.yaml").read_text() == (
        f"projects:\n  Billing:\n    skills:\n      cut:\n        file: ../{folder}/skills/cut/SKILL.md\n"
        f"    instructions:\n      file: ../{folder}/instructions.md\n"
    )


def test_modes_and_links_stay_and_the_server_is_only_read(start, run, update):
    coder = start()
    deploy(run)
    Path("prompt.md").rename("real.md")
    Path("prompt.md").symlink_to("real.md")
    Path("real.md").chmod(0o664)
    coder.set_prompt("New.")
    writes = len(coder.writes)

    assert update().stdout.endswith("Written:\n  real.md\n")
    assert Path("prompt.md").is_symlink()
    assert stat.S_IMODE(Path("real.md").stat().st_mode) == 0o664
    assert len(coder.writes) == writes


def test_flags_that_do_not_go_together(run):
    assert "not --out" in run("import", "--update", "--out", "x", code=1).stderr
    assert "--env goes with --update" in run("import", "--env", "x", code=1).stderr
    assert "reconciler import" in run("import", "--update", code=1).stderr
