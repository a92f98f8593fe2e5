"""What the engine returns."""

from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from faceturn.arrays import Pixels
from faceturn.choices import MorphFormat, StillFormat
from faceturn.geometry.crop import Crop
from faceturn.geometry.head.pose import Pose
from faceturn.imaging.animation import FrameSequence, encode_frames
from faceturn.imaging.encode import encode_still
from faceturn.imaging.jpeg import JpegCompression

Held = TypeVar("Held", bound=FrameSequence, covariant=True)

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
class Animation(Generic[Held]):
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
