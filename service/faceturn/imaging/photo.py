"""A photo that is decoded no finer, and converted no further, than its reader needs."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from faceturn.arrays import Floats, Pixels
from faceturn.errors import InvalidParameter
from faceturn.imaging import colour, decode

PhotoLike = bytes | str | os.PathLike[str] | Image.Image | Pixels
"""A file's bytes, its path, a Pillow image, or an upright RGB or RGBA array."""

Box = tuple[int, int, int, int]
"""Left, top, right and bottom edges."""

_STRIP_PIXELS = 2**20
_PATCHES_PIXELS = 20_000_000
# To stand each EXIF orientation upright: reverse the columns? the rows? then swap the two?
_ORIENTATIONS = {
    2: (True, False, False),
    3: (True, True, False),
    4: (False, True, False),
    5: (False, False, True),
    6: (False, True, True),
    7: (True, True, True),
    8: (True, False, True),
}


@dataclass(frozen=True)
class Patch:
    """Part of a photo. A pixel spans `reduction` of the photo's; (x0, y0) is its corner there."""

    pixels: Pixels
    x0: int
    y0: int
    reduction: int

    def to_photo(self, points: Floats) -> Floats:
        """Move rows of x, y and perhaps depth from the patch's frame to the photo's."""
        return points * self.reduction + self._corner(points)

    def from_photo(self, points: Floats) -> Floats:
        return (points - self._corner(points)) / self.reduction

    def _corner(self, points: Floats) -> Floats:
        return np.array([self.x0, self.y0, 0][: points.shape[-1]], points.dtype)


class Photo:
    """Making one checks the limits; pixels are first decoded by `overview`."""

    def __init__(self, source: PhotoLike, field: str, *, max_bytes: int, max_pixels: int) -> None:
        self.field = field
        self._limits = (max_bytes, max_pixels)
        if isinstance(source, str | os.PathLike):
            with Path(source).open("rb") as file:
                source = file.read(max_bytes + 1)
        if isinstance(source, np.ndarray):
            if source.dtype != np.uint8 or source.shape[2:] not in ((3,), (4,)) or not source.size:
                raise InvalidParameter(f"{field} must be height x width x 3 or 4, uint8.", field)
            source = Image.fromarray(source)
        self._source: bytes | Image.Image = source
        self._unread: Image.Image | None = self._open()
        self._stored_size = self._unread.size
        self.pixel_count = math.prod(self._stored_size)
        # The decoder's peak, or its picture beside an overview and a patch.
        patches = 3 * min(2 * self.pixel_count, _PATCHES_PIXELS)
        self.reading_bytes = max(
            decode.decoding_bytes(self._unread), 4 * self.pixel_count + patches
        )
        self._decoded: Image.Image | None = None
        self._decoded_reduction = 1
        self._orientation = (False, False, False)

    @property
    def longest_side(self) -> int:
        return max(self._stored_size)

    def overview(self, reduction: int) -> Patch:
        """The whole photo, opaque, reduced by a power of two."""
        return self.patch((0, 0, self.longest_side, self.longest_side), reduction)

    def patch(self, box: Box, reduction: int) -> Patch:
        """What the photo has of a box, opaque, reduced by a power of two."""
        pixels, x0, y0 = self._read(box, reduction, keep_alpha=False)
        return Patch(pixels, x0, y0, reduction)

    def whole(self) -> Pixels:
        """Every pixel: RGBA if any is transparent, else RGB."""
        return self._read((0, 0, self.longest_side, self.longest_side), 1, keep_alpha=True)[0]

    def alpha(self, patch: Patch) -> Pixels:
        """The alpha band of a patch of a photo with transparency."""
        height, width = (side * patch.reduction for side in patch.pixels.shape[:2])
        box = (patch.x0, patch.y0, patch.x0 + width, patch.y0 + height)
        return self._read(box, patch.reduction, keep_alpha=True)[0][..., 3]

    def release(self) -> None:
        """Free the decoded picture. A later read decodes it again."""
        self._decoded = None

    def _read(self, box: Box, reduction: int, *, keep_alpha: bool) -> tuple[Pixels, int, int]:
        image = self._decode(reduction)
        keep_alpha = (
            keep_alpha and image.mode.endswith("A") and image.getextrema()[-1] != (255, 255)
        )
        x0, y0, x1, y1 = self._to_stored(box, reduction)
        width, height = (x1 - x0) // reduction, (y1 - y0) // reduction
        flip_x, flip_y, swap = self._orientation
        shape = (width, height) if swap else (height, width)
        upright = np.empty((*shape, 3 + keep_alpha), np.uint8)
        stored = upright.swapaxes(0, 1) if swap else upright
        stored = stored[:: -1 if flip_y else 1, :: -1 if flip_x else 1]

        # In strips, so that the copies made on the way stay small.
        decoded, factor = self._decoded_reduction, reduction // self._decoded_reduction
        left, right = x0 // decoded, min(x1 // decoded, image.width)
        rows = max(1, _STRIP_PIXELS // (width * factor**2))
        for row in range(0, height, rows):
            top = y0 // decoded + row * factor
            bottom = min(top + rows * factor, y1 // decoded, image.height)
            strip = image.crop((left, top, right, bottom))
            pixels = self._to_srgb(strip.reduce(factor) if factor > 1 else strip)
            stored[row : row + rows] = pixels if keep_alpha else colour.opaque(pixels)

        x = self._stored_size[0] - x1 if flip_x else x0
        y = self._stored_size[1] - y1 if flip_y else y0
        return (upright, y, x) if swap else (upright, x, y)

    def _to_stored(self, box: Box, grid: int) -> Box:
        """Where an upright box lies in the file, held to the picture and grown to the grid."""
        flip_x, flip_y, swap = self._orientation
        spans = (box[1::2], box[::2]) if swap else (box[::2], box[1::2])
        edges = []
        for (low, high), side, flip in zip(spans, self._stored_size, (flip_x, flip_y), strict=True):
            low, high = (side - high, side - low) if flip else (low, high)
            low = min(max(low, 0), side - 1)
            high = min(max(high, low + 1), side)
            edges.append((low // grid * grid, -(-high // grid) * grid))
        (x0, x1), (y0, y1) = edges
        return x0, y0, x1, y1

    def _decode(self, reduction: int) -> Image.Image:
        if self._decoded and self._decoded_reduction <= reduction:
            return self._decoded
        self.release()
        image, self._unread = self._unread or self._open(), None
        self._decoded_reduction = 1
        with decode.reading(self.field):
            if image is not self._source and image.format in ("JPEG", "MPO") and reduction > 1:
                width, height = image.size
                self._decoded_reduction = min(reduction, 8, 2 ** int(math.log2(min(image.size))))
                image.draft(
                    None, (width // self._decoded_reduction, height // self._decoded_reduction)
                )
            image.load()
            if self._decoded_reduction == 1:
                self._stored_size = image.size
            # A photo with unreadable EXIF is still a photo.
            with suppress(Exception):
                self._orientation = _ORIENTATIONS[image.getexif()[ExifTags.Base.Orientation]]
            self._decoded = colour.plain(image)
        self._to_srgb = colour.ToSrgb(self._decoded.mode, image.info.get("icc_profile"))
        return self._decoded

    def _open(self) -> Image.Image:
        if isinstance(self._source, Image.Image):
            decode.check_size(self._source, self.field, self._limits[1])
            return self._source
        return decode.open_image(self._source, self.field, *self._limits)
