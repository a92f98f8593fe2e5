"""Draws a picture of any size from the source's pixels, a guide and a generator's repairs."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from faceturn.arrays import Floats, Indices, Pixels
from faceturn.geometry.cubic import cubic_weights
from faceturn.geometry.warp.guide import CANVAS, Guide
from faceturn.geometry.warp.matting import ALPHA, CARRIED, REPLACED, Separated
from faceturn.geometry.warp.proxy import GRID
from faceturn.geometry.warp.surface import COVER, MIRRORED, UNKNOWN
from faceturn.geometry.warp.surround import BODY, SUPPORT
from faceturn.scheduling.each import Each

LAYERS = 4
FIELD_CHANNELS = 19
FLOW_RESIDUAL, BLEND_WEIGHTS, GAIN, MIRROR_GAIN = 0, 8, 13, 16  # where each group starts
FLOOR = 0.002  # the share of a layer that the guide rules out, which a generator may still raise
UNKNOWN_PAINT = 20.0  # how far paint outweighs the layers where the source has nothing to give
FAINTEST = 0.008  # a layer with a smaller share is not sampled
UNMOVED = 0.006  # of the side
FINEST_SURFACE = 1024
PARTS = 2


@dataclass(frozen=True)
class Repair:
    """What a generator adds to a guide.

    FLOW_RESIDUAL       x, y to add to each of the four layers' flows
    BLEND_WEIGHTS        factors on the guide's shares of the four layers and of the paint
    GAIN         RGB factors on the head; MIRROR_GAIN, on the mirrored head
    """

    fields: Floats  # FIELD_CHANNELS x GRID x GRID
    paint: Floats  # RGB x CANVAS x CANVAS, 0 to 1


_NO_REPAIR = Repair(*np.zeros((2, 0, 2, 2), np.float32))


def blend(
    source: Separated, still: Pixels, guide: Guide, repair: Repair | None = None, each: Each = map
) -> Pixels:
    """`still` with the head redrawn from `source`, the same crop at any size."""
    size, repair = min(len(still), FINEST_SURFACE), repair or _NO_REPAIR
    surface = guide.flows if size == CANVAS else guide.surface.draw(size)
    picture, layers = still.copy(), (source.picture, source.plate, source.masks)
    maps = (surface, guide.surround, repair.fields, repair.paint)
    planes = [np.ascontiguousarray(planes) for planes in maps]
    list(each(lambda part: _blend(part, *layers, picture, *planes), range(PARTS)))
    return picture


@njit(nogil=True, cache=True)
def _taps(side: int, size: int) -> tuple[Indices, Floats]:
    """For each of `size` pixels, the one of `side` before it, and the share of the next."""
    places = np.minimum(np.maximum((np.arange(size) + 0.5) * (side / size) - 0.5, 0), side - 1)
    before = np.minimum(places, side - 2).astype(np.uint32)
    return before, (places - before).astype(np.float32)


@njit(nogil=True, cache=True, fastmath=True)
def _enlarge_row(
    maps: Floats, taps: tuple[Indices, Floats], y: int, start: int, stop: int, row: Floats
) -> None:
    """Part of row `y` of C x n x n `maps` at the size of the C x size `row`, bilinearly."""
    side, (before, shares), one = maps.shape[1], taps, np.uint32(1)
    if side == row.shape[1]:
        for channel in range(len(maps)):
            for x in range(np.uint64(start), np.uint64(stop)):
                row[channel, x] = maps[channel, y, x]
        return
    top, down, line = before[y], shares[y], np.empty(side, np.float32)
    for channel in range(len(maps)):
        for x in range(side):
            upper = maps[channel, top, x]
            line[x] = upper + (maps[channel, top + one, x] - upper) * down
        for x in range(np.uint64(start), np.uint64(stop)):
            row[channel, x] = (
                line[before[x]] + (line[before[x] + one] - line[before[x]]) * shares[x]
            )


@njit(nogil=True, cache=True, fastmath=True, inline="always")
def _colour(source: Pixels, side: int, u: float, v: float) -> tuple[float, float, float]:
    """Bicubic RGB of a flattened picture, at shares `u`, `v` of its side."""
    x, y = u * side - 0.5, v * side - 0.5
    left, top = int(np.floor(x)), int(np.floor(y))
    (a, b, c, d), down = cubic_weights(x - left), cubic_weights(y - top)
    last, one, two = side - 1, np.uint64(1), np.uint64(2)
    first, second = 3 * min(max(left - 1, 0), last), 3 * min(max(left, 0), last)
    third, fourth = 3 * min(max(left + 1, 0), last), 3 * min(max(left + 2, 0), last)
    red = green = blue = 0.0
    for j in range(4):
        line, weight = 3 * side * min(max(top + j - 1, 0), last), down[j]
        p, q = np.uint64(line + first), np.uint64(line + second)
        r, s = np.uint64(line + third), np.uint64(line + fourth)
        red += weight * (a * source[p] + b * source[q] + c * source[r] + d * source[s])
        green += weight * (
            a * source[p + one] + b * source[q + one] + c * source[r + one] + d * source[s + one]
        )
        blue += weight * (
            a * source[p + two] + b * source[q + two] + c * source[r + two] + d * source[s + two]
        )
    return red, green, blue


@njit(nogil=True, cache=True, fastmath=True, inline="always")
def _linear(picture: Pixels, u: float, v: float) -> tuple[float, float, float]:
    """Three bilinear channels, at shares `u`, `v` of a picture's side."""
    side = len(picture)
    x, y = min(max(u * side - 0.5, 0), side - 1.001), min(max(v * side - 0.5, 0), side - 1.001)
    left, top = np.uint32(x), np.uint32(y)
    right, bottom, across, down = left + np.uint32(1), top + np.uint32(1), x - left, y - top
    d = across * down
    a, b, c = 1 - across - down + d, across - d, down - d

    def read(k: int) -> float:
        upper = a * picture[top, left, k] + b * picture[top, right, k]
        return upper + c * picture[bottom, left, k] + d * picture[bottom, right, k]

    return read(0), read(1), read(2)


@njit(nogil=True, cache=True, fastmath=True, inline="always")
def _person(
    source: Pixels, side: int, plate: Pixels, masks: Pixels, u: float, v: float, moved: float
) -> tuple[float, float, float, float]:
    """Premultiplied RGB, and opacity. What has hardly `moved` loses nothing to the matting."""
    mask = _linear(masks, u, v)
    alpha, carried = (
        mask[ALPHA] / 255,
        max(mask[CARRIED], mask[REPLACED] * (1 - moved / UNMOVED)) / 255,
    )
    if carried == 0:
        return 0.0, 0.0, 0.0, 0.0
    r, g, b = _colour(source, side, u, v)
    if alpha > 0.999:
        return r, g, b, 1.0
    behind, less = _linear(plate, u, v), (1 - alpha) * carried
    kept = alpha + less
    return (
        r * kept - less * behind[0],
        g * kept - less * behind[1],
        b * kept - less * behind[2],
        alpha,
    )


@njit(nogil=True, cache=True, fastmath=True)
def _blend(
    part: int,
    source: Pixels,
    plate: Pixels,
    masks: Pixels,
    picture: Pixels,
    surface: Floats,
    around: Floats,
    fields: Floats,
    paint: Floats,
) -> None:
    """Every PARTS-th row, so that the parts take equally long."""
    size, flat = len(picture), source.ravel()
    head, back = np.empty((len(surface), size), np.float32), np.empty((6, size), np.float32)
    field, colour = np.ones((FIELD_CHANNELS, size), np.float32), np.zeros((3, size), np.float32)
    field[:BLEND_WEIGHTS] = field[BLEND_WEIGHTS + LAYERS] = 0  # without a repair they stay so
    grid, canvas, finest = _taps(GRID, size), _taps(CANVAS, size), _taps(surface.shape[1], size)
    shares = np.empty(LAYERS)
    for y in range(part, size, PARTS):
        _enlarge_row(around[SUPPORT:], grid, y, 0, size, back[SUPPORT:])
        changing = np.flatnonzero(back[SUPPORT])
        if not len(changing):
            continue
        start, stop = changing[0], changing[-1] + 1
        _enlarge_row(around[:2], grid, y, start, stop, back)
        _enlarge_row(around[BODY:SUPPORT], grid, y, start, stop, back[BODY:])
        _enlarge_row(surface, finest, y, start, stop, head)
        if len(fields):
            _enlarge_row(fields, grid, y, start, stop, field)
            _enlarge_row(paint, canvas, y, start, stop, colour)
        for x in changing.astype(np.uint32):
            cover, mirrored, body = head[COVER, x], head[MIRRORED, x], back[BODY, x]
            shares[0], shares[1] = cover * (1 - mirrored), cover * mirrored
            shares[2], shares[3] = (1 - cover) * body, (1 - cover) * (1 - body)
            total = used = (UNKNOWN_PAINT * head[UNKNOWN, x] + FLOOR) * field[
                BLEND_WEIGHTS + LAYERS, x
            ]
            for layer in range(LAYERS):
                shares[layer] = (shares[layer] + FLOOR) * field[BLEND_WEIGHTS + layer, x]
                total += shares[layer]
            red, green = 255 * used * colour[0, x], 255 * used * colour[1, x]
            blue = 255 * used * colour[2, x]
            u, v, clear = (x + 0.5) / size, (y + 0.5) / size, shares[LAYERS - 1]
            used += clear
            for layer in range(LAYERS - 1):
                share = shares[layer]
                if share < FAINTEST * total:
                    continue
                k = 2 * (layer % 2)
                dx, dy = (head[k, x], head[k + 1, x]) if layer < 2 else (back[0, x], back[1, x])
                dx += field[FLOW_RESIDUAL + 2 * layer, x]
                dy += field[FLOW_RESIDUAL + 2 * layer + 1, x]
                r, g, b, alpha = _person(
                    flat, len(source), plate, masks, u + dx, v + dy, abs(dx) + abs(dy)
                )
                if layer < 2:
                    k = GAIN + 3 * layer
                    r, g, b = r * field[k, x], g * field[k + 1, x], b * field[k + 2, x]
                used, clear = used + share, clear + share * (1 - alpha)
                red, green, blue = red + share * r, green + share * g, blue + share * b
            if clear > FAINTEST * total:
                replaced = clear * _linear(masks, u, v)[REPLACED] / 255
                r, g, b = _linear(plate, u, v) if replaced else (0.0, 0.0, 0.0)
                red += replaced * r + (clear - replaced) * picture[y, x, 0]
                green += replaced * g + (clear - replaced) * picture[y, x, 1]
                blue += replaced * b + (clear - replaced) * picture[y, x, 2]
            else:
                used -= clear
            for c, mixed in enumerate((red, green, blue)):
                value = picture[y, x, c] + back[SUPPORT, x] * (mixed / used - picture[y, x, c])
                picture[y, x, c] = min(max(value + 0.5, 0), 255)
