"""Draws a picture of any size from the source's pixels, a guide and a generator's repairs."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.guide import CANVAS, Guide
from faceturn.geometry.proxy import GRID
from faceturn.geometry.surface import COVER, MIRRORED, UNKNOWN
from faceturn.geometry.surround import BODY, SUPPORT

LAYERS = 4
FIELD_CHANNELS = 19
NUDGES, VOTES, GAIN, MIRROR_GAIN = 0, 8, 13, 16  # where each group starts
FLOOR = 0.002  # the share of a layer that the guide rules out, which a generator may still raise
UNKNOWN_PAINT = 20.0  # how far paint outweighs the layers where the source has nothing to give
FINEST_SURFACE = 1024


@dataclass(frozen=True)
class Repair:
    """What a generator adds to a guide.

    NUDGES       x, y to add to each of the four layers' flows
    VOTES        factors on the guide's shares of the four layers and of the paint
    GAIN         RGB factors on the head; MIRROR_GAIN, on the mirrored head
    """

    fields: Floats  # FIELD_CHANNELS x GRID x GRID
    paint: Floats  # RGB x CANVAS x CANVAS, 0 to 1

    @classmethod
    def none(cls) -> "Repair":
        """The bare warp."""
        fields = np.ones((FIELD_CHANNELS, GRID, GRID), np.float32)
        fields[:VOTES] = fields[VOTES + LAYERS] = 0
        return cls(fields, np.zeros((3, CANVAS, CANVAS), np.float32))


def blend(source: Pixels, still: Pixels, guide: Guide, repair: Repair) -> Pixels:
    """`still` with the head redrawn from `source`, the same crop at any size."""
    size = min(len(still), FINEST_SURFACE)
    surface = guide.canvas if size == CANVAS else guide.surface.draw(size)
    picture = still.copy()
    maps = (surface[: UNKNOWN + 1], guide.surround, repair.fields, repair.paint)
    _blend(np.ascontiguousarray(source), picture, *map(np.ascontiguousarray, maps))
    return picture


@njit(nogil=True, cache=True, fastmath=True)
def _enlarge_row(maps: Floats, y: int, row: Floats) -> None:
    """Row `y` of C x n x n `maps` at the size of the C x size `row`, bilinearly."""
    side, size = maps.shape[1], row.shape[1]
    if side == size:
        for channel in range(len(maps)):
            for x in range(size):
                row[channel, x] = maps[channel, y, x]
        return
    places = (np.arange(size) + 0.5) * (side / size) - 0.5
    places = np.minimum(np.maximum(places, 0), side - 1)
    before = np.minimum(places, side - 2).astype(np.uint32)
    shares = (places - before).astype(np.float32)
    top, down, line = before[y], shares[y], np.empty(side, np.float32)
    for channel in range(len(maps)):
        upper, lower, out = maps[channel, top], maps[channel, top + 1], row[channel]
        for x in range(side):
            line[x] = upper[x] + (lower[x] - upper[x]) * down
        after = line[1:]
        for x in range(size):
            out[x] = line[before[x]] + (after[before[x]] - line[before[x]]) * shares[x]


@njit(nogil=True, cache=True, fastmath=True, inline="always")
def _cubic(t: float) -> tuple[float, float, float, float]:
    s = 1 - t
    first, last = -0.75 * t * s * s, -0.75 * s * t * t
    second = (1.25 * t - 2.25) * t * t + 1
    return first, second, 1 - first - second - last, last


@njit(nogil=True, cache=True, fastmath=True, inline="always")
def _colour(source: Pixels, u: float, v: float) -> tuple[float, float, float]:
    """Bicubic RGB at shares `u`, `v` of the side."""
    side = len(source)
    x, y = u * side - 0.5, v * side - 0.5
    left, top = int(np.floor(x)), int(np.floor(y))
    across, down = _cubic(x - left), _cubic(y - top)
    red = green = blue = 0.0
    for j in range(4):
        line = np.uint32(min(max(top + j - 1, 0), side - 1))
        for i in range(4):
            column, weight = np.uint32(min(max(left + i - 1, 0), side - 1)), across[i] * down[j]
            red += weight * source[line, column, 0]
            green += weight * source[line, column, 1]
            blue += weight * source[line, column, 2]
    return red, green, blue


@njit(nogil=True, cache=True, fastmath=True)
def _blend(
    source: Pixels, picture: Pixels, surface: Floats, around: Floats, fields: Floats, paint: Floats
) -> None:
    size = len(picture)
    head, back = np.empty((len(surface), size), np.float32), np.empty((6, size), np.float32)
    field, colour = np.empty((len(fields), size), np.float32), np.empty((3, size), np.float32)
    shares, mixed = np.empty(LAYERS + 1), np.empty(3)
    for y in range(size):
        _enlarge_row(around, y, back)
        if back[SUPPORT].max() == 0:
            continue
        _enlarge_row(surface, y, head)
        _enlarge_row(fields, y, field)
        _enlarge_row(paint, y, colour)
        for x in range(size):
            support = back[SUPPORT, x]
            if support == 0:
                continue
            cover, mirrored, body = head[COVER, x], head[MIRRORED, x], back[BODY, x]
            shares[0], shares[1] = cover * (1 - mirrored), cover * mirrored
            shares[2], shares[3] = (1 - cover) * body, (1 - cover) * (1 - body)
            shares[4] = UNKNOWN_PAINT * head[UNKNOWN, x]
            total = 0.0
            for layer in range(LAYERS + 1):
                shares[layer] = (shares[layer] + FLOOR) * field[VOTES + layer, x]
                total += shares[layer]
            used = shares[LAYERS]
            for c in range(3):
                mixed[c] = 255 * colour[c, x] * used
            for layer in range(LAYERS):
                if shares[layer] < 2 * FLOOR * total:
                    continue
                k = 2 * (layer % 2)
                dx = (head[k, x] if layer < 2 else back[k, x]) + field[NUDGES + 2 * layer, x]
                dy = head[k + 1, x] if layer < 2 else back[k + 1, x]
                dy += field[NUDGES + 2 * layer + 1, x]
                rgb = _colour(source, (x + 0.5) / size + dx, (y + 0.5) / size + dy)
                used += shares[layer]
                for c in range(3):
                    gain = field[GAIN + 3 * layer + c, x] if layer < 2 else 1.0
                    mixed[c] += shares[layer] * gain * rgb[c]
            for c in range(3):
                value = picture[y, x, c] + support * (mixed[c] / used - picture[y, x, c])
                picture[y, x, c] = min(max(value + 0.5, 0), 255)
