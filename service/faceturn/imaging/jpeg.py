"""What only JPEG files need: their compression, and their end."""

import io
import random
import zlib
from dataclasses import dataclass

import numpy as np
from PIL import Image, JpegImagePlugin

from faceturn.imaging.orientation import Orientation

_START_OF_SCAN, _END = b"\xff\xda", b"\xff\xd9"
_FULL_CHROMA, _HALF_WIDTH_CHROMA = 0, 1
_NOISE = bytes(random.Random(0).choices(range(255), k=256))
_STRIP_ROWS = 64


@dataclass(frozen=True)
class JpegCompression:
    """As Pillow's `qtables` and `subsampling`, for the picture as it is shown."""

    tables: tuple[tuple[int, ...], ...]
    subsampling: int

    @classmethod
    def of(cls, image: Image.Image) -> "JpegCompression | None":
        if not isinstance(image, JpegImagePlugin.JpegImageFile):
            return None
        tables = [image.quantization.get(component[3], ()) for component in image.layer[:3]]
        if {len(table) for table in tables} != {64}:
            return None
        # The last table serves the components after it.
        tables = tables[:2] if tables[1:2] == tables[2:] else tables
        blocks = np.clip(tables, 1, 255).reshape(-1, 8, 8)
        subsampling = max(JpegImagePlugin.get_sampling(image), _FULL_CHROMA)
        if Orientation.of(image).swap:
            blocks = blocks.swapaxes(1, 2)
            # Pillow cannot halve the height alone, and halving the width would lose more.
            subsampling = _FULL_CHROMA if subsampling == _HALF_WIDTH_CHROMA else subsampling
        return cls(tuple(map(tuple, blocks.reshape(-1, 64).tolist())), subsampling)


def count_scans(data: bytes) -> int:
    return data.count(_START_OF_SCAN)


def with_end_marker(data: bytes) -> bytes:
    """A JPEG file, with its end marker if that is all that it lacks.

    libjpeg fills in whatever is missing before that marker. So the file is decoded with and without
    noise in that place, which changes the picture only if the decoder still wanted data.
    """
    if data.rfind(_END) > data.rfind(_START_OF_SCAN):
        return data
    cut = data.removesuffix(b"\xff")
    return cut + _END if _checksum(cut + _END) == _checksum(cut + _NOISE + _END) else data


def _checksum(data: bytes) -> list[int]:
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    boxes = ((0, y, image.width, y + _STRIP_ROWS) for y in range(0, image.height, _STRIP_ROWS))
    return [zlib.crc32(image.crop(box).tobytes()) for box in boxes]
