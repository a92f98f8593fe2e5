"""Compose: a frame as the result that its source was fitted for."""

import numpy as np

from faceturn.arrays import Pixels
from faceturn.imaging.paste import paste
from faceturn.pipeline.render import Frame


def compose(frame: Frame) -> Pixels:
    """The crop itself, or a copy of the whole photo in which only the head has changed."""
    source = frame.source
    if source.whole is None:
        return frame.pixels
    drawn = source.model.system.crop(source.head).paste(source.patch.pixels, frame.pixels)
    if source.whole.alpha:
        drawn = np.dstack([drawn, source.whole.alpha(frame.target)])
    return paste(source.whole.pixels.copy(), source.patch, drawn)
