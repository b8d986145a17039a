import shlex
import signal
import subprocess
import sys

import httpx
import pytest

from tests.sandbox.helpers import V2, column
from tests.support import ROOT


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_serves_until_told_to_stop(stop):
    options = ["--coder-version", "2.37", "--organizations", "payments, data", "--experiments", "chat-advisor"]
    command = [sys.executable, "-m", "reconciler", "sandbox", "--unlicensed", *options]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = [shlex.split(process.stdout.readline()) for _ in range(6)]
            exports = dict(assignment.split("=") for word, assignment in lines if word == "export")
            url = exports["CODER_URL"]

            def get(path, variable="CODER_SESSION_TOKEN"):
                headers = {"Coder-Session-Token": exports[variable]}
                return httpx.get(f"{url}{V2}/{path}", headers=headers, verify=False).json()

            assert [url if name == "CODER_URL" else (name, get("users/me", name)["username"]) for name in exports] == [
                ("SANDBOX_ORG_ADMIN_TOKEN", "org-admin"),
                ("SANDBOX_AUDITOR_TOKEN", "auditor"),
                ("SANDBOX_MEMBER_TOKEN", "member"),
                ("CODER_TEST_TOKEN", "tester"),
                url,
                ("CODER_SESSION_TOKEN", "owner"),
            ]
            assert url.startswith("http://127.0.0.1:")
            assert sorted(column(get("organizations"), "name")) == ["coder", "data", "payments"]
            assert (get("experiments"), get("buildinfo")["version"][:5]) == (["chat-advisor"], "v2.37")
            assert get("entitlements")["has_license"] is False
            process.send_signal(stop)
            assert (process.wait(30), process.stdout.read()) == (0, "")
        finally:
            process.kill()


def test_an_unknown_version(run):
    result = run("sandbox", "--coder-version", "3", code=1)

    assert result.output == "Error: The sandbox cannot be Coder 3. Choose one of 2.36, 2.37, 2.39, main.\n"
