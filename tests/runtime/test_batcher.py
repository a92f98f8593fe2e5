import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from faceturn.errors import Overloaded, Timeout
from faceturn.runtime.batcher import Batcher, Watcher
from faceturn.scheduling.job import Job, working_for


class Held(Watcher):
    """A batcher whose network negates numbers, fails on 13, and holds its first run."""

    def __init__(self, pool, wait_until):
        self.pool, self.wait_until = pool, wait_until
        self.batches, self.depth, self.release = [], 0, threading.Event()
        self.batcher = Batcher(self.run, max_batch=4, max_waiting=5, watcher=self)

    def queued(self, depth):
        self.depth = depth

    def run(self, inputs):
        self.batches.append(inputs[0].tolist())
        self.release.wait()
        if 13 in inputs[0]:
            raise ValueError("unlucky")
        return [-inputs[0]]

    def call(self, numbers, job=None):
        with working_for(job or Job()):
            return self.batcher([np.array(numbers)])[0].tolist()

    def send(self, *numbers, job=None):
        before = self.depth
        future = self.pool.submit(self.call, numbers, job)
        self.wait_until(
            lambda: self.batches and (self.depth > before or self.batches[0][0] in numbers)
        )
        return future


@pytest.fixture
def held(wait_until):
    with ThreadPoolExecutor(8) as pool:
        held = Held(pool, wait_until)
        yield held
        held.release.set()


def test_the_first_runs_at_once_and_those_that_wait_run_together(held):
    futures = [held.send(0), held.send(1), held.send(2, 3), held.send(4), held.send(5)]
    held.release.set()
    assert [future.result() for future in futures] == [[0], [-1], [-2, -3], [-4], [-5]]
    assert held.batches == [[0], [1, 2, 3, 4], [5]]


def test_a_bad_item_fails_alone(held):
    _, before, bad, after = held.send(0), held.send(1), held.send(13), held.send(2)
    held.release.set()
    assert (before.result(), after.result()) == ([-1], [-2])
    assert isinstance(bad.exception(), ValueError)


def test_a_full_queue_refuses_and_recovers(held):
    futures = [held.send(number) for number in range(6)]
    with pytest.raises(Overloaded):
        held.call([6])
    held.release.set()
    assert [future.result() for future in futures] == [[-number] for number in range(6)]
    assert held.call([6]) == [-6]


def test_an_abandoned_item_never_reaches_the_network(held):
    job = Job()
    _, dropped, kept = held.send(0), held.send(1, job=job), held.send(2)
    job.abandoned = True
    held.release.set()
    assert kept.result() == [-2]
    assert isinstance(dropped.exception(), Timeout)
    assert held.batches == [[0], [2]]


def test_a_long_call_lets_a_short_one_through(held):
    long, short = held.send(*range(20, 32)), held.send(1)
    held.release.set()
    assert (long.result(), short.result()) == ([-number for number in range(20, 32)], [-1])
    assert held.batches[1] == [1]


def test_every_caller_gets_its_own_rows_across_lanes():
    batcher = Batcher(lambda inputs: [inputs[0] + inputs[1]], max_batch=5, lanes=3)
    calls = [np.arange(100 * index, 100 * index + 1 + index % 7) for index in range(2000)]
    with ThreadPoolExecutor(16) as pool:
        results = pool.map(lambda rows: batcher([rows, rows])[0], calls)
        assert all(np.array_equal(got, 2 * rows) for got, rows in zip(results, calls, strict=True))
