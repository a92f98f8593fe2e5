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
            known = np.repeat(~hole, 3, 1).view(np.uint8)
            flat = np.ascontiguousarray(picture).reshape(side, -1).copy()
            _choose(flat, known, broken, order, nearest, depth[corners], offsets, tints)
            colours = cv2.resize(
                flat.reshape(side, side, 3), (cells, cells), interpolation=cv2.INTER_AREA
            )
            filled = (
                cv2.resize(
                    known[:, ::3].astype(np.float32), (cells, cells), interpolation=cv2.INTER_AREA
                )
                + 1e-4
            )
            haze = cv2.GaussianBlur(np.dstack([colours * filled[..., None], filled]), (0, 0), 1.2)
            haze *= ramp(depth[corners], *HAZE_DEPTH)[..., None] / haze[..., 3:]
        return cls(offsets / side, tints, haze)

    def fill(self, picture: Pixels, hole: Pixels) -> Pixels:
        """A copy of the picture, at any size, filled wherever `hole` is not zero."""
        filled = picture.copy()
        _copy(np.ascontiguousarray(picture), hole, self.offsets, self.tints, self.haze, filled)
        return filled


@njit(nogil=True, cache=True, fastmath=True)
def _mismatch(
    picture: Pixels, known: Pixels, top: int, left: int, y: int, x: int, best: float
) -> float:
    """The squared difference between two patches, over what is known of the first."""
    if y < 0 or x < 0:
        return np.inf
    total = np.int32(0)
    for row in range(2 * CELL):
        ours, theirs = picture[top + row, 3 * left :], picture[y + row, 3 * x :]
        counts, line = known[top + row, 3 * left :], np.int32(0)
        for k in range(6 * CELL):
            difference = np.int32(np.int32(ours[k]) - np.int32(theirs[k]))
            line = np.int32(line + np.int32(difference * difference) * np.int32(counts[k]))
        total = np.int32(total + line)
        if total >= best:
            break
    return float(total)


@njit(nogil=True, cache=True)
def _choose(
    picture: Pixels,
    known: Pixels,
    broken: Pixels,
    order: Indices,
    nearest: Indices,
    depth: Floats,
    offsets: Floats,
    tints: Floats,
) -> None:
    """`picture` and `known` have a row of RGB for each row, and are filled as cells are chosen."""
    side, cells, state = len(picture), len(offsets), 1
    for cell in order:
        row, column = divmod(cell, cells)
        top = min(max(row * CELL - CELL // 2, 0), side - 2 * CELL)
        left = min(max(column * CELL - CELL // 2, 0), side - 2 * CELL)
        patch = known[top : top + 2 * CELL, 3 * left : 3 * (left + 2 * CELL)]
        count = max(int(patch.sum()), 3)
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
                mismatch = _mismatch(picture, known, top, left, y, x, best)
                if mismatch < best:
                    best_y, best_x, best = y, x, mismatch
        down, across = best_y - top, 3 * (best_x - left)
        offsets[row, column] = best_x - left, down
        tint = tints[row, column]
        for y in range(top, top + 2 * CELL):
            for k in range(3 * left, 3 * (left + 2 * CELL)):
                if known[y, k]:
                    tint[k % 3] += (
                        (float(picture[y, k]) - picture[y + down, k + across]) * 3 / count
                    )
        for c in range(3):
            tint[c] = min(max(tint[c], -LARGEST_TINT), LARGEST_TINT)
        for y in range(row * CELL, (row + 1) * CELL):
            for k in range(3 * column * CELL, 3 * (column + 1) * CELL):
                if not known[y, k]:
                    picture[y, k] = min(
                        max(picture[y + down, k + across] + tint[k % 3] + 0.5, 0), 255
                    )
                    known[y, k] = 1


@njit(nogil=True, cache=True, fastmath=True)
def _copy(
    picture: Pixels, hole: Pixels, offsets: Floats, tints: Floats, haze: Floats, filled: Pixels
) -> None:
    """Neighbouring cells' patches meet in a narrow blend."""
    side, cells = len(picture), len(offsets)
    places = np.minimum(np.maximum((np.arange(side) + 0.5) * cells / side - 0.5, 0), cells - 1.001)
    before = places.astype(np.int64)
    even = places - before
    shares = np.minimum(np.maximum((even - 0.5) * 1.8 + 0.5, 0), 1)
    moves = np.rint(offsets * side).astype(np.int64)
    for y in range(side):
        for x in range(side):
            if not hole[y, x]:
                continue
            red = green = blue = total = pale_red = pale_green = pale_blue = hazy = 0.0
            for corner in range(4):
                i, j = before[y] + corner // 2, before[x] + corner % 2
                if haze[i, j, 3]:
                    weight = abs(1 - corner // 2 - even[y]) * abs(1 - corner % 2 - even[x])
                    pale_red, pale_green = (
                        pale_red + weight * haze[i, j, 0],
                        pale_green + weight * haze[i, j, 1],
                    )
                    pale_blue, hazy = (
                        pale_blue + weight * haze[i, j, 2],
                        hazy + weight * haze[i, j, 3],
                    )
                weight = shares[y] if corner // 2 else 1 - shares[y]
                weight *= shares[x] if corner % 2 else 1 - shares[x]
                if weight == 0 or (moves[i, j, 0] == 0 and moves[i, j, 1] == 0):
                    continue
                v = min(max(y + moves[i, j, 1], 0), side - 1)
                u = min(max(x + moves[i, j, 0], 0), side - 1)
                red += weight * (picture[v, u, 0] + tints[i, j, 0])
                green += weight * (picture[v, u, 1] + tints[i, j, 1])
                blue += weight * (picture[v, u, 2] + tints[i, j, 2])
                total += weight
            if total:
                sharp = (1 - hazy) / total
                filled[y, x, 0] = min(max(red * sharp + pale_red + 0.5, 0), 255)
                filled[y, x, 1] = min(max(green * sharp + pale_green + 0.5, 0), 255)
                filled[y, x, 2] = min(max(blue * sharp + pale_blue + 0.5, 0), 255)
