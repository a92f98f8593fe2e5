"""A turned square of a photo, cut out for a network and mapped back."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.crop import Crop

# Bilinear sampling aliases when it skips pixels, so past this step they are averaged first.
_LONGEST_STEP = 1.5


@dataclass(frozen=True)
class Window:
    """Centre and side in the photo's pixels; `roll` in degrees, clockwise."""

    x: float
    y: float
    side: float
    roll: float = 0.0

    @classmethod
    def of(cls, crop: Crop) -> "Window":
        return cls(crop.x0 + crop.side / 2, crop.y0 + crop.side / 2, crop.side)

    @property
    def crop(self) -> Crop:
        """On whole pixels, and without the roll."""
        x0, y0 = (round(middle - self.side / 2) for middle in (self.x, self.y))
        return Crop(x0, y0, max(round(self.side), 1))

    @classmethod
    def around(cls, points: Floats, margin: float, roll: float = 0.0) -> "Window":
        """The square at `roll` whose side is `margin` times the longer side of the points' box."""
        axes = _axes(roll)
        level = points[:, :2] @ axes
        low, high = level.min(0), level.max(0)
        x, y = axes @ (low + high) / 2
        return cls(float(x), float(y), float((high - low).max() * margin), roll)

    def to_photo(self, points: Floats, size: int) -> Floats:
        """Map (..., 2) or (..., 3) points from a `size` px cut. Depth is only scaled."""
        mapped = points * np.float32(self.side / size)
        mapped[..., :2] = (mapped[..., :2] - self.side / 2) @ _axes(self.roll).T + (self.x, self.y)
        return mapped

    def to_cut(self, points: Floats, size: int) -> Floats:
        mapped = points.copy()
        mapped[..., :2] = (points[..., :2] - (self.x, self.y)) @ _axes(self.roll) + self.side / 2
        return mapped * np.float32(size / self.side)

    def cut(
        self,
        pixels: Pixels,
        size: int,
        border: int = cv2.BORDER_REPLICATE,
        method: int = cv2.INTER_LINEAR,
    ) -> Pixels:
        axes = _axes(self.roll)
        centre, step = np.array([self.x, self.y]), self.side / size
        reach = np.abs(axes[0]).sum() * self.side / 2 + step + 1
        limits = np.array(pixels.shape[1::-1])
        low = np.clip(np.floor(centre - reach), 0, limits - 1).astype(int)
        high = np.clip(np.ceil(centre + reach), low + 1, limits).astype(int)
        part: Pixels = pixels[low[1] : high[1], low[0] : high[0]]
        centre -= low
        while step > _LONGEST_STEP and min(part.shape[:2]) > 1:
            part, centre, step = halve(part), centre / 2, step / 2
        matrix = np.column_stack([axes * step, centre - 0.5 - axes.sum(1) * step * (size - 1) / 2])
        flags = method | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(part, matrix, (size, size), None, flags, border), np.uint8)


class Pyramid:
    """A photo that is halved once for any number of windows, cut at `least` pixels or more."""

    def __init__(self, pixels: Pixels, least: int) -> None:
        self._levels = [pixels]
        while max(shape := self._levels[-1].shape[:2]) > _LONGEST_STEP * least and min(shape) > 1:
            self._levels.append(halve(self._levels[-1]))

    def cut(self, window: Window, size: int, border: int) -> Pixels:
        level, *coarser = self._levels
        while coarser and window.side > _LONGEST_STEP * size:
            window = Window(window.x / 2, window.y / 2, window.side / 2, window.roll)
            level = coarser.pop(0)
        return window.cut(level, size, border)


def halve(pixels: Pixels) -> Pixels:
    """Drops an odd last row or column, so that coordinates halve exactly."""
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    even = pixels[: height * 2, : width * 2]
    return np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def slope(start: Floats, end: Floats) -> float:
    """Degrees clockwise from pointing right."""
    return math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))


def _axes(roll: float) -> Floats:
    cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
    return np.array([[cos, -sin], [sin, cos]])
