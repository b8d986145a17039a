"""`baselines` and `extends`."""

import pytest
import yaml

from reconciler.config import stacks
from tests.support import edit, write, write_data

ROOT = """
    baselines:
      engineering: {file: baselines/engineering.yaml}
      strict:
        mcp_servers:
          wiki: {description: strict, enabled: false, icon_url: /strict, transport: sse}
    organizations:
      default: {extends: engineering}
      payments:
        extends: [engineering, strict]
        file: teams/payments.yaml
        mcp_servers:
          wiki: {icon_url: /beside, display_name: Beside}
    environments:
      production: {url: "https://coder.example.com"}
      staging:
        url: https://staging.example.com
        baselines:
          engineering: {mcp_servers: {wiki: {url: "https://wiki.staging.example.com"}}}
        organizations:
          payments: {mcp_servers: {wiki: {display_name: Staging}}}
"""
BASELINE = """
    system_prompt: {file: prompt.md}
    mcp_servers:
      wiki:
        url: https://wiki.example.com
        description: engineering
        tool_allow_list: [search, read]
      search: {url: "https://search.example.com"}
"""
TEAM = """
    mcp_servers:
      wiki: {description: team, icon_url: /team, tool_allow_list: [search], enabled: null}
      search: null
      ledger: {url: "https://ledger.example.com"}
"""


@pytest.fixture(autouse=True)
def files(isolated):
    write(ROOT)
    write(BASELINE, "baselines/engineering.yaml")
    write("Test first.", "baselines/prompt.md")
    write(TEAM, "teams/payments.yaml")


def organizations(run, *args):
    return yaml.safe_load(run("render", *args).stdout)["organizations"]


def test_each_layer_wins_over_those_before_it(run):
    found = organizations(run, "--env", "staging")

    assert found["payments"] == {
        "system_prompt": {"text": "Test first."},
        "mcp_servers": {
            "wiki": {
                "display_name": "Staging",
                "description": "team",
                "icon_url": "/beside",
                "url": "https://wiki.staging.example.com",
                "transport": "sse",
                "tool_allow_list": ["search"],
            },
            "ledger": {"url": "https://ledger.example.com"},
        },
    }
    assert list(found["default"]["mcp_servers"]) == ["wiki", "search"]
    assert organizations(run, "--env", "production")["default"]["mcp_servers"]["wiki"] == {
        "description": "engineering",
        "url": "https://wiki.example.com",
        "tool_allow_list": ["search", "read"],
    }


def test_a_baseline_that_is_reached_twice_undoes_nothing(run):
    write("""
        baselines:
          all: {templates: {a: {description: all}, b: {description: all}}}
          one: {extends: all, templates: {a: {description: one}}}
          two: {extends: all, templates: {b: null}}
        organizations: {default: {extends: [one, two]}}
    """)
    assert organizations(run) == {"default": {"templates": {"a": {"description": "one"}}}}


@pytest.mark.parametrize(
    ("overlay", "templates"),
    [
        ({"file": "other.yaml"}, ["base", "other", "beside"]),
        ({"file": None}, ["base", "beside"]),
        ({"extends": None}, ["team", "beside"]),
    ],
)
def test_an_environment_may_change_what_a_block_is_made_of(run, overlay, templates):
    write("templates: {team: {}}", "team.yaml")
    write("templates: {other: {}}", "other.yaml")
    write_data(
        {
            "baselines": {"all": {"templates": {"base": {}}}},
            "organizations": {"default": {"extends": "all", "file": "team.yaml", "templates": {"beside": {}}}},
            "environments": {"one": {"url": "https://one.example.com", "organizations": {"default": overlay}}},
        }
    )
    assert list(organizations(run, "--env", "one")["default"]["templates"]) == templates


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "message"),
    [
        ("baselines/engineering.yaml", "[search, read]", "search", 6, "tool_allow_list: must be a list"),
        ("baselines/engineering.yaml", "prompt.md", "lost.md", 1, "baselines/lost.md does not exist"),
        ("baselines/engineering.yaml", "system_prompt: {file: prompt.md}", "extends: strict", 1, "only coder-agents"),
        ("teams/payments.yaml", "[search]", "search", 2, "tool_allow_list: must be a list"),
        ("teams/payments.yaml", "search: null", "search: {url: null}", 3, "search: `url` is required"),
        ("teams/payments.yaml", "search: null", "search:", 3, "search: has no value"),
        ("coder-agents.yaml", "transport: sse", "transport: ssh", 6, "transport: must be one of"),
        ("coder-agents.yaml", "/beside", "[beside]", 13, "icon_url: must be text"),
        ("coder-agents.yaml", "engineering, strict", "engineering, strikt", 10, "Did you mean strict?"),
        ("coder-agents.yaml", "[engineering, strict]", "{a: b}", 10, "must be a baseline's name, or a list"),
        ("coder-agents.yaml", "{extends: engineering}", "{extends: }", 8, "must be a baseline's name, or a list"),
        ("coder-agents.yaml", "engineering.yaml}", "lost.yaml}", 3, "baselines/lost.yaml does not exist"),
        ("coder-agents.yaml", "{file: baselines/engineering.yaml}", "a.yaml", 3, "or `file: PATH`"),
        ("coder-agents.yaml", "engineering.yaml}", "engineering.yaml, variables: []}", 3, "may use any variable"),
    ],
)
def test_errors_point_at_where_the_value_was_written(run, name, old, new, line, message):
    edit(old, new, name)
    errors = run("validate", "--env", "production", code=1).stderr.splitlines()
    assert any(f"{name}:{line}: " in error and message in error for error in errors), errors


def test_a_circle_is_refused_even_if_nothing_extends_it(run):
    write("baselines: {a: {extends: b}, b: {extends: [c]}, c: {extends: a}}")
    assert "this goes in a circle: a extends b extends c extends a." in run("validate", code=1).stderr


@pytest.mark.parametrize("step", [1, -1])
def test_a_long_chain_is_refused(run, step):
    chain = {f"b{number}": {"extends": f"b{number + 1}"} for number in range(2000)} | {"b2000": {}}
    write_data({"baselines": dict(list(chain.items())[::step])})
    assert "past the limit of 32 baselines" in run("validate", code=1).stderr


def test_expansion_is_limited(run, monkeypatch):
    monkeypatch.setattr(stacks, "MOST_VALUES", 1000)
    baseline = {"templates": {f"t{number}": {} for number in range(100)}}
    write_data({"baselines": {"a": baseline}, "organizations": {f"o{n}": {"extends": "a"} for n in range(20)}})
    assert "with baselines expanded, the organizations are past the limit" in run("validate", code=1).stderr
