import threading

import pytest

from reconciler.base import threads
from reconciler.base.threads import concurrently


@pytest.mark.parametrize(("items", "limit"), [(9, 64), (6, 2), (48, 16)])
def test_calls_that_wait_get_as_many_threads_as_the_limit_allows(items, limit):
    most = min(items, limit)
    barrier, used = threading.Barrier(most, timeout=30), set()

    def meet(number):
        used.add(threading.current_thread())
        barrier.wait()
        return number

    assert concurrently(meet, range(items), limit) == list(range(items))
    assert len(used) == most


def test_a_long_list_raises_its_first_error():
    def fail_late(number):
        if number >= 500:
            raise ValueError(number)

    with pytest.raises(ValueError, match=r"^500$"):
        concurrently(fail_late, range(1000))


def test_a_later_list_runs_on_the_threads_of_an_earlier_one():
    barrier = threading.Barrier(5, timeout=30)

    def meet(_):
        barrier.wait()
        return threading.current_thread()

    concurrently(meet, range(5))
    existing = set(threading.enumerate())
    assert set(concurrently(meet, range(5))) <= existing


def test_a_long_list_that_keeps_up_stays_on_a_few_threads(monkeypatch):
    monkeypatch.setattr(threads, "_KEEPING_UP", 0.01)
    barrier, started = threading.Barrier(5, timeout=30), []
    concurrently(lambda _: barrier.wait(), range(5))  # leaves idle threads, which take a job without a wait
    start = threads.in_background
    monkeypatch.setattr(threads, "in_background", lambda job: started.append(job) or start(job))
    assert concurrently(abs, range(1000)) == list(range(1000))
    assert len(started) == 4
