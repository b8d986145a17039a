"""The scripts of docs/gitlab.md, each in a fresh clone."""

import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from string import Template

import pytest
import yaml

from reconciler.sandbox import Fault
from tests.support import ROOT, commit, git, keyed, servers, write_data

PIPELINE = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/gitlab.md").read_text())[1])


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.files.get(self.path)
        self.send_response(self.server.outage or (200 if body else 404))
        self.end_headers()
        self.wfile.write(body or b"Not found")

    def do_PUT(self):
        assert self.headers["JOB-TOKEN"] == "job-token"
        self.server.files[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(201)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with HTTPServer(("127.0.0.1", 0), Registry) as server:
        server.files, server.outage = {}, None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def job(registry, tmp_path_factory):
    def job(name, code=0, **variables):
        clone = tmp_path_factory.mktemp("clone")
        git("clone", ".", clone)
        variables |= {"CI_API_V4_URL": f"http://127.0.0.1:{registry.server_port}/api/v4", "CI_PROJECT_ID": "1"}
        variables |= {"CI_JOB_TOKEN": "job-token", "APPLY_RECORD_KEY": "k" * 32}
        variables |= {"RECONCILER_OLD": "old-canary", "RECONCILER_NEW": "new-canary"}
        variables["RECORD_URL"] = Template(PIPELINE["variables"]["RECORD_URL"]).substitute(variables)
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        script = ["bash", "-eo", "pipefail", "-c", "\n".join(PIPELINE[name]["script"])]
        done = subprocess.run(script, cwd=clone, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    return job


def merge(file):
    write_data(file)
    return commit()


def test_a_skipped_pipelines_secret_is_sent_by_the_next(start, job):
    coder = start()
    merge(servers(wiki=keyed("RECONCILER_OLD")))
    job("apply")
    merge(servers(wiki=keyed("RECONCILER_NEW")))
    merge(servers(wiki=keyed("RECONCILER_NEW"), docs={}))
    assert "RECONCILER_NEW" in job("drift", 2)
    job("apply")
    assert coder.box.mcp_secrets("coder", "wiki")["api_key_value"] == "Bearer new-canary"
    job("drift")


def test_the_record_outlasts_a_failed_job_and_an_outage(start, job, registry):
    coder = start()
    merge(servers(a={}, b={}))
    coder.box.inject(Fault(writes=True, skip=1, status=400))
    job("apply", 1)
    merge(servers(b={}))
    registry.outage = 503
    job("apply", 1)
    assert list(coder.servers()) == ["a"]
    registry.outage = None
    job("apply")
    assert list(coder.servers()) == ["b"]


def test_the_plan_covers_every_environment(job):
    places = {"environments": {name: {"url": f"https://{name}.example.com"} for name in ("staging", "production")}}
    base = merge(places)
    merge(places | servers(wiki={}))
    lines = job("plan", CI_MERGE_REQUEST_DIFF_BASE_SHA=base).splitlines()
    added = "+ organizations.default.mcp_servers.wiki"
    assert [line for line in lines if line[:1] in ("=", "+")] == ["== staging ==", added, "== production ==", added]
