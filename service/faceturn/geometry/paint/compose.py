"""Lays a painter's work over the warp, at the warp's own size.

Paint is coarser than a large result. Where it follows the warp, the warp's finer detail is put
back, and elsewhere it gets the photo's grain.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numba import njit

from faceturn.arrays import Floats, Indices, Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.paint.tile import (
    HOLE,
    NOISE_SIDE,
    PLACE,
    Placement,
    Tile,
    border_fade,
    on_indices,
)
from faceturn.geometry.ramp import ramp

FOLLOWING = (0.45, 0.9)  # the paint's correlation with the warp: none of its detail fits, and all
FAINT_DETAIL = 1.5  # squared levels, below which a correlation is only noise


@dataclass(frozen=True)
class Paint:
    """A painter's answer for one tile. Each map is channels x rows x columns."""

    tile: Tile
    under: Pixels  # the tile of the warp that the painter was given
    colour: Floats  # RGB, 0 to 1
    share: Floats  # of the colour
    cleared: Floats  # the share of the background plate, where the head ends before the warp does
    gain: Floats  # RGB factors on the rest
    flow: Floats | None = None  # x, y in the tile's pixels, at any size: applied last

    @classmethod
    def of_rows(
        cls, tiles: Sequence[Tile], under: Sequence[Pixels], drawn: Mapping[str, Floats]
    ) -> list["Paint"]:
        """From a painter's outputs for a batch."""
        names = "paint", "share", "cleared", "gain", "flow"
        return list(map(cls, tiles, under, *(drawn[name] for name in names if name in drawn)))

    def opaque(self) -> "Paint":
        """The same paint for a picture of opacities."""
        white = np.ones_like(self.colour)
        return replace(self, colour=white, gain=white)


def lay_paint(picture: Pixels, plate: Pixels, head: Head, paint: Paint) -> None:
    """In place. `head` is in the picture's pixels; the plate is the same square at any size."""
    _lay_colours(picture, plate, head, paint)
    if paint.flow is not None:
        lay_flow(picture, head, paint.tile.placement, paint.flow)


def _lay_colours(picture: Pixels, plate: Pixels, head: Head, paint: Paint) -> None:
    tile = paint.tile
    share, cleared = (cv2.multiply(each[0], tile.opacity) for each in (paint.share, paint.cleared))
    touched = (share + cleared > 0.002) | (paint.gain[1] != 1)
    if not (found := _part(picture, touched, on_indices(tile.placement.matrix(head)))):
        return
    (part, (top, left), matrix), zoom = found, head.scale / tile.placement.density

    colour = cv2.merge(list(paint.colour * np.float32(255)))
    following, grain = np.zeros_like(share), 0.0
    if zoom > 1.15:
        following, grain = _following(colour, paint.under), _grain(part, matrix, paint)
    kept = share * following
    factors = cv2.merge([*((1 - share - cleared) * paint.gain + kept), cleared])
    added = colour * share[..., None] - paint.under * kept[..., None]
    added = cv2.merge([added, (share - kept) * np.float32(grain)])
    if zoom < 0.87:
        sigma = 0.4 * np.sqrt(zoom**-2 - 1)
        factors, added = (cv2.GaussianBlur(each, (0, 0), sigma) for each in (factors, added))
    flags, border = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    size = part.shape[1::-1]
    factors, added = (
        cv2.warpAffine(each, matrix, size, None, flags, border) for each in (factors, added)
    )
    # The grain lies in the tile's frame, and so moves with the head.
    corner = np.round(matrix[:, 2] * zoom).astype(np.int64) * (
        -1 if tile.placement.mirrored else 1,
        1,
    )
    _mix(picture, plate, top, left, factors, added, _grains(), corner)


def lay_flow(picture: Pixels, head: Head, placement: Placement, flow: Floats) -> None:
    """In place. `flow` is as `Paint.flow`."""
    shape, matrix = placement.shape, on_indices(placement.matrix(head))
    moves = cv2.resize(cv2.merge(list(flow)), shape[::-1]) * border_fade(shape)[..., None]
    if not (found := _part(picture, np.abs(moves[..., 0]) + np.abs(moves[..., 1]) > 0.01, matrix)):
        return
    part, _, matrix = found
    moves = cv2.transform(moves, np.linalg.inv(matrix[:, :2]))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moves = cv2.warpAffine(moves, matrix, part.shape[1::-1], None, flags)
    flags = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
    part[:] = cv2.remap(part, moves, None, flags, None, cv2.BORDER_REPLICATE)


def _part(
    picture: Pixels, touched: Pixels, matrix: Floats
) -> tuple[Pixels, tuple[int, int], Floats] | None:
    """What a tile's mask covers of a picture, its top and left, and `matrix` for its pixels."""
    x, y, width, height = cv2.boundingRect(touched.view(np.uint8))
    corners = np.array(
        [[[u, v] for u in (x - 2, x + width + 1) for v in (y - 2, y + height + 1)]], float
    )
    corners = cv2.transform(corners, cv2.invertAffineTransform(matrix))[0]
    box = np.clip([corners.min(0), corners.max(0) + 1], 0, len(picture))
    left, top, right, bottom = map(int, box.flat)
    if not (width and left < right and top < bottom):
        return None
    moved = np.column_stack([matrix[:, :2], matrix @ (left, top, 1)])
    return picture[top:bottom, left:right], (top, left), moved


def _following(colour: Floats, under: Pixels) -> Floats:
    """1 where the paint's finest strokes are the warp's."""
    greys = (cv2.cvtColor(each.astype(np.float32), cv2.COLOR_RGB2GRAY) for each in (colour, under))
    ours, theirs = (grey - cv2.GaussianBlur(grey, (5, 5), 1.2) for grey in greys)
    both, own, other = (cv2.blur(each, (7, 7)) for each in (ours * theirs, ours**2, theirs**2))
    return ramp(both / np.sqrt((own + FAINT_DETAIL) * (other + FAINT_DETAIL)), *FOLLOWING)


def _grain(part: Pixels, matrix: Floats, paint: Paint) -> float:
    """The deviation, in levels, of the finest detail that the head has beside the hole."""
    maps = paint.tile.maps
    rows, columns = np.nonzero(((maps[PLACE.start] > 0) & (maps[HOLE] == 0))[::4, ::4])
    inverse = cv2.invertAffineTransform(matrix)
    x, y = np.round(inverse[:, :2] @ (4 * columns, 4 * rows) + inverse[:, 2:]).astype(int)
    inside = (x > 0) & (y > 0) & (x < part.shape[1] - 1) & (y < part.shape[0] - 1)
    if not inside.any():
        return 0.0
    x, y, green = x[inside], y[inside], part[..., 1]
    around = sum(green[y + j, x + i].astype(float) for i, j in ((-1, 0), (1, 0), (0, -1), (0, 1)))
    return 1.3 * float(np.median(np.abs(green[y, x] - around / 4)))


@cache
def _grains() -> Floats:
    noise = np.random.default_rng(1).standard_normal((NOISE_SIDE, NOISE_SIDE), np.float32)
    noise = cv2.GaussianBlur(noise, (3, 3), 0.55)
    return noise / noise.std()


@njit(nogil=True, cache=True, fastmath=True)
def _mix(
    picture: Pixels,
    plate: Pixels,
    top: int,
    left: int,
    factors: Floats,
    added: Floats,
    grains: Floats,
    corner: Indices,
) -> None:
    """`factors` are for the picture's RGB and for the plate; `added` is RGB and grain."""
    step = len(plate) / len(picture)
    for y in range(len(factors)):
        for x in range(factors.shape[1]):
            row, column = int((top + y + 0.5) * step), int((left + x + 0.5) * step)
            grain = (
                added[y, x, 3] * grains[(y + corner[1]) % NOISE_SIDE, (x + corner[0]) % NOISE_SIDE]
            )
            for c in range(3):
                value = picture[top + y, left + x, c] * factors[y, x, c] + added[y, x, c]
                value += plate[row, column, c] * factors[y, x, 3] + grain
                picture[top + y, left + x, c] = min(max(value + 0.5, 0), 255)
