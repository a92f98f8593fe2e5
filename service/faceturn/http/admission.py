"""Which requests get worked on, and where.

Each admitted request has a thread of its own, so a short one never waits for a long one to end.
They meet only at the budgets and the batchers.
"""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from faceturn.errors import Overloaded, Timeout
from faceturn.http.metrics import Metrics
from faceturn.scheduling.budget import Budgets, FairSemaphore
from faceturn.scheduling.job import Job, working_for
from faceturn.settings import MB, ServerSettings

Result = TypeVar("Result")


class Admission:
    """Used only from the event loop, so its counts need no lock."""

    def __init__(self, settings: ServerSettings, metrics: Metrics, turns: int) -> None:
        self.budgets = Budgets(FairSemaphore(settings.work_memory_mb * MB), FairSemaphore(turns))
        self._settings = settings
        self._metrics = metrics
        self._threads = ThreadPoolExecutor(settings.max_requests, "request")
        self._working = 0
        self._long = 0
        self._upload_bytes = 0

    def refuse_if_full(self, *, is_long: bool) -> None:
        """Long requests may take a quarter of the places, so that short ones always have some."""
        places = self._settings.max_requests
        if self._working >= places or (is_long and self._long >= max(1, places // 4)):
            raise Overloaded("The service is at its limit of requests. Try again shortly.")

    @contextmanager
    def upload(self) -> Iterator[Callable[[int], None]]:
        """Count an upload's bytes as they come, so that a stalled one holds only what it sent."""
        held = 0

        def charge(size: int) -> None:
            nonlocal held
            is_alone = held == self._upload_bytes
            if self._upload_bytes + size > self._settings.upload_memory_mb * MB and not is_alone:
                raise Overloaded("The service has no memory for more uploads. Try again shortly.")
            held += size
            self._count_bytes(size)

        try:
            yield charge
        finally:
            self._count_bytes(-held)

    async def run(
        self, work: Callable[[], Result], job: Job, receive: Receive, *, is_long: bool
    ) -> Result:
        """Do the work in a thread, and abandon it if time runs out or the client hangs up."""

        def as_job() -> Result:
            with working_for(job):
                return work()

        def leave(done: asyncio.Future[Result]) -> None:
            self._count_working(-1, is_long)
            if not done.cancelled():
                done.exception()  # An abandoned job's error is expected, and not to be logged.

        self.refuse_if_full(is_long=is_long)
        self._count_working(1, is_long)
        # The place is taken until the thread is free, even after the answer has gone.
        result = asyncio.wrap_future(self._threads.submit(as_job))
        result.add_done_callback(leave)
        hang_up: asyncio.Future[Any] = asyncio.ensure_future(receive())
        timeout = self._settings.request_timeout
        try:
            await asyncio.wait(
                [result, hang_up], timeout=timeout, return_when=asyncio.FIRST_COMPLETED
            )
            if result.done():
                return result.result()
            if hang_up.done():
                raise ClientDisconnect
            raise Timeout(f"The work took over {timeout:g} s. Ask for less, or try again later.")
        finally:
            job.abandoned = True
            hang_up.cancel()

    def close(self) -> None:
        self._threads.shutdown()

    def _count_bytes(self, change: int) -> None:
        self._upload_bytes += change
        self._metrics.upload_bytes.set(self._upload_bytes)

    def _count_working(self, change: int, is_long: bool) -> None:
        self._working += change
        self._long += change * is_long
        self._metrics.working.set(self._working)
