"""Draws the teeth of a mouth that the source had shut, sharp at any size.

They are nobody's teeth: a plain arch, lit like the skin around it. Lengths are centimetres.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.parts import EYES, INNER_LIPS
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.raster import rasterise

# Where one tooth meets the next, from the middle outward, as the front view shows them.
UPPER_GAPS = np.array([0, 0.74, 1.28, 1.72, 2.05, 2.32, 2.55, 4])
LOWER_GAPS = np.array([0, 0.46, 0.93, 1.4, 1.8, 2.1, 2.35, 4])
CAVITY, TONGUE = np.array([0.2, 0.075, 0.075]), np.array([0.56, 0.24, 0.25])
FINEST = 160  # pixels across the mouth; nothing in it is finer
_TOP, _BOTTOM = np.arange(INNER_LIPS.size).reshape(2, -1)
_STRIP = np.vstack(
    [
        np.column_stack([_TOP[:-1], _BOTTOM[:-1], _TOP[1:]]),
        np.column_stack([_TOP[1:], _BOTTOM[:-1], _BOTTOM[1:]]),
    ]
)


@dataclass(frozen=True)
class Mouth:
    edges: Floats  # 2 x 11 x 3: the inner lips in the picture, as shares of its side
    face: Floats  # 468 x 3 in the head frame
    share: float  # of the opening that the source cannot supply

    def draw(self, picture: Pixels, source_pixel: float) -> None:
        """In place. The teeth are as soft as a source whose pixels are so many of the picture's."""
        if self.share == 0:
            return
        points = self.edges.reshape(-1, 3) * len(picture)
        side = int(np.ptp(points[:, :2], axis=0).max() * 1.3) + 4
        left, top = ((points.min(0) + points.max(0))[:2] / 2 - side / 2).astype(int)
        square = picture[max(top, 0) : top + side, max(left, 0) : left + side]
        if square.shape[:2] != (side, side):
            return
        fine = min(2 * side, FINEST)
        local = (points - [left, top, 0]) * (fine / side)
        values, depth = rasterise(local, _STRIP, self._coordinates(), fine)
        inside = np.isfinite(depth)
        layer = np.zeros((fine, fine, 4), np.float32)
        skin = np.median(cv2.resize(square, (8, 8))[[0, -1]], (0, 1)) / 255 + 0.01
        layer[inside, :3], layer[inside, 3] = self._colours(values[:, inside], skin) * 255, 1
        layer = cv2.GaussianBlur(layer, (0, 0), max(0.6 * source_pixel, 0.45) * fine / side)
        layer = cv2.resize(layer, (side, side)) * self.share
        square[:] = np.clip(square * (1 - layer[..., 3:]) + layer[..., :3] + 0.5, 0, 255)

    def _coordinates(self) -> Floats:
        """For each lip point: x, y from the upper lip's middle, and how far below that lip."""
        lips = self.face[INNER_LIPS, :2]
        middle = [lips[0, [0, -1], 0].mean(), lips[0, 4:7, 1].mean()]
        return np.dstack([lips - middle, (lips - lips[0])[..., 1]]).reshape(-1, 3)

    def _colours(self, coordinates: Floats, skin: Floats) -> Floats:
        x, y, under_lip = coordinates
        upper, lower = self.face[INNER_LIPS]
        gap, half = (lower - upper)[4:7, 1].mean(), (upper[-1, 0] - upper[0, 0]) / 2
        eyes = self.face[EYES[1, 0, -1], 0] - self.face[EYES[0, 0, 0], 0]
        # A smile lifts the lip off the upper teeth, and curves their line.
        smile = ramp(2 * half / eyes, 0.5, 0.66)
        bite = min(0.4 + 0.42 * smile, 0.85 * gap) - (0.02 + 0.05 * smile) * x**2
        lower_bite = gap - 0.24 + 0.015 * x**2

        brightness = min(1.12 * skin.mean() ** 0.45, 0.98)
        tint, redness = (skin / skin.mean()) ** 0.5, ramp(skin[0] / skin[2], 1.0, 1.25)
        tongue = ramp(y - gap + 0.12 * x**2, -0.95, -0.2) * ramp(gap, 0.9, 1.6)
        colours = CAVITY + tongue[:, None] * (TONGUE - CAVITY)
        colours += (1 - redness) * (colours.mean(1, keepdims=True) - colours)
        for gaps, depth, light in ((LOWER_GAPS, y - lower_bite, 0.68), (UPPER_GAPS, bite - y, 1)):
            cover, shade = _teeth(np.abs(x), depth, gaps)
            colours += cover[:, None] * (light * shade[:, None] * tint - colours)
        corners = 1 - 0.75 * ramp(np.abs(x) / half, 0.45, 1.0)
        return colours * (brightness * corners * (0.7 + 0.3 * ramp(under_lip, 0, 0.25)))[:, None]


def _teeth(x: Floats, depth: Floats, gaps: Floats) -> tuple[Floats, Floats]:
    """Cover and shade of a row, at `depth` from its biting edge toward the gums."""
    off_middle = np.abs(np.interp(x, gaps, np.arange(len(gaps))) % 1 * 2 - 1)
    cover = ramp(depth - 0.09 * off_middle**5, -0.03, 0.03)
    return cover, (1 - 0.2 * off_middle**6 - 0.05 * off_middle**2) * (1 - 0.035 * x**2)
