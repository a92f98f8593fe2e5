"""The request that the current thread works for: is it still wanted, and where did its time go."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from faceturn.errors import Timeout


@dataclass
class Job:
    abandoned: bool = False
    seconds: dict[str, float] = field(default_factory=dict)

    def check(self) -> None:
        if self.abandoned:
            raise Timeout("Nobody is waiting for this result any more.")


_current: ContextVar[Job] = ContextVar("job")


def current_job() -> Job:
    return _current.get(None) or Job()


@contextmanager
def working_for(job: Job) -> Iterator[Job]:
    token = _current.set(job)
    try:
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
