"""Coder answers a weak token with 200 and a short list."""

import re
import shlex

import pytest

from tests.support import actions, edit, models, servers, write, write_data

PROMPT = {"system_prompt": {"text": "Be brief."}}


@pytest.mark.parametrize("command", [["plan"], ["drift"], ["apply", "--auto-approve"], ["destroy", "--auto-approve"]])
def test_a_member_gets_no_plan(coder, run, command):
    coder.add_server("wiki", enabled=False)
    write_data(servers(wiki={}))
    result = run(*command, env=coder.token("member"), code=1)
    assert "This token cannot read all of organizations.default.mcp_servers. That takes an owner" in result.stderr
    assert result.stdout == ""


def test_the_suggested_target_works(coder, run):
    coder.add_server("wiki")
    write_data(PROMPT | servers(wiki={"description": "New"}))
    error = run("plan", env=coder.token("auditor"), code=1).stderr
    assert "cannot read all of system_prompt. That takes an owner." in error
    flags = shlex.split(re.search("This would work: (.*)", error)[1])
    assert flags == ["--target", "organizations.default"]
    assert len(actions(run("drift", *flags, "--format", "json", env=coder.token("auditor"), code=2))) == 1
    error = run("apply", "--auto-approve", *flags, env=coder.token("auditor"), code=1).stderr
    assert "This token cannot change organizations.default.mcp_servers.wiki" in error


def test_an_auditor_plans_models_even_on_a_provider_it_cannot_see(coder, run):
    coder.add_provider()
    coder.add_provider("hidden")
    coder.add_model("big")
    coder.add_model("small", "hidden")
    coder.edit_provider("hidden", enabled=False)
    write_data(models("big", big={}, small={"provider": "hidden"}))
    assert "models.small: provider" in run("drift", env=coder.token("auditor")).stdout


def test_an_organization_admin_needs_2_37(coder, run):
    write_data(servers(wiki={}))
    run("apply", "--auto-approve", env=coder.token("org-admin"), code=1 if coder.is_2_36 else 0)
    assert bool(coder.servers()) != coder.is_2_36


@pytest.mark.parametrize("version", ["2.37", "2.39"])
def test_an_organization_admin_imports_plans_and_applies(start, run, version):
    coder = start(version, organizations=("payments",))
    coder.box.add_user("payments-admin", org_roles={"payments": "organization-admin"})
    admin = coder.token("payments-admin")
    coder.add_provider()
    coder.add_model("big", org="payments")
    coder.add_server("ledger", "payments")
    assert "This would work: --target" in run("import", env=admin, code=1).stderr
    run("import", "--target", "organizations.payments", env=admin)
    assert run("plan", env=admin).stdout == "No changes.\n"

    edit("    models:\n", "    models:\n      small: {provider: claude, model: small, context_limit: 1000}\n")
    edit("default_model: big", "default_model: small")
    edit("ledger.example.com", "books.example.com")
    run("apply", "--auto-approve", env=admin)
    assert coder.models("payments")["small"]["is_default"]
    assert "because of `access`" in run("plan", env=coder.token("auditor"), code=1).stderr
    assert "no such organization" in run("plan", env=coder.token("org-admin"), code=1).stderr


def test_user_oidc_takes_an_owner(start, run):
    coder = start()
    write_data(servers(first={}, wiki={"auth_type": "user_oidc"}))
    error = run("apply", "--auto-approve", env=coder.token("org-admin"), code=1).stderr
    assert "That takes an owner, because of `auth_type: user_oidc`" in error
    assert "This would work: --target organizations.default.mcp_servers.first" in error
    assert coder.writes == []


def test_exit_codes(coder, run):
    write_data(PROMPT)
    run("plan", code=0)
    run("plan", "--detailed-exitcode", code=2)
    run("drift", code=2)
    assert "No such option" in run("drift", "--formt", "json", code=1).stderr
    bad = run("drift", env={"CODER_SESSION_TOKEN": "abcdefghij-abcdefghijklmnopqrstuv"}, code=1).stderr
    assert "401" in bad
    assert "coder login" in bad


def test_the_default_organization_has_two_names(coder, run):
    write("organizations: {Coder: {mcp_servers: {wiki: {url: 'https://wiki.example.com'}}}}")
    assert len(actions(run("plan", "--target", "organizations.default", "--format", "json"))) == 1
    write("organizations: {coder: {}, default: {}}")
    assert "also declared as `default`" in run("plan", code=1).stderr


def test_twins_on_hidden_providers_are_never_guessed(coder, run):
    for name in "pq":
        coder.add_provider(name)
        coder.add_model("big", name, display_name=name)
        coder.edit_provider(name, enabled=False)
    write_data(models(**{name: {"provider": name, "model": "big", "display_name": name} for name in "qp"}))
    run("drift", env=coder.token("auditor"))
    write_data(models(**{name: {"provider": name, "model": "big", "context_limit": 9} for name in "qp"}))
    assert "cannot tell which model this is" in run("plan", env=coder.token("auditor"), code=1).stderr
    run("drift", env=coder.token("auditor"), code=2)
