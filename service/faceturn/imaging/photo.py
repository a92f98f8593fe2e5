"""A photo, read a part at a time and whichever way up its reader wants it."""

import copy
import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from faceturn.arrays import Floats, Pixels
from faceturn.errors import InvalidParameter
from faceturn.imaging.colour import opaque
from faceturn.imaging.orientation import Box, Orientation, Size
from faceturn.imaging.stored import StoredPicture

PhotoLike = bytes | str | os.PathLike[str] | Image.Image | Pixels
"""A file's bytes, its path, a Pillow image, or an RGB or RGBA array."""

_PATCHES_PIXELS = 20_000_000


@dataclass(frozen=True)
class Patch:
    """Part of a photo. A pixel spans `reduction` of the photo's; (x0, y0) is its corner there."""

    pixels: Pixels
    x0: int
    y0: int
    reduction: int

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def box(self) -> Box:
        width, height = (side * self.reduction for side in self.size)
        return self.x0, self.y0, self.x0 + width, self.y0 + height

    def to_photo(self, points: Floats) -> Floats:
        """Move rows of x, y and perhaps depth from the patch's frame to the photo's."""
        return points * self.reduction + self._corner(points)

    def from_photo(self, points: Floats) -> Floats:
        return (points - self._corner(points)) / self.reduction

    def _corner(self, points: Floats) -> Floats:
        return np.array([self.x0, self.y0, 0][: points.shape[-1]], points.dtype)


@dataclass(frozen=True)
class QuarterTurns:
    """Anticlockwise, of a picture of `size`. Each method takes a thing in it before the turns."""

    count: int = 0
    size: Size = (0, 0)

    def points(self, points: Floats) -> Floats:
        """Rows of x, y."""
        width, height = self.size
        for _ in range(self.count):
            points, width, height = (
                np.stack([points[..., 1], width - points[..., 0]], -1),
                height,
                width,
            )
        return points

    def box(self, box: Box) -> Box:
        return Orientation().turned(self.count).shown_box(box, self.size)

    def patch(self, patch: Patch) -> Patch:
        x0, y0, _, _ = self.box(patch.box)
        return Patch(
            np.ascontiguousarray(np.rot90(patch.pixels, self.count)), x0, y0, patch.reduction
        )


class Photo:
    """Making one checks the limits; pixels are first decoded by `overview`."""

    def __init__(self, source: PhotoLike, field: str, *, max_bytes: int, max_pixels: int) -> None:
        self.field = field
        if isinstance(source, str | os.PathLike):
            with Path(source).open("rb") as file:
                source = file.read(max_bytes + 1)
        if isinstance(source, np.ndarray):
            if source.dtype != np.uint8 or source.shape[2:] not in ((3,), (4,)) or not source.size:
                raise InvalidParameter(f"{field} must be height x width x 3 or 4, uint8.", field)
            source = Image.fromarray(source)
        self._stored = stored = StoredPicture(source, field, max_bytes, max_pixels)
        self.quarters = 0
        self.compression = stored.compression
        self.pixel_count = math.prod(stored.size)
        self.most_bands = 3 + stored.may_be_transparent
        # The decoder's peak, or its picture beside an overview and a patch.
        patches = 3 * min(2 * self.pixel_count, _PATCHES_PIXELS)
        self.reading_bytes = max(stored.decoding_bytes, 4 * self.pixel_count + patches)
        self.whole_bytes = (4 + self.most_bands) * self.pixel_count + patches

    @property
    def longest_side(self) -> int:
        return max(self._stored.size)

    @property
    def size(self) -> Size:
        """Known once some of the photo has been read."""
        return self._stored.orientation.turned(self.quarters).size(self._stored.size)

    @property
    def to_own(self) -> QuarterTurns:
        """Back to the photo's own frame, as EXIF has it."""
        return self.turning(-self.quarters)

    def turning(self, quarters: int) -> QuarterTurns:
        """From this photo's pixels to those of `turned`."""
        return QuarterTurns(quarters % 4, self.size)

    def turned(self, quarters: int) -> "Photo":
        """The same decoded picture, some more quarter turns anticlockwise."""
        turned = copy.copy(self)
        turned.quarters = (self.quarters + quarters) % 4
        return turned

    def overview(self, reduction: int) -> Patch:
        """The whole photo, opaque, reduced by a power of two."""
        return self.patch((0, 0, self.longest_side, self.longest_side), reduction)

    def patch(self, box: Box, reduction: int) -> Patch:
        """What the photo has of a box, opaque, reduced by a power of two."""
        return self._read(box, reduction, keep_alpha=False)

    def whole(self) -> Pixels:
        """Every pixel: RGBA if any is transparent, else RGB."""
        box = (0, 0, self.longest_side, self.longest_side)
        return self._read(box, 1, keep_alpha=self._stored.is_transparent(1)).pixels

    def alpha(self, patch: Patch) -> Pixels:
        """The alpha band of a patch of a photo with transparency."""
        return self._read(patch.box, patch.reduction, keep_alpha=True).pixels[..., 3]

    def release(self) -> None:
        """Free the decoded picture. A later read decodes it again."""
        self._stored.release()

    def _read(self, box: Box, reduction: int, *, keep_alpha: bool) -> Patch:
        stored = self._stored
        stored.decode(reduction)
        orientation = stored.orientation.turned(self.quarters)
        box = _on_grid(orientation.stored_box(box, stored.size), stored.size, reduction)
        x0, y0, x1, y1 = orientation.shown_box(box, stored.size)
        shape = (y1 - y0) // reduction, (x1 - x0) // reduction, 3 + keep_alpha
        pixels = np.empty(shape, np.uint8)
        unfilled = orientation.stored(pixels)
        for strip in stored.read(box, reduction):
            unfilled[: len(strip)] = strip if keep_alpha else opaque(strip)
            unfilled = unfilled[len(strip) :]
        return Patch(pixels, x0, y0, reduction)


def _on_grid(box: Box, size: Size, grid: int) -> Box:
    """Held to the picture, and grown to the grid."""
    edges = []
    for low, high, side in zip(box[:2], box[2:], size, strict=True):
        low = min(max(low, 0), side - 1)
        high = min(max(high, low + 1), side)
        edges.append((low // grid * grid, -(-high // grid) * grid))
    (x0, x1), (y0, y1) = edges
    return x0, y0, x1, y1
