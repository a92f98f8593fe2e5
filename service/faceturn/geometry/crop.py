"""The square around a head: cutting it from a photo and pasting it back."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numba import njit

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.cubic import resample
from faceturn.geometry.head.fit import Head
from faceturn.geometry.ramp import ramp

CROP_CM = 35.0
CROP_CENTRE = np.array([[0.0, -3.5, -0.5]])  # in the head frame


@dataclass(frozen=True)
class Crop:
    """In pixels of the upright photo, which it may leave."""

    x0: int
    y0: int
    side: int

    def inside(self, pixels: Pixels) -> tuple[int, int, int, int]:
        """The part that lies in the photo, as x0, y0, x1, y1 in the photo's pixels."""
        height, width = pixels.shape[:2]
        left, right = min(max(self.x0, 0), width - 1), min(max(self.x0 + self.side, 1), width)
        top, bottom = min(max(self.y0, 0), height - 1), min(max(self.y0 + self.side, 1), height)
        return left, top, right, bottom

    def to_local(self, points: Floats, size: int) -> Floats:
        """N x 2 or N x 3 points of the photo, in pixels of the cut."""
        corner = np.array([self.x0, self.y0, 0])[: points.shape[1]]
        return (points - corner) * (size / self.side)

    def local_head(self, head: Head, size: int) -> Head:
        return replace(head, origin=head.origin - (self.x0, self.y0)).scaled(size / self.side)

    def cut(self, pixels: Pixels, size: int) -> Pixels:
        """A size x size picture. Outside the photo its edge runs on, ever more blurred."""
        left, top, right, bottom = self.inside(pixels)
        # Whole-number box filters are quick, and leave at most a halving for the second pass.
        step = max(self.side // size, 1)
        part = pixels[top:bottom, left:right]
        if step > 1:
            spare = [(-length) % step for length in part.shape[:2]]
            part = cv2.copyMakeBorder(part, 0, spare[0], 0, spare[1], cv2.BORDER_REPLICATE)
            part = cv2.resize(part, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        zoom = self.side / size / step
        if zoom > 1.15:
            part = cv2.GaussianBlur(part, (3, 3), 0.42 * np.sqrt(zoom**2 - 1))
        x, y = ((start / step) + (zoom - 1) / 2 for start in (self.x0 - left, self.y0 - top))
        if zoom == 1:
            flags, border = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
            matrix = np.array([[1, 0, x], [0, 1, y]])
            square = cv2.warpAffine(part, matrix, (size, size), None, flags, border)
        else:
            square = resample(np.array(part), x, y, zoom, size)
        if min(right - left, bottom - top) < self.side:
            return _soften(square, self.to_local(np.array([[left, top], [right, bottom]]), size))
        return square

    def paste(self, pixels: Pixels, square: Pixels) -> Pixels:
        """A copy of the photo with `square`, of the crop's own side, in its place."""
        left, top, right, bottom = self.inside(pixels)
        pasted = pixels.copy()
        rows = slice(top - self.y0, bottom - self.y0)
        pasted[top:bottom, left:right] = square[rows, left - self.x0 : right - self.x0]
        return pasted


def head_crop(head: Head) -> Crop:
    side = max(round(CROP_CM * head.scale), 1)
    x0, y0 = np.round(head.project(CROP_CENTRE)[0, :2] - side / 2)
    return Crop(int(x0), int(y0), side)


def _soften(square: Pixels, corners: Floats) -> Pixels:
    """Blur what lies outside the box of `corners`, where repeated edge pixels make streaks."""
    size = len(square)
    small = cv2.resize(cv2.resize(square, (64, 64)), (32, 32)).astype(np.float32)
    far = np.maximum.outer(*_beyond(corners / size, 32))[..., None]
    filler = cv2.GaussianBlur(small, (0, 0), 0.7)
    for sigma, start, end in ((2.5, 0.02, 0.09), (7.0, 0.05, 0.16)):
        filler += (cv2.GaussianBlur(small, (0, 0), sigma) - filler) * ramp(far, start, end)
    filler = cv2.resize(np.round(filler).astype(np.uint8), (size, size))
    _mix(
        square, filler, *ramp(_beyond(corners / size, size), 0, 0.04).astype(np.float32, order="C")
    )
    return square


def _beyond(corners: Floats, count: int) -> Floats:
    """2 x count: how far each row, and each column, of a unit square lies outside a box."""
    centres = (np.arange(count)[:, None] + 0.5) / count
    return np.maximum(corners[0] - centres, centres - corners[1]).T[::-1]


@njit(nogil=True, cache=True)
def _mix(square: Pixels, filler: Pixels, down: Floats, across: Floats) -> None:
    for y in range(len(down)):
        for x in range(len(across)):
            share = max(down[y], across[x])
            if share > 0:
                for c in range(3):
                    square[y, x, c] = square[y, x, c] * (1 - share) + filler[y, x, c] * share + 0.5
