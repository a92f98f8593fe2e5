"""Samples as batches of tensors: made in worker processes, and reused on the device."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from faceturn.arrays import Floats
from faceturn.geometry.warp.proxy import GRID
from faceturn.geometry.warp.surface import UNKNOWN
from faceturn_training.data.samples import Sample
from faceturn_training.errors import TrainingError

Arrays = dict[str, NDArray[Any]]
Batch = dict[str, Tensor]
SampleMaker = Callable[[Generator], Sample]
PREFETCHED = 8  # batches of each worker, whose times differ widely
POOL_BATCHES, LEAST_STORED_BATCHES = 48, 6


class BatchMaker(Protocol):
    def batch(self, rng: Generator, size: int) -> Batch: ...


@dataclass(frozen=True)
class Mixture:
    """A mix of kinds of sample, and the arrays that one system wants beside the usual ones."""

    odds: Sequence[tuple[SampleMaker, float]]
    extras: Callable[[Sample], Arrays]

    def __post_init__(self) -> None:
        if not any(odds for _, odds in self.odds):
            kinds = ", ".join(getattr(kind, "__name__", "other") for kind, _ in self.odds)
            raise TrainingError(f"Set the odds of one of these samples above zero: {kinds}.")

    def batch(self, rng: Generator, size: int) -> Batch:
        kinds, odds = [kind for kind, _ in self.odds], np.array([odds for _, odds in self.odds])
        samples = [kinds[kind](rng) for kind in rng.choice(len(kinds), size, p=odds / odds.sum())]
        return stacked([_arrays(sample) | self.extras(sample) for sample in samples])


def stacked(rows: Sequence[Arrays]) -> Batch:
    return {name: torch.from_numpy(np.stack([row[name] for row in rows])) for name in rows[0]}


def _arrays(sample: Sample) -> Arrays:
    small = cv2.resize(sample.source.pixels, (GRID, GRID))
    return {
        "source": sample.source.pixels,
        "small": small,
        "layers": sample.guide.layers(sample.rig.source),
        "plate": sample.rig.source.plate,
        "masks": sample.rig.source.masks,
        "surface": half(sample.guide.canvas[: UNKNOWN + 1]),
        "maps": half(sample.guide.maps),
        "warp": sample.warp,
        "real": sample.real.pixels,
        "valid": half(sample.valid[None]),
        "landmarks": sample.landmarks.astype(np.float32),
        "real_landmarks": sample.real.head.landmarks.astype(np.float32),
    }


def half(array: NDArray[Any]) -> NDArray[np.float16]:
    """PyTorch converts many times faster than NumPy."""
    return torch.from_numpy(array).half().numpy()


class _Endless(IterableDataset[tuple[int, Batch]]):
    def __init__(self, mixtures: Sequence[BatchMaker], odds: Floats, size: int, seed: int) -> None:
        self.mixtures, self.odds, self.size, self.seed = mixtures, odds, size, seed

    def __iter__(self) -> Iterator[tuple[int, Batch]]:
        worker = get_worker_info()
        if worker:
            cv2.setNumThreads(0)
        rng = np.random.default_rng([self.seed, worker.id if worker else 0])
        while True:
            number = int(rng.choice(len(self.odds), p=self.odds))
            yield number, self.mixtures[number].batch(rng, self.size)


class _Pool:
    """The latest samples of one mixture."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self.added = capacity, 0
        self._tensors: Batch = {}

    def add(self, batch: Batch, device: torch.device) -> None:
        start = self.added % self._capacity
        for name, rows in batch.items():
            if name not in self._tensors:
                self._tensors[name] = rows.new_empty(self._capacity, *rows.shape[1:], device=device)
            self._tensors[name][start : start + len(rows)].copy_(rows, non_blocking=True)
        self.added += len(rows)

    def draw(self, size: int, device: torch.device) -> Batch:
        rows = torch.randint(min(self.added, self._capacity), (size,), device=device)
        return {name: tensor[rows] for name, tensor in self._tensors.items()}


def stream(
    mixtures: Sequence[BatchMaker],
    size: int,
    echo: int,
    seed: int,
    workers: int,
    device: torch.device,
    odds: Sequence[float] = (),
    stored: int = 0,
) -> Iterator[tuple[int, Batch]]:
    """Batches of mixtures taken at random, by any `odds`, with their numbers.

    Learning can outrun the making of samples, so each may be shown `echo` times. A batch is then
    drawn from the latest samples of its mixture, which stay on the device: `stored`, if given.
    """
    fresh = max(size // echo, 1)
    shares = np.array(odds or [1.0] * len(mixtures))
    loader = DataLoader(
        _Endless(mixtures, shares / shares.sum(), fresh, seed),
        batch_size=None,
        num_workers=workers,
        prefetch_factor=PREFETCHED if workers else None,
        pin_memory=device.type == "cuda",
        multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
    )
    pools = [_Pool(fresh * (math.ceil(stored / fresh) or echo * POOL_BATCHES)) for _ in mixtures]
    for number, batch in loader:
        if echo == 1:
            yield number, {name: rows.to(device, non_blocking=True) for name, rows in batch.items()}
        else:
            pool = pools[number]
            pool.add(batch, device)
            # A store that is still small would be learned by heart.
            if pool.added >= min(stored, LEAST_STORED_BATCHES * size):
                yield number, pool.draw(size, device)
