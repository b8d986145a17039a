"""Many organizations, the direction of drift, and whole objects for policy tools."""

import json

from tests.support import example, keyed, models, providers, servers, write_data

WIKI = {"url": "https://wiki.example.com/mcp"}


def shared(baseline, **own):
    blocks = {name: {"extends": "all", "mcp_servers": own.get(name, {})} for name in ("default", "data", "mobile")}
    write_data({"baselines": {"all": {"mcp_servers": baseline}}, "organizations": blocks})


def test_only_the_same_change_is_shown_once(start, run):
    start(organizations=["data", "mobile"])
    shared({"wiki": WIKI, "old": WIKI})
    run("apply", "--auto-approve")
    shared({"wiki": WIKI | {"description": "New"}}, mobile={"wiki": {"description": "Other"}})

    assert run("plan").stdout == (
        "- organizations.*.mcp_servers.old                in 3 organizations; not in coder-agents.yaml\n"
        "    in default, data and mobile\n"
        "    ! It leaves every chat.\n"
        "\n"
        "~ organizations.*.mcp_servers.wiki               in 2 organizations\n"
        "    in default and data\n"
        '    description: "" -> New\n'
        "\n"
        "~ organizations.mobile.mcp_servers.wiki\n"
        '    description: "" -> Other\n'
        "\n"
        "Plan: 0 to add, 3 to change, 3 to delete.\n"
    )
    markdown = run("plan", "--format", "markdown").stdout
    assert markdown.count("It leaves every chat.") == markdown.count("-> New") == 1
    assert markdown.count("in default, data and mobile") == 2


def test_advice_for_a_group_does_not_reach_other_organizations(start, run):
    coder = start(organizations=["data", "mobile"])
    shared({})
    for name in ("data", "mobile"):
        coder.add_server("trial", name)
    assert "--allow-delete organizations.ORG.mcp_servers.trial" in run("apply", "--auto-approve", code=2).stdout


def test_drift_reads_in_the_direction_that_things_happened(start, run):
    coder = start()
    write_data(servers(edited={"description": "Ours", "tool_allow_list": ["read"]}, gone={}))
    run("apply", "--auto-approve")
    coder.edit_server("edited", description="Theirs", tool_allow_list=[])
    coder.delete_server("gone")
    coder.add_server("new")

    output = run("drift", code=2).stdout

    assert "description: Ours -> Theirs\n    tool_allow_list: [read] -> []\n" in output
    assert "- organizations.default.mcp_servers.gone         deleted in the dashboard by owner" in output
    assert "+ organizations.default.mcp_servers.new          added in the dashboard by owner" in output
    assert "!" not in output
    assert "Deletes" not in run("drift", "--format", "markdown", code=2).stdout


def test_what_is_not_verified_takes_a_few_lines(start, run):
    start()
    write_data(servers(**{f"s{number}": keyed() for number in range(20)}))
    run("apply", "--auto-approve", env={"RECONCILER_KEY": "a-key-of-some-length"})
    block = run("plan").stdout.split("\n\n")[0].splitlines()
    assert (len(block), block[-1]) == (5, "  and 17 more, which --format json lists")


def test_a_json_plan_has_each_whole_object_without_secrets(start, run):
    coder, env = start(), {"RECONCILER_KEY": "canary-0123456789"}
    write_data(servers(wiki=keyed(), old={"url": "https://old.example.com/${RECONCILER_KEY}"}))
    run("apply", "--auto-approve", env=env)
    coder.add_server("hand", url="https://hand.example.com/canary/mcp")
    write_data(servers(docs=keyed() | WIKI | {"previously": "wiki", "enabled": False}, new={}))

    output = run("plan", "--format", "json").stdout

    changes = {change["address"].split(".")[-1]: change for change in json.loads(output)["changes"]}
    before, after = changes["docs"]["before"], changes["docs"]["after"]
    assert {name: (before[name], after[name]) for name in after if before[name] != after[name]} == {
        "slug": ("wiki", "docs"),
        "display_name": ("wiki", "docs"),
        "enabled": (True, False),
        "api_key_value": ("(stored)", "Bearer ${RECONCILER_KEY}"),
    }
    assert (after["url"], after["availability"]) == (WIKI["url"], "default_off")
    assert (changes["new"]["before"], changes["new"]["after"]["enabled"]) == (None, True)
    assert (changes["old"]["before"]["url"], changes["old"]["after"]) == ("https://old.example.com/...", None)
    assert "canary" not in output


def test_every_kind_has_a_whole_object(start, run):
    start()
    secrets = example("every-kind")
    created = json.loads(run("apply", "--auto-approve", "--format", "json", env=secrets).stdout)["changes"]
    destroyed = json.loads(run("destroy", "--auto-approve", "--format", "json").stdout)["changes"]
    assert all(change["after"] is not None for change in created)
    assert all(change["before"] is not None for change in destroyed)


def test_render_as_json_has_the_defaults_and_loads_again(run):
    example("every-kind")
    write_data(json.loads(run("render", "--format", "json").stdout), "again.yaml")
    assert run("render", "-c", "again.yaml").stdout == run("render").stdout

    write_data(providers(claude={}) | models(big={}))
    assert json.loads(run("render", "providers.claude", "--format", "json").stdout) == {
        "type": "anthropic",
        "base_url": "https://llm.example.com",
        "display_name": "claude",
        "icon": "",
        "enabled": True,
    }
