import json
import signal
import socket
import threading

import pytest

from reconciler.sandbox import Fault
from tests.support import keyed, models, servers, spawn, write, write_data

LIST = "/api/v2/organizations/default/mcp-servers$"
FIVE = servers(**{slug: {} for slug in "abcde"})


@pytest.fixture
def coder(start):
    write_data(servers(wiki={}))
    return start()


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 500},
        {"status": 502, "body": "<html>Bad gateway</html>"},
        {"drop": True},
        {"status": 429, "headers": {"Retry-After": "0"}},
    ],
)
def test_a_passing_fault_in_a_read_is_retried(coder, run, fault):
    coder.box.inject(Fault(path=LIST, times=2, **fault))
    assert "1 to add" in run("plan").stdout


@pytest.mark.parametrize(
    ("fault", "said", "tries"),
    [
        (
            {"status": 500, "body": {"message": "Broken."}},
            "500: Broken. See Coder's log, and run again. (request id ",
            4,
        ),
        ({"status": 200, "body": "<html>Sign in</html>"}, "200 with HTML where Coder's JSON was expected", 1),
        ({"status": 200, "body": {"not": "a list"}}, "did not answer with a list", 1),
        ({"drop": True}, "was dropped before an answer came", 4),
        ({"delay": 0.6}, "did not answer in 0.2 seconds", 2),
        ({"status": 429, "headers": {"Retry-After": "0"}}, "CODER_API_RATE_LIMIT", 6),
        ({"status": 429, "headers": {"Retry-After": "86400"}}, "429", 1),
        (
            {"status": 401, "body": {"message": "You are signed out.", "detail": "API key expired at"}},
            "expired at. Run `coder login`",
            1,
        ),
        ({"status": 404, "body": {"message": "Resource not found"}}, "404", 1),
        ({"status": 410, "body": {"message": "Gone."}}, "410", 1),
    ],
)
def test_a_lasting_fault_is_an_error_and_never_an_empty_list(coder, run, fault, said, tries):
    coder.box.inject(Fault(path=LIST, times=None, **fault))
    result = run("drift", "--timeout", "0.2" if "delay" in fault else "30", code=1)
    assert said in result.stderr
    assert result.stdout == ""
    assert sum(request.path == LIST[:-1] for request in coder.box.requests) <= tries


@pytest.mark.parametrize(
    "path", ["/mcp-servers$", "/chats/models$", "/ai/providers$", "/templates$", "/system-prompt$", "/retention-days$"]
)
@pytest.mark.parametrize("message", ["Route not found.", "Resource not found"])
def test_import_does_not_skip_a_list_that_answers_404(coder, run, path, message):
    coder.box.inject(Fault(method="GET", path=path, times=None, status=404, body={"message": message}))
    assert "404" in run("import", "--out", "imported", code=1).stderr


def test_a_redirect_is_never_followed(start, run):
    elsewhere, coder = start(), start()
    write_data(servers())
    coder.box.inject(Fault(times=None, status=307, headers={"Location": f"{elsewhere.url}/?token=abc"}))
    assert f"redirect (307) to {elsewhere.url}/?token=***, which is never followed" in run("plan", code=1).stderr
    assert elsewhere.box.requests == []


def test_no_cookie_is_sent_back(coder, run):
    coder.box.inject(Fault(times=None, headers={"Set-Cookie": "coder_session_token=other; Path=/"}))
    run("apply", "--auto-approve")
    assert [request.path for request in coder.box.requests if "cookie" in request.headers] == []


def test_nothing_listening_and_no_tls(coder, run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert f"cannot connect to {url}" in run("plan", env={"CODER_URL": url}, code=1).stderr
    error = run("plan", "--timeout", "2", env={"CODER_URL": coder.url.replace("http", "https")}, code=1).stderr
    assert "CODER_CLIENT_TLS_CA_FILE" in error


def test_a_rate_limited_create_waits_visibly(coder, run):
    coder.box.inject(Fault(writes=True, status=429, headers={"Retry-After": "0"}))
    assert "rate limit was reached" in run("apply", "--auto-approve").stderr
    assert list(coder.servers()) == ["wiki"]


@pytest.mark.parametrize("fault", [{"drop": True}, {"status": 502}, {"status": 200, "body": "<html></html>"}])
@pytest.mark.parametrize("after_commit", [True, False])
def test_a_create_whose_answer_was_lost_is_looked_up(coder, run, fault, after_commit):
    coder.add_provider()
    write_data(models(big={}))
    coder.box.inject(Fault(writes=True, after_commit=after_commit, **fault))
    run("apply", "--auto-approve", code=0 if after_commit else 1)
    assert (len(coder.writes), len(coder.model_list())) == (1, after_commit)


@pytest.mark.parametrize(
    ("file", "field"),
    [(servers(wiki={"description": "A"}), "description"), (servers(wiki=keyed()), "allow_in_plan_mode")],
)
def test_a_dropped_field_is_an_error(coder, run, file, field):
    file["organizations"]["default"]["mcp_servers"]["wiki"]["allow_in_plan_mode"] = True
    write_data(file)
    coder.box.inject(Fault(writes=True, ignore_field=field))
    error = run("apply", "--auto-approve", env={"RECONCILER_KEY": "some-secret"}, code=1).stderr
    assert f"accepted the write, but reports something else for {field}." in error
    assert "Coder v2.39" in error


@pytest.mark.parametrize("status", [204, 404])
def test_a_delete_that_did_nothing_is_an_error(coder, run, status):
    coder.add_server("wiki")
    coder.box.inject(Fault(method="DELETE", status=status))
    assert "still lists it after the delete" in run("destroy", "--auto-approve", code=1).stderr


def test_the_third_of_five_writes_fails(coder, run):
    write_data(FIVE)
    coder.box.inject(Fault(writes=True, skip=2, status=500))
    result = json.loads(run("apply", "--auto-approve", "--format", "json", code=1).stdout)
    assert [change["status"] for change in result["changes"]] == ["done", "done", "failed", "not_tried", "not_tried"]
    assert [len(result[status]) for status in ("done", "failed", "not_tried")] == [2, 1, 2]

    coder.box.inject(Fault(writes=True, skip=1, status=400, body={"message": "No."}))
    assert "Stopped: 1 done, 1 failed, 1 not tried." in run("apply", "--auto-approve", code=1).stdout
    run("apply", "--auto-approve")
    assert list(coder.servers()) == list("abcde")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_lets_the_write_under_way_finish(coder, number):
    write_data(FIVE)
    reached, noticed = threading.Event(), threading.Event()
    coder.box.inject(Fault(writes=True, skip=1, hook=lambda _: (reached.set(), noticed.wait(30))))
    with spawn("apply", "--auto-approve", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        assert reached.wait(30)
        process.send_signal(number)
        next(line for line in process.stderr if b"Stopping" in line)
        noticed.set()
        output = process.communicate()[0].decode()
    assert (process.returncode, list(coder.servers())) == (1, ["a", "b"])
    assert "Interrupted: 2 done, 0 failed, 3 not tried." in output
    assert "Not tried:\n  + organizations.default.mcp_servers.c\n" in output


@pytest.mark.parametrize("command", [["plan"], ["drift"], ["import", "--out", "imported"]])
def test_a_reading_command_cannot_write_whatever_its_code_does(coder, run, monkeypatch, command):
    from reconciler.kinds.mcp_servers.kind import McpServers

    monkeypatch.setattr(McpServers, "read", lambda self, live, section: live.send("POST", "/api/v2/ai/providers", {}))
    assert "this command only reads" in run(*command, code=1).stderr
    assert coder.writes == []


def test_a_provider_is_disabled_again_after_a_failed_write(coder, run):
    coder.add_provider(enabled=False)
    write("""
        providers: {claude: {type: anthropic, base_url: "https://llm.example.com", enabled: false}}
        organizations: {default: {models: {big: {provider: claude, model: big, context_limit: 1}}}}
    """)
    coder.box.inject(Fault(method="POST", path="/chats/models$", status=400))
    run("apply", "--auto-approve", code=1)
    assert not coder.providers()["claude"]["enabled"]


def test_a_closed_output_stops_an_apply_and_says_so(coder):
    with spawn("apply", "--auto-approve") as process:
        process.stdout.close()
        said = process.stderr.read().decode()
    assert (process.returncode, coder.writes) == (1, [])
    assert said == "Error: the output was closed, as by `| head`, so nothing was applied.\n"


def test_progress_counts_each_concurrent_write_once(coder, run):
    write_data(servers(**{f"server-{number}": {} for number in range(40)}))
    lines = run("apply", "--auto-approve").stderr.splitlines()
    assert [int(line[1:3]) for line in lines] == list(range(1, 41))
