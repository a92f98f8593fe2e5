"""Compose: a frame as the result that its source was fitted for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from faceturn.arrays import Pixels
from faceturn.geometry.head.retarget import Target
from faceturn.imaging.paste import paste
from faceturn.pipeline.fit import Source
from faceturn.pipeline.render import Frame, render_morph
from faceturn.scheduling.job import current_job, stage


def compose(frame: Frame, *, in_place: bool = False) -> Pixels:
    """The crop, or a copy of the whole photo in which only the head has changed.

    `in_place` saves that copy, for a source that is not drawn again.
    """
    source = frame.source
    if source.whole is None:
        if source.view is None:
            return frame.pixels
        turned = source.turned(frame.target)
        square = source.model.system.framing(source.head, turned)
        return source.view.cut(frame.pixels, square, turned)
    drawn = source.model.system.crop(source.head).paste(source.patch.pixels, frame.pixels)
    if source.whole.alpha:
        drawn = np.dstack([drawn, source.whole.alpha(frame.target)])
    before, after = map(source.to_own.patch, (source.patch, replace(source.patch, pixels=drawn)))
    whole = source.whole.pixels
    return paste(whole if in_place else whole.copy(), before, after.pixels)


class MorphFrames:
    """A morph's results, drawn as they are read and not kept."""

    def __init__(self, source: Source, steps: Sequence[Target]) -> None:
        self._source, self._steps = source, steps

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: int) -> Pixels:
        return next(self._draw([self._steps[index]]))

    def __iter__(self) -> Iterator[Pixels]:
        return self._draw(self._steps)

    def __reversed__(self) -> Iterator[Pixels]:
        return self._draw(self._steps[::-1])

    def _draw(self, steps: Sequence[Target]) -> Iterator[Pixels]:
        frames = render_morph(self._source, steps)
        for _ in steps:
            current_job().pause()
            yield _composed(frames)


def _composed(frames: Iterator[Frame]) -> Pixels:
    with stage("draw"):
        return compose(next(frames))
