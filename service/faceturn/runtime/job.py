"""The request that the current thread works for: is it still wanted, and what does it use."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from faceturn.errors import Timeout
from faceturn.runtime.memory import MemoryBudget


@dataclass
class Job:
    budget: MemoryBudget | None = None
    abandoned: bool = False
    seconds: dict[str, float] = field(default_factory=dict)
    held: ExitStack = field(default_factory=ExitStack)

    def check(self) -> None:
        if self.abandoned:
            raise Timeout("Nobody is waiting for this result any more.")

    def reserve(self, size: int) -> None:
        """Wait for memory, and hold it until the job ends. Once a job, or two could deadlock."""
        if self.budget:
            self.held.enter_context(self.budget.hold(size, self.check))


_current: ContextVar[Job] = ContextVar("job")


def current_job() -> Job:
    return _current.get(None) or Job()


@contextmanager
def working_for(job: Job) -> Iterator[Job]:
    token = _current.set(job)
    try:
        with job.held:
            yield job
    finally:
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
