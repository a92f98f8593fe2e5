"""An upright window on a head: cut out for a painter, and laid back at any size."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from faceturn.arrays import Floats
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.ramp import ramp

MAPS = 8
HOLE, RELIT, NOISE = range(3)
PLACE = slice(3, 6)
"""The channels that every tile has. Each kind of tile names the last two."""

BORDER_PIXELS = 7  # over which a tile's effect fades out
NOISE_SIDE = 512


@dataclass(frozen=True)
class Placement:
    """Where a tile lies, in centimetres from the head's joint along the picture's axes."""

    centre: Floats  # x, y
    roll: float  # degrees clockwise
    density: float  # pixels a centimetre
    shape: tuple[int, int]  # rows, columns
    mirrored: bool = False

    def matrix(self, head: Head) -> Floats:
        """2 x 3: from the pixels of the picture that `head` is in to the tile's."""
        linear = Pose(roll=-self.roll).matrix()[:2, :2] * (self.density / head.scale)
        linear[0] *= -1 if self.mirrored else 1
        middle = np.array(self.shape[::-1]) / 2
        return np.column_stack([linear, middle - linear @ (head.origin + self.centre * head.scale)])

    def points(self, points: Floats, head: Head) -> Floats:
        """N x 3 points of that picture, in the tile's pixels."""
        matrix = self.matrix(head)
        flat = points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        return np.column_stack([flat, points[:, 2] * (self.density / head.scale)])

    def cut(self, picture: NDArray[Any], head: Head) -> NDArray[Any]:
        """The tile of a picture of any size."""
        if (shrink := head.scale / self.density) > 1.3:
            side = round(len(picture) / shrink)
            head = head.scaled(side / len(picture))
            picture = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
        matrix, border = on_indices(self.matrix(head)), cv2.BORDER_REPLICATE
        return cv2.warpAffine(picture, matrix, self.shape[::-1], None, cv2.INTER_CUBIC, border)


@dataclass(frozen=True)
class Tile:
    """What geometry tells a painter. Every map runs from 0 to 1.

    HOLE   1 where the painter must draw
    RELIT  1 where it may change the light on the source's own pixels
    NOISE  white noise that moves with the head
    PLACE  x, y, z on the head
    """

    placement: Placement
    maps: Floats  # MAPS x rows x columns
    opacity: Floats  # of the paint, while the source's pixels still partly serve


def on_indices(matrix: Floats) -> Floats:
    """An affine map as OpenCV takes it, with pixels' centres on whole numbers."""
    return np.column_stack([matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(1) / 2 - 0.5])


@cache
def border_fade(shape: tuple[int, int]) -> Floats:
    down, across = (
        ramp(np.minimum(np.arange(n), np.arange(n)[::-1]), 0, BORDER_PIXELS) for n in shape
    )
    return np.outer(down, across).astype(np.float32)


def noise_at(across: Floats, down: Floats) -> Floats:
    """One fixed texture of uniform noise, read at places in its pixels."""
    return cv2.remap(_noise(), across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


@cache
def _noise() -> Floats:
    return np.random.default_rng(0).random((NOISE_SIDE, NOISE_SIDE), np.float32)
