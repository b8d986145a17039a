import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import httpx
import pytest

from reconciler.base.errors import ReconcilerError
from reconciler.sandbox import Fault, Request, Sandbox
from reconciler.sandbox.rate_limit import RateLimit
from tests.sandbox.helpers import CODER, EXPERIMENTAL, PROMPT, PROVIDERS, RETENTION, V2, add_provider, column, status


def address(box):
    return "127.0.0.1", urlsplit(box.url).port


def test_every_answer_names_the_build_and_the_request(box):
    info, missing = box.http("GET", f"{V2}/buildinfo", user=None), box.http("GET", f"{V2}/nothing")

    assert info.json()["version"].startswith("v2.39.")
    assert info.json()["dashboard_url"] == box.url
    assert missing.headers["X-Coder-Build-Version"] == info.json()["version"]
    assert missing.headers["X-Coder-Request-Id"] != info.headers["X-Coder-Request-Id"]


@pytest.mark.parametrize("path", ["/", "/api/v3/buildinfo", "/sub/api/v2/buildinfo"])
def test_a_path_outside_the_api_is_the_dashboard(box, path):
    response = box.http("GET", path)

    assert (response.status_code, response.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    with pytest.raises(ReconcilerError, match="not an API path"):
        box.call("GET", path)


@pytest.mark.parametrize(("version", "statuses"), [("2.36", [200, 404]), ("2.37", [200, 200]), ("2.39", [404, 200])])
def test_prefixes_of_promoted_routes(start, version, statuses):
    box = start(version)

    assert [status(box, "GET", f"{prefix}/chats/config/retention-days") for prefix in (EXPERIMENTAL, V2)] == statuses


def test_a_parent_is_checked_before_the_route(box):
    assert status(box, "GET", f"{CODER}/nothing", user=None) == 401
    assert box.http("GET", f"{V2}/organizations/nope/nothing").json()["message"].startswith("Resource not found")
    assert box.http("GET", f"{CODER}/nothing").json() == {"message": "Route not found."}
    assert status(box, "GET", "/api//v2///users/me") == 200


def test_a_wrong_method_has_no_body(box):
    response = box.http("DELETE", PROMPT)

    assert (response.status_code, response.content) == (405, b"")


def test_each_way_a_token_fails(box):
    token = box.tokens["member"]
    box.set_token_expiry("member", datetime(2020, 1, 1, tzinfo=UTC))
    details = {
        "": "must be provided",
        "nonsense": "Invalid API key format",
        f"{'a' * 10}-{'b' * 22}": "API key is invalid.",
        f"{token[:11]}{'b' * 22}": "API key secret is invalid.",
        token: 'API key expired at "2020-01-01T00:00:00Z"',
    }
    for sent, detail in details.items():
        response = box.http("GET", f"{V2}/users/me", user=None, headers={"Coder-Session-Token": sent})
        assert response.status_code == 401
        assert detail in response.json()["detail"]


def test_a_cookie_outranks_the_header_which_outranks_a_bearer(box):
    bearer = {"Authorization": f"Bearer {box.tokens['auditor']}"}
    cookie = {"Cookie": f"coder_session_token={box.tokens['member']}"}
    answers = [
        box.http("GET", f"{V2}/users/me", None, *who) for who in ((None, bearer), ("owner", bearer), ("owner", cookie))
    ]

    assert [answer.json()["username"] for answer in answers] == ["auditor", "owner", "member"]


def test_a_token_can_read_its_own_expiry(box):
    expiry = datetime.now(UTC) + timedelta(hours=2)
    box.set_token_expiry("member", expiry)
    path = f"{V2}/users/me/keys/{box.tokens['member'].split('-')[0]}"

    assert datetime.fromisoformat(box.call("GET", path, user="member")["expires_at"]) == expiry
    assert status(box, "GET", path, user="auditor") == 404


def test_the_rate_limit_is_per_user_and_path_and_precedes_the_handler(start):
    box = start(rate_limit=2)
    answers = [box.http("PUT", f"{RETENTION}?n={days}", {"retention_days": days}) for days in (1, 2, 3)]

    assert [answer.status_code for answer in answers] == [204, 204, 429]
    assert [answer.headers["X-RateLimit-Remaining"] for answer in answers] == ["1", "0", "0"]
    assert answers[2].headers["Retry-After"] == "60"
    assert box.http("GET", RETENTION, user="member").json() == {"retention_days": 2}
    assert status(box, "GET", PROMPT) == 200
    bypass = {"X-Coder-Bypass-Ratelimit": "true"}
    assert [box.http("GET", RETENTION, None, user, bypass).status_code for user in ("owner", "member")] == [200, 428]


def test_the_rate_limit_window_slides():
    limit = RateLimit(2, clock=iter([0, 30, 59, 61, 62]).__next__)
    request = Request.parse("GET", RETENTION, {}, b"")

    assert [limit.admit(request, None)[0] is None for _ in range(5)] == [True, True, False, True, False]


@pytest.mark.parametrize(("version", "expected"), [("2.36", 201), ("2.37", 413)])
def test_the_general_body_cap(start, version, expected):
    body = {"name": "a", "type": "openai", "base_url": "https://llm.example.com", "unknown": "x" * (4 << 20)}

    assert status(start(version), "POST", PROVIDERS, body) == expected


@pytest.mark.parametrize(
    "content", [b"", b"{", b"[]", b'{"retention_days": NaN}', b'{"retention_days": 1e1}', b"[" * 100_000], ids=len
)
def test_bodies_that_go_cannot_decode(box, content):
    assert box.http("PUT", RETENTION, content=content).json()["message"] == "Request body must be valid JSON."


def test_text_is_repaired_and_escaped_as_go_does(box):
    box.http("PUT", PROMPT, content=b'{"SYSTEM_PROMPT": "<a> \\ud800 \xff"}')

    assert '"\\u003ca\\u003e \ufffd \ufffd"' in box.http("GET", PROMPT).text


def test_a_chunked_body(box):
    box.http("PUT", RETENTION, content=iter([b'{"retention', b'_days": 7}']))

    assert box.http("GET", RETENTION).json() == {"retention_days": 7}


def test_the_log_holds_http_requests_and_not_dashboard_edits(box):
    add_provider(box)
    box.http("PUT", f"{RETENTION}?a=b", {"retention_days": 1}, "member", {"X-Team": "payments"})
    box.http("POST", f"{V2}/authcheck", {"checks": {}})
    put, check = box.requests

    assert (put.method, put.path, put.query, put.body) == ("PUT", RETENTION, {"a": "b"}, {"retention_days": 1})
    assert (put.user, put.status, put.headers["x-team"]) == ("member", 403, "payments")
    assert (put.is_write, check.is_write) == (True, False)
    assert put.started <= put.finished <= check.started


def test_one_connection_serves_many_requests(box):
    threads = []
    box.inject(Fault(times=None, hook=lambda request: threads.append(threading.current_thread())))
    for method in ("GET", "HEAD", "PUT", "GET"):
        box.http(method, RETENTION, {} if method == "PUT" else None)

    assert threads == threads[:1] * 4


def test_requests_wait_side_by_side_and_lose_no_write(start):
    box, together = start(latency_ms=1), threading.Barrier(20)
    box.inject(Fault(times=20, hook=lambda request: together.wait(30)))
    bodies = [{"name": f"p{n:02}", "type": "openai", "base_url": "https://llm.example.com"} for n in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda body: box.http("POST", PROVIDERS, body), bodies))

    assert column(box.call("GET", PROVIDERS), "name") == column(bodies, "name")


def test_latency_holds_up_requests_but_not_the_dashboard(start):
    box = start(latency_ms=3_600_000)
    with pytest.raises(httpx.ReadTimeout):
        box.http("PUT", RETENTION, {"retention_days": 7}, timeout=httpx.Timeout(30, read=0.05))

    assert box.call("GET", RETENTION) == {"retention_days": 30}


def test_a_client_that_hangs_up_is_not_reported(capfd):
    with Sandbox() as box:
        with socket.create_connection(address(box)) as client:
            client.sendall(f"PUT {RETENTION} HTTP/1.1\r\nContent-Length: 50\r\n\r\n{{}}".encode())
        assert httpx.get(f"{box.url}{V2}/buildinfo", verify=False).status_code == 200

    assert [request.method for request in box.requests] == ["GET"]
    assert capfd.readouterr() == ("", "")


def test_stopping_ends_idle_and_delayed_connections():
    before, arrived = set(threading.enumerate()), threading.Event()
    with socket.socket() as idle, socket.socket() as waiting:
        with Sandbox() as box:
            box.inject(Fault(delay=3600, hook=lambda request: arrived.set()))
            idle.connect(address(box))
            waiting.connect(address(box))
            waiting.sendall(b"GET / HTTP/1.1\r\n\r\n")
            assert arrived.wait(30)

        assert idle.recv(1) == b""
    assert set(threading.enumerate()) <= before


def test_a_port_in_use(box):
    with pytest.raises(ReconcilerError, match="Choose another port"), Sandbox(port=address(box)[1]):
        pass


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": "2.38"}, "Choose one of 2.36, 2.37, 2.39"),
        ({"organizations": ["default"]}, "cannot name an organization"),
        ({"organizations": ["a", "A"]}, "already in the sandbox"),
        ({"skill_variant": "D"}, "Choose one of A, B, C"),
        ({"version": "2.37", "max_prompt_bytes": 10}, "needs 2.39"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ReconcilerError, match=message):
        Sandbox(**options)
