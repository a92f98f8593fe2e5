"""Running one trial through each model, and measuring what comes out."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.errors import NoFace, PoseOutOfRange
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.head.retarget import Target, frontal, retarget
from faceturn.pipeline.fit import head_of
from faceturn.pipeline.locate import locate
from faceturn.pipeline.read import read
from faceturn.settings import EngineSettings
from faceturn_training.data.prepared import Prepared
from faceturn_training.evaluate import measures
from faceturn_training.evaluate.measures import FittedPicture
from faceturn_training.evaluate.recognisers import Embedder
from faceturn_training.evaluate.trials import Task, Trial, Trials

STRANGERS_SAMPLED = 300


@dataclass(frozen=True)
class Method:
    name: str
    tasks: frozenset[Task]
    draw: Callable[[FittedPicture, Target], FittedPicture]
    """The result and the head that it should show, or `PoseOutOfRange` as from the service."""


@dataclass(frozen=True)
class TrialResult:
    trial: Trial
    method: str
    lightness: float
    set: str
    figures: Mapping[str, float]
    """Without an answer, only `answered` and `rank1`."""
    jpeg: bytes | None


class Evaluator:
    """With `refits` it looks for the face in each result; without, it takes the target's word."""

    def __init__(
        self, data: Prepared, trials: Trials, finder: FaceFinder, embed: Embedder, refits: bool
    ) -> None:
        self._data, self._finder, self._embed, self._refits = data, finder, embed, refits
        self._embedding = cache(lambda row: embed(FittedPicture.of(data[row])))
        self._limits = EngineSettings()
        self._gallery_rows = trials.gallery
        self._gallery = np.array([self._embedding(row) for row in trials.gallery])
        one_each = {data.people[trial.source]: trial.source for trial in trials.trials}
        sample = np.array(list(map(self._embedding, list(one_each.values())[:STRANGERS_SAMPLED])))
        cosines = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
        self.strangers = float(cosines.mean()) if cosines.size else 0.0
        """The mean cosine between different people, which is far from 0 for some recognisers."""

    def run(self, trial: Trial, methods: list[Method]) -> Iterator[TrialResult]:
        portrait = self._data[trial.source]
        source, other = FittedPicture.of(portrait), FittedPicture.of(self._data[trial.other])
        if trial.task.is_frontal:
            target = replace(frontal(source.head), may_turn_body=True)
        else:
            target = retarget(source.head, other.head)
        groups = measures.lightness(source), portrait.set
        for method in (each for each in methods if trial.task in each.tasks):
            figures = {"answered": 0.0} | ({"rank1": 0.0} if trial.task is Task.FRONTAL else {})
            try:
                meant = method.draw(source, target)
            except PoseOutOfRange:
                yield TrialResult(trial, method.name, *groups, figures, None)
                continue
            if drawn := self._fit(meant.pixels) if self._refits else meant:
                figures = self._measure(trial, drawn, other, target)
            jpeg = cv2.imencode(".jpg", cv2.cvtColor(meant.pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
            yield TrialResult(trial, method.name, *groups, figures, jpeg)

    def _fit(self, pixels: Pixels) -> FittedPicture | None:
        try:
            face = locate(self._finder, read(pixels, "the result", self._limits))
        except NoFace:
            return None
        return FittedPicture(pixels, head_of(face))

    def _measure(
        self, trial: Trial, drawn: FittedPicture, other: FittedPicture, target: Target
    ) -> dict[str, float]:
        embedding = self._embed(drawn)
        figures = {
            "answered": 1.0,
            "likeness": self._likeness(
                embedding, trial.source if trial.task is Task.OTHER else trial.other
            ),
        }
        if self._refits:
            figures["pose_error"] = measures.pose_error(drawn.head.pose, target.pose)
        if trial.task is Task.FRONTAL:
            match = self._gallery_rows[int(np.argmax(self._gallery @ embedding))]
            figures["rank1"] = float(match == trial.other)
        if self._refits and trial.task.is_frontal:
            figures |= measures.drift(drawn, other)
        elif self._refits:
            figures["expression_error"] = measures.expression_error(drawn.head, other.head)
        if trial.task in (Task.SAME, Task.FRONTAL):
            pair = drawn.aligned(), other.aligned()
            figures |= {"psnr": measures.psnr(*pair), "ssim": measures.ssim(*pair)}
        return figures

    def _likeness(self, embedding: Floats, row: int) -> float:
        return float((embedding @ self._embedding(row) - self.strangers) / (1 - self.strangers))
