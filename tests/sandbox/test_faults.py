import httpx
import pytest

from reconciler.sandbox import Fault, Sandbox
from tests.sandbox.helpers import CODER, PROMPT, RETENTION, add_model, add_provider, status


def put(box, days=7):
    return box.http("PUT", RETENTION, {"retention_days": days})


def stored(box):
    return box.call("GET", RETENTION)["retention_days"]


def test_skip_and_times_count_only_matching_requests(box):
    box.inject(Fault(path="retention", writes=True, skip=1, times=2, status=503))

    assert (status(box, "GET", RETENTION), status(box, "PUT", PROMPT, {})) == (200, 204)
    assert [put(box).status_code for _ in range(4)] == [204, 503, 503, 204]


def test_a_standing_fault_lasts_until_cleared(box):
    box.inject(Fault(method="get", times=None, status=429, headers={"Retry-After": "1"}))

    assert [box.http("GET", RETENTION).headers["Retry-After"] for _ in range(3)] == ["1"] * 3
    assert (put(box).status_code, stored(box)) == (204, 7)
    box.clear_faults()
    assert status(box, "GET", RETENTION) == 200


def test_faults_for_the_same_requests_take_turns(box):
    box.inject(Fault(status=502))
    box.inject(Fault(status=500, body={"message": "No."}))

    assert [put(box).text for _ in range(3)] == ['{"message":"Bad Gateway."}\n', '{"message":"No."}\n', ""]


@pytest.mark.parametrize(("after_commit", "days"), [(False, 30), (True, 7)])
def test_an_error_before_or_after_the_commit(box, after_commit, days):
    box.inject(Fault(status=500, after_commit=after_commit))

    assert (put(box).status_code, stored(box)) == (500, days)


@pytest.mark.parametrize(("after_commit", "days"), [(False, 30), (True, 7)])
def test_a_drop_before_or_after_the_commit(box, after_commit, days):
    box.inject(Fault(drop=True, after_commit=after_commit))
    with pytest.raises(httpx.RemoteProtocolError):
        put(box)

    assert (box.requests[0].status, stored(box)) == (0, days)


def test_a_delay_outlasts_the_client(box):
    box.inject(Fault(delay=3600))

    with pytest.raises(httpx.ReadTimeout):
        box.http("GET", RETENTION, timeout=httpx.Timeout(30, read=0.01))


def test_a_proxys_page(box):
    box.inject(Fault(body="<h1>Sign in</h1>"))
    response = put(box)

    assert (response.status_code, response.text) == (200, "<h1>Sign in</h1>")
    assert response.headers["Content-Type"].startswith("text/html")
    assert "X-Coder-Request-Id" not in response.headers


def test_echo_quotes_the_request(box):
    box.inject(Fault(echo=True))
    response = box.http("PUT", PROMPT, {"system_prompt": "canary"})

    assert response.status_code == 400
    assert '{"system_prompt":"canary"}' in response.json()["detail"]


def test_an_ignored_field_is_logged_and_not_stored(box):
    path = f"{CODER}/chats/models/{add_model(box, add_provider(box))['id']}"
    body = {"model_config": {"top_k": 1, "top_p": 0.5}}
    box.inject(Fault(ignore_field="model_config.top_k"))

    assert box.http("PATCH", path, body).json()["model_config"] == {"top_p": 0.5}
    assert box.requests[0].body == body


@pytest.mark.parametrize(("after_commit", "days"), [(False, 7), (True, 99)])
def test_a_hook_can_edit_before_or_after_the_commit(box, after_commit, days):
    box.inject(
        Fault(after_commit=after_commit, hook=lambda request: box.call("PUT", request.path, {"retention_days": 99}))
    )

    assert (put(box).status_code, stored(box)) == (204, days)


def test_a_hooks_exception_is_raised_when_the_sandbox_stops():
    with pytest.raises(ZeroDivisionError), Sandbox() as box:
        box.inject(Fault(hook=lambda request: 1 / 0))
        response = httpx.get(box.url, verify=False)

    assert response.status_code == 500
