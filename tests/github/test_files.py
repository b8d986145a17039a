"""action.yml, its pinned packages, and every workflow that is shipped or generated."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.github.runner import ACTION, REFERENCE
from tests.support import ROOT, git, keyed, servers, write_data


def tool(name):
    folders = [ROOT / ".tools" / "actionlint" / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return found
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is missing; .ci/run installs it")


@pytest.fixture
def workflows(run):
    git("init")
    places = {name: {"url": f"https://{name}.example.com"} for name in ("test", "staging", "production")}
    write_data(servers(wiki=keyed()) | {"environments": places}, "many.yaml")
    for options in (
        [],
        ["-c", "many.yaml"],
        ["-c", "many.yaml", "--env", "staging", "--enterprise-server"],
        ["-c", "team/coder-agents.yaml", "--organization", "payments"],
    ):
        run("init", "--action", REFERENCE, *options)
    generated = sorted(Path(".github/workflows").iterdir())
    assert len(generated) == 16
    return [*generated, *(ROOT / ".github" / "workflows").iterdir()]


def check(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_actionlint_passes(workflows):
    # It checks an action only as a workflow of the same repository uses it, so a copy of each uses a local one.
    shutil.copy(ROOT / "action.yml", "action.yml")
    copies = [path.with_name(f"local-{path.name}") for path in workflows[:16]]
    for path, copy in zip(workflows, copies, strict=False):
        copy.write_text(path.read_text().replace(REFERENCE, "./"))
    check(tool("actionlint"), *workflows, *copies)


def test_zizmor_passes(workflows):
    check(tool("zizmor"), "--offline", "--strict-collection", "--persona=pedantic", *workflows, ROOT / "action.yml")


def test_inputs_reach_python_only_through_the_environment():
    steps = {step["id"]: step for step in ACTION["runs"]["steps"]}
    assert not [step for step in steps.values() if "${{" in step.get("run", "")]
    passed = {name: value for name, value in steps["run"]["env"].items() if name.startswith("INPUT_")}
    names = ACTION["inputs"].keys() - {"python"}
    assert passed == {f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}" for name in names}


def test_the_pins_satisfy_the_project():
    lines = (ROOT / "action-requirements.txt").read_text().splitlines()
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pairs}
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for package in metadata.distributions():
        if pins.get(canonicalize_name(package.name)) == package.version:
            wanted += package.requires or ()
    for requirement in map(Requirement, wanted):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier
