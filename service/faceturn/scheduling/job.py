"""The request that the current thread works for: is it still wanted, and what does it use."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from faceturn.errors import Timeout
from faceturn.scheduling.budget import Budgets
from faceturn.scheduling.process import return_free_memory
from faceturn.settings import MB

SMALL = 16 * MB
"""Work below this is bounded by the turns, and must not wait for a long morph's memory."""

_WORTH_RETURNING = 100 * MB
_TURN_SECONDS = 0.2


class Job:
    def __init__(self, budgets: Budgets | None = None) -> None:
        self.abandoned = False
        self.seconds: dict[str, float] = {}
        self._budgets = budgets
        self._bytes = 0
        self._turn_began: float | None = None

    def check(self) -> None:
        if self.abandoned:
            raise Timeout("Nobody is waiting for this result any more.")

    def begin(self, size: int) -> None:
        """Wait for `size` bytes and then for a turn. Call once, before decoding."""
        if not self._budgets:
            return
        with stage("wait"):
            if size > SMALL:
                self._budgets.memory.claim(size, self.check)
                self._bytes = size
            self._take_turn(self._budgets)

    def pause(self) -> None:
        """Between the frames of long work, let those who are waiting go first."""
        self.check()
        if (
            self._budgets
            and self._turn_began
            and time.monotonic() > self._turn_began + _TURN_SECONDS
        ):
            self._end_turn(self._budgets)
            self._take_turn(self._budgets)

    def end(self) -> None:
        if not self._budgets:
            return
        self._end_turn(self._budgets)
        if self._bytes > _WORTH_RETURNING:
            return_free_memory()
        self._budgets.memory.release(self._bytes)

    def _take_turn(self, budgets: Budgets) -> None:
        budgets.turns.claim(1, self.check)
        self._turn_began = time.monotonic()

    def _end_turn(self, budgets: Budgets) -> None:
        if self._turn_began:
            self._turn_began = None
            budgets.turns.release(1)


_current: ContextVar[Job] = ContextVar("job")


def current_job() -> Job:
    return _current.get(None) or Job()


@contextmanager
def working_for(job: Job) -> Iterator[Job]:
    token = _current.set(job)
    try:
        yield job
    finally:
        job.end()
        _current.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Time a step of the current job, unless the job has been abandoned."""
    job = current_job()
    job.check()
    start = time.perf_counter()
    try:
        yield
    finally:
        job.seconds[name] = job.seconds.get(name, 0.0) + time.perf_counter() - start
