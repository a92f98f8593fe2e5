"""H.264 in MP4, as browsers play it. Needs the `mp4` extra."""

import io
import struct
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from typing import BinaryIO
from uuid import UUID

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    ColorTrc,
    VideoReformatter,
)

from faceturn.errors import InvalidParameter
from faceturn.imaging.clip import TimedFrame
from faceturn.imaging.colour import opaque
from faceturn.imaging.encode import XMP
from faceturn.imaging.sound import Sound

_MAX_SIDE = 16_254
_XMP_BOX = b"uuid" + UUID("be7acfcb-97a9-42e8-9c71-999491e3afac").bytes + XMP
# Room for the index before the frames, so that a browser plays as it downloads.
_INDEX_BYTES, _INDEX_BYTES_A_PACKET = 4096, 36
_TICK = Fraction(1, 90_000)
# Looking ahead would hold dozens of frames, which for a whole photo is gigabytes.
_X264 = {"preset": "veryfast", "tune": "zerolatency", "crf": "18", "threads": "1"}


def write_mp4(
    file: BinaryIO, frames: Iterator[TimedFrame], count: int, sound: Sound | None = None
) -> None:
    """H.264 has no transparency and no odd sides: those gain a copy of their last pixels."""
    first = next(frames)
    height, width, _ = first.pixels.shape
    if max(height, width) > _MAX_SIDE:
        raise InvalidParameter(f"MP4 ends at {_MAX_SIDE} px a side. Use zip.", "format")
    padding = ((0, height % 2), (0, width % 2), (0, 0))
    room = _INDEX_BYTES + _INDEX_BYTES_A_PACKET * (count + (sound.most_packets if sound else 0))
    with av.open(file, "w", "mp4", options={"moov_size": str(room)}) as container:
        stream = _add_h264(container, width + width % 2, height + height % 2, first.length)
        heard = sound.packets(container) if sound else iter(())
        waiting, reformatter = next(heard, None), VideoReformatter()
        for timed in chain([first], frames):
            pixels = np.pad(opaque(timed.pixels), padding, "edge")
            frame = reformatter.reformat(
                av.VideoFrame.from_ndarray(pixels, "rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts, frame.time_base = round(timed.start / _TICK), _TICK
            for packet in stream.encode(frame):
                packet.duration = round(timed.length / _TICK)
                container.mux(packet)
            while waiting and (waiting.pts or 0) * (waiting.time_base or 0) <= timed.start:
                container.mux(waiting)
                waiting = next(heard, None)
        for packet in chain(stream.encode(), [waiting] if waiting else (), heard):
            container.mux(packet)
    file.seek(0, io.SEEK_END)
    file.write(struct.pack(">I", 4 + len(_XMP_BOX)) + _XMP_BOX)


def _add_h264(container: OutputContainer, width: int, height: int, length: float) -> av.VideoStream:
    """`length` is a frame's usual one, in seconds."""
    rate = Fraction(min(max(1 / length, 1), 240)).limit_denominator(1001)
    stream = container.add_stream("libx264", rate, _X264)
    codec = stream.codec_context
    codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
    stream.time_base = codec.time_base = _TICK
    # Players guess differently at the colours of a video that does not state them.
    codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
    codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.IEC61966_2_1
    return stream
