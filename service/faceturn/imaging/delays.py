"""The milliseconds of each frame of an animated picture, which Pillow tells only by decoding it."""

import io
from collections.abc import Iterator
from typing import BinaryIO


def gif_delays(file: BinaryIO) -> Iterator[int]:
    file.seek(10)
    _skip_palette(file, file.read(3)[0])
    delay = 0
    while (kind := file.read(1)) not in (b";", b""):
        if kind == b"!":
            is_timing, start = file.read(1) == b"\xf9", file.tell()
            delay = 10 * int.from_bytes(file.read(4)[2:], "little") if is_timing else delay
            file.seek(start)
            _skip_blocks(file)
        elif kind == b",":
            _skip_palette(file, file.read(9)[8])
            file.read(1)
            _skip_blocks(file)
            yield delay
            delay = 0


def webp_delays(file: BinaryIO) -> Iterator[int]:
    start = 12
    while file.seek(start) and (head := file.read(24)):
        length = int.from_bytes(head[4:8], "little")
        if head[:4] == b"ANMF":
            yield int.from_bytes(head[20:23], "little")
        start += 8 + length + length % 2


def _skip_palette(file: BinaryIO, flags: int) -> None:
    file.seek(3 * 2 ** ((flags & 7) + 1) * (flags >> 7), io.SEEK_CUR)


def _skip_blocks(file: BinaryIO) -> None:
    """A file that ends among them raises."""
    while length := file.read(1)[0]:
        file.seek(length, io.SEEK_CUR)
