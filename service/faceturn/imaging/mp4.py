"""What must be known of an MP4 or a MOV before FFmpeg opens it."""

import io
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from faceturn.errors import CorruptImage, TooLarge
from faceturn.imaging.clip import FIELD, ClipLimits

_MOST_BOXES = 200_000
_SAMPLES_A_FRAME, _SPARE_SAMPLES = 20, 10_000  # of all tracks: pictures, sound and sensors
_COUNTS = re.compile(rb"(?:(?:stsz|stz2).{8}|trun.{4})(.{4})", re.S)
# Uncompressed sound counts each of its samples, and FFmpeg indexes them by the chunk.
_UNCOMPRESSED = re.compile(rb"stts.{4}\0\0\0\x01.{4}\0\0\0\x01", re.S)
_UNCOMPRESSED_A_SAMPLE = 64


def is_cut_short(file: BinaryIO) -> bool:
    """Phones append data of their own, so only the boxes of the clip itself count."""
    size = file.seek(0, io.SEEK_END)
    return any(kind in (b"mdat", b"moov", b"moof") and end > size for kind, _, end in _boxes(file))


def check_index(file: BinaryIO, limits: ClipLimits) -> None:
    """FFmpeg takes 70 bytes for each sample that a file declares, whether or not it is there."""
    size, samples = file.seek(0, io.SEEK_END), 0.0
    for kind, start, end in _boxes(file):
        if kind != b"mdat" and kind.isalnum():
            file.seek(start)
            samples += sum(map(_samples, file.read(min(end, size) - start).split(b"trak")))
    if samples > size:
        raise CorruptImage(f"{FIELD}'s index lists more than it holds. Save it again.", FIELD)
    if samples > _SAMPLES_A_FRAME * limits.frames + _SPARE_SAMPLES:
        raise TooLarge(f"{FIELD}'s index lists {samples:,.0f} samples. Shorten the clip.", FIELD)


def _samples(track: bytes) -> float:
    declared = sum(map(int.from_bytes, _COUNTS.findall(track)))
    is_sound = b"soun" in track and b"vide" not in track and track.count(b"stts") == 1
    return declared / (_UNCOMPRESSED_A_SAMPLE if is_sound and _UNCOMPRESSED.search(track) else 1)


def _boxes(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """The kind, start and declared end of each outermost box."""
    start, size = 0, file.seek(0, io.SEEK_END)
    for _ in range(_MOST_BOXES):
        if start + 8 > size:
            return
        file.seek(start)
        length, kind, large = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        length = {0: size - start, 1: large}.get(length, length)
        yield kind, start, start + max(length, 8)
        start += max(length, 8)
    raise CorruptImage(f"{FIELD} has over {_MOST_BOXES:,} boxes. Save it again.", FIELD)
