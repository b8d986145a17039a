"""`rules`: what they catch, what they refuse to run, and each way to get past one."""

import json
import re
from pathlib import Path

import pytest
import yaml

from reconciler.config import limits
from reconciler.config.filling import filled_item
from reconciler.config.load import load
from reconciler.config.rules.structure import structure_of, subjects
from reconciler.sandbox import Fault
from tests.support import ROOT, commit, edit, example, models, servers, write, write_data

SERVERS, MODELS = "organizations.*.mcp_servers.*", "organizations.*.models.*"
OURS = '(url | host) is like("*.example.com")'


def ruled(data, each, require, **more):
    write_data(data | {"rules": {"rule": {"each": each, "require": require, **more}}})


def test_a_breach_names_the_line_the_object_and_the_way_out(start, run):
    coder = start()
    write("""
        organizations:
          default:
            mcp_servers:
              ours: {url: "https://wiki.example.com", availability: force_on}
              optional: {url: "https://example.net"}
              forced:
                availability: force_on
                url: https://example.net
        rules:
          forced-servers-are-ours:
            each: organizations.*.mcp_servers.*
            when: availability == "force_on"
            require: (url | host) is like("*.example.com")
            message: Ask the security team.
    """)
    for command in (["validate"], ["plan"], ["apply", "--auto-approve", "--target", "providers"]):
        assert run(*command, code=1).stderr == (
            "Error: coder-agents.yaml:9: organizations.default.mcp_servers.forced: "
            "breaks the rule forced-servers-are-ours. Ask the security team.\n"
        )
    assert coder.box.requests == []
    assert "example.net" in run("render").stdout


@pytest.mark.parametrize(
    ("url", "passes"),
    [
        ("https://wiki.example.com/mcp", True),
        ("HTTPS://Wiki.Example.COM:8443?a=b", True),
        ("https://a.b.example.com./mcp", True),
        ("https://${RECONCILER_USER}@wiki.example.com", True),
        ("https://wiki.example.com:${RECONCILER_A}@example.net", False),
        ("https://wiki.example.com.example.net", False),
        ("https://wikiexample.com", False),
        ("https://wiki.example.community", False),
        ("https://example.com", False),
        ("https://example.net/wiki.example.com", False),
        ("https://example.net?.example.com", False),
        ("https://example.net#@wiki.example.com", False),
        ("https://example.net#.example.com", False),
        ("https://[::1]:8080", False),
    ],
)
def test_hosts(run, url, passes):
    ruled(servers(one={"url": url}), SERVERS, OURS)
    assert ("breaks the rule" not in run("validate", code=None).stderr) == passes
    ruled(servers(one={"url": url}), SERVERS, OURS.replace(" is ", " is not "))
    assert ("breaks the rule" in run("validate", code=None).stderr) == passes


@pytest.mark.parametrize(
    "url", ["https://wiki.ex\u0430mple.com", "https://wiki\u3002example.com", "https://a.example.com..", "mailto:a"]
)
@pytest.mark.parametrize("require", [OURS, f"not {OURS}"])
def test_a_host_that_is_not_plain_passes_neither_way(run, url, require):
    ruled(servers(one={"url": url}), SERVERS, require)
    assert "its URL has no plain host" in run("validate", code=1).stderr


@pytest.mark.parametrize("pattern", ["*example.com", "wiki.example.*", "wiki.example.com*"])
def test_a_pattern_that_lets_in_other_domains_is_refused(run, pattern):
    ruled(servers(wiki={}), SERVERS, f'(url | host) is like("{pattern}")')
    assert "would match other domains" in run("validate", code=1).stderr


@pytest.mark.parametrize(
    ("each", "expression", "message"),
    [
        ("organizations.*.mcp_server.*", "true", f"Did you mean {SERVERS}?"),
        ("organizations.*.mcp_servers", "true", f"Did you mean {SERVERS}?"),
        ("organizations.*.mcp_servers.*.url", "true", "has no objects at"),
        ("organizations.paymnts.mcp_servers.*", "true", "names no organization of this file"),
        ("a..b", "true", "is not an address"),
        (SERVERS, 'availabilty == "force_on"', "Did you mean availability?"),
        (SERVERS, 'availability == "forced_on"', "Did you mean force_on?"),
        (SERVERS, 'availability not in ["default_on", "force"]', 'is never "force"'),
        (SERVERS, 'availability | lower == "forced"', 'is never "forced"'),
        (SERVERS, 'enabled == "true"', "Leave out the quotes"),
        (SERVERS, 'organization == "defualt"', "Did you mean default?"),
        (SERVERS, 'environment == "production"', 'is never "production"'),
        (SERVERS, "true or acess is defined", "no field `acess`"),
        (SERVERS, "access.group | default([])", "no field `group`"),
        (SERVERS, 'access["group"]', "no field `group`"),
        (SERVERS, 'access.get("group")', "no field `group`"),
        (SERVERS, 'access["gro" ~ "up"]', "write a field's name out"),
        (SERVERS, "url.host", "no field `host`"),
        (SERVERS, "url.startswith", "no field `startswith`"),
        (SERVERS, "url.__class__", "no field `__class__`"),
        (SERVERS, "url.beginswith('a')", "no method `beginswith`"),
        (SERVERS, "true or url | hots", "no filter `hots`"),
        (SERVERS, "true or url is lke('a')", "no test `lke`"),
        (SERVERS, "url | lower is like('https://*.example.com/*')", "Match its host"),
        (SERVERS, "url in vars.allowed", "no field `allowed`"),
        (SERVERS, "range(3)", "no field `range`"),
        (SERVERS, "{{ enabled }}", "without {{ }}"),
        (SERVERS, "enabled = true", "it should end before `=`"),
        (SERVERS, "enabled and", "this expression is not valid"),
        (SERVERS, "(" * 1000 + "1" + ")" * 1000, "nested too deep"),
        (SERVERS, "1 or " * 1000 + "1", "at most 4000 characters"),
        (MODELS, "model_config.max_tokens < 5", "no field `max_tokens`"),
        (MODELS, '"temprature" not in model_config', "no field `temprature`"),
        ("system_prompt", "file is none", "no field `file`"),
        ("organizations.*", "mcp_servers.security.enabld", "no field `enabld`"),
        ("organizations.*", 'mcp_servers.values() | selectattr("enabld") | length < 3', "no field `enabld`"),
        ("organizations.*", 'models.values() | list | map(attribute="providr") | unique', "no field `providr`"),
        ("organizations.*", 'mcp_servers.values() | rejectattr("transport", "eq", "SSE")', 'is never "SSE"'),
        ("organizations.*", "(mcp_servers | dictsort)[0][1].enabld", "no field `enabld`"),
        ("organizations.*.*.*", "url", "no field `url`"),
    ],
    ids=lambda value: value[:40],
)
@pytest.mark.parametrize("key", ["require", "when"])
def test_what_the_schema_lacks_is_an_error_even_with_no_object(run, each, expression, message, key):
    ruled({"organizations": {"default": {}}}, each, **{"when": "false", "require": "true", key: expression})
    error = run("validate", code=1).stderr
    assert "coder-agents.yaml:" in error
    assert "rules.rule." in error
    assert message in error


@pytest.mark.parametrize(
    ("each", "require", "passes"),
    [
        (SERVERS, 'enabled and transport == "streamable_http" and display_name == key == "wiki"', True),
        (SERVERS, 'api_key_value == "${RECONCILER_KEY}" and organization == "default"', True),
        (SERVERS, 'url.startswith("https://") and not url.endswith(("/sse", "/"))', True),
        (SERVERS, "access is defined", False),
        (SERVERS, "access.groups is none and access.users | default([]) == []", True),
        (SERVERS, 'tool_allow_list | select("like", "read*")', False),
        (SERVERS, "key is like(vars.names)", True),
        (MODELS, "model_config.temperature <= 0.5", False),
        (MODELS, "model_config.top_p <= 0.5", False),
        (MODELS, "model_config.top_p is none or model_config.top_p <= 0.5", True),
        ("organizations.*.default_model", 'value == "big"', True),
        ("organizations.*", "default_model in models and not templates", True),
        ("settings", "retention_days == 30", False),
    ],
)
def test_what_an_expression_sees(run, monkeypatch, each, require, passes):
    monkeypatch.setenv("RECONCILER_KEY", "the-real-value")
    data = servers(wiki={"auth_type": "api_key", "api_key_header": "A", "api_key_value": "${RECONCILER_KEY}"})
    block = models("big", big={"model_config_extra": {"temperature": 0.9}})["organizations"]["default"]
    data["organizations"]["default"] |= block
    ruled(data | {"vars": {"names": ["w*"]}}, each, require)
    assert ("breaks the rule" in run("validate", code=0 if passes else 1).stderr) != passes


@pytest.mark.parametrize(
    ("require", "message"),
    [
        ('"x" * 10**10', "limit of 2 MiB"),
        ("9 ** (9 ** 9)", "limit of 64 bits"),
        ('("x" * 99999) | map("center", 999999) | join', "128 MiB"),
        ('("x" * 999999) | map("urlize") | map("wordwrap") | join', "limit of 0.2 seconds"),
        ('("x" * 99999)' + '| replace("x", "xx")' * 40, "128 MiB"),
        ('("x" * 99999)' + '.replace("x", "xx")' * 40, "128 MiB"),
        ('("x" * 1999999) | select("like", "a", "b")', "limit of 0.2 seconds"),
        ('"{0.__class__}".format(url)', "unsafe"),
    ],
)
def test_limits(run, monkeypatch, require, message):
    monkeypatch.setattr(limits, "TEMPLATE_SECONDS", 0.2 if "seconds" in message else 600)
    ruled(servers(wiki={}), SERVERS, require)
    assert message in run("validate", code=1).stderr


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("mcp_servers: {security: null}", "security-server-stays"),
        ("mcp_servers: null", "security-server-stays"),
        ("mcp_servers: {security: {enabled: false}}", "security-server-stays"),
        ("mcp_servers: {security: {availability: null}}", "security-server-stays"),
        ("mcp_servers: {security: {tool_deny_list: [scan]}}", "security-server-stays"),
        ("mcp_servers: {security: {access: null}}", "security-server-stays"),
        ("mcp_servers: {security: {access: {groups: []}}}", "security-server-stays"),
        ("mcp_servers: {security: {url: 'https://a.example.com', api_key_value: null}}", "security-server-stays"),
        ("mcp_servers: {wiki: {url: 'https://a.example.net'}}", "outside-servers-list-their-tools"),
        ("mcp_servers: {a: {url: 'https://a.example.net', tool_allow_list: [' ']}}", "outside-servers-list"),
        ("mcp_servers: {a.b: {url: 'https://a.example.net'}}", "outside-servers-list-their-tools"),
        ("mcp_servers: {'*': {url: 'https://a.example.net'}}", "outside-servers-list-their-tools"),
        ("mcp_servers: {a: {<<: {availability: force_on}, url: 'https://a.net', tool_allow_list: [a]}}", "forced-"),
        ("models: {haiku: {provider: other}}", "approved-providers"),
    ],
)
def test_a_team_cannot_get_past_the_usual_rules(run, text, rule):
    example("teams")
    edit("rules:", "unmanaged: [providers.other]\nrules:")
    write(text, "teams/mobile.yaml")
    error = run("validate", code=1).stderr
    assert error.startswith("Error: teams/mobile.yaml:1: organizations.mobile")
    assert f"breaks the rule {rule}" in error


@pytest.mark.parametrize("key", ["wiki", " wiki", "Wiki"])
def test_another_spelling_of_a_name_is_the_same_object(run, key):
    ruled(servers(**{key: {"url": "https://example.net"}}), "organizations.Default.mcp_servers.wiki", OURS)
    assert "breaks the rule" in run("validate", code=1).stderr


def test_a_breach_in_a_baseline_is_reported_once(run):
    baseline = servers(wiki={"url": "https://example.net"})["organizations"]["default"]
    organizations = {f"team-{number}": {"extends": "all"} for number in range(50)}
    ruled({"baselines": {"all": baseline}, "organizations": organizations}, SERVERS, OURS)
    [error] = run("validate", code=1).stderr.splitlines()
    assert "49 more organizations" in error


def test_a_plan_lists_changed_and_removed_rules_first_and_the_base_is_not_bound(start, run):
    start()
    rules = {name: {"each": SERVERS, "require": "false"} for name in ("weakened", "removed")}
    rules["kept"] = {"each": SERVERS, "require": "true"}
    write_data(servers(wiki={}) | {"rules": rules | {"broken": {"each": "nothing", "require": "("}}})
    base = commit()
    rules = {"kept": rules["kept"], "added": rules["kept"], "weakened": {"each": SERVERS, "require": "enabled"}}
    write_data(servers(wiki={"description": "New"}) | {"rules": rules})

    for offline in ([], ["--offline"]):
        assert run("plan", "--base", base, *offline).stdout.startswith(
            "Rules that this change alters:\n"
            "  weakened: require was `false`, and is now `enabled`\n"
            "  removed: removed\n"
            "  broken: removed\n"
        )
    markdown = run("plan", "--base", base, "--format", "markdown").stdout
    assert markdown.index("weakened") < markdown.index("<details>")
    assert len(json.loads(run("plan", "--base", base, "--format", "json").stdout)["rules_changed"]) == 3


@pytest.mark.parametrize("declared", [{"mcp_servers": {}}, {}])
def test_drift_reports_live_objects_that_break_a_rule(start, run, declared):
    coder = start()
    data = {"system_prompt": {"text": ""}, "organizations": {"default": declared}, "unmanaged": [SERVERS]}
    ruled(data, SERVERS, OURS, message="Ask us.")
    coder.add_server("ours")
    assert run("drift").stdout == "No drift.\n"
    coder.add_server("outside", url="https://example.net/s/a8f3k2m9x7q1w5e4r6t0/mcp")

    output = run("drift", code=2).stdout

    assert "organizations.default.mcp_servers.outside: breaks the rule rule. Ask us." in output
    assert "ours" not in output
    assert "No drift" not in output
    assert len(json.loads(run("drift", "--format", "json", code=2).stdout)["violations"]) == 1
    assert run("drift", "--target", "system_prompt").stdout == "No drift.\n"
    run("plan", "--detailed-exitcode")


def test_drift_reads_the_access_list_that_a_rule_needs(start, run):
    coder = start()
    coder.add_server("wiki")
    ruled({"organizations": {"default": {}}}, SERVERS, 'access.groups != ["Everyone"]')
    assert "mcp_servers.wiki: breaks the rule" in run("drift", code=2).stdout


def test_an_update_does_not_bring_a_breach_into_the_files(start, run):
    coder = start()
    ruled(servers(), SERVERS, OURS)
    coder.add_server("ours")
    coder.add_server("outside", url="https://example.net/mcp")

    assert "breaks the rule" in run("import", "--update", code=2).stdout

    assert "ours" in (text := run("render").stdout)
    assert "example.net" not in text


def test_a_plan_says_when_a_value_that_a_rule_reads_changed(run):
    ruled({"vars": {"approved": ["claude"]}}, MODELS, "provider in vars.approved")
    base = commit()
    edit("- claude", "- other")
    assert "rule: vars.approved was ['claude'], and is now ['other']" in run("plan", "--offline", "--base", base).stdout


def test_a_rule_can_read_each_field_of_every_kind_in_the_file_and_on_the_server(start, run):
    start()
    secrets, levels, rules = example("every-kind"), dict(subjects()), {}
    for item in load(Path("coder-agents.yaml")).items():
        fields = {"value"} if item.kind.is_scalar else set(filled_item(item)) - {"previously"}
        assert item.kind.is_scalar or fields <= structure_of(levels[item.kind.path]).fields.keys()
        rules[item.name] = {"each": item.name, "require": " and ".join(f"{name} is defined" for name in fields)}
    with Path("coder-agents.yaml").open("a") as file:
        file.write(f"rules: {json.dumps(rules)}\n")

    run("apply", "--auto-approve", env=secrets)

    report = json.loads(run("drift", "--format", "json", env=secrets).stdout)
    assert report["violations"] == []
    assert "rule" not in str(report["warnings"])


@pytest.mark.parametrize(
    ("templates", "passes"),
    [({"*": True}, False), ({"*": False}, True), ({"*": True, "admin": False}, True), ({"admin": True}, False)],
)
def test_the_entry_for_all_templates_does_not_escape_a_rule_about_one(run, templates, passes):
    blocks = {name: {"agents_allowed": allowed} for name, allowed in templates.items()}
    data = {"organizations": {"default": {"templates": blocks}}}
    ruled(data, "organizations.*.templates.admin", "not agents_allowed")
    assert ("breaks the rule" in run("validate", code=0 if passes else 1).stderr) != passes


@pytest.mark.parametrize(("limit", "passes"), [(500, True), (501, False), (None, False)])
def test_the_manuals_rules_bound_a_teams_spending(run, limit, passes):
    rules = yaml.safe_load(re.search(r"```yaml\n(rules:.*?)```", (ROOT / "docs/spending.md").read_text(), re.S)[1])
    block = {"budgets": {"groups": {"Everyone": {"limit": limit}}}} if limit else {}
    write_data({"organizations": {"default": block}} | rules)
    assert ("breaks the rule" in run("validate", code=0 if passes else 1).stderr) != passes


def test_drift_checks_every_organization_if_the_file_names_none(start, run):
    start().add_server("outside", url="https://example.net/mcp")
    ruled({"system_prompt": {"text": ""}}, SERVERS, OURS)
    assert "mcp_servers.outside: breaks the rule" in run("drift", code=2).stdout


def test_drift_fails_if_it_could_not_check_the_rules(start, run):
    start().box.inject(Fault(path="mcp", status=500, times=None))
    ruled({"system_prompt": {"text": ""}}, SERVERS, OURS)
    assert "Live objects could not be checked." in run("drift", code=2).stdout


def test_render_refuses_a_rule_that_cannot_be_read(run):
    write_data({"rules": {"rule": {"each": SERVERS, "requires": "enabled"}}})
    assert "Did you mean require?" in run("render", "--format", "json", code=1).stderr
