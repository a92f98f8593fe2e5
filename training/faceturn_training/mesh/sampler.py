"""The wide mesh's pictures, in groups that each fill a share of a batch."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from faceturn.arrays import Floats, Pixels
from faceturn_training.data.augment import Backgrounds
from faceturn_training.data.stream import Arrays, Batch, stacked
from faceturn_training.errors import TrainingError
from faceturn_training.mesh.crops import random_crop
from faceturn_training.mesh.examples import BACKGROUNDS, TRAIN, load_examples
from faceturn_training.mesh.network import WideMesh
from faceturn_training.mesh.self_label import self_label
from faceturn_training.mesh.shape import facing, off_axis
from faceturn_training.mesh.synthetic import LabelledCut, turned_at_random

PROFILE_DEGREES = 70


@dataclass(frozen=True)
class CutGroup:
    cuts: Sequence[LabelledCut]
    share: float
    keep_scene: float
    """The chance that a cut keeps the background that it came with."""


@dataclass(frozen=True)
class MeshSampler:
    groups: Sequence[CutGroup]
    unlabelled: Sequence[tuple[Pixels, Floats]]
    """Pictures and their mattes."""
    backgrounds: Backgrounds

    @classmethod
    def load(cls, folder: Path, matte: Callable[[Pixels], Floats], threads: int) -> "MeshSampler":
        """The photos: true profiles, then the other fitted faces, then the stock mesh's."""
        examples = load_examples(folder / TRAIN)
        with ThreadPoolExecutor(threads) as pool:
            mattes = list(pool.map(matte, (each.pixels for each in examples)))
        kinds, unlabelled = defaultdict(list), []
        for each, alpha in zip(examples, mattes, strict=True):
            if each.points is None:
                unlabelled.append((each.pixels, alpha))
            else:
                kind = "profile" if off_axis(each.points) > PROFILE_DEGREES else each.kind
                kinds[kind].append(LabelledCut.of(each.pixels, alpha, each.points))
        if not kinds:
            raise TrainingError(f"{folder} holds no labelled face. Label some frontal photos too.")
        groups = [
            CutGroup(kinds["profile"], 0.16, keep_scene=0.3),
            CutGroup(kinds["fitted"], 0.08, keep_scene=0.3),
            CutGroup(kinds["stock"], 0.14, keep_scene=0.8),
        ]
        scenes = [each.pixels for each in load_examples(folder / BACKGROUNDS)]
        return cls(groups, unlabelled, Backgrounds(pictures=scenes))

    def with_renders(self, count: int, threads: int) -> "MeshSampler":
        """Fitted faces have true depths, so they give half of the renders, however few they are."""
        profiles, fitted, stock = (group.cuts for group in self.groups)
        halves = [half for half in ([*profiles, *fitted], stock) if half]

        def draw(number: int) -> LabelledCut:
            half, rng = halves[number % len(halves)], np.random.default_rng(number)
            return turned_at_random(half[int(rng.integers(len(half)))], rng)

        with ThreadPoolExecutor(threads) as pool:
            return self._with(CutGroup(list(pool.map(draw, range(count))), 0.62, keep_scene=0))

    def with_self_labels(self, network: WideMesh) -> "MeshSampler":
        if not self.unlabelled:
            return self
        labels = self_label(network, [pixels for pixels, _ in self.unlabelled])
        pairs = zip(self.unlabelled, labels, strict=True)
        cuts = [LabelledCut.of(*each, points) for each, points in pairs if points is not None]
        print(f"Labelled {len(cuts)} of {len(self.unlabelled)} more photos")
        return self._with(CutGroup(cuts, min(0.15, len(cuts) / 2000), keep_scene=0.6))

    def batch(self, rng: Generator, size: int) -> Batch:
        odds = np.array([group.share * bool(group.cuts) for group in self.groups])
        numbers = rng.choice(len(odds), size, p=odds / odds.sum())
        return stacked([self._sample(self.groups[number], rng) for number in numbers])

    def _with(self, group: CutGroup) -> "MeshSampler":
        return replace(self, groups=[*self.groups, group])

    def _sample(self, group: CutGroup, rng: Generator) -> Arrays:
        cut = group.cuts[int(rng.integers(len(group.cuts)))]
        crop = random_crop(cut, group.keep_scene, self.backgrounds, rng)
        return {
            "pixels": crop.pixels,
            "points": crop.points.astype(np.float32),
            "facing": facing(crop.points).astype(np.float32),
            "has_face": np.array(crop.has_face),
        }
