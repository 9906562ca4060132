"""The order in which nodes are handed out, and the back-off."""

import asyncio

import pytest

from nodeward_operator.work.backoff import Backoff
from nodeward_operator.work.queue import Urgency, WorkQueue
from nodeward_operator.work.signal import Signal


@pytest.fixture
def queue():
    return WorkQueue(Signal(), max_retries=1)


@pytest.fixture
def take(loop, queue):
    """The next name, or None if there is none within a minute."""

    async def next_name():
        try:
            return (await asyncio.wait_for(queue.take(), 60))[0]
        except TimeoutError:
            return None

    return lambda: loop.run_until_complete(next_name())


def test_faults_come_first_and_retries_last(queue, take):
    for urgency in reversed(Urgency):
        queue.add(urgency.name, urgency)
    assert [take() for _ in Urgency] == ["FAULT", "SINGLE", "SWEEP", "RETRY"]


def test_name_waits_once_at_its_highest_urgency(queue, take):
    queue.add_all("abc", Urgency.SWEEP)
    queue.add("c", Urgency.FAULT)
    queue.add("c", Urgency.RETRY)
    assert [take() for _ in range(4)] == ["c", "a", "b", None]


def test_name_is_not_handed_out_again_until_it_is_done(queue, take):
    queue.add("a", Urgency.SINGLE)
    assert take() == "a"
    queue.add("a", Urgency.FAULT)
    assert take() is None
    queue.done("a")
    assert take() == "a"


def test_retries_leave_workers_free_for_fresh_work(queue, take):
    queue.add_all("ab", Urgency.RETRY)
    assert queue.idle
    assert [take(), take()] == ["a", None]
    queue.add("fresh", Urgency.SWEEP)
    assert take() == "fresh"
    queue.done("a")
    assert take() == "b"


def test_sweep_is_counted_once_taken_and_swept_once_done(queue, take):
    queue.add("a", Urgency.SWEEP)
    queue.add("other", Urgency.RETRY)
    assert (queue.counted, queue.swept) == (False, False)
    take()
    assert (queue.counted, queue.swept) == (True, False)
    queue.done("a")
    assert (queue.counted, queue.swept) == (True, True)


def test_later_timer_replaces_the_earlier_one(loop, queue, take):
    loop.call_soon(queue.add_after, "a", 5)
    loop.call_soon(queue.add_after, "a", 30)
    assert take() == "a"
    assert loop.time() == pytest.approx(30, abs=0.01)


def test_back_off_doubles_up_to_its_limit_and_honours_retry_after():
    backoff = Backoff(1, 8)
    for longest in (1, 2, 4, 8, 8):
        assert 0.8 * longest <= backoff.fail(0) <= longest
    assert backoff.fail(100, at_least=30) == 30
    assert backoff.due == 130
