"""Originals and new pictures, cut and encoded by the same steps."""

import io
from pathlib import Path

from PIL import Image

from faceturn.arrays import Pixels
from faceturn.augment.align import arcface
from faceturn.augment.options import ARCFACE_SIZE, AugmentOptions
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.guide import CANVAS
from faceturn.imaging.encode import encode_still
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
        share = ARCFACE_SIZE / CANVAS if self._options.align == "arcface" else _HEAD_SHARE
        return fit(self._locate(path, "the photo"), self.model, round(self._options.side / share))

    def driver(self, path: Path) -> Head:
        return fit_driver(self._locate(path, "the driver"))

    def original(self, source: Source) -> bytes:
        # As `encode_still`, less its mark: this picture is real.
        file, picture = io.BytesIO(), Image.fromarray(self._cut(unturned(source)))
        picture.save(file, self._options.format, quality=95, compress_level=2)
        return file.getvalue()

    def new(self, source: Source, target: Target) -> bytes:
        return encode_still(self._cut(render(source, target)), self._options.format)

    def _locate(self, path: Path, field: str) -> LocatedFace:
        return locate(self._engine.finder, read(path, field, self._engine.settings))

    def _cut(self, frame: Frame) -> Pixels:
        """Cut by where the head is in this picture, as a photo taken in its pose would be cut."""
        square, size = frame.pixels, self._options.side
        if self._options.align == "arcface":
            return arcface(square, frame.head.landmarks, size)
        # A paper's model fills its square with the face, and leaves no room to move.
        if not isinstance(self.model.system, Warp):
            return Crop(0, 0, len(square)).cut(square, size)
        around, side = head_crop(frame.head), round(len(square) * _HEAD_SHARE)
        margin = (len(square) - side) // 2
        return Crop(around.x0 + margin, around.y0 + margin, side).cut(square, size)
