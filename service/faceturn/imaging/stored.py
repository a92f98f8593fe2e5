"""A picture as its file stores it, decoded no finer than its reader needs."""

import math
from collections.abc import Iterator

from PIL import Image

from faceturn.arrays import Pixels
from faceturn.imaging import decode
from faceturn.imaging.colour import ToSrgb
from faceturn.imaging.jpeg import JpegCompression, with_end_marker
from faceturn.imaging.orientation import Box, Orientation
from faceturn.imaging.spaces import tagged_space

_STRIP_PIXELS = 2**19


class StoredPicture:
    """Making one checks the limits. `size` and `orientation` are final once it is decoded."""

    def __init__(
        self, source: bytes | Image.Image, field: str, max_bytes: int, max_pixels: int
    ) -> None:
        self._source, self._field, self._limits = source, field, (max_bytes, max_pixels)
        image = self._open()
        self._unread: Image.Image | None = image
        self._decoded: Image.Image | None = None
        self._reduction = 1
        self._is_jpeg_file = image is not source and image.format in ("JPEG", "MPO")
        self.size, self.orientation = image.size, Orientation()
        self.may_be_transparent = image.has_transparency_data
        self.decoding_bytes = decode.decoding_bytes(image)
        self.compression = JpegCompression.of(image)

    def decode(self, reduction: int) -> Image.Image:
        if self._decoded and self._reduction <= reduction:
            return self._decoded
        self.release()
        image, self._unread = self._unread or self._open(), None
        data = self._source if isinstance(self._source, bytes) else b""
        self._reduction = 1
        with decode.reading(self._field):
            if self._is_jpeg_file and (ended := with_end_marker(data)) is not data:
                self._source = ended
                image = self._open()
            if self._is_jpeg_file and reduction > 1:
                self._reduction = min(reduction, 8, 2 ** int(math.log2(min(image.size))))
                image.draft(None, (image.width // self._reduction, image.height // self._reduction))
            image.load()
            if self._reduction == 1:
                self.size = image.size
            self.orientation = Orientation.of(image)
            self._to_srgb = ToSrgb(image, tagged_space(image, data, self._field))
        self._decoded = image
        return image

    def release(self) -> None:
        self._decoded = None

    def is_transparent(self, reduction: int) -> bool:
        image = self.decode(reduction)
        return image.has_transparency_data and any(
            self._to_srgb.plain(strip).getextrema()[-1] != (255, 255)
            for strip in self._strips((0, 0, *self.size), self._reduction)
        )

    def read(self, box: Box, reduction: int) -> Iterator[Pixels]:
        """RGB or RGBA of a box on the reduction's grid, in strips so that copies stay small."""
        self.decode(reduction)
        for strip in self._strips(box, reduction):
            yield self._to_srgb(strip, reduction // self._reduction)

    def _strips(self, box: Box, reduction: int) -> Iterator[Image.Image]:
        image, factor = self.decode(reduction), reduction // self._reduction
        left, top, right, bottom = (edge // self._reduction for edge in box)
        right, bottom = min(right, image.width), min(bottom, image.height)
        rows = max(1, _STRIP_PIXELS // ((right - left) * factor)) * factor
        for y in range(top, bottom, rows):
            yield image.crop((left, y, right, min(y + rows, bottom)))

    def _open(self) -> Image.Image:
        if isinstance(self._source, Image.Image):
            decode.check_size(self._source, self._field, self._limits[1])
            return self._source
        return decode.open_image(self._source, self._field, *self._limits)
