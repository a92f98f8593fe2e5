"""Running the application under uvicorn, in one process or several."""

import logging
import math
import os
import signal
import sys
from functools import partial
from tempfile import TemporaryDirectory
from types import FrameType
from typing import TYPE_CHECKING

import uvicorn
from prometheus_client.multiprocess import mark_process_dead
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from faceturn.errors import SetupError
from faceturn.http.logs import log_config
from faceturn.http.transfers import PacedProtocol
from faceturn.http.workers import workers_and_threads
from faceturn.scheduling.cores import usable_cores, usable_memory
from faceturn.scheduling.process import return_free_memory, tune_process, when_parent_ends
from faceturn.settings import ServerSettings, split_list

if TYPE_CHECKING:
    from fastapi import FastAPI

log = logging.getLogger(__name__)

# Longer than proxies keep an idle connection, so that it is never the service that closes one.
_KEEP_ALIVE_SECONDS = 75


def serve(settings: ServerSettings) -> None:
    """Serve until SIGTERM or SIGINT, then finish what was accepted."""
    # A secret that failed to expand arrives as an empty variable, which must not open the service.
    wants_keys = settings.api_keys is not None or "FACETURN_API_KEYS" in os.environ
    if wants_keys and not split_list(settings.api_keys):
        raise SetupError("The list of API keys is empty. Give a key, or unset it to need none.")
    workers, threads = workers_and_threads(settings, usable_cores(), usable_memory())
    config = uvicorn.Config(
        partial(
            _start_worker, settings.model_copy(update={"workers": workers, "threads": threads})
        ),
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=workers,
        http=partial(PacedProtocol, settings.upload_timeout),  # type: ignore[arg-type]
        ws="none",
        lifespan="on",
        log_config=log_config(settings.log_level),
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_lame_duck=settings.drain_seconds,
        timeout_graceful_shutdown=math.ceil(settings.upload_timeout + settings.request_timeout),
        timeout_worker_healthcheck=20,
    )
    if settings.host not in ("127.0.0.1", "::1", "localhost") and not settings.api_keys:
        log.warning("Anyone who reaches %s can use the service. Set --api-keys.", settings.host)
    if workers > 1:
        return _supervise(config)
    # Uvicorn raises the signal again once it has finished, and a clean stop is a success.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: sys.exit(0))
    uvicorn.Server(config).run()


class _Supervisor(Multiprocess):
    """Takes the gauges of a worker that has gone out of the sums."""

    _known: frozenset[int | None] = frozenset()

    def keep_subprocess_alive(self) -> None:
        known = self._known | self._pids()
        super().keep_subprocess_alive()
        self._known = self._pids()
        for pid in known - self._known:
            mark_process_dead(pid)

    def _pids(self) -> frozenset[int | None]:
        return frozenset(worker.pid for worker in self.processes)


def _supervise(config: uvicorn.Config) -> None:
    from faceturn.http.metrics import SHARED_FOLDER

    with TemporaryDirectory(prefix="faceturn-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        supervisor = _Supervisor(config, [config.bind_socket()])
        supervisor.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        sys.exit(STARTUP_FAILURE)


def _start_worker(settings: ServerSettings) -> "FastAPI":
    if settings.workers != 1:
        when_parent_ends(lambda: os.kill(os.getpid(), signal.SIGTERM))
    tune_process(settings)
    logging.captureWarnings(True)
    from faceturn.http.app import create_app

    try:
        app = create_app(settings)
    except SetupError as error:
        log.error("%s", error, exc_info=settings.log_level == "debug")
        # At once: a supervisor that pings a worker as it winds down waits out its whole timeout.
        os._exit(STARTUP_FAILURE)
    return_free_memory()
    service = app.state.service
    runtime = service.engine.runtime
    names = ", ".join(model.name for model in service.engine.models)
    log.info("Models %s are warm on %s, with %d threads", names, runtime.device, runtime.threads)
    stop = signal.getsignal(signal.SIGTERM)

    def drain(number: int, frame: FrameType | None) -> None:
        service.is_draining = True
        if callable(stop):
            stop(number, frame)

    signal.signal(signal.SIGTERM, drain)
    return app
