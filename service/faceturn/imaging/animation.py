"""Sequences of frames, each marked as synthetic.

Pillow's GIF and WebP writers merge equal frames, and its GIF writer drops XMP. So it encodes single
frames here, and the two containers are put together around them.
"""

import io
import math
import struct
import zipfile
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import chain, islice
from typing import TYPE_CHECKING, BinaryIO, Protocol, get_args

import numpy as np
from PIL import GifImagePlugin, Image

from faceturn.arrays import Pixels
from faceturn.choices import MorphFormat
from faceturn.errors import InvalidParameter
from faceturn.imaging.clip import TimedFrame
from faceturn.imaging.encode import XMP, encode_image, encode_still
from faceturn.scheduling.job import current_job

if TYPE_CHECKING:
    from faceturn.imaging.sound import Sound

_PALETTE_SAMPLE = 30_000
_CLEAR = 255  # The palette index of transparent pixels.
_LONGEST_GIF_DELAY, _LONGEST_WEBP_DELAY = 2**16 - 1, 2**24 - 1
# Levels to add before choosing a colour. Diffused errors would crawl over all that stands still.
_DITHER = (np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]]) - 7) // 2


class FrameSequence(Protocol):
    """RGB or RGBA frames of one size: a list, or frames that are drawn as they are read."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Pixels: ...
    def __iter__(self) -> Iterator[Pixels]: ...
    def __reversed__(self) -> Iterator[Pixels]: ...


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
    frames: FrameSequence,
    format: MorphFormat,
    fps: float,
    *,
    loop: bool = False,
    quality: int | None = None,
) -> bytes:
    """At an even rate. `loop` adds the way back, less both of its ends."""
    check_format(format, loop=loop)
    back = max(len(frames) - 2, 0) * loop
    played = chain(frames, islice(reversed(frames), 1, 1 + back) if back else ())
    timed = (TimedFrame(pixels, index / fps, 1 / fps) for index, pixels in enumerate(played))
    samples = (frames[index] for index in (0, len(frames) // 2, -1))
    file = io.BytesIO()
    write_frames(file, timed, len(frames) + back, format, samples, quality=quality)
    return file.getvalue()


def write_frames(
    file: BinaryIO,
    frames: Iterable[TimedFrame],
    count: int,
    format: MorphFormat,
    samples: Iterable[Pixels],
    *,
    quality: int | None = None,
    sound: "Sound | None" = None,
) -> None:
    """Up to `count` frames, to a new file that can seek. None is kept once it is written.

    Only a GIF reads `samples`, for its palette, and only an MP4 has the sound.
    """
    frames = _while_wanted(frames)
    if format == "mp4":
        from faceturn.imaging.video import write_mp4

        write_mp4(file, frames, count, sound)
    elif format == "strip":
        file.write(_strip((frame.pixels for frame in frames), count))
    elif format == "gif":
        file.writelines(_gif(_delayed(frames, 100), *_palette(samples)))
    elif format == "webp":
        file.writelines(_webp(_delayed(frames, 1000), quality))
        length = file.tell()
        file.seek(4)
        file.write(struct.pack("<I", length - 8))
    else:
        digits = max(len(str(count - 1)), 3)
        with zipfile.ZipFile(file, "w") as archive:
            for index, frame in enumerate(frames):
                entry = zipfile.ZipInfo(f"{index:0{digits}}.png")
                entry.comment, entry.external_attr = b"%.6f" % frame.start, 0o644 << 16
                archive.writestr(entry, encode_still(frame.pixels, "png"))


def _while_wanted(frames: Iterable[TimedFrame]) -> Iterator[TimedFrame]:
    for frame in frames:
        current_job().pause()
        yield frame


def _delayed(frames: Iterator[TimedFrame], ticks_a_second: int) -> Iterator[tuple[Pixels, int]]:
    """Each frame and its ticks. Times are rounded, not lengths, so the rate is right on average.

    Players slow a frame of a hundredth of a second to a tenth, so a faster clip loses frames.
    """
    shown = frame = next(frames)
    for frame in frames:
        delay = round(frame.start * ticks_a_second) - round(shown.start * ticks_a_second)
        if delay > ticks_a_second / 100:
            yield shown.pixels, delay
            shown = frame
    end = round((frame.start + frame.length) * ticks_a_second)
    yield shown.pixels, max(end - round(shown.start * ticks_a_second), ticks_a_second // 100 + 1)


def _strip(frames: Iterator[Pixels], count: int) -> bytes:
    for index, frame in enumerate(frames):
        height, width, bands = frame.shape
        if not index:
            strip = Image.new("RGBA"[:bands], (width * count, height))
        strip.paste(Image.fromarray(frame), (index * width, 0))
    return encode_image(strip, "png")


def _palette(frames: Iterable[Pixels]) -> tuple[Image.Image, tuple[int, ...]]:
    """One for all frames, or the background would flicker; and their shape."""
    samples = []
    for frame in frames:
        step = math.ceil(math.sqrt(3 * frame.shape[0] * frame.shape[1] / _PALETTE_SAMPLE))
        samples.append(frame[::step, ::step, :3].copy())
    return Image.fromarray(np.concatenate(samples)).quantize(_CLEAR), frame.shape


def _gif(
    frames: Iterator[tuple[Pixels, int]], palette: Image.Image, shape: tuple[int, ...]
) -> Iterator[bytes]:
    height, width, bands = shape
    yield b"GIF89a" + struct.pack("<HHBBB", width, height, 0xF7, 0, 0)
    yield bytes(palette.getpalette() or ()).ljust(3 * 256, b"\0")
    yield b"!\xff\x0bNETSCAPE2.0\x03\x01\0\0\0"
    # XMP's "magic trailer" leads a reader that skips the text block by block to its end.
    yield b"!\xff\x0bXMP DataXMP" + XMP + b"\x01" + bytes(range(255, -1, -1)) + b"\0"
    clear = {"transparency": _CLEAR, "disposal": 2} if bands == 4 else {}
    dither = np.pad(_DITHER.astype(np.int16), ((0, height), (0, width)), "wrap")[4:, 4:, None]
    for frame, delay in frames:
        dithered = Image.fromarray((frame[..., :3] + dither).clip(0, 255).astype(np.uint8))
        indexed = dithered.quantize(palette=palette, dither=Image.Dither.NONE)
        if clear:
            indexed.paste(_CLEAR, mask=Image.fromarray(frame[..., 3] < 128))
        duration = 10 * min(delay, _LONGEST_GIF_DELAY)
        yield from GifImagePlugin.getdata(indexed, (0, 0), duration=duration, **clear)
    yield b";"


def _webp(frames: Iterator[tuple[Pixels, int]], quality: int | None) -> Iterator[bytes]:
    """The file's length, in bytes 4 to 8, is left for the caller."""
    for index, (frame, delay) in enumerate(frames):
        height, width, bands = frame.shape
        size = (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")
        animated, has_xmp, has_alpha, no_blending = 0x02, 0x04, 0x10 * (bands == 4), b"\x02"
        if not index:
            yield b"RIFF\0\0\0\0WEBP"
            yield _riff_chunk(b"VP8X", struct.pack("<I", animated | has_xmp | has_alpha) + size)
            yield _riff_chunk(b"ANIM", bytes(6))
        header = (
            bytes(6) + size + min(delay, _LONGEST_WEBP_DELAY).to_bytes(3, "little") + no_blending
        )
        chunks = _picture_chunks(encode_still(frame, "webp", quality))
        yield _riff_chunk(b"ANMF", header + b"".join(chunks))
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
