import pytest

from tests.support import VERSIONS, actions, undo_command, write_data

ONLY_DOCKER = {"Docker": {"agents_allowed": True}, "*": {"agents_allowed": False}}


def declare(templates):
    write_data({"organizations": {"default": {"templates": templates}}})


def test_only_the_declared_fields_are_touched(coder, run):
    before = coder.templates()["docker"]
    declare({"docker": {"description": " Plain Docker\n"}})
    run("apply", "--auto-approve")
    after = coder.templates()["docker"]
    assert {name for name in after if after[name] != before[name]} <= {"description", "updated_at"}
    assert after["description"] == " Plain Docker\n"
    assert coder.allowed_templates() == {"docker", "payments-python"}
    assert run("plan").stdout == "No changes.\n"


def test_only_these_and_back(coder, run):
    run("import", "--out", "before")
    declare(ONLY_DOCKER)
    applied = run("apply", "--auto-approve")
    assert coder.allowed_templates() == {"docker"}
    assert run("plan").stdout == "No changes.\n"
    assert "it would widen access" in run("destroy", "--auto-approve").stdout
    assert coder.allowed_templates() == {"docker"}

    assert "Access widens" in run(*undo_command(applied), "--auto-approve").stdout
    assert run("plan", "-c", "before/coder-agents.yaml").stdout == "No changes.\n"
    run("apply", "--auto-approve")
    run("destroy", "--auto-approve", "--target", "organizations.default.templates.*")
    assert run("plan", "-c", "before/coder-agents.yaml").stdout == "No changes.\n"


def test_a_template_is_never_created(coder, run):
    declare({"dokcer": {"agents_allowed": True}})
    assert "no such template, and templates are never created here. Did you mean docker?" in run("plan", code=1).stderr


def test_blocking_every_template_never_allows_them_all(coder, run):
    declare({"*": {"agents_allowed": False}})
    result = run("apply", "--auto-approve", code=1 if coder.is_2_36 else 0)
    assert ("an empty allow list allows them all" in result.stderr) == coder.is_2_36
    assert len(coder.allowed_templates()) == (2 if coder.is_2_36 else 0)


@pytest.mark.parametrize("version", VERSIONS)
def test_only_these_stays_true_as_templates_are_added(start, run, version):
    coder = start(version)
    coder.box.add_template("coder", "retired", deprecated=True)
    declare(ONLY_DOCKER | {"payments-python": {"agents_allowed": True}})
    run("apply", "--auto-approve")
    coder.box.add_template("coder", "added")
    expected = {} if version == "2.36" else {"organizations.default.templates.added": "update"}
    assert actions(run("apply", "--auto-approve", "--format", "json")) == expected
    assert coder.allowed_templates() == {"docker", "payments-python"}


def test_the_allow_list_keeps_other_organizations_and_does_not_empty_itself(start, run):
    coder = start("2.36", organizations=("payments",))
    theirs = coder.box.add_template("payments", "ledger")
    for allowed, size in ((False, 2), (True, 3)):
        declare({"docker": {"agents_allowed": allowed}})
        run("apply", "--auto-approve")
        listed = coder.call("GET", coder.config_path("template-allowlist"))["template_ids"]
        assert (theirs in listed, len(listed)) == (True, size)


def test_the_wildcard_leaves_named_and_unmanaged_templates_alone(coder, run):
    declare({"docker": {"description": ""}, "*": {"agents_allowed": False}})
    assert 'It is named, so "*" does not apply to it' in run("apply", "--auto-approve").stdout
    blocked = ["organizations.default.templates.payments-python"]
    write_data({"organizations": {"default": {"templates": {"*": {"agents_allowed": True}}}}, "unmanaged": blocked})
    assert run("plan").stdout == "No changes.\n"
