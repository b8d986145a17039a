import json
import logging

import pytest

from tests.support import write_data


@pytest.fixture
def serve(monkeypatch):
    from sse_starlette.sse import AppStatus

    from tests.mcp_check.servers import running

    # The SDK's server configures the root logger, and its SSE library ends every stream once any server has stopped.
    monkeypatch.setattr(logging, "basicConfig", lambda **_: None)
    monkeypatch.setattr(AppStatus, "should_exit", False)
    with running() as serve:
        yield serve


@pytest.fixture(params=["streamable_http", "sse"])
def transport(request):
    return request.param


@pytest.fixture
def check(run):
    """Declares servers in the default organization, and returns each one's JSON result by slug."""

    def check(servers, *flags, code=0, env=None):
        write_data({"organizations": {"default": {"mcp_servers": servers}}})
        result = run("check-mcp", "--format", "json", *flags, code=code, env=env)
        assert result.stderr == ""
        return {server["address"].rpartition(".")[2]: server for server in json.loads(result.stdout)["servers"]}

    return check
