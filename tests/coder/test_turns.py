"""The sandbox holds each request until as many are out as the test expects, so no test depends on its speed."""

import threading

import pytest

from reconciler.base.threads import concurrently
from reconciler.coder import turns
from reconciler.coder.client import Client
from reconciler.coder.credentials import Credentials
from reconciler.sandbox import Fault


@pytest.fixture
def deployment(start):
    coder = start()
    with Client(Credentials(coder.url, coder.tokens["owner"])) as client:
        yield coder.box, lambda count: concurrently(lambda _: client.request("GET", "/api/v2/users/me"), range(count))


def answer_in_groups(box, size):
    box.requests.clear()
    barrier = threading.Barrier(size, timeout=20)
    box.inject(Fault(times=None, hook=lambda *_: barrier.wait()))


def most_at_once(box):
    return max(sum(other.started <= one.started < other.finished for other in box.requests) for one in box.requests)


def test_a_near_server_gets_as_many_requests_at_once_as_it_has_idle_connections(deployment, monkeypatch):
    monkeypatch.setattr(turns, "FAR", 60)
    box, get = deployment
    answer_in_groups(box, 3)
    get(12)
    assert most_at_once(box) == 3


def test_a_server_that_keeps_us_waiting_gets_them_all(deployment):
    box, get = deployment
    answer_in_groups(box, 64)
    get(64)
    assert most_at_once(box) == 64


def test_so_does_a_near_one_in_a_long_run(deployment, monkeypatch):
    monkeypatch.setattr(turns, "FAR", 60)
    box, get = deployment
    get(40)
    answer_in_groups(box, 12)
    get(12)
    assert most_at_once(box) == 12
