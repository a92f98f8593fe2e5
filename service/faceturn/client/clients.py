"""The blocking and the asynchronous client.

`calls` is imported on first use, as it brings pydantic, NumPy and OpenCV with it.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

import httpx

from faceturn.client.refusals import ServiceError, wait_after
from faceturn.keywords import takes_clip, takes_driver, takes_source

if TYPE_CHECKING:
    from faceturn.client.calls import HttpCall
    from faceturn.imaging.clip import ClipLike
    from faceturn.imaging.photo import PhotoLike
    from faceturn.kept import SourceLike
    from faceturn.models.catalog import ModelInfo
    from faceturn.options import (
        AnimateOptions,
        FrontalizeOptions,
        InterpolateOptions,
        ReenactOptions,
    )
    from faceturn.results import Analysis, Morph, Picture, Video


class _Connection[Http: (httpx.Client, httpx.AsyncClient)]:
    _HTTP: type[Http]

    def __init__(
        self,
        url: str = "http://localhost:8000",
        *,
        api_key: str | None = None,
        retries: int = 5,
        timeout: float | None = 120,
        **httpx_options: Any,
    ) -> None:
        """A busy service is tried `retries` more times. `timeout` is in seconds, for each try."""
        self._retries = retries
        self._http: Http = self._HTTP(base_url=url, timeout=timeout, **httpx_options)
        if api_key:
            self._http.headers["Authorization"] = f"Bearer {api_key.strip()}"

    def _wait(self, response: httpx.Response, retried: int) -> float | None:
        return wait_after(response) if retried < self._retries else None

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            raise ServiceError(
                f"No answer from {self._http.base_url.copy_with(userinfo=b'')} "
                f"({type(error).__name__}). Check the address, and that the service is running."
            ) from error


class Client(_Connection[httpx.Client]):
    """As `Engine`, with the work done by a service. Make one and share it between threads."""

    _HTTP = httpx.Client

    @property
    def models(self) -> list[ModelInfo]:
        return self._send(lambda calls: calls.models())

    @takes_driver(lambda: ReenactOptions)
    def reenact(
        self, source: SourceLike, driver: PhotoLike | None = None, **options: Any
    ) -> Picture:
        """The source's person with the driver's pose and expression, or at the angles given."""
        return self._send(lambda calls: calls.reenact(source, driver, options))

    @takes_driver(lambda: InterpolateOptions)
    def interpolate(
        self, source: SourceLike, driver: PhotoLike | None = None, **options: Any
    ) -> Morph:
        """`k` even steps from the source as it is to what `reenact` gives."""
        return self._send(lambda calls: calls.interpolate(source, driver, options))

    @takes_source(lambda: FrontalizeOptions)
    def frontalize(self, source: SourceLike, **options: Any) -> Picture:
        """The source's person seen from the front, or from `yaw`."""
        return self._send(lambda calls: calls.frontalize(source, options))

    @takes_clip(lambda: AnimateOptions)
    def animate(self, source: SourceLike, driver: ClipLike, **options: Any) -> Video:
        """The source's person moving as the person in a clip does, with its timing and sound."""
        return self._send(lambda calls: calls.animate(source, driver, options))

    def analyze(self, source: SourceLike) -> Analysis:
        """Every face in a photo, largest first, with its pose and 68 landmarks."""
        return self._send(lambda calls: calls.analyze(source))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send[Result](self, choose: Callable[[Any], HttpCall[Result]]) -> Result:
        call, retried = _prepare(choose), 0
        while True:
            with self._reaching():
                response = self._http.send(call.request(self._http))
            if (seconds := self._wait(response, retried)) is None:
                return call.read(response)
            time.sleep(seconds)
            retried += 1


class AsyncClient(_Connection[httpx.AsyncClient]):
    """As `Client`, awaited. Files are read and pictures decoded off the event loop."""

    _HTTP = httpx.AsyncClient

    @property
    def models(self) -> Awaitable[list[ModelInfo]]:
        return self._send(lambda calls: calls.models())

    @takes_driver(lambda: ReenactOptions)
    async def reenact(
        self, source: SourceLike, driver: PhotoLike | None = None, **options: Any
    ) -> Picture:
        return await self._send(lambda calls: calls.reenact(source, driver, options))

    @takes_driver(lambda: InterpolateOptions)
    async def interpolate(
        self, source: SourceLike, driver: PhotoLike | None = None, **options: Any
    ) -> Morph:
        return await self._send(lambda calls: calls.interpolate(source, driver, options))

    @takes_source(lambda: FrontalizeOptions)
    async def frontalize(self, source: SourceLike, **options: Any) -> Picture:
        return await self._send(lambda calls: calls.frontalize(source, options))

    @takes_clip(lambda: AnimateOptions)
    async def animate(self, source: SourceLike, driver: ClipLike, **options: Any) -> Video:
        return await self._send(lambda calls: calls.animate(source, driver, options))

    async def analyze(self, source: SourceLike) -> Analysis:
        return await self._send(lambda calls: calls.analyze(source))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _send[Result](self, choose: Callable[[Any], HttpCall[Result]]) -> Result:
        call, retried = await asyncio.to_thread(_prepare, choose), 0
        while True:
            with self._reaching():
                response = await self._http.send(call.request(self._http))
            if (seconds := self._wait(response, retried)) is None:
                return await asyncio.to_thread(call.read, response)
            await asyncio.sleep(seconds)
            retried += 1


def _prepare[Result](choose: Callable[[Any], HttpCall[Result]]) -> HttpCall[Result]:
    from faceturn.client import calls

    return choose(calls)
