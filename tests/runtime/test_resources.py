import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from faceturn.errors import Timeout, TooLarge
from faceturn.scheduling import job as jobs
from faceturn.scheduling.budget import Budgets, FairSemaphore
from faceturn.scheduling.cores import usable_cores
from faceturn.scheduling.job import SMALL, Job, current_job, working_for
from faceturn.scheduling.spare import SideBySide


def work(job, size, then=lambda: None, is_long=False):
    with working_for(job):
        job.begin(size, is_long=is_long)
        then()


def test_large_work_waits_for_memory_while_small_work_passes(wait_until):
    budgets = Budgets(FairSemaphore(10 * SMALL), FairSemaphore(2))
    with ThreadPoolExecutor() as pool:
        with working_for(Job(budgets)) as first:
            first.begin(6 * SMALL)
            all_of_it = pool.submit(work, Job(budgets), 10 * SMALL)
            wait_until(lambda: budgets.memory.waiting == 1)
            would_fit = pool.submit(work, Job(budgets), 2 * SMALL)
            wait_until(lambda: budgets.memory.waiting == 2)
            work(Job(budgets), SMALL)
        assert all_of_it.result() is would_fit.result() is None


def test_work_beyond_the_whole_budget_is_refused():
    with pytest.raises(TooLarge, match="work_memory_mb"):
        work(Job(Budgets(FairSemaphore(10 * SMALL), FairSemaphore(1))), 11 * SMALL)


def test_short_work_passes_all_that_waits_for_long_work(wait_until):
    budgets = Budgets(FairSemaphore(10 * SMALL), FairSemaphore(4))
    with ThreadPoolExecutor() as pool, working_for(Job(budgets)) as long:
        long.begin(4 * SMALL, is_long=True)
        second = pool.submit(work, Job(budgets), 2 * SMALL, is_long=True)
        wait_until(lambda: budgets.memory.waiting == 1)
        large = pool.submit(work, Job(budgets), 7 * SMALL)
        wait_until(lambda: budgets.memory.waiting == 2)
        work(Job(budgets), 6 * SMALL)
        assert not second.done() and not large.done()
        long.keep(3 * SMALL)
        assert second.result(60) is large.result(60) is None


def test_a_job_grows_at_once_if_it_can_and_else_waits_with_nothing_in_hand(wait_until):
    budgets, freed = Budgets(FairSemaphore(10 * SMALL), FairSemaphore(2)), threading.Event()
    second = Job(budgets)
    with ThreadPoolExecutor() as pool:
        with working_for(Job(budgets)) as first:
            first.begin(2 * SMALL)
            first.grow(6 * SMALL, pytest.fail)
            grown = pool.submit(work, second, 4 * SMALL, lambda: second.grow(9 * SMALL, freed.set))
            wait_until(lambda: budgets.memory.waiting == 1)
            assert freed.is_set() and budgets.memory.used == 6 * SMALL
        grown.result(60)
    assert budgets.memory.used == 0
    with working_for(Job(budgets)) as third, pytest.raises(TooLarge):
        third.grow(11 * SMALL, freed.set)


def test_a_result_keeps_its_memory_and_short_work_passes_what_waits_for_that(wait_until):
    budgets = Budgets(FairSemaphore(10 * SMALL), FairSemaphore(2))
    unread = Job(budgets)
    unread.result_bytes = 3 * SMALL
    work(unread, 9 * SMALL)
    with ThreadPoolExecutor() as pool:
        large = pool.submit(work, Job(budgets), 8 * SMALL)
        wait_until(lambda: budgets.memory.waiting == 1)
        work(Job(budgets), 7 * SMALL)
        assert not large.done()
        unread.keep(0)
        large.result(60)


def test_long_work_hands_its_turn_to_those_who_wait_in_their_order(wait_until, monkeypatch):
    monkeypatch.setattr(jobs, "_TURN_SECONDS", -1)
    budgets, ran = Budgets(FairSemaphore(SMALL), FairSemaphore(1)), []
    with ThreadPoolExecutor() as pool, working_for(Job(budgets)) as long:
        long.begin(0)
        for place in (1, 2, 3):
            pool.submit(work, Job(budgets), 0, partial(ran.append, place))
            wait_until(lambda place=place: budgets.turns.waiting == place)
        assert ran == []
        long.pause()
        assert ran == [1, 2, 3]


@pytest.mark.parametrize("size", [2 * SMALL, 10 * SMALL], ids=["for a turn", "for memory"])
def test_a_job_abandoned_as_it_waits_leaves_nothing_taken(wait_until, size):
    budgets = Budgets(FairSemaphore(10 * SMALL), FairSemaphore(1))
    abandoned = Job(budgets)
    with working_for(Job(budgets)) as first, ThreadPoolExecutor() as pool:
        first.begin(2 * SMALL)
        waiting = pool.submit(work, abandoned, size)
        wait_until(lambda: budgets.memory.waiting or budgets.turns.waiting)
        abandoned.abandoned = True
        assert isinstance(waiting.exception(), Timeout)
    budgets.memory.claim(10 * SMALL, pytest.fail)
    budgets.turns.claim(1, pytest.fail)


def test_a_spare_thread_works_for_the_same_job_and_is_free_again_after_an_error():
    side_by_side, both = SideBySide(1), threading.Barrier(2, timeout=60)

    def meet(number):
        both.wait()
        return 12 // number, current_job()

    for failing in ([0, 1], [1, 0]):
        with pytest.raises(ZeroDivisionError):
            list(side_by_side(meet, failing))
    with working_for(Job()) as job:
        assert list(side_by_side(meet, [1, 2, 3, 4])) == [(12, job), (6, job), (4, job), (3, job)]
    assert list(SideBySide(0)(abs, [-1, -2, -3])) == [1, 2, 3]


def test_a_caller_takes_back_what_a_busy_helper_has_not_begun():
    side_by_side, both = SideBySide(1), threading.Barrier(2, timeout=60)

    def nested(_):
        both.wait()
        threads = set(side_by_side(lambda _: threading.current_thread(), range(4)))
        both.wait()
        return threads == {threading.current_thread()}

    assert list(side_by_side(nested, range(2))) == [True, True]


def test_a_job_gets_no_helper_while_every_turn_is_taken(monkeypatch):
    monkeypatch.setattr(ThreadPoolExecutor, "submit", pytest.fail)
    with working_for(Job(Budgets(FairSemaphore(SMALL), FairSemaphore(1)))) as job:
        job.begin(0)
        assert list(SideBySide(1)(abs, [-1, -2, -3])) == [1, 2, 3]


@pytest.mark.parametrize(
    ("files", "is_limited"),
    [
        ({"cpu.max": "150000 100000\n"}, True),
        ({"cpu.max": "20000 100000\n"}, True),
        ({"cpu.max": "max 100000\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, files, is_limited):
    unlimited = usable_cores(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == (1 if is_limited else unlimited)
