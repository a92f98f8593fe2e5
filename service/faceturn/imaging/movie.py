"""The frames of a video file. Needs the `mp4` extra."""

import math
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.reformatter import VideoReformatter

from faceturn.arrays import Pixels
from faceturn.errors import CorruptImage, UnsupportedImage
from faceturn.imaging.clip import FIELD, ClipLimits, Opener, TimedFrame
from faceturn.imaging.demux import Timeline, demuxing
from faceturn.imaging.orientation import Orientation
from faceturn.imaging.sound import Sound
from faceturn.scheduling.job import current_job

_USUAL_RATE = 25
# Bytes for each pixel of a frame: the decoder's references at 8 bits, and the tracker's copies.
_REFERENCES, _COPIES = 20, 12
_PADDING = 1.25  # a decoder's frames are a little larger than the picture
_SOUND_OVERHANG_SECONDS = 1.0


class Movie:
    def __init__(
        self, open: Opener, container: str, limits: ClipLimits, longest_side: float
    ) -> None:
        """Larger frames are scaled down to `longest_side`."""
        self._longest_side = longest_side
        self._open, self._container, self._limits = open, container, limits
        with self._demuxing() as opened:
            video, audio = _video_of(opened), opened.streams.best("audio")
            codec = video.codec_context
            self.size = codec.width, codec.height
            limits.check_size(*self.size)
            self._rate = float(video.guessed_rate or video.average_rate or _USUAL_RATE)
            self.count, self._origin, self.sound = self._measure(opened, video, audio)
            is_deep = codec.format is not None and codec.format.components[0].bits > 8
        pixels = math.prod(self.size)
        copied = round(min(pixels, longest_side**2))
        self.decoding_bytes = _REFERENCES * (1 + is_deep) * pixels + _COPIES * copied

    def frames(self) -> Generator[TimedFrame, None, None]:
        timeline, reformatter, count = Timeline(self._origin), VideoReformatter(), 0
        with self._demuxing() as opened:
            video, first = _video_of(opened), None
            aspect = float(video.sample_aspect_ratio or 1)
            for count, frame in enumerate(self._decoded(opened, video), 1):
                length = _seconds(frame.duration, video) or 1 / self._rate
                time = timeline.place(self._stamp(frame, video), length)
                first = time if first is None else first
                self._limits.check_size(frame.width, frame.height)
                self._limits.check_length(time - first, count)
                if count > self.count:
                    raise _damaged()
                pixels = _upright(frame, aspect, self._longest_side, reformatter)
                yield TimedFrame(pixels, time - first, length)
        if not count:
            raise _damaged()

    def _demuxing(self) -> AbstractContextManager[InputContainer]:
        return demuxing(self._open, self._container, round(self._limits.pixels * _PADDING) + 2**16)

    def _measure(
        self, opened: InputContainer, video: Stream, audio: Stream | None
    ) -> tuple[int, float, Sound | None]:
        """The frames, the stamp of the first, and the sound. Nothing is decoded."""
        timelines = {stream.index: Timeline() for stream in (video, audio) if stream}
        count, origin, heard, heard_until = 0, math.inf, 0, 0.0
        for packet in opened.demux(list(timelines)):
            current_job().check()
            if not packet.size or packet.is_discard:
                continue
            stream = opened.streams[packet.stream_index]
            length = _seconds(packet.duration, stream) or 0.0
            end = timelines[stream.index].place(_seconds(packet.dts, stream), length) + length
            if stream.index != video.index:
                heard, heard_until = heard + 1, end
                self._limits.check_length(end - _SOUND_OVERHANG_SECONDS, 0)
            elif count or packet.is_keyframe:
                count += 1
                self._limits.check_length(end - length, count)
                if count < self._rate and (stamp := self._stamp(packet, video)) is not None:
                    origin = min(origin, stamp)
        if not count:
            raise _damaged()
        origin = origin if math.isfinite(origin) else 0.0
        if not (audio and heard):
            return count, origin, None
        return count, origin, Sound(self._demuxing, audio.index, origin, heard_until, heard)

    def _stamp(self, of: av.VideoFrame | av.Packet, video: Stream) -> float | None:
        """AVI stamps frames only in the order in which they are stored."""
        return _seconds(of.dts if self._container == "avi" else of.pts, video)

    def _decoded(self, opened: InputContainer, video: av.VideoStream) -> Iterator[av.VideoFrame]:
        """From the first key frame, as a recording may have been cut anywhere."""
        codec, has_begun = video.codec_context, False
        codec.thread_count = 1
        for packet in opened.demux(video):
            has_begun = has_begun or packet.is_keyframe
            for frame in packet.decode() if has_begun else ():
                if frame.is_corrupt:
                    raise _damaged()
                yield frame


def _video_of(opened: InputContainer) -> av.VideoStream:
    videos = [v for v in opened.streams.video if not v.disposition & Disposition.attached_pic]
    if not videos:
        raise UnsupportedImage(f"{FIELD} has no moving picture. Send a video.", FIELD)
    if videos[0].codec_context is None:
        raise UnsupportedImage(f"{FIELD}'s codec cannot be decoded. Save it as H.264.", FIELD)
    return videos[0]


def _seconds(ticks: int | None, stream: Stream) -> float | None:
    return None if ticks is None else ticks * float(stream.time_base or 0)


def _damaged() -> CorruptImage:
    return CorruptImage(f"{FIELD} has frames that are damaged or missing. Save it again.", FIELD)


def _upright(
    frame: av.VideoFrame, aspect: float, longest_side: float, reformatter: VideoReformatter
) -> Pixels:
    zoom = min(longest_side / max(frame.width * aspect, frame.height), 1)
    width, height = (max(round(side * zoom), 1) for side in (frame.width * aspect, frame.height))
    converted = reformatter.reformat(frame, width, height, "rgb24", threads=1)
    pixels = np.asarray(converted.to_ndarray(), np.uint8)
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return pixels
    # From a stored pixel's x and y to the shown one's: x' = a x + c y, and y' = b x + d y.
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    swap = abs(b) > abs(a)
    return Orientation(*((b < 0, c < 0) if swap else (a < 0, d < 0)), swap).shown(pixels)
