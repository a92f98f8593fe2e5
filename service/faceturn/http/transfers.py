"""Uploads and answers on their way: the memory that they may hold, and for how long."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prometheus_client import Gauge
from starlette.responses import Response
from starlette.types import Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from faceturn.errors import Overloaded
from faceturn.settings import MB

PIECE = 128 * 1024
SMALL_TRANSFER = 4 * MB
_SMALL_SHARE = 0.25
_TIMEOUTS_IN_A_TRANSFER = 20


class Pace:
    """A least rate: each `PIECE` of a transfer has `seconds`, and all of it twenty times that."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._began = self._piece_began = time.monotonic()
        self._bytes = 0

    @property
    def seconds_left(self) -> float:
        end = self._began + _TIMEOUTS_IN_A_TRANSFER * self._seconds
        return min(self._piece_began + self._seconds, end) - time.monotonic()

    def moved(self, size: int) -> None:
        self._bytes += size
        if self._bytes >= PIECE:
            self._bytes, self._piece_began = 0, time.monotonic()


class TransferMemory:
    """Small transfers have a share that large ones cannot take. For the event loop only."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._small = self._large = 0

    @contextmanager
    def transfer(self, gauge: Gauge) -> Iterator[Callable[[int], None]]:
        """Count bytes as they come, so that a stalled upload holds only what it sent."""
        held = 0

        def charge(size: int) -> None:
            nonlocal held
            self._count(held, -1)
            fits = self._has_room(held + size)
            held += size * fits
            self._count(held, 1)
            if not fits:
                raise Overloaded("The service has no memory for more transfers. Try again shortly.")
            gauge.inc(size)

        try:
            yield charge
        finally:
            self._count(held, -1)
            gauge.dec(held)

    def _has_room(self, size: int) -> bool:
        """The first of either kind always has, so that every legal request can be served."""
        free, reserved = self._total - self._large - self._small, _SMALL_SHARE * self._total
        if size <= SMALL_TRANSFER:
            return not self._small or size <= max(free, reserved - self._small)
        return not self._large or size <= min(free, self._total - reserved - self._large)

    def _count(self, size: int, sign: int) -> None:
        if size <= SMALL_TRANSFER:
            self._small += sign * size
        else:
            self._large += sign * size


async def send_in_pieces(response: Response, send: Send) -> None:
    """The server takes a piece only once the last has gone, and so never copies a whole answer."""
    status, headers, body = response.status_code, response.raw_headers, response.body
    await send({"type": "http.response.start", "status": status, "headers": headers})
    for start in range(0, len(body), PIECE):
        await send(
            {"type": "http.response.body", "body": body[start : start + PIECE], "more_body": True}
        )
    await send({"type": "http.response.body"})


class PacedProtocol(HttpToolsProtocol):
    """Drops a client that reads too slowly, which an ASGI application has no way to do."""

    def __init__(self, seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._seconds = seconds
        self._pace: Pace | None = None
        self._drop: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Or an answer's last bytes, and so its connection, could wait for ever without a pause.
        transport.set_write_buffer_limits(0)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._pace = self._pace or Pace(self._seconds)
        self._pace.moved(PIECE)
        self._drop = self.loop.call_later(self._pace.seconds_left, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._spare()

    def on_response_complete(self) -> None:
        self._pace = None
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._spare()

    def _spare(self) -> None:
        if self._drop:
            self._drop.cancel()
