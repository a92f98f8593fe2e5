"""Fills the background behind a person with patches of itself, so that lines and patterns run on.

Each cell of the hole, from its edge inward, takes the patch that best continues what is around it.
The choices are made once on a small picture, and then copy pixels of any size.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from faceturn.arrays import Floats, Indices, Pixels
from faceturn.geometry.ramp import ramp

CELL = 8  # pixels; a patch is a cell and half a cell around it
SEARCH = 36  # pixels each way from the nearest whole patch
TRIES = 160  # for a cell on the hole's edge; fewer further in, where less will ever show
GOOD_ENOUGH = 6.0  # a mean squared difference that ends the search
HAZE_DEPTH = (30.0, 60.0)  # pixels from the nearest whole patch
LARGEST_TINT = 14.0  # levels by which a patch may be changed to match its surroundings

Shorts = NDArray[np.int16]
"""Patches of these are compared three times as fast as patches of bytes."""


@dataclass(frozen=True)
class Patches:
    """For each cell of a square picture, where its fill comes from."""

    offsets: Floats  # cells x cells x 2, as shares of the side
    tints: Floats  # cells x cells x RGB, to add
    haze: Floats  # cells x cells x RGBA, premultiplied: far in, patches only repeat, and this shows

    @classmethod
    def choose(cls, picture: Pixels, hole: NDArray[np.bool], wanted: NDArray[np.bool]) -> "Patches":
        """Only cells with a `wanted` pixel of the hole are filled."""
        side, cells = len(picture), len(picture) // CELL
        offsets, tints = (
            np.zeros((cells, cells, 2), np.float32),
            np.zeros((cells, cells, 3), np.float32),
        )
        haze = np.zeros((cells, cells, 4), np.float32)
        # By their top left corners.
        window = np.ones((2 * CELL, 2 * CELL), np.uint8)
        broken = cv2.dilate(hole.view(np.uint8), window, None, (0, 0), 1, cv2.BORDER_CONSTANT, 1)
        if not broken.all():
            depth, labels = cv2.distanceTransformWithLabels(
                broken, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
            )
            corners = np.ix_(*[np.maximum(np.arange(cells) * CELL - CELL // 2, 0)] * 2)
            nearest = np.flatnonzero(broken == 0)[labels[corners] - 1]
            needed = np.flatnonzero((hole & wanted).reshape(cells, CELL, cells, CELL).any((1, 3)))
            order = needed[np.argsort(depth[corners].ravel()[needed], kind="stable")]
            known = cv2.merge([(~hole).view(np.uint8)] * 3).astype(np.int16)
            filling = picture.astype(np.int16, order="C")
            _choose(filling, known, broken, order, nearest, depth[corners], offsets, tints)
            colours, filled = (
                cv2.resize(each, (cells, cells), interpolation=cv2.INTER_AREA)
                for each in (filling.astype(np.uint8), known[..., 0].astype(np.float32))
            )
            filled += 1e-4
            haze = cv2.GaussianBlur(np.dstack([colours * filled[..., None], filled]), (0, 0), 1.2)
            haze *= ramp(depth[corners], *HAZE_DEPTH)[..., None] / haze[..., 3:]
        return cls(offsets / side, tints, haze)

    def fill(self, picture: Pixels, hole: Pixels) -> Pixels:
        """A copy of the picture, at any size, filled wherever `hole` is not zero."""
        filled = picture.copy()
        _copy(np.ascontiguousarray(picture), hole, self.offsets, self.tints, self.haze, filled)
        return filled


@njit(nogil=True, cache=True)
def _mismatch(
    picture: Shorts, known: Shorts, ours: int, theirs: int, stride: int, best: float
) -> float:
    """The squared difference between two patches of a flat picture, over what the first knows."""
    total = 0
    for row in range(2 * CELL):
        p, q, line = np.uint64(ours + row * stride), np.uint64(theirs + row * stride), np.int32(0)
        for k in range(np.uint64(6 * CELL)):
            difference = np.int16((np.int16(picture[p + k]) - picture[q + k]) * known[p + k])
            line = np.int32(line + difference * difference)
        total += int(line)
        if total >= best:
            break
    return float(total)


@njit(nogil=True, cache=True)
def _choose(
    picture: Shorts,
    known: Shorts,
    broken: Pixels,
    order: Indices,
    nearest: Indices,
    depth: Floats,
    offsets: Floats,
    tints: Floats,
) -> None:
    """`picture` and `known` are RGB, and are filled as cells are chosen."""
    side, cells, state = len(picture), len(offsets), 1
    flat, flat_known, stride = picture.ravel(), known.ravel(), 3 * side
    for cell in order:
        row, column = divmod(cell, cells)
        top = min(max(row * CELL - CELL // 2, 0), side - 2 * CELL)
        left = min(max(column * CELL - CELL // 2, 0), side - 2 * CELL)
        ours, count = top * stride + 3 * left, 0
        for row_start in range(ours, ours + 2 * CELL * stride, stride):
            for k in range(2 * CELL):
                count += flat_known[np.uint64(row_start + 3 * k)]
        count = 3 * max(count, 1)
        near_y, near_x = divmod(nearest[row, column], side)
        best_y, best_x, best = near_y, near_x, np.inf
        tries = 10 + int(TRIES * min(2 * CELL / (depth[row, column] + 1), 1) ** 2)
        for attempt in range(tries + 24):
            state = (state * 48271) % 2147483647
            if attempt == 0:
                y, x = near_y, near_x
            elif attempt < 10:  # go on with a neighbour's patch
                i = min(max(row + (attempt - 1) // 3 - 1, 0), cells - 1)
                j = min(max(column + (attempt - 1) % 3 - 1, 0), cells - 1)
                y, x = top + int(offsets[i, j, 1]), left + int(offsets[i, j, 0])
            elif best < GOOD_ENOUGH * count:
                break
            else:
                reach = SEARCH if attempt < tries else 1 + (tries + 23 - attempt) // 8
                y, x = (near_y, near_x) if attempt < tries else (best_y, best_x)
                y += state % (2 * reach + 1) - reach
                x += state // 1024 % (2 * reach + 1) - reach
            if 0 <= y < side and 0 <= x < side and not broken[y, x]:
                mismatch = _mismatch(flat, flat_known, ours, y * stride + 3 * x, stride, best)
                if mismatch < best:
                    best_y, best_x, best = y, x, mismatch
        offsets[row, column, 0], offsets[row, column, 1] = best_x - left, best_y - top
        move = (best_y - top) * stride + 3 * (best_x - left)
        for c in range(3):
            total = 0
            for row_start in range(ours + c, ours + 2 * CELL * stride, stride):
                for k in range(2 * CELL):
                    p, q = np.uint64(row_start + 3 * k), np.uint64(row_start + 3 * k + move)
                    total += (np.int64(flat[p]) - np.int64(flat[q])) * flat_known[p]
            tints[row, column, c] = tint = min(max(3 * total / count, -LARGEST_TINT), LARGEST_TINT)
            shift = int(np.floor(tint + 0.5))
            for y in range(row * CELL, (row + 1) * CELL):
                for x in range(column * CELL, (column + 1) * CELL):
                    p, q = (
                        np.uint64(y * stride + 3 * x + c),
                        np.uint64(y * stride + 3 * x + c + move),
                    )
                    if not flat_known[p]:
                        flat[p], flat_known[p] = min(max(flat[q] + shift, 0), 255), 1


@njit(nogil=True, cache=True, fastmath=True)
def _copy(
    picture: Pixels, hole: Pixels, offsets: Floats, tints: Floats, haze: Floats, filled: Pixels
) -> None:
    """Neighbouring cells' patches meet in a narrow blend."""
    side, cells = len(picture), len(offsets)
    places = np.minimum(np.maximum((np.arange(side) + 0.5) * cells / side - 0.5, 0), cells - 1.001)
    before = places.astype(np.uint64)
    even = places - before
    shares = np.minimum(np.maximum((even - 0.5) * 1.8 + 0.5, 0), 1)
    moves = np.rint(offsets * side).astype(np.int64)
    pale, one = np.empty((cells, 4)), np.uint64(1)
    for y in range(side):
        for j in range(cells):
            for c in range(4):
                upper = haze[before[y], j, c]
                pale[j, c] = upper + (haze[before[y] + one, j, c] - upper) * even[y]
        for x in range(side):
            if not hole[y, x]:
                continue
            red = green = blue = total = 0.0
            for i, down in ((before[y], 1 - shares[y]), (before[y] + one, shares[y])):
                for j, across in ((before[x], 1 - shares[x]), (before[x] + one, shares[x])):
                    weight = down * across
                    if weight == 0 or (moves[i, j, 0] == 0 and moves[i, j, 1] == 0):
                        continue
                    v = np.uint64(min(max(y + moves[i, j, 1], 0), side - 1))
                    u = np.uint64(min(max(x + moves[i, j, 0], 0), side - 1))
                    red += weight * (picture[v, u, 0] + tints[i, j, 0])
                    green += weight * (picture[v, u, 1] + tints[i, j, 1])
                    blue += weight * (picture[v, u, 2] + tints[i, j, 2])
                    total += weight
            if total:
                left, right, share = before[x], before[x] + one, even[x]
                sharp = (1 - pale[left, 3] - (pale[right, 3] - pale[left, 3]) * share) / total
                for c, value in enumerate((red, green, blue)):
                    hazy = pale[left, c] + (pale[right, c] - pale[left, c]) * share
                    filled[y, x, c] = min(max(value * sharp + hazy + 0.5, 0), 255)
