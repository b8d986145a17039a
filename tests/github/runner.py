"""A stand-in for a runner: it reads a workflow and action.yml, and runs their steps in a fresh checkout."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from click.testing import CliRunner

from reconciler.cli.group import cli
from tests.github.hub import REPOSITORY, TOKEN
from tests.support import ROOT, commit, git

ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
REFERENCE = "acme/reconciler@" + "a" * 40


def evaluate(expression, context):
    def look_up(path):
        value = context
        for key in path.split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return value

    words = {"&&": " and ", "||": " or ", "!": " not ", "always()": "True", "cancelled()": "False"}

    def translate(found):
        token = found[0]
        return token if token[0] == "'" else words.get(token) or repr(look_up(token))

    return eval(re.sub(r"'[^']*'|&&|\|\||!(?!=)|\w+\(\)|[a-z][\w.-]+", translate, expression).strip())


def expand(value, context):
    def text(value):
        return str(value).lower() if isinstance(value, bool) else str(value)

    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: text(evaluate(found[1], context)), text(value))


@dataclass
class Result:
    code: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)
    artifacts: dict = field(default_factory=dict)

    def annotations(self, level):
        return [line for line in self.log.splitlines() if line.startswith(f"::{level}")]


class Runner:
    """The test's folder is a developer's clone. With `spawns` off, the last script runs in this process."""

    def __init__(self, hub, home):
        self.hub, self.home, self.origin = hub, home, home / "origin.git"
        self.spawns = self.installs = False
        self.server_url = "https://github.com"
        self.environments = {}
        git("init", "--bare", self.origin)
        git("-C", self.origin, "config", "uploadpack.allowAnySHA1InWant", "true")

    def connect(self, coder, environment="coder", user="owner", **secrets):
        secrets |= {"CODER_SESSION_TOKEN": coder.tokens[user], "APPLY_RECORD_KEY": f"{environment:k<32}"}
        self.environments[environment] = {"vars": {"CODER_URL": coder.url}, "secrets": secrets}

    def push(self, ref="refs/heads/main"):
        sha = commit()
        git("push", "--force", self.origin, f"{sha}:{ref}")
        return sha

    def pull_request(self, pull=None, fork=False):
        """Opens or updates one with what is in the working tree, merged as GitHub does it."""
        head, base = self.push("refs/heads/change"), git("-C", self.origin, "rev-parse", "main")
        tree = git("merge-tree", "--write-tree", base, head)
        merge = git("commit-tree", tree, "-p", base, "-p", head, "-m", "Merge")
        pull = pull or self.hub.add(self.hub.pulls, "member", base={"sha": base, "repo": {"id": 1}})
        git("push", "--force", self.origin, f"{merge}:refs/pull/{pull['number']}/merge")
        pull |= {"head": {"sha": head, "repo": {"id": 2 if fork else 1}}, "merge": merge}
        return pull

    def workflow(self, flow, event="push", sha="main", pull=None, inputs=None, given=None, ref="refs/heads/main"):
        """Runs the jobs that `init` wrote. `given` adds to the action's inputs. Returns the results by job."""
        (path,) = Path(".github/workflows").glob(f"*-{flow}.yml")
        payload = {"repository": {"default_branch": "main"}} | ({"pull_request": pull} if pull else {})
        if pull:
            event, sha, ref = "pull_request", pull["merge"], f"refs/pull/{pull['number']}/merge"
        github = {"event_name": event, "event": payload, "token": TOKEN, "action_path": str(ROOT), "ref": ref}
        results, needs = {}, {}
        for name, job in yaml.safe_load(path.read_bytes())["jobs"].items():
            context = {"github": github, "inputs": inputs or {}, "needs": needs}
            ready = "needs" not in job or needs.get(job["needs"], {}).get("result") == "success"
            if not (ready and evaluate(job.get("if", "'yes'"), context)):
                continue
            context |= self.environments[job["environment"]] if "environment" in job else {}
            is_fork = pull and pull["head"]["repo"]["id"] != 1
            self.hub.permissions = dict.fromkeys(job["permissions"], "read") if is_fork else job["permissions"]
            step = job["steps"][1]
            inputs_ = {key: expand(value, context) for key, value in (step["with"] | (given or {})).items()}
            env = {key: expand(value, context) for key, value in step.get("env", {}).items()}
            result = results[name] = self.action(inputs_, env, github, sha)
            context["steps"] = {step.get("id"): {"outputs": result.outputs}}
            outputs = {key: expand(value, context) for key, value in job.get("outputs", {}).items()}
            needs[name] = {"result": "failure" if result.code else "success", "outputs": outputs}
        return results

    def run(self, flow, code=0, **options):
        (result,) = self.workflow(flow, **options).values()
        assert result.code == code, result.log
        return result

    def action(self, inputs, env, github, sha):
        """The checkout is always shallow, which is the harder case."""
        temporary = Path(tempfile.mkdtemp(dir=self.home))
        workspace = temporary / "workspace"
        git("init", "--template=", workspace)
        git("-C", workspace, "remote", "add", "origin", self.origin.as_uri())
        git("-C", workspace, "fetch", "--depth=1", "origin", sha)
        git("-C", workspace, "checkout", "--detach", "FETCH_HEAD")
        (temporary / "event").write_text(json.dumps(github["event"]))
        (temporary / "summary").touch()
        env = env | {
            "GITHUB_API_URL": self.hub.url,
            "GITHUB_SERVER_URL": self.server_url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": str(len(list(self.home.iterdir()))),
            "GITHUB_EVENT_NAME": github["event_name"],
            "GITHUB_EVENT_PATH": str(temporary / "event"),
            "GITHUB_REF": github["ref"],
            "GITHUB_REF_NAME": github["ref"].split("/", 2)[2],
            "GITHUB_STEP_SUMMARY": str(temporary / "summary"),
            "RUNNER_TEMP": str(temporary),
        }
        assert inputs.keys() <= ACTION["inputs"].keys()
        context = {"github": github, "steps": {}}
        context["inputs"] = {k: expand(v.get("default", ""), context) for k, v in ACTION["inputs"].items()} | inputs
        result = Result()
        with contextlib.chdir(workspace):
            for step in ACTION["runs"]["steps"]:
                condition = step.get("if", "'yes'")
                if (not result.code or "always()" in condition) and evaluate(condition, context):
                    file = temporary / f"outputs-{step['id']}"
                    outputs = self._step(step, context, env | {"GITHUB_OUTPUT": str(file)}, result)
                    context["steps"][step["id"]] = {"outputs": outputs}
        result.outputs = {name: expand(output["value"], context) for name, output in ACTION["outputs"].items()}
        result.summary = (temporary / "summary").read_text()
        assert len(result.summary.encode()) < 2**20
        return result

    def _step(self, step, context, env, result):
        if step["id"] == "python":
            return {"python-path": sys.executable}
        if step["id"] == "upload":
            name, folder = (expand(step["with"][key], context) for key in ("name", "path"))
            assert step["with"]["include-hidden-files"]
            result.artifacts[name] = {path.name: path.read_text() for path in Path(folder).iterdir()}
            return {}
        if step["id"] == "install" and not self.installs:
            return {"python": sys.executable}
        env = env | {key: expand(value, context) for key, value in step["env"].items()}
        file = Path(env["GITHUB_OUTPUT"])
        file.touch()
        if self.spawns:
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(command, env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            result.code, log = done.returncode, done.stdout.decode()
        else:
            done = CliRunner().invoke(cli, ["github", "--", env["INPUT_COMMAND"]], env=env)
            result.code, log = done.exit_code, done.output
        result.log += log
        text = file.read_text()
        blocks = re.findall(r"(?ms)^([\w-]+)<<(\w+)\n(.*?)\n\2$", text)
        return {name: value for name, _, value in blocks} or dict(re.findall(r"(?m)^([\w-]+)=(.*)$", text))
