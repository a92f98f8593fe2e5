"""H.264 in MP4, as browsers play it. Needs the `mp4` extra."""

import io
import struct
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from uuid import UUID

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from faceturn.arrays import Pixels
from faceturn.errors import InvalidParameter
from faceturn.imaging.colour import opaque
from faceturn.imaging.encode import XMP

_MAX_SIDE = 16_254
_XMP_BOX = b"uuid" + UUID("be7acfcb-97a9-42e8-9c71-999491e3afac").bytes + XMP
# Room for the index before the frames, so that a browser plays as it downloads.
_INDEX_BYTES = 4096
# Looking ahead would hold dozens of frames, which for a whole photo is gigabytes.
_X264 = {"preset": "veryfast", "tune": "zerolatency", "crf": "18", "threads": "1"}


def encode_mp4(frames: Iterator[Pixels], fps: float) -> bytes:
    """H.264 has no transparency and no odd sides: those gain a copy of their last pixels."""
    first = next(frames)
    height, width, _ = first.shape
    if max(height, width) > _MAX_SIDE:
        raise InvalidParameter(f"MP4 ends at {_MAX_SIDE} px a side. Use zip.", "format")
    padding = ((0, height % 2), (0, width % 2), (0, 0))
    file = io.BytesIO()
    with av.open(file, "w", "mp4", options={"moov_size": str(_INDEX_BYTES)}) as container:
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(100), _X264)
        codec = stream.codec_context
        codec.height, codec.width = height + height % 2, width + width % 2
        codec.pix_fmt = "yuv420p"
        # Players guess differently at the colours of a video that does not state them.
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.IEC61966_2_1
        for pixels in chain([first], frames):
            frame = av.VideoFrame.from_ndarray(np.pad(opaque(pixels), padding, "edge"), "rgb24")
            frame = frame.reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue() + struct.pack(">I", 4 + len(_XMP_BOX)) + _XMP_BOX
