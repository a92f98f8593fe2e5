"""A clip's sound, as AAC beside new frames. Needs the `mp4` extra."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

import av
from av.container import InputContainer, OutputContainer
from av.filter import Graph

from faceturn.errors import UnsupportedImage
from faceturn.imaging.clip import FIELD
from faceturn.imaging.demux import Timeline

_RATES = (44_100, 48_000)
_SAMPLES_A_PACKET = 1024
_BITS_A_CHANNEL = 80_000
_COPIED_FROM = ("mov", "matroska")  # others may be joined recordings, whose times start again


@dataclass(frozen=True)
class Sound:
    """The stream of that `index`. The clip's first frame has the stamp `origin`, in seconds."""

    demuxing: Callable[[], AbstractContextManager[InputContainer]]
    index: int
    origin: float
    seconds: float
    count: int  # of its packets

    @property
    def most_packets(self) -> int:
        """Whether it is copied or encoded."""
        return max(self.count, round((self.seconds + 1) * _RATES[-1] / _SAMPLES_A_PACKET))

    def packets(self, output: OutputContainer) -> Iterator[av.Packet]:
        """Adds a stream to the output when the first is read. AAC is copied as it is."""
        with self.demuxing() as opened:
            stream = opened.streams[self.index]
            if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
                raise UnsupportedImage(
                    f"{FIELD}'s sound cannot be decoded. Save it as AAC, or ask for a format "
                    "without sound.",
                    FIELD,
                )
            is_copied = stream.codec_context.name == "aac"
            is_copied &= opened.format.name.startswith(_COPIED_FROM)
            yield from (self._copied if is_copied else self._encoded)(opened, stream, output)

    def _copied(
        self, opened: InputContainer, stream: av.AudioStream, output: OutputContainer
    ) -> Iterator[av.Packet]:
        copy = output.add_stream_from_template(stream)
        origin, earliest = round(self.origin / (stream.time_base or 1)), None
        for packet in opened.demux(stream):
            if packet.pts is not None and (earliest is None or packet.pts >= earliest):
                earliest = packet.pts + 1
                packet.pts = packet.dts = packet.pts - origin
                packet.stream = copy
                yield packet

    def _encoded(
        self, opened: InputContainer, stream: av.AudioStream, output: OutputContainer
    ) -> Iterator[av.Packet]:
        source, timeline = stream.codec_context, Timeline(self.origin)
        rate = source.rate if source.rate in _RATES else _RATES[-1]
        layout = "mono" if source.channels == 1 else "stereo"
        encoder = output.add_stream("aac", rate, {"aac_coder": "fast"}, layout=layout)
        encoder.codec_context.bit_rate = _BITS_A_CHANNEL * min(source.channels, 2)
        graph = None
        for frame in opened.decode(stream):
            length = frame.samples / frame.rate
            frame.pts = round(timeline.place(frame.time, length) * frame.rate)
            frame.time_base = Fraction(1, frame.rate)
            graph = graph or _resampler(frame, rate, layout)
            graph.push(frame)
            for resampled in _drained(graph):
                yield from encoder.encode(resampled)
        yield from encoder.encode()


def _resampler(first: av.AudioFrame, rate: int, layout: str) -> Graph:
    """It fills gaps with silence, so that the sound stays with the lips."""
    graph = Graph()
    graph.link_nodes(
        graph.add_abuffer(
            sample_rate=first.rate,
            format=first.format.name,
            layout=first.layout.name,
            time_base=first.time_base,
        ),
        graph.add("aresample", f"{rate}:async=1:min_hard_comp=0.04"),
        graph.add("aformat", f"sample_fmts=fltp:channel_layouts={layout}"),
        graph.add("abuffersink"),
    ).configure()
    return graph


def _drained(graph: Graph) -> Iterator[av.AudioFrame]:
    with suppress(BlockingIOError):
        while True:
            yield cast(av.AudioFrame, graph.pull())
