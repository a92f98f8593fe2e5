"""What the engine returns."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from PIL import Image

from faceturn.arrays import Pixels
from faceturn.choices import ClipFormat, MorphFormat, StillFormat
from faceturn.geometry.crop import Crop
from faceturn.geometry.head.pose import Pose
from faceturn.imaging.animation import FrameSequence, encode_frames
from faceturn.imaging.clip import ClipLimits
from faceturn.imaging.containers import open_clip
from faceturn.imaging.encode import encode_still
from faceturn.imaging.jpeg import JpegCompression

MEDIA_TYPES = {
    "jpeg": "image/jpeg",
    "png": "image/png",
    "webp": "image/webp",
    "gif": "image/gif",
    "mp4": "video/mp4",
    "strip": "image/png",
    "zip": "application/zip",
}


@dataclass(frozen=True, eq=False)
class Picture:
    """RGB, or RGBA for a whole photo with transparency. `crop` is None for a whole photo."""

    pixels: Pixels
    model: str
    crop: Crop | None
    format: StillFormat
    pose: Pose | None = None
    quality: int | None = None
    compression: JpegCompression | None = None
    """The source's, where this is the whole of a JPEG."""

    def encode(self) -> bytes:
        """A file in `format`, marked as synthetic."""
        return encode_still(self.pixels, self.format, self.quality, self.compression)


@dataclass(frozen=True, eq=False)
class Animation[Held: FrameSequence]:
    """Frames of one size, as a `Picture`'s pixels are. With `loop` the file plays back too."""

    frames: Held
    model: str
    crop: Crop | None
    format: MorphFormat
    fps: float
    loop: bool = False
    quality: int | None = None

    def encode(self) -> bytes:
        """A file in `format`, marked as synthetic."""
        return encode_frames(
            self.frames, self.format, self.fps, loop=self.loop, quality=self.quality
        )


class Morph(Animation[list[Pixels]]):
    """With all its frames in a list."""


@dataclass(frozen=True, eq=False)
class Video:
    """An animated source. It is held as its file, since its frames could fill the memory."""

    model: str
    crop: Crop | None
    format: ClipFormat
    content: bytes = field(repr=False)

    def encode(self) -> bytes:
        """The file, marked as synthetic."""
        return self.content

    def read(self) -> Iterator[tuple[float, Pixels]]:
        """Each frame's seconds and pixels, decoded one at a time. Only `zip` loses nothing."""
        if self.format != "zip":
            frames = open_clip(self.content, ClipLimits()).frames()
            yield from ((frame.start, frame.pixels) for frame in frames)
            return
        with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
            for entry in archive.infolist():
                yield float(entry.comment), np.array(Image.open(io.BytesIO(archive.read(entry))))

    @cached_property
    def frames(self) -> list[Pixels]:
        """All of them at once."""
        return [pixels for _, pixels in self.read()]


@dataclass(frozen=True)
class Face:
    """In pixels of the upright photo, and degrees. What could not be fitted is None."""

    __pydantic_config__: ClassVar = {"use_attribute_docstrings": True}

    box: tuple[float, float, float, float]
    """x0, y0, x1, y1. It may leave the photo."""
    score: float
    """How sure the detector is, from 0 to 1."""
    yaw: float | None = None
    """Above 0 the nose points to the picture's right."""
    pitch: float | None = None
    """Above 0 the face looks up."""
    roll: float | None = None
    """Above 0 the head leans clockwise."""
    landmarks: list[tuple[float, float]] | None = None
    """68 points as x, y, in Multi-PIE order."""


@dataclass(frozen=True)
class Analysis:
    """Largest first."""

    faces: list[Face]
