"""Dynamic batching with no timer and no thread of its own.

A caller that finds a lane free runs everything that is waiting, its own rows included. So an idle
network answers with no delay, and batches grow exactly as far as the load makes them.
"""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceturn.errors import Overloaded, Timeout
from faceturn.scheduling.job import Job, current_job

Arrays = Sequence[NDArray[Any]]
"""A graph's inputs or outputs in order, each with the same leading batch axis."""


class Watcher:
    """Hears what a batcher does. This one ignores it."""

    def queued(self, depth: int) -> None:
        pass

    def ran(self, rows: int) -> None:
        pass


@dataclass(eq=False)
class _Item:
    inputs: Arrays
    job: Job
    taken: bool = False
    result: Future[Arrays] = field(default_factory=Future)

    @property
    def rows(self) -> int:
        return len(self.inputs[0])


class Batcher:
    def __init__(
        self,
        run: Callable[[Arrays], Arrays],
        *,
        max_batch: int,
        max_waiting: int = 256,
        lanes: int = 1,
        watcher: Watcher | None = None,
    ) -> None:
        self._run = run
        self._max_batch = max_batch
        self._max_waiting = max_waiting
        self._free_lanes = lanes
        self._watcher = watcher or Watcher()
        self._queue: deque[_Item] = deque()
        self._changed = threading.Condition()

    def __call__(self, inputs: Arrays) -> list[NDArray[Any]]:
        # A long call queues again for each batch, so that short ones get their turn.
        starts = range(0, len(inputs[0]), self._max_batch)
        return _join([self._submit([x[i : i + self._max_batch] for x in inputs]) for i in starts])

    def _submit(self, inputs: Arrays) -> Arrays:
        item = _Item(inputs, current_job())
        with self._changed:
            if len(self._queue) >= self._max_waiting:
                raise Overloaded("The model's queue is full. Try again shortly.")
            self._queue.append(item)
            self._watcher.queued(len(self._queue))
        while True:
            with self._changed:
                self._changed.wait_for(lambda: item.taken or self._free_lanes)
                if item.taken:
                    break
                batch = self._take()
                self._free_lanes -= 1
                self._changed.notify_all()
            try:
                self._answer(batch)
            finally:
                for unanswered in (each for each in batch if not each.result.done()):
                    unanswered.result.cancel()
                with self._changed:
                    self._free_lanes += 1
                    self._changed.notify_all()
        return item.result.result()

    def _take(self) -> list[_Item]:
        batch: list[_Item] = []
        room = self._max_batch
        while self._queue and self._queue[0].rows <= room:
            item = self._queue.popleft()
            item.taken = True
            try:
                item.job.check()
            except Timeout as error:
                item.result.set_exception(error)
            else:
                batch.append(item)
                room -= item.rows
        self._watcher.queued(len(self._queue))
        return batch

    def _answer(self, batch: list[_Item]) -> None:
        if not batch:
            return
        try:
            outputs = self._run(_join([item.inputs for item in batch]))
        except Exception as error:
            if len(batch) == 1:
                batch[0].result.set_exception(error)
                return
            # Run each alone, so that only the one at fault fails.
            for item in batch:
                self._answer([item])
            return
        start = 0
        for item in batch:
            item.result.set_result([output[start : start + item.rows] for output in outputs])
            start += item.rows
        self._watcher.ran(start)


def _join(parts: Sequence[Arrays]) -> list[NDArray[Any]]:
    if len(parts) == 1:
        return list(parts[0])
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
