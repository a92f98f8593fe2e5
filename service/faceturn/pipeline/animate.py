"""Animate: a fitted source follows a tracked driver, through a clip or a frame at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace
from itertools import chain
from typing import BinaryIO

import numpy as np

from faceturn.arrays import Pixels
from faceturn.errors import InvalidParameter
from faceturn.geometry.head.controls import adjust
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.head.signals import Signals
from faceturn.imaging.animation import write_frames
from faceturn.imaging.clip import FIELD, Clip, TimedFrame
from faceturn.imaging.photo import PhotoLike
from faceturn.options import AnimateOptions, LiveOptions
from faceturn.pipeline.compose import compose
from faceturn.pipeline.fit import Source
from faceturn.pipeline.read import read
from faceturn.pipeline.render import render
from faceturn.pipeline.retarget import MovingTarget
from faceturn.pipeline.track import Track
from faceturn.scheduling.bounded import bounded_map
from faceturn.scheduling.job import current_job, stage
from faceturn.settings import EngineSettings

FORESIGHT_SECONDS = 2.5
USUAL_FPS = 30
# A frame's work, in pixels of its result; and how many of those earn another request's time-out.
_FRAME_AS_PIXELS, _DECODED_FOR_ONE_DRAWN, _PIXELS_A_REQUEST = 200_000, 10, 50_000_000

Progress = Callable[[int, int], object]
"""Told the number of frames that are done, and about how many there are."""


class Animator:
    """From `Engine.live`. Call it with each of one driver's frames in turn, from one thread."""

    def __init__(
        self, source: Source, track: Track, options: LiveOptions, settings: EngineSettings
    ) -> None:
        self._source, self._track, self._settings = source, track, settings
        self._moving = MovingTarget(source, options)
        self._time = -1 / USUAL_FPS
        self._drawn: Pixels | None = None
        self.has_face = False
        """Whether the driver was in the last frame."""

    def __call__(self, frame: PhotoLike, time: float | None = None) -> Pixels:
        """The source as this frame drives it. With no `time`, 30 frames are a second."""
        is_first = self._drawn is None
        if time is not None and not (np.isfinite(time) and (is_first or time >= self._time)):
            raise InvalidParameter("time must be seconds, and must not run backward.", "time")
        self._time = self._time + 1 / USUAL_FPS if time is None else time
        # The tracker looks back a frame, and a camera fills the same array again.
        if isinstance(frame, np.ndarray) and (frame.dtype, frame.shape[2:]) == (np.uint8, (3,)):
            pixels = np.array(frame, order="C")
        else:
            pixels = read(frame, FIELD, self._settings).whole()
        signals = self._track(pixels, self._time)
        self.has_face = signals is not None
        target = self._moving(signals, self._time)
        if target or self._drawn is None:
            self._drawn = _draw(self._source, target or self._moving.rest)
        return self._drawn.copy()


@dataclass(frozen=True, eq=False)
class _Step:
    start: float
    length: float
    signals: Signals | None
    target: Target | None = None


def write_clip(
    file: BinaryIO,
    source: Source,
    clip: Clip,
    track: Track,
    options: AnimateOptions,
    threads: int,
    progress: Progress,
) -> Target:
    """This thread decodes, tracks and encodes, while others draw. Gives the target at rest."""
    moving = MovingTarget(source, options)
    samples = (
        _draw(source, adjust(source.head, moving.rest, mouth=amount, eyes=-amount))
        for amount in (0, 0, 1)
    )
    with closing(clip.frames()) as frames, _drawing(threads) as pool:
        steps = _retargeted(_tracked(frames, track), moving)
        drawn = _drawn(source, steps, pool, threads, lambda done: progress(done, clip.count))
        with stage("encode"):
            write_frames(
                file,
                drawn,
                clip.count,
                options.format,
                samples,
                quality=options.quality,
                sound=clip.sound,
            )
    return moving.rest


def timeouts_for(clip: Clip, side: int) -> float:
    """How many times the usual time-out a clip may take, for results of about that side."""
    pixels = side**2 + math.prod(clip.size) / _DECODED_FOR_ONE_DRAWN + _FRAME_AS_PIXELS
    return 1 + clip.count * pixels / _PIXELS_A_REQUEST


def _tracked(frames: Iterator[TimedFrame], track: Track) -> Iterator[_Step]:
    while True:
        current_job().pause()
        with stage("decode"):
            frame = next(frames, None)
        if frame is None:
            break
        yield _Step(frame.start, frame.length, track(frame.pixels, frame.start))
    if error := track.missing():
        raise error


def _retargeted(steps: Iterator[_Step], moving: MovingTarget) -> Iterator[_Step]:
    """Nothing is drawn until the driver is found, and if its mouth is open, watched for a while."""
    early, until = [], math.inf
    for step in steps:
        early.append(step)
        if step.signals:
            until = min(until, step.start + FORESIGHT_SECONDS)
        if step.start > until or (step.signals and moving.foresee(step.signals)):
            break
    for index, step in enumerate(chain(early, steps)):
        with stage("draw"):
            target = moving(step.signals, step.start)
        yield replace(step, target=target if index else target or moving.rest)


def _drawn(
    source: Source,
    steps: Iterable[_Step],
    pool: ThreadPoolExecutor,
    threads: int,
    tell: Callable[[int], object],
) -> Iterator[TimedFrame]:
    """A step without a target shows the frame before it again."""
    context = copy_context()

    def draw(step: _Step) -> Pixels | None:
        return context.copy().run(_draw, source, step.target) if step.target else None

    for done, (step, future) in enumerate(bounded_map(pool, draw, steps, 2 * threads), 1):
        with stage("draw"):
            new = future.result()
        if new is not None:
            pixels = new
        yield TimedFrame(pixels, step.start, step.length)
        tell(done)


def _draw(source: Source, target: Target) -> Pixels:
    return compose(render(source, target))


@contextmanager
def _drawing(threads: int) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(threads, "draw")
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
