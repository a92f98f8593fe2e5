"""Find every face in a photo, from one that fills it to a small one in a crowd."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.window import Pyramid, Window
from faceturn.scheduling.each import Each

Forward = Callable[[Pixels], Sequence[NDArray[Any]]]

MOST_FACES = 100
NEAR_SIZE, FAR_SIZE = 128, 192

_CANDIDATE, _CONFIRMED, _CERTAIN = 0.35, 0.65, 0.85
_TILT = 30  # degrees
_SMALLEST_TILE = 1024
_PARTS = 4  # of a level's tiles, for spare cores to share
_LARGEST_IN_TILE = 0.25
_SMALLEST_NEAR = 0.16  # of the photo's side: down to here the near detector finds as many


@dataclass(frozen=True, eq=False)
class Detection:
    """In the photo's pixels. The box is square, reaches from brow to chin, and may leave the photo.

    `points` is 6 x 2: eyes (the picture's left one first), nose tip, mouth, ears (left first).
    """

    box: tuple[float, float, float, float]
    score: float
    points: Floats

    @property
    def side(self) -> float:
        return self.box[2] - self.box[0]

    def window(self, margin: float, roll: float = 0.0) -> Window:
        x0, y0, x1, y1 = self.box
        return Window((x0 + x1) / 2, (y0 + y1) / 2, self.side * margin, roll)


@dataclass(frozen=True)
class SearchLevel:
    """Once a face is known, it adds only those whose side is below `ceiling`.

    A candidate that scores less than `certain` gets a second look.
    """

    ceiling: float
    search: Callable[[], list[Detection]]
    certain: float = _CERTAIN


class Detector:
    """Searches from coarse to fine, and takes a second, closer look at anything doubtful."""

    def __init__(self, near: Forward, far: Forward, each: Each = map) -> None:
        self._near, self._far, self._each = near, far, each

    def __call__(self, pixels: Pixels, limit: int = MOST_FACES) -> list[Detection]:
        """Largest first. A smaller `limit` gives the start of the same list, sooner.

        That holds because each level may add only faces below its ceiling, and never replaces one.
        """
        faces: list[Detection] = []
        for level in self._levels(pixels):
            # Nothing is below a ceiling of 0, so such a level is only for a photo with no face yet.
            if faces and not level.ceiling:
                break
            if len(faces) >= limit and faces[limit - 1].side >= level.ceiling:
                break
            below = level.ceiling if faces else math.inf
            for candidate in level.search():
                if candidate.side >= below or _repeats(candidate, faces):
                    continue
                is_certain = candidate.score >= level.certain
                face = candidate if is_certain else self.again(pixels, candidate)
                if face and face.side < below and not _repeats(face, faces):
                    faces.append(face)
            faces.sort(key=lambda face: -face.side)
        return faces[:limit]

    def _levels(self, pixels: Pixels) -> Iterator[SearchLevel]:
        height, width = pixels.shape[:2]
        pyramid = Pyramid(pixels, NEAR_SIZE)
        near = partial(self._search, self._near, NEAR_SIZE, pyramid)
        far = partial(self._search, self._far, FAR_SIZE, pyramid)
        side = float(max(height, width))
        whole = Window(width / 2, height / 2, side)
        yield SearchLevel(math.inf, partial(near, [whole]))
        yield SearchLevel(side * _SMALLEST_NEAR, partial(far, [whole]))
        while side > _SMALLEST_TILE:
            side /= 2.5
            tiles = [
                Window(x, y, side) for y in _centres(height, side) for x in _centres(width, side)
            ]
            yield SearchLevel(side * _LARGEST_IN_TILE, partial(far, tiles))
        # A tilted profile is the hardest face, and an upright second look would lose it again.
        tilted = [replace(whole, roll=roll) for roll in (-_TILT, _TILT)]
        yield SearchLevel(
            0, lambda: [f for f in near(tilted)[:1] if f.score >= _CONFIRMED], _CONFIRMED
        )

    def _search(
        self, network: Forward, size: int, pyramid: Pyramid, windows: list[Window]
    ) -> list[Detection]:
        """What a detector sees in some windows, surest first."""

        def search(some: list[Window]) -> list[Detection]:
            cuts = [pyramid.cut(window, size, cv2.BORDER_CONSTANT) for window in some]
            return _seen(network, cuts, some)

        count = math.ceil(len(windows) / _PARTS)
        parts = [windows[start : start + count] for start in range(0, len(windows), count)]
        return sorted(chain.from_iterable(self._each(search, parts)), key=lambda face: -face.score)

    def again(self, pixels: Pixels, candidate: Detection, roll: float = 0.0) -> Detection | None:
        """A closer look at a candidate, as if it leant by `roll` degrees."""
        window = candidate.window(2.5, roll)
        cut = window.cut(pixels, NEAR_SIZE, cv2.BORDER_CONSTANT)
        for face in _seen(self._near, [cut], [window]):
            if face.score >= _CONFIRMED and _repeats(face, [candidate]):
                return face
        return None


def _seen(network: Forward, cuts: list[Pixels], windows: list[Window]) -> list[Detection]:
    """Window by window, and in each the surest first."""
    boxes, logits = network(np.stack(cuts))
    return [
        face
        for window, rows, scores in zip(windows, boxes, expit(logits), strict=True)
        for face in _merge(rows, scores, window, len(cuts[0]))
    ]


def _centres(length: int, side: float) -> list[float]:
    """Tiles overlap by enough that a face of the size they are for lies whole in one of them."""
    if length <= side:
        return [length / 2]
    count = math.ceil((length - side) / (side * 0.8)) + 1
    return np.linspace(side / 2, length - side / 2, count).tolist()


def _merge(rows: Floats, scores: Floats, window: Window, size: int) -> Iterator[Detection]:
    """Average the anchors that agree, which is steadier than keeping the best of them."""
    kept = (scores >= _CANDIDATE) & (rows[:, 2] > 0)
    rows, scores = rows[kept], scores[kept]
    while len(scores):
        best = rows[scores.argmax()]
        apart = np.abs(rows[:, :2] - best[:2]).max(1) / np.maximum(rows[:, 2], best[2])
        same = apart < 0.35
        mean = np.average(rows[same], 0, scores[same]).reshape(8, 2)
        places, half = window.to_photo(mean, size), mean[1].mean() * window.side / size / 2
        x0, y0, x1, y1 = map(float, (*(places[0] - half), *(places[0] + half)))
        yield Detection((x0, y0, x1, y1), float(scores.max()), places[2:])
        rows, scores = rows[~same], scores[~same]


def _repeats(face: Detection, others: list[Detection]) -> bool:
    """Whether half of the smaller of two boxes lies in the other, for any of `others`."""
    x0, y0, x1, y1 = face.box
    for other in others:
        width = min(x1, other.box[2]) - max(x0, other.box[0])
        height = min(y1, other.box[3]) - max(y0, other.box[1])
        if width > 0 and width * height > min(face.side, other.side) ** 2 / 2:
            return True
    return False
