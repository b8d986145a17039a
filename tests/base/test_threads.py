import threading

import pytest

from reconciler.base.threads import concurrently


@pytest.mark.parametrize(("items", "limit"), [(9, 64), (6, 2), (48, 16)])
def test_calls_that_wait_get_as_many_threads_as_the_limit_allows(items, limit):
    most = min(items, limit)
    barrier, threads = threading.Barrier(most, timeout=30), set()

    def meet(number):
        threads.add(threading.current_thread())
        barrier.wait()
        return number

    assert concurrently(meet, range(items), limit) == list(range(items))
    assert len(threads) == most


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
