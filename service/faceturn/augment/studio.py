"""Originals and new pictures, cut and encoded by the same steps."""

import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image

from faceturn.arrays import Pixels
from faceturn.augment.align import arcface
from faceturn.augment.options import ARCFACE_SIZE, system_of
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.guide import CANVAS
from faceturn.imaging.encode import encode_still
from faceturn.pipeline.drawing import Subject
from faceturn.pipeline.engine import Engine
from faceturn.settings import EngineSettings

# Of the square that the engine draws. The rest is room to centre a head again after it has turned.
_HEAD_SHARE = 0.8


class Studio(Engine):
    """An engine that fits a photo once for all the pictures made of it."""

    def __init__(self, recipe: Mapping[str, Any], settings: EngineSettings) -> None:
        super().__init__(settings)
        self._recipe = recipe
        self._model = self._catalog.choose(system_of(recipe), recipe["model"])
        share = ARCFACE_SIZE / CANVAS if recipe["align"] == "arcface" else _HEAD_SHARE
        wanted = {"face": 0, "driver_face": 0, "size": round(recipe["size"] / share)}
        self._asked = self._model.narrow(wanted, given={})

    def subject(self, path: Path) -> Subject:
        return self._subject(self._open(path, "the photo"), self._asked)

    def driver(self, path: Path) -> Head:
        return self._driver(self._open(path, "the driver"), self._asked)

    def check(self, subject: Subject, target: Target) -> None:
        blame = dict.fromkeys(("yaw", "pitch", "roll"), "source")
        self._model.check_turn(subject.head.pose, target.pose, blame)

    def original(self, subject: Subject) -> bytes:
        square = self._model.crop(subject.head).cut(subject.patch.pixels, self._asked["size"])
        pixels = self._frame(square, subject, Target.of(subject.head))
        # As `encode_still`, less its mark: this picture is real.
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, self._recipe["format"], quality=95, compress_level=2)
        return file.getvalue()

    def new(self, subject: Subject, target: Target) -> bytes:
        (square,) = self._draw(self._model, subject, [target])
        return encode_still(self._frame(square, subject, target), self._recipe["format"])

    def _frame(self, square: Pixels, subject: Subject, target: Target) -> Pixels:
        """Cut by where the head is in this picture, as a photo taken in its pose would be cut."""
        turned = replace(subject.head, pose=target.pose, face=target.face)
        size = self._recipe["size"]
        # A guided model turns the head within the source's square; a paper's fills its own.
        is_guided = self._model.crop is head_crop
        head = self._model.crop(subject.head if is_guided else turned).local_head(
            turned, len(square)
        )
        if self._recipe["align"] == "arcface":
            return arcface(square, head.landmarks, size)
        if not is_guided:
            return Crop(0, 0, len(square)).cut(square, size)
        around, side = head_crop(head), round(len(square) * _HEAD_SHARE)
        margin = (len(square) - side) // 2
        return Crop(around.x0 + margin, around.y0 + margin, side).cut(square, size)
