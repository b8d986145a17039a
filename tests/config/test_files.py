"""Files as people really save and type them."""

import os
from pathlib import Path

import pytest
import yaml

from tests.support import commit, example, models, servers, spawn, write, write_data

MODEL = "organizations:\n  default:\n    models:\n      big:\n        provider: claude\n        model: big\n"


def rendered(run, *arguments):
    return yaml.safe_load(run("render", *arguments).stdout)


def errors(run, *arguments):
    return run("validate", *arguments, code=1).stderr


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.rstrip(),
        lambda data: data.replace(b"\n", b"  \n") + b"\n\n",
    ],
)
def test_how_a_file_is_saved_does_not_matter(run, save):
    example("multi-organization")
    clean = run("render", "--env", "staging").stdout
    for path in [path for path in Path().rglob("*") if path.is_file()]:
        path.write_bytes(save(path.read_bytes()))
    assert run("render", "--env", "staging").stdout == clean


def test_non_ascii_text_and_spaces_in_paths_under_any_locale(start):
    coder = start()
    write("system_prompt: {file: my prompts/ünï.md}", "my config/coder-agents.yaml")
    write("Grüße 漢字", "my config/my prompts/ünï.md")
    env = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    with spawn("apply", "-c", "my config/coder-agents.yaml", "--auto-approve", env=env) as process:
        assert "+ Grüße 漢字" in process.communicate()[0].decode()
    assert coder.prompt()["system_prompt"] == "Grüße 漢字"


def test_text_is_as_typed(run):
    write("""
        vars: {release: 3.10, answer: no, count: 2, flag: false}
        system_prompt: {file: prompt.md.j2}
        organizations:
          default:
            default_model: 1.0
            models:
              1.0: {provider: claude, model: 3.10, display_name: no, context_limit: 2e5, enabled: off,
                    model_config: {max_output_tokens: 8192.0, top_p: 1e-1,
                                   provider_options: {openai: {logit_bias: {50256: -1}}}}}
            mcp_servers:
              010: {url: "https://a.example.com", description: 2026-01-02, tool_deny_list: [on, 12:30, 0x1F]}
    """)
    write("{{ release }} {{ answer }} {{ count + 1 }}{% if flag %} never{% endif %}", "prompt.md.j2")
    assert run("render", "system_prompt").stdout == "3.10 no 3"
    block = rendered(run, "organizations.default")
    assert block["models"]["1.0"] == {
        "provider": "claude",
        "model": "3.10",
        "display_name": "no",
        "enabled": False,
        "context_limit": 200000,
        "model_config": {
            "max_output_tokens": 8192,
            "top_p": 0.1,
            "provider_options": {"openai": {"logit_bias": {"50256": -1}}},
        },
    }
    assert block["mcp_servers"] == {
        "010": {"url": "https://a.example.com", "description": "2026-01-02", "tool_deny_list": ["on", "12:30", "0x1F"]}
    }


def test_anchors_and_merge_keys(run):
    write("""
        x-one: &one {url: "https://one.example.com", description: One}
        x-two: &two {description: Two, enabled: false}
        organizations:
          default: &shared
            mcp_servers:
              wiki: {icon_url: /own, <<: [*one, *two]}
          payments: *shared
    """)
    wiki = {"url": "https://one.example.com", "description": "One", "enabled": False, "icon_url": "/own"}
    assert rendered(run)["organizations"] == {name: {"mcp_servers": {"wiki": wiki}} for name in ("default", "payments")}


def test_every_error_at_once_with_its_line_and_fix(run):
    write("""
        system_promt: {text: A}
        models: {}
        providers:
          claude: {type: antropic, base_url: "https://llm.example.com"}
        organizations:
          default:
            default_model: bgi
            models:
              big:
                provider: claude
                model: big
                context_limt: 5
                model_config:
                  temprature: 0.2
                  provider_options: {bedrock: {}}
              small: {provider: claude, model: small, context_limit: "200,000", enabled: maybe}
            mcp_servers:
        unmanaged: [organisations.*.models.*]
    """)
    assert errors(run).replace("Error: coder-agents.yaml:", "").replace("organizations.default.", "").splitlines() == [
        "2: system_promt: unknown key. Did you mean system_prompt?",
        "3: models: unknown key. It belongs under `organizations.default`, or another organization.",
        "5: providers.claude.type: must be one of anthropic, azure, bedrock, copilot, google, openai, openai-compat, "
        "openrouter, vercel. Did you mean anthropic?",
        "8: default_model: uses models.bgi, which is not declared. Declare it, or name one that is live as "
        "provider/model. Did you mean big?",
        "13: models.big.context_limt: unknown key. Did you mean context_limit?",
        "15: models.big.model_config.temprature: unknown key. Did you mean temperature?",
        "16: models.big.model_config.provider_options.bedrock: unknown key. Bedrock reads the `anthropic` branch.",
        "17: models.small.enabled: must be true or false.",
        "17: models.small.context_limit: must be a whole number, in digits only.",
        "18: mcp_servers: has no value. Write {} for none, or remove the line to leave it unmanaged.",
        "19: unmanaged: organisations.*.models.* can match nothing. Did you mean organizations.*.models.*?",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "providers: {}\nurl: https://a.example.com\nproviders: {}",
            ":4: `providers` is given twice, on lines 2 and 4",
        ),
        ("providers:\n\tclaude: {}", ":3: this is not valid YAML"),
        ("providers: {a: {api_keys: [${RECONCILER_A}]}}", "put a variable in quotes"),
        ("organizations:\n  default:\n    templates:\n      *: {}", "starts with a star"),
        ("system_prompt: !!python/object/apply:os.system [id]", "YAML tags are not read"),
        ("system_prompt: Be brief.", "such as `file: prompt.md` or `text: ...`"),
        ("providers:\n<<<<<<< HEAD\n  a: {}\n=======\n  b: {}\n>>>>>>> theirs", ":3: this is not valid YAML"),
        ("providers:\n    a: {}\n  b: {}", "the block that starts on line 1"),
        ("url: https://a.example.com\nproviders = {}\nvars: {}", "not `key = value`"),
        ("providers: {a: {api_keys: [$RECONCILER_A]}}", "needs braces: write ${RECONCILER_A}"),
        ("providers: {a: {api_key_wo_version: 2}}", "--rotate"),
        ("organizations: {default: {mcp_servers: {a: {type: http}}}}", "Write `transport: sse`"),
        ("organizations: {default: {model_overrides: {general: big}}}", "such as `model: ...`"),
        ("system_prompt: {}", "give `file` or `text`"),
        ('system_prompt: {text: "a\\0"}', "NUL"),
        ("system_prompt: {text: \x07}", ":2: YAML allows no control character"),
        ("providers: {}\n---\nproviders: {}", "a second YAML document"),
        ("version: 2", "Upgrade reconciler"),
        ("settings: {workspace_ttl: 8}", "with its unit"),
        ("settings: {retention_days: -1}", "settings.retention_days: must be greater than or equal to 0"),
        (
            MODEL + "        context_limit: 1\n        access:",
            ":9: organizations.default.models.big.access: has no value",
        ),
        (MODEL + "        context_limit: 1\n        model_config: {temperature: .nan}", "must be a number"),
        (MODEL + "        context_limit: 1\nproviders: {}", "uses providers.claude, which is not declared"),
        (
            MODEL + "        context_limit: 1\nunmanaged: [organizations.default.models]",
            "both declared and `unmanaged`",
        ),
        ("organizations: {a: {}, A: {}}", "names the same thing as `a`"),
    ],
)
def test_a_bad_file_gets_its_cause(run, text, message):
    write(text)
    assert message in errors(run)


def test_another_encoding_is_named(run):
    write("system_prompt: {file: prompt.md}")
    Path("prompt.md").write_bytes("one\ncafé".encode("cp1252"))
    assert "prompt.md:2: this file is not UTF-8" in errors(run)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x-big: " + "a" * 9_000_000, "limit of 8 MiB"),
        ("x-deep: " + "[" * 100_000, "limit of 64 levels"),
        ("x-0: &a0 [a]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)), "limit of 64 levels"),
        ("x-0: &a0 [a]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "500,000 values"),
        (f"x-0: &a {'a' * 1_000_000}\nx-1: [{'*a, ' * 99}]", "limit of 32 MiB"),
        ("x-0: &a [*a]", "no anchor that ends above it"),
    ],
    ids=["size", "nesting", "nesting-by-alias", "alias-values", "alias-text", "alias-cycle"],
)
def test_limits(run, text, message):
    write(text)
    assert message in errors(run)


def test_a_file_names_only_texts_in_its_repository(run):
    write("outside", "outside.md")
    write("secret", "repository/.env")
    write("shared", "repository/shared.md")
    Path("repository/out.md").symlink_to("../outside.md")
    Path("repository/env.md").symlink_to(".env")
    os.mkfifo("repository/pipe.md")
    os.chdir("repository")

    def named(path):
        write_data({"system_prompt": {"file": path}}, "platform/coder-agents.yaml")
        return run("render", "system_prompt", "-c", "platform/coder-agents.yaml", code=None).output

    assert "outside the configuration's folder" in named("../shared.md")
    commit()
    write("in git's own folder", ".git/notes.md")
    assert named("../shared.md") == "shared"
    for path in ("../../outside.md", str(Path("../outside.md").resolve()), "../out.md", "../.git/notes.md"):
        assert "outside the configuration's repository" in named(path)
    assert "is not a .md or .txt or .j2 file" in named("../.env")
    assert "links to a file that is not" in named("../env.md")
    assert "is not a file" in named("../pipe.md")
    assert "does not exist" in named("missing.md")


def test_a_plain_header_and_a_plain_query_are_fine(run):
    headers = {"X-Toolsets": "repos", "X-Auth-Type": "static", "X-Keyspace": "main"}
    write_data(
        servers(
            wiki={
                "url": "https://a.example.com?toolsets=repos",
                "auth_type": "custom_headers",
                "custom_headers": headers,
            }
        )
    )
    assert run("validate").output == "coder-agents.yaml is valid: 1 object.\n"


def test_a_file_further_up_the_repository_is_suggested(run, monkeypatch):
    write("providers: {}")
    commit()
    monkeypatch.chdir(write("", "teams/one/notes.md").parent)
    assert "Did you mean -c ../../coder-agents.yaml?" in errors(run)


@pytest.mark.parametrize("address", ["organizations.default.models.gpt-4.1", "gpt-4.1"])
def test_render_hints_at_the_quotes_that_a_dotted_name_needs(run, address):
    write_data(models(**{"gpt-4.1": {}, "gpt-4o": {}}))
    assert """Did you mean 'organizations.default.models."gpt-4.1"'?""" in run("render", address, code=1).stderr


def test_a_comma_that_splits_a_number_is_named(run):
    write("organizations: {default: {budgets: {groups: {Everyone: {limit: 1,000}}}}}")
    assert "a comma ends a value" in run("validate", code=1).stderr


def test_an_empty_required_key_is_not_told_to_be_removed(run):
    write("tests:\n  hello:\n    ask:\n")
    assert run("validate", code=1).stderr.endswith("tests.hello.ask: has no value. Give it one.\n")
