import pytest

from tests.support import write


@pytest.fixture(autouse=True)
def files(isolated):
    write("""
        vars: {company: Acme}
        system_prompt: {file: prompts/main.md.j2}
        organizations:
          payments:
            templates: {ledger: {description: For the ledger.}}
          default: {}
    """)


def test_includes_and_declared_organizations(run):
    write('{% include "parts/routing.j2" %}{% include "../plain.md" %}', "prompts/main.md.j2")
    write(
        "{% for name, org in organizations.items() %}{% for key, t in org.templates.items() %}"
        "{{ company }} {{ name }}: {{ key }}. {{ t.description }}\n{% endfor %}{% endfor %}",
        "prompts/parts/routing.j2",
    )
    write("{{ not a template }}", "plain.md")
    assert run("render", "system_prompt").stdout == "Acme payments: ledger. For the ledger.\n{{ not a template }}"


def test_includes_and_macros_in_a_row_do_not_count_as_nesting(run):
    write(
        '{% macro dot() %}.{% endmacro %}{% for _ in range(200) %}{% include "part.j2" %}{{ dot() }}{% endfor %}',
        "prompts/main.md.j2",
    )
    write("{{ company }}", "prompts/part.j2")
    assert run("render", "system_prompt").stdout.strip() == "Acme." * 200


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ compny }}", "'compny' is undefined. Add it to `vars`. Did you mean company?"),
        ("{% if %}", "this template is not valid"),
        ("{{ company.__class__.__mro__ }}", "unsafe"),
        ('{% include "../../outside.md" %}', "outside the configuration's folder"),
        ('{% include "../coder-agents.yaml" %}', "is not a .md"),
        ('{% include "part.j2" %}', "without end"),
        ("{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}", "nests more than 64 deep"),
        ('{% for i in range(99999) %}{{ "x" * 1000 }}{% endfor %}', "limit of 2 MiB"),
        ('{{ "x" * 10**10 }}', "limit of 2 MiB"),
        ("{{ 9**(9**9) }}", "limit of 64 bits"),
        ('{{ "x" | center(10**10) }}', "limit of 2 MiB"),
        ('{{ "x".ljust(10**10) }}', "limit of 2 MiB"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "limit of 2 seconds"),
        ('{% set n = namespace(s="x") %}{% for i in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}', "128 MiB"),
    ],
)
def test_errors_and_limits_point_at_the_template(run, text, message):
    write('one\n{% include "part.j2" %}', "prompts/main.md.j2")
    write(f"one\ntwo\n{text}", "prompts/part.j2")
    error = run("validate", code=1).stderr
    assert message in error
    assert error.startswith("Error: prompts/part.j2:3: ") or message == "limit of 2 MiB"
