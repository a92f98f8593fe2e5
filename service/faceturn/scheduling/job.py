"""The request that the current thread works for: is it still wanted, and what does it use."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from faceturn.errors import Timeout, TooLarge
from faceturn.scheduling.budget import Budgets
from faceturn.scheduling.process import return_free_memory
from faceturn.settings import MB

SMALL = 24 * MB
"""Work below this is bounded by the turns, and must not wait for a long morph's memory."""

_WORTH_RETURNING = 100 * MB
_TURN_SECONDS = 0.2


class Job:
    def __init__(self, budgets: Budgets | None = None) -> None:
        self.abandoned = False
        self.seconds: dict[str, float] = {}
        self._budgets = budgets
        self._bytes = 0
        self._is_long = False
        self._turn_began: float | None = None

    def check(self) -> None:
        if self.abandoned:
            raise Timeout("Nobody is waiting for this result any more.")

    def begin(self, size: int, *, is_long: bool = False) -> None:
        """Wait for `size` bytes and then for a turn. Call once, before decoding."""
        if not self._budgets:
            return
        memory = self._budgets.memory
        if size > max(memory.total, SMALL):
            raise TooLarge(
                f"That would take {size // MB:,} MB of memory, and this server's work_memory_mb "
                f"is {memory.total // MB:,}. Send a smaller photo, or ask for a smaller result.",
                "source",
            )
        with stage("wait"):
            if size > SMALL:
                memory.claim(size, self.check, is_long=is_long)
                self._bytes, self._is_long = size, is_long
            self._take_turn(self._budgets)

    def keep(self, size: int) -> None:
        """Give back all but `size` of the bytes that `begin` waited for."""
        if self._budgets and (spare := self._bytes - size) > 0:
            if spare > _WORTH_RETURNING:
                return_free_memory()
            self._budgets.memory.release(spare, is_long=self._is_long)
            self._bytes = size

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
        self.keep(0)

    def _take_turn(self, budgets: Budgets) -> None:
        budgets.turns.claim(1, self.check)
        self._turn_began = time.monotonic()

    def _end_turn(self, budgets: Budgets) -> None:
        if self._turn_began:
            self._turn_began = None
            budgets.turns.release(1)


_current: ContextVar[Job] = ContextVar("job")
_stage: ContextVar[str] = ContextVar("stage")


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
    """Time a step of the current job, less the steps inside it, unless the job is abandoned."""
    job = current_job()
    job.check()
    start, outer = time.perf_counter(), _stage.get(None)
    token = _stage.set(name)
    try:
        yield
    finally:
        _stage.reset(token)
        seconds = time.perf_counter() - start
        job.seconds[name] = job.seconds.get(name, 0.0) + seconds
        if outer:
            job.seconds[outer] = job.seconds.get(outer, 0.0) - seconds
