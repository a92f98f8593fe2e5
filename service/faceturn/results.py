"""What the engine returns."""

from dataclasses import dataclass

from faceturn.arrays import Pixels
from faceturn.geometry.crop import Crop
from faceturn.imaging.animation import encode_frames
from faceturn.imaging.encode import encode_still
from faceturn.options import MorphFormat, StillFormat

MEDIA_TYPES = {
    "jpeg": "image/jpeg",
    "png": "image/png",
    "webp": "image/webp",
    "gif": "image/gif",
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

    def encode(self) -> bytes:
        """A file in `format`, marked as synthetic."""
        return encode_still(self.pixels, self.format)


@dataclass(frozen=True, eq=False)
class Morph:
    """Frames of one size, each as a `Picture`'s pixels are."""

    frames: list[Pixels]
    model: str
    crop: Crop | None
    format: MorphFormat
    fps: float

    def encode(self) -> bytes:
        """A file in `format`, marked as synthetic."""
        return encode_frames(self.frames, self.format, self.fps)


@dataclass(frozen=True)
class Face:
    """In pixels of the upright photo, and degrees. What could not be fitted is None."""

    box: tuple[float, float, float, float]
    score: float
    yaw: float | None = None
    pitch: float | None = None
    roll: float | None = None
    landmarks: list[tuple[float, float]] | None = None


@dataclass(frozen=True)
class Analysis:
    """Largest first."""

    faces: list[Face]
