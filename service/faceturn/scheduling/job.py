"""The request that the current thread works for: is it still wanted, and what does it use."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from faceturn.errors import Timeout, TooLarge
from faceturn.scheduling.budget import Budgets
from faceturn.scheduling.process import return_free_memory
from faceturn.settings import MB

SMALL = 48 * MB
"""Work below this is bounded by the turns, and must not wait for a long morph's memory."""

_WORTH_RETURNING = 100 * MB
_TURN_SECONDS = 0.2


class Job:
    def __init__(self, budgets: Budgets | None = None) -> None:
        self.abandoned = False
        self.seconds: dict[str, float] = {}
        self.result_bytes = 0
        """So much of its memory outlasts `end`, until `keep(0)`."""
        self.timeouts = 1.0
        """How many times the usual time-out it may take."""
        self._budgets = budgets
        self._bytes = 0
        self._is_long = False
        self._turn_began: float | None = None

    @property
    def bytes(self) -> int:
        return self._bytes

    @property
    def is_crowded(self) -> bool:
        """Whether other jobs have all the other turns, which leaves no core to spare."""
        return self._budgets is not None and self._budgets.turns.used >= self._budgets.turns.total

    def check(self) -> None:
        if self.abandoned:
            raise Timeout("Nobody is waiting for this result any more.")

    def begin(self, size: int, *, is_long: bool = False) -> None:
        """Wait for `size` bytes and then for a turn. Call once, before decoding."""
        self._is_long = is_long
        if self._budgets:
            self._wait(self._budgets, size)

    def grow(self, size: int, let_go: Callable[[], None]) -> None:
        """Have `size` bytes in all. If that means waiting, `let_go` must free what the job holds.

        Jobs that waited with memory in hand could wait for each other for ever.
        """
        if not self._budgets or size <= max(self._bytes, SMALL):
            return
        if self._budgets.memory.try_claim(size - self._bytes, is_long=self._is_long):
            self._bytes = size
            return
        let_go()
        self._end_turn(self._budgets)
        self.keep(0)
        self._wait(self._budgets, size)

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
        self.keep(self.result_bytes)
        if not self._is_long:
            # A result waits for its reader, who may be slow.
            self._budgets.memory.prolong(self._bytes)
            self._is_long = True

    def _wait(self, budgets: Budgets, size: int) -> None:
        memory = budgets.memory
        if size > max(memory.total, SMALL):
            raise TooLarge(
                f"That would take {size // MB:,} MB of memory, and this server's work_memory_mb "
                f"is {memory.total // MB:,}. Send a smaller photo, or ask for a smaller result.",
                "source",
            )
        with stage("wait"):
            if size > SMALL:
                memory.claim(size, self.check, is_long=self._is_long)
                self._bytes = size
            self._take_turn(budgets)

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


def drop_tracebacks(error: BaseException | None) -> None:
    """Free the photos that an error's frames hold.

    A future holds its error, and a frame of that error the future, until a full collection.
    """
    while error:
        error.__traceback__ = None
        error = error.__cause__ or error.__context__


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
