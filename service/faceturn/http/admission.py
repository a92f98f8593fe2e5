"""Which requests get worked on, and where.

Each admitted request has a thread of its own, so a short one never waits for a long one to end.
They meet only at the budgets and the batchers.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

from prometheus_client import Gauge
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from faceturn.errors import Overloaded, RequestError, Timeout
from faceturn.http.metrics import Metrics
from faceturn.http.transfers import TransferMemory, send_in_pieces
from faceturn.scheduling.budget import Budgets, FairSemaphore
from faceturn.scheduling.job import Job, drop_tracebacks, working_for
from faceturn.settings import MB, ServerSettings


class Admission:
    """Used only from the event loop, so its counts need no lock."""

    def __init__(self, settings: ServerSettings, metrics: Metrics, turns: int) -> None:
        self.budgets = Budgets(FairSemaphore(settings.work_memory_mb * MB), FairSemaphore(turns))
        self._settings = settings
        self._metrics = metrics
        self._threads = ThreadPoolExecutor(settings.max_requests, "request")
        self._working = 0
        self._long = 0
        self._transfers = TransferMemory(settings.upload_memory_mb * MB)

    def refuse_if_full(self, *, is_long: bool) -> None:
        """Long requests may take a quarter of the places, so that short ones always have some."""
        places = self._settings.max_requests
        if self._working >= places or (is_long and self._long >= max(1, places // 4)):
            raise Overloaded("The service is at its limit of requests. Try again shortly.")

    def upload(self) -> AbstractContextManager[Callable[[int], None]]:
        """Gives a function to tell of each piece of an upload, which may refuse it."""
        return self._transfers.transfer(self._metrics.upload_bytes)

    async def run(
        self, work: Callable[[], Response], job: Job, receive: Receive, *, is_long: bool
    ) -> Response:
        """Do the work in a thread, and abandon it if time runs out or the client hangs up."""

        def as_job() -> Response:
            with working_for(job):
                try:
                    response = work()
                except RequestError as error:
                    drop_tracebacks(error)
                    raise
                job.result_bytes = len(response.body)
                return response

        def discard(done: asyncio.Future[Response]) -> None:
            job.keep(0)
            # An abandoned job's error is expected, and not to be logged.
            drop_tracebacks(done.exception())

        self.refuse_if_full(is_long=is_long)
        self._count_working(1, is_long)
        # The place is taken until the thread is free, even after a refusal has gone.
        result = asyncio.wrap_future(self._threads.submit(as_job))
        result.add_done_callback(lambda _: self._count_working(-1, is_long))
        hang_up: asyncio.Future[Any] = asyncio.ensure_future(receive())
        usual, timeout, ended = self._settings.request_timeout, 0.0, False
        try:
            # A clip's length, and so its time-out, is known only once the work has begun.
            while not ended and (left := usual * job.timeouts - timeout) > 1e-9:
                timeout += left
                done, _ = await asyncio.wait(
                    [result, hang_up], timeout=left, return_when=asyncio.FIRST_COMPLETED
                )
                ended = bool(done)
            if result.done():
                return _Answer(result.result(), job, self._transfers, self._metrics.answer_bytes)
            if hang_up.done():
                raise ClientDisconnect
            raise Timeout(f"The work took over {timeout:g} s. Ask for less, or try again later.")
        finally:
            hang_up.cancel()
            if not result.done():
                job.abandoned = True
                result.add_done_callback(discard)

    def close(self) -> None:
        self._threads.shutdown()

    def _count_working(self, change: int, is_long: bool) -> None:
        self._working += change
        self._long += change * is_long
        self._metrics.working.set(self._working)


class _Answer(Response):
    """Counted until it has gone: in the memory that its job waited for, or else as a transfer."""

    def __init__(self, response: Response, job: Job, memory: TransferMemory, gauge: Gauge) -> None:
        super().__init__(response.body, response.status_code, response.headers)
        self._job, self._memory, self._gauge = job, memory, gauge

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        covered = self._job.bytes
        self._gauge.inc(covered)
        try:
            with self._memory.transfer(self._gauge) as charge:
                if covered < len(self.body):
                    charge(len(self.body) - covered)
                await send_in_pieces(self, send)
        finally:
            self._gauge.dec(covered)
            self._job.keep(0)
