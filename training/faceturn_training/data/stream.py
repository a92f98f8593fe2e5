"""Lessons as batches of tensors: made in worker processes, and reused on the device."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from faceturn.geometry.proxy import GRID
from faceturn.geometry.surface import UNKNOWN
from faceturn_training.data.lessons import Lesson

Arrays = dict[str, NDArray[Any]]
Batch = dict[str, Tensor]
Teacher = Callable[[Generator], Lesson]
POOL_BATCHES = 48


@dataclass(frozen=True)
class Course:
    """A mix of kinds of lesson, and the arrays that one system wants beside the usual ones."""

    odds: Sequence[tuple[Teacher, float]]
    extras: Callable[[Lesson], Arrays]

    def batch(self, rng: Generator, size: int) -> Batch:
        kinds, odds = [kind for kind, _ in self.odds], np.array([odds for _, odds in self.odds])
        lessons = [kinds[kind](rng) for kind in rng.choice(len(kinds), size, p=odds / odds.sum())]
        rows = [_arrays(lesson) | self.extras(lesson) for lesson in lessons]
        return {name: torch.from_numpy(np.stack([row[name] for row in rows])) for name in rows[0]}


def _arrays(lesson: Lesson) -> Arrays:
    small = cv2.resize(lesson.source.pixels, (GRID, GRID))
    return {
        "source": lesson.source.pixels,
        "small": small,
        "layers": lesson.guide.layers(small),
        "surface": half(lesson.guide.canvas[: UNKNOWN + 1]),
        "maps": half(lesson.guide.maps),
        "warp": lesson.warp,
        "real": lesson.real.pixels,
        "trust": half(lesson.trust[None]),
        "landmarks": lesson.landmarks.astype(np.float32),
        "real_landmarks": lesson.real.head.landmarks.astype(np.float32),
    }


def half(array: NDArray[Any]) -> NDArray[np.float16]:
    """PyTorch converts many times faster than NumPy."""
    return torch.from_numpy(array).half().numpy()


class _Endless(IterableDataset[tuple[int, Batch]]):
    def __init__(self, courses: Sequence[Course], size: int, seed: int) -> None:
        self.courses, self.size, self.seed = courses, size, seed

    def __iter__(self) -> Iterator[tuple[int, Batch]]:
        worker = get_worker_info()
        if worker:
            cv2.setNumThreads(0)
        rng = np.random.default_rng([self.seed, worker.id if worker else 0])
        while True:
            number = int(rng.integers(len(self.courses)))
            yield number, self.courses[number].batch(rng, self.size)


class _Pool:
    """The latest lessons of one course."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self._tensors: Batch = {}

    def add(self, batch: Batch, device: torch.device) -> None:
        start = self._added % self._capacity
        for name, rows in batch.items():
            if name not in self._tensors:
                self._tensors[name] = rows.new_empty(self._capacity, *rows.shape[1:], device=device)
            self._tensors[name][start : start + len(rows)].copy_(rows, non_blocking=True)
        self._added += len(rows)

    def draw(self, size: int, device: torch.device) -> Batch:
        rows = torch.randint(min(self._added, self._capacity), (size,), device=device)
        return {name: tensor[rows] for name, tensor in self._tensors.items()}


def stream(
    courses: Sequence[Course], size: int, echo: int, seed: int, workers: int, device: torch.device
) -> Iterator[tuple[int, Batch]]:
    """Batches of courses taken at random, with their numbers.

    A GPU learns faster than the cores draw guides, so each lesson may be shown `echo` times.
    """
    fresh = max(size // echo, 1)
    loader = DataLoader(
        _Endless(courses, fresh, seed),
        batch_size=None,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
    )
    pools = [_Pool(fresh * echo * POOL_BATCHES) for _ in courses]
    for number, batch in loader:
        if echo == 1:
            yield number, {name: rows.to(device, non_blocking=True) for name, rows in batch.items()}
        else:
            pools[number].add(batch, device)
            yield number, pools[number].draw(size, device)
