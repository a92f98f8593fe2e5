"""A driving clip, read a frame at a time; and the clips that Pillow reads."""

import io
import math
import os
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol

import numpy as np
from PIL import Image, ImageSequence

from faceturn.arrays import Pixels
from faceturn.errors import InvalidParameter, TooLarge
from faceturn.imaging.decode import reading
from faceturn.imaging.delays import gif_delays, webp_delays
from faceturn.imaging.orientation import Size

if TYPE_CHECKING:
    from faceturn.imaging.sound import Sound

ClipLike = bytes | str | os.PathLike[str]
"""A file's bytes, or its path."""

Opener = Callable[[], BinaryIO]
"""Opens the same file anew. Pictures and sound are read at places of their own."""

FIELD = "driver"
# Browsers show a frame that asks for so few milliseconds for that many.
_UNSTATED_MS, _SHOWN_MS = 10, 100


@dataclass(frozen=True, eq=False)
class TimedFrame:
    """In seconds from the first frame. `length` counts only for the last: others meet the next."""

    pixels: Pixels
    start: float
    length: float


@dataclass(frozen=True)
class ClipLimits:
    pixels: int = 2**28
    seconds: float = math.inf
    frames: float = math.inf

    def check_size(self, width: int, height: int) -> None:
        if width * height > self.pixels:
            raise TooLarge(
                f"{FIELD} has frames of {width} x {height}. Scale it down to at most "
                f"{self.pixels:,} pixels a frame.",
                FIELD,
            )

    def check_length(self, seconds: float, frames: int) -> None:
        if round(seconds, 3) > self.seconds or frames > self.frames:
            raise TooLarge(
                f"{FIELD} is over {self.seconds:g} seconds or {self.frames:,} frames long. Shorten "
                "it, or use `faceturn animate`, which takes any length.",
                FIELD,
            )


class Clip(Protocol):
    """Measured against its limits. It has up to `count` frames."""

    size: Size
    count: int
    decoding_bytes: int
    sound: "Sound | None"

    def frames(self) -> Generator[TimedFrame, None, None]:
        """Upright RGB or RGBA with square pixels. A damaged clip raises where the damage is."""


class AnimatedPicture:
    """A GIF or a WebP."""

    sound: "Sound | None" = None

    def __init__(self, open: Opener, format: str, limits: ClipLimits) -> None:
        self._open, self._format, self._limits = open, format, limits
        with open() as file, reading(FIELD):
            self.size = Image.open(file, formats=[format]).size
            limits.check_size(*self.size)
            self.count = total = 0
            for stated in (gif_delays if format == "GIF" else webp_delays)(file):
                self.count, total = self.count + 1, total + _shown(stated)
                limits.check_length(total / 1000, self.count)
        self.count = max(self.count, 1)
        self.decoding_bytes = 32 * math.prod(self.size)

    def frames(self) -> Generator[TimedFrame, None, None]:
        start = 0
        with self._open() as file, reading(FIELD):
            for image in ImageSequence.Iterator(Image.open(file, formats=[self._format])):
                # A later frame of a GIF may widen the picture.
                self._limits.check_size(*image.size)
                pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
                length = _shown(image.info.get("duration", 0))
                self._limits.check_length((start + length) / 1000, self.count)
                yield TimedFrame(pixels, start / 1000, length / 1000)
                start += length


def _shown(stated: int) -> int:
    return stated if stated > _UNSTATED_MS else _SHOWN_MS


def opener(clip: ClipLike) -> Opener:
    """A file stays on disk, unless it is a pipe."""
    if isinstance(clip, str | os.PathLike):
        path = Path(clip)
        if path.is_file():
            return lambda: path.open("rb")
        clip = path.read_bytes()
    if not isinstance(clip, bytes):
        raise InvalidParameter(
            f"{FIELD} must be a clip's path or bytes. For single frames, use `Engine.live`.", FIELD
        )
    return lambda: io.BytesIO(clip)
