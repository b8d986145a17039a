import json

import pytest


@pytest.fixture
def lint(run):
    """Lints the working folder, checks the exit code, and returns each finding as `file:line rule`."""

    def lint(*args):
        result = run("lint", "--format", "json", *args, code=None)
        report = json.loads(result.stdout)
        assert result.exit_code == (1 if report["errors"] else 0)
        return [f"{found['file']}:{found['line']} {found['rule']}" for found in report["findings"]]

    return lint
