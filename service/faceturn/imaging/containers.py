"""Opening a clip by the container that its bytes are, if all that it declares is there.

FFmpeg is never left to guess: among its formats are playlists, which open other files.
"""

import io
import math
import re
from importlib.util import find_spec
from typing import BinaryIO

from faceturn.errors import CorruptImage, InvalidParameter, UnsupportedImage
from faceturn.imaging import mp4
from faceturn.imaging.clip import FIELD, AnimatedPicture, Clip, ClipLike, ClipLimits, opener

CONTAINERS = "MP4, MOV, WebM, Matroska, MPEG or AVI video, or an animated GIF or WebP"
_ANIMATED_PICTURES = ("GIF", "WEBP")

# FFmpeg's name for each demuxer, or Pillow's for its format, and how such a file begins.
_SIGNATURES = {
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF.{4}WEBP",
    "avi": rb"RIFF.{4}AVI ",
    "mov": rb".{4}(ftyp(?!hei[cxms]|m[is]f1|avi[fs])|moov|mdat|wide|free|skip)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "mpeg": rb"\0\0\x01\xba",
    "mpegvideo": rb"\0\0\x01\xb3",
    "mpegts": rb"(G.{187}){3}|(.{4}G.{187}){3}",
}
_HEAD_BYTES = 1024
_SEGMENT = b"\x18\x53\x80\x67"


def open_clip(clip: ClipLike, limits: ClipLimits, longest_side: float = math.inf) -> Clip:
    """Held to the limits, with no more decoded than that takes. Larger video is scaled down."""
    open = opener(clip)
    with open() as file:
        container = _container_of(file)
        if container is None:
            raise UnsupportedImage(
                f"{FIELD} is not an {CONTAINERS}. For a still photo, use reenact.", FIELD
            )
        if _is_cut_short(file, container):
            raise CorruptImage(f"{FIELD} is cut short. Save or send it again.", FIELD)
        if container == "mov":
            mp4.check_index(file, limits)
    if container in _ANIMATED_PICTURES:
        return AnimatedPicture(open, container, limits)
    if not find_spec("av"):
        raise InvalidParameter(
            "This install cannot read video. Add Faceturn's `mp4` extra, or send a GIF or a WebP.",
            FIELD,
        )
    from faceturn.imaging.movie import Movie

    return Movie(open, container, limits, longest_side)


def _container_of(file: BinaryIO) -> str | None:
    head = _read(file, 0, _HEAD_BYTES)
    return next((name for name, start in _SIGNATURES.items() if re.match(start, head, re.S)), None)


def _is_cut_short(file: BinaryIO, container: str) -> bool:
    """A decoder takes the end of such a file for the end of the clip."""
    size, head = file.seek(0, io.SEEK_END), _read(file, 0, _HEAD_BYTES)
    if container == "mov":
        return mp4.is_cut_short(file)
    if container == "matroska":
        return _segment_end(head) > size
    # A file that was written to a pipe declares the largest length.
    return container == "avi" and size < 8 + int.from_bytes(head[4:8], "little") < 2**32


def _segment_end(head: bytes) -> int:
    """0 for a live recording, whose length is all ones."""
    before, _, after = head.partition(_SEGMENT)
    width = 9 - after[0].bit_length() if after else 0
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(after[:width]) & unknown
    return 0 if length == unknown else len(before) + len(_SEGMENT) + width + length


def _read(file: BinaryIO, start: int, count: int) -> bytes:
    file.seek(start)
    return file.read(count)
