"""`validate` on variables that the workflows do not pass, and `init --update`."""

import shutil
from pathlib import Path

import pytest
import yaml

from tests.support import edit, git, keyed, servers, write, write_data

FOLDER = Path(".github/workflows")
APPLY = FOLDER / "coder-agents-apply.yml"
OWN = FOLDER / "own.yaml"
LINE = "RECONCILER_KEY: ${{ secrets.RECONCILER_KEY }}"
TOKEN = "CODER_SESSION_TOKEN: x"
STEP = "uses: a/b@c, with: {command: apply, record-key: k}"


def contents():
    return {path: path.read_bytes() for path in FOLDER.iterdir()}


def places(**blocks):
    return {"environments": {name: {"url": f"https://{name}.example.com"} | block for name, block in blocks.items()}}


@pytest.fixture
def behind(run):
    """Workflows from before the file had its variable."""
    run("init")
    write_data(servers(wiki=keyed()))


def own(text):
    write_data(servers(wiki=keyed()))
    write(text, OWN)


def test_validate_names_each_job_and_the_update_equals_a_fresh_init(run, behind):
    warnings = run("validate").stderr.splitlines()
    assert [line.partition(" the job ")[2] for line in warnings] == [
        f"{job} does not pass RECONCILER_KEY. Run `reconciler init --update`." for job in ("apply", "drift", "import")
    ]
    assert "uses: OWNER/REPO@REF" in APPLY.read_text().splitlines()[int(warnings[0].split(":")[2]) - 1]
    assert run("init").stderr.splitlines() == warnings

    assert run("init", "--update").stdout.splitlines() == [
        *(f"Added RECONCILER_KEY to {FOLDER}/coder-agents-{flow}.yml" for flow in ("apply", "drift", "import")),
        "On GitHub, the environment needs a secret for RECONCILER_KEY.",
    ]
    assert run("validate").stderr == ""
    assert "already passes" in run("init", "--update").stdout
    updated = contents()
    shutil.rmtree(FOLDER)
    run("init")
    assert contents() == updated


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_users_edits_stay_byte_for_byte(run, behind, start, newline):
    edit("ubuntu-latest", "[self-hosted,  linux]  # près de Coder 🏠", APPLY)
    before = start + (APPLY.read_text() + "\n      # Ours\n      - run: ./notify").replace("\n", newline)
    APPLY.write_bytes(before.encode())
    APPLY.chmod(0o664)
    (FOLDER / "coder-agents-import.yml").unlink()
    run("init", "--update")
    last = "secrets.CODER_TEST_TOKEN }}" + newline
    assert APPLY.read_bytes().decode() == before.replace(last, f"{last}          {LINE}{newline}")
    assert APPLY.stat().st_mode & 0o777 == 0o664
    assert not (FOLDER / "coder-agents-import.yml").exists()


def test_each_job_gets_only_the_variables_of_its_file_and_environment(run, monkeypatch):
    git("init")
    run("init")
    write_data(places(staging={}, production={}), "team/coder-agents.yaml")
    monkeypatch.chdir("team")
    run("init")
    write_data(places(staging={}, production=servers(wiki=keyed()), later={}))
    assert run("validate", "--env", "staging").stderr == ""
    result = run("init", "--update")
    assert "the environment for production needs a secret for RECONCILER_KEY" in result.stdout
    assert "no job runs later" in result.stderr
    monkeypatch.chdir("..")
    jobs = [job for text in contents().values() for job in yaml.safe_load(text)["jobs"].items()]
    given = {name for name, job in jobs if "RECONCILER_KEY" in str(job)}
    assert given == {"apply-production", "drift-production", "import-production"}


def test_the_warning_names_the_file(run):
    run("init", "-c", "our team/agents.yaml")
    write_data(servers(wiki=keyed()), "our team/agents.yaml")
    assert (
        "`reconciler init --update -c 'our team/agents.yaml'`" in run("validate", "-c", "our team/agents.yaml").stderr
    )


@pytest.mark.parametrize(
    "text",
    [
        f"jobs: {{j: {{steps: [{{{STEP}}}]}}}}",
        f"jobs: {{j: {{steps: [{{{STEP}, env: {{A: b}}}}]}}}}",
        f"jobs: {{j: {{steps: [{{{STEP}, env: {{}}}}, {{run: echo $RECONCILER_KEY}}]}}}}",
        f"jobs: {{j: {{steps: [{{run: echo $RECONCILER_KEY_2}}, {{{STEP}}}]}}}}",
        f"env: {{{TOKEN}}}\njobs:\n j:\n  steps:\n  - uses: ./\n    with: {{command: plan, live: true}}\n",
        "jobs:\n j:\n  steps:\n  - uses: ./\n    env:\n    with: {command: drift, record-key: k}\n",
        "jobs: {j: {steps: [{uses: ./, with: {command: apply, record-key: k, config: ./coder-agents.yaml}}]}}",
        "jobs: {j: {steps: [{uses: ./, with: {command: apply, record-key: k, environment: '${{ matrix.e }}'}}]}}",
        f"jobs: {{a: {{steps: [{{{STEP}, env: &e {{A: b}}}}]}}, b: {{steps: [{{{STEP}, env: *e}}]}}}}",
        f"jobs: {{a: &job {{steps: [{{{STEP}}}]}}, b: *job}}",
    ],
)
def test_a_workflow_of_ones_own(run, text):
    own(text)
    assert "does not pass RECONCILER_KEY" in run("validate").stderr
    run("init", "--update")
    assert run("validate").stderr == ""
    assert OWN.read_text().count("${{ secrets.RECONCILER_KEY }}") == 1


@pytest.mark.parametrize(
    "text",
    [
        f"jobs: {{j: {{steps: [{{{STEP}, env: {{RECONCILER_KEY: '${{{{ secrets.OTHER }}}}'}}}}]}}}}",
        f"jobs: {{j: {{env: {{RECONCILER_KEY: x}}, steps: [{{{STEP}}}]}}}}",
        f"env: {{RECONCILER_KEY: x}}\njobs: {{j: {{steps: [{{{STEP}}}]}}}}",
        f"jobs: {{j: {{steps: [{{uses: a/vault@c, with: {{secrets: ci key | RECONCILER_KEY}}}}, {{{STEP}}}]}}}}",
        f"jobs: {{j: {{steps: [{{{STEP}, env: '${{{{ fromJSON(inputs.variables) }}}}'}}]}}}}",
        "jobs: {j: {steps: [{uses: a/terraform@c, with: {command: apply}}]}}",
        f"env: {{{TOKEN}}}\njobs: {{j: {{steps: [{{uses: ./, with: {{command: plan, live: false}}}}]}}}}",
        "jobs: {j: {steps: [{uses: ./, with: {command: apply, record-key: k, config: other.yaml}}]}}",
        "jobs: {a: , b: {uses: ./other.yml}, c: {steps: [~, 1, {with: [x]}]}}",
        "- a list",
        "",
    ],
)
def test_what_needs_no_variable_is_left(run, behind, text):
    run("init", "--update")
    own(text)
    before = contents()
    assert run("validate").stderr == ""
    run("init", "--update")
    assert contents() == before


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (f"jobs: {{a: {{steps: [{{{STEP}, env: &e {{A: b}}}}, {{run: x, env: *e}}]}}}}".encode(), "through an anchor"),
        (f"env: &e {{A: b}}\njobs: {{a: {{steps: [{{{STEP}, env: *e}}]}}}}".encode(), "through an anchor"),
        (b"jobs:\n<<<<<<< HEAD\n  a: b\n=======\n  a: c\n>>>>>>> theirs\n", "Resolve the merge conflict"),
        ("jobs: {}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_one_workflow_that_cannot_be_edited_stops_them_all(run, behind, data, message):
    OWN.write_bytes(data)
    before = contents()
    assert str(OWN) in run("validate").stderr
    assert message in run("init", "--update", code=1).stderr
    assert contents() == before


def test_there_is_nothing_to_update(run):
    write_data(servers(wiki=keyed()))
    assert run("validate").stderr == ""
    assert "Leave out --update" in run("init", "--update", code=1).stderr
    assert "only adds variables" in run("init", "--update", "--branch", "trunk", code=1).stderr
    assert not FOLDER.exists()


@pytest.mark.parametrize(
    ("tail", "message"),
    [("env: [A=b]", "`env` must be a mapping"), ("env: {A: b}\n        env: {B: b}", "`env` is given twice")],
)
def test_an_env_that_cannot_be_added_to_is_named(run, tail, message):
    write_data(servers(wiki=keyed()))
    step = f"      - uses: a/b@c\n        with: {{command: apply, record-key: x}}\n        {tail}\n"
    path = write(text := f"on: push\njobs:\n  one:\n    steps:\n{step}", ".github/workflows/own.yml")
    assert message in run("init", "--update", code=1).stderr
    assert path.read_text() == text
