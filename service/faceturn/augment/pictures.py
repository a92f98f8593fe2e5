"""Originals and new pictures, cut and encoded by the same steps."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from faceturn.arrays import Pixels
from faceturn.augment.options import AugmentOptions
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.framing import arcface_window, closed_in, over_face
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.imaging.encode import JPEG_QUALITY, encode_still
from faceturn.models.guided import Warp
from faceturn.pipeline.engine import Engine
from faceturn.pipeline.fit import Source, fit, fit_driver
from faceturn.pipeline.locate import LocatedFace, locate
from faceturn.pipeline.read import read
from faceturn.pipeline.render import Frame, render, unturned

# Of the square that is rendered. The rest is room to centre a head again after it has turned.
_HEAD_SHARE = 0.8


class AugmentPipeline:
    """The stages, with the model and the framing that some options ask for."""

    def __init__(self, engine: Engine, options: AugmentOptions) -> None:
        self._engine, self._options = engine, options
        self.model = engine.catalog.choose(options.system, options.model)

    def source(self, path: Path) -> Source:
        face, side = self._locate(path, "the photo"), self._options.side
        if self._options.align == "arcface":
            return fit(face, self.model, side, "arcface")
        return fit(face, self.model, round(side / _HEAD_SHARE), extend=True)

    def driver(self, path: Path) -> Head:
        return fit_driver(self._locate(path, "the driver"))

    def original(self, source: Source) -> bytes:
        # As `encode_still`, less its mark: this picture is real.
        file, picture = io.BytesIO(), Image.fromarray(self._cut(unturned(source)))
        picture.save(file, self._options.format, quality=JPEG_QUALITY, compress_level=2)
        return file.getvalue()

    def new(self, source: Source, target: Target) -> bytes:
        return encode_still(self._cut(render(source, target)), self._options.format)

    def _locate(self, path: Path, field: str) -> LocatedFace:
        return locate(self._engine.finder, read(path, field, self._engine.settings))

    def _cut(self, frame: Frame) -> Pixels:
        """Cut by where the head is in this picture, as a photo taken in its pose would be cut."""
        square, size = frame.pixels, self._options.side
        if self._options.align == "arcface":
            return arcface_window(frame.head.landmarks).cut(square, size, method=cv2.INTER_CUBIC)
        # A paper's model fills its square with the face, and leaves no room to move.
        if not isinstance(self.model.system, Warp):
            return Crop(0, 0, len(square)).cut(square, size)
        return _around_head(frame).cut(square, size)


def _around_head(frame: Frame) -> Crop:
    """The original's square, closed in where the photo is tight, and moved as the head has."""
    source, size = frame.source, len(frame.pixels)
    still, moved, side = head_crop(source.head), head_crop(frame.head), round(size * _HEAD_SHARE)
    corners = source.patch.from_photo(np.array([(0.0, 0.0), source.to_own.size]))
    marks, margin = still.to_local(source.head.landmarks, size), (size - side) // 2
    original = closed_in(Crop(margin, margin, side), still.to_local(corners, size).round(), marks)
    corner, side = np.array([original.x0, original.y0], float), original.side
    after = over_face(np.add(corner, (moved.x0, moved.y0)), side, frame.head.landmarks)
    x0, y0 = np.rint(corner + after - over_face(corner, side, marks))
    return Crop(int(x0), int(y0), side)
