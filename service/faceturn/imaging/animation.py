"""Sequences of frames, each marked as synthetic.

Pillow's GIF and WebP writers merge equal frames, and its GIF writer drops XMP. So it encodes single
frames here, and the two containers are put together around them.
"""

import io
import math
import struct
import zipfile
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import get_args

import numpy as np
from PIL import GifImagePlugin, Image

from faceturn.arrays import Pixels
from faceturn.choices import MorphFormat
from faceturn.errors import InvalidParameter
from faceturn.imaging.encode import XMP, encode_image, encode_still
from faceturn.scheduling.job import current_job

_PALETTE_SAMPLE = 30_000
_CLEAR = 255  # The palette index of transparent pixels.


def morph_formats() -> list[MorphFormat]:
    """Those that this install can write."""
    return [format for format in get_args(MorphFormat) if format != "mp4" or find_spec("av")]


def check_format(format: MorphFormat, *, loop: bool) -> None:
    """Refuse what `encode_frames` cannot write, before any frame is drawn."""
    if format not in morph_formats():
        raise InvalidParameter(
            "This install cannot write mp4. Add Faceturn's `mp4` extra, or ask for gif or webp.",
            "format",
        )
    if loop and format in ("strip", "zip"):
        raise InvalidParameter(f"A {format} does not play. Leave out loop.", "loop")


def encode_frames(
    frames: Sequence[Pixels], format: MorphFormat, fps: float, *, loop: bool = False
) -> bytes:
    """Encode RGB or RGBA frames of one size. `loop` adds the way back, less both of its ends."""
    check_format(format, loop=loop)
    frames = [*frames, *frames[-2:0:-1]] if loop else frames
    if format == "mp4":
        from faceturn.imaging.video import encode_mp4

        height, width, _ = frames[0].shape
        return encode_mp4(_while_wanted(frames), height, width, fps)
    if format == "gif":
        return b"".join(_gif(frames, fps))
    if format == "webp":
        return _riff_chunk(b"RIFF", b"".join(_webp(frames, fps)))
    return _strip(frames) if format == "strip" else _zip(frames)


def _while_wanted(frames: Sequence[Pixels]) -> Iterator[Pixels]:
    for frame in frames:
        current_job().pause()
        yield frame


def _delays(count: int, fps: float, ticks_a_second: int) -> list[int]:
    """Round the frames' times, not their lengths, so that the rate is right on average."""
    return [int(delay) for delay in np.diff(np.rint(np.arange(count + 1) * ticks_a_second / fps))]


def _strip(frames: Sequence[Pixels]) -> bytes:
    height, width, bands = frames[0].shape
    strip = Image.new("RGBA"[:bands], (width * len(frames), height))
    for index, frame in enumerate(frames):
        strip.paste(Image.fromarray(frame), (index * width, 0))
    return encode_image(strip, "png")


def _zip(frames: Sequence[Pixels]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for index, frame in enumerate(_while_wanted(frames)):
            archive.writestr(f"{index:03}.png", encode_still(frame, "png"))
    return file.getvalue()


def _gif(frames: Sequence[Pixels], fps: float) -> Iterator[bytes]:
    height, width, bands = frames[0].shape
    # One palette for all frames, or the background would flicker.
    step = math.ceil(math.sqrt(len(frames) * height * width / _PALETTE_SAMPLE))
    sample = np.concatenate([frame[::step, ::step, :3] for frame in frames])
    palette = Image.fromarray(sample).quantize(_CLEAR)
    yield b"GIF89a" + struct.pack("<HHBBB", width, height, 0xF7, 0, 0)
    yield bytes(palette.getpalette() or ()).ljust(3 * 256, b"\0")
    yield b"!\xff\x0bNETSCAPE2.0\x03\x01\0\0\0"
    # XMP's "magic trailer" leads a reader that skips the text block by block to its end.
    yield b"!\xff\x0bXMP DataXMP" + XMP + b"\x01" + bytes(range(255, -1, -1)) + b"\0"
    clear = {"transparency": _CLEAR, "disposal": 2} if bands == 4 else {}
    for frame, delay in zip(_while_wanted(frames), _delays(len(frames), fps, 100), strict=True):
        indexed = Image.fromarray(frame[..., :3]).quantize(palette=palette)
        if clear:
            indexed.paste(_CLEAR, mask=Image.fromarray(frame[..., 3] < 128))
        yield b"".join(GifImagePlugin.getdata(indexed, (0, 0), duration=10 * delay, **clear))
    yield b";"


def _webp(frames: Sequence[Pixels], fps: float) -> Iterator[bytes]:
    height, width, bands = frames[0].shape
    size = (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")
    animated, has_xmp, has_alpha, no_blending = 0x02, 0x04, 0x10 * (bands == 4), b"\x02"
    yield b"WEBP" + _riff_chunk(b"VP8X", struct.pack("<I", animated | has_xmp | has_alpha) + size)
    yield _riff_chunk(b"ANIM", bytes(6))
    for frame, delay in zip(_while_wanted(frames), _delays(len(frames), fps, 1000), strict=True):
        header = bytes(6) + size + delay.to_bytes(3, "little") + no_blending
        yield _riff_chunk(b"ANMF", header + b"".join(_picture_chunks(encode_still(frame, "webp"))))
    yield _riff_chunk(b"XMP ", XMP)


def _riff_chunk(name: bytes, data: bytes) -> bytes:
    return name + struct.pack("<I", len(data)) + data + b"\0" * (len(data) % 2)


def _picture_chunks(webp: bytes) -> Iterator[bytes]:
    start = 12
    while start < len(webp):
        name, length = struct.unpack_from("<4sI", webp, start)
        end = start + 8 + length + length % 2
        if name in (b"ALPH", b"VP8 ", b"VP8L"):
            yield webp[start:end]
        start = end
