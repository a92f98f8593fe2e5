"""Pairs of aligned faces, which is all that the papers train on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator

from faceturn.arrays import Indices, Pixels
from faceturn.geometry.head.fit import Head, fit_head
from faceturn.models.paper import aligned_face, face_window
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Arrays, Batch
from faceturn_training.errors import TrainingError

KEPT_FACES = 1024
"""A set this small is decoded only once."""


class Faces:
    """The rows of prepared data as `face`, `landmarks` and what `extras` adds."""

    def __init__(
        self, data: Prepared, size: int, extras: Callable[[int, Pixels, Head], Arrays]
    ) -> None:
        self.data, self._size, self._extras = data, size, extras
        self._kept: dict[int, Arrays] = {}

    def __getitem__(self, row: int) -> Arrays:
        if row in self._kept:
            return self._kept[row]
        portrait = self.data[row]
        head = fit_head(portrait.points)
        face = aligned_face(portrait.pixels, head, self._size)
        landmarks = face_window(head).to_cut(head.landmarks, self._size).astype(np.float32)
        arrays: Arrays = {"face": face, "landmarks": landmarks, **self._extras(row, face, head)}
        if len(self._kept) < KEPT_FACES:
            self._kept[row] = arrays
        return arrays


@dataclass(frozen=True)
class Pairs:
    """Two different faces of one group. Each array of a batch has the first faces at `[:, 0]`."""

    faces: Faces
    rows: Indices
    """Group by group."""
    starts: Indices
    counts: Indices
    """Of each row's group."""

    @classmethod
    def of_anyone(cls, faces: Faces) -> "Pairs":
        count = len(faces.data)
        return cls(faces, np.arange(count), np.zeros(count, int), np.full(count, count))

    @classmethod
    def of_one_person(cls, faces: Faces, rows: Indices, which: str = "") -> "Pairs":
        """`which` says how `rows` were chosen."""
        _, person, counts = np.unique(faces.data.people[rows], False, True, True)
        order = np.argsort(person, kind="stable")
        order = order[counts[person[order]] > 1]
        if not order.size:
            raise TrainingError(
                f"This preset learns from two photos of one person, and no one in "
                f"{faces.data.folder} has two{which}. Prepare a folder with a subfolder a person."
            )
        people = person[order]
        return cls(faces, rows[order], np.searchsorted(people, people), counts[people])

    def batch(self, rng: Generator, size: int) -> Batch:
        first = rng.integers(len(self.rows), size=size)
        starts, counts = self.starts[first], self.counts[first]
        second = starts + (first - starts + rng.integers(1, counts)) % counts
        pairs = [
            (self.faces[a], self.faces[b]) for a, b in self.rows[np.c_[first, second]].tolist()
        ]
        return {
            name: torch.from_numpy(np.array([[a[name], b[name]] for a, b in pairs]))
            for name in pairs[0][0]
        }
