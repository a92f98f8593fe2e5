"""Running the workers on this machine."""

import multiprocessing
import os
import signal
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TYPE_CHECKING

from faceturn.augment.journal import JournalEntry
from faceturn.augment.plan import AugmentPlan
from faceturn.errors import SetupError
from faceturn.scheduling.bounded import bounded_map
from faceturn.scheduling.cores import usable_cores
from faceturn.scheduling.process import tune_process, when_parent_ends
from faceturn.settings import EngineSettings

if TYPE_CHECKING:
    from faceturn.augment.worker import Worker

WORKERS_A_GPU = 4
"""Each has its own CUDA context and copy of the models there."""

_AHEAD = 4
_worker: "Worker"


def start_worker(plan: AugmentPlan) -> "Worker":
    """For a process that does nothing else."""
    tune_process(plan.settings)
    from faceturn.augment.worker import Worker

    return Worker(plan)


def on_chosen_device(settings: EngineSettings) -> EngineSettings:
    """Chosen once for all the workers, so that their pictures are alike."""
    from faceturn.runtime.device import choose_device

    return settings.model_copy(update={"device": choose_device(settings.device)})


def default_workers(device: str) -> int:
    return min(usable_cores(), WORKERS_A_GPU) if device == "cuda" else usable_cores()


def in_processes(
    plan: AugmentPlan, indices: Sequence[int], workers: int
) -> Generator[JournalEntry, None, None]:
    """Only a few photos are queued at a time, so that memory stays flat."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, (plan,))
    try:
        for _, entry in bounded_map(pool, _work, indices, _AHEAD * workers):
            yield entry.result()
    except BrokenProcessPool as error:
        raise SetupError(
            "A worker died, perhaps for lack of memory. Run again with fewer workers to go on."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(plan: AugmentPlan) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    when_parent_ends(lambda: os._exit(1))
    _worker = start_worker(plan)


def _work(index: int) -> JournalEntry:
    return _worker(index)
