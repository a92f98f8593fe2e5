"""What the guided systems share: rig the source once, then guide, repair and blend each frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import call
from typing import TYPE_CHECKING

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.blend import Each, Repair, blend
from faceturn.geometry.warp.guide import CANVAS, Guide, Rig
from faceturn.geometry.warp.proxy import GRID

if TYPE_CHECKING:
    from faceturn.runtime.network import Runtime

SPARE_DETAIL = 1.5  # a turn magnifies the side that it brings forward

Repairer = Callable[[range, list[Guide]], list[Repair]]
"""From the numbers of some targets, and their guides, to their repairs."""


@dataclass(frozen=True)
class Subject:
    crop: Crop
    picture: Pixels  # the crop at CANVAS
    small: Pixels  # and at GRID
    head: Head  # in the pixels of `picture`

    @classmethod
    def cut(cls, pixels: Pixels, head: Head) -> "Subject":
        crop = head_crop(head)
        picture = crop.cut(pixels, CANVAS)
        return cls(crop, picture, cv2.resize(picture, (GRID, GRID)), crop.local_head(head, CANVAS))

    def at(self, size: int, pixels: Pixels) -> tuple[Pixels, Pixels]:
        """The crop with the detail that a result of `size` can use, and the crop at `size`."""
        crop, finest = self.crop, round(SPARE_DETAIL * size)
        still = self.picture if size == CANVAS else crop.cut(pixels, size)
        if crop.side <= 1.15 * size:
            return still, still
        return crop.cut(pixels, crop.side if crop.side < 1.15 * finest else finest), still

    def inputs(self, guides: list[Guide]) -> tuple[Pixels, Floats]:
        """What every generator reads first: a batch of layers, and one of maps."""
        layers = np.stack([guide.layers(self.small) for guide in guides])
        return layers, np.stack([guide.maps for guide in guides])


class Warp:
    """The bare warp. The trained systems add their repairs to it."""

    def __init__(self, finder: FaceFinder, runtime: "Runtime | None" = None) -> None:
        """With a runtime, spare cores help, and a morph's frames fill the batches of its lanes."""
        self._finder = finder
        self._each: Each = runtime.side_by_side if runtime else map
        self._batch = max(runtime.max_batch // runtime.lanes, 1) if runtime else 1

    def draw(
        self, pixels: Pixels, head: Head, targets: Sequence[Target], size: int
    ) -> Iterator[Pixels]:
        """The head's crop at `size`, once for each target. Several targets are a morph."""
        subject = Subject.cut(pixels, head)
        rig, (source, still, repair) = self._each(
            call,
            [
                lambda: self._rig(subject),
                lambda: (*subject.at(size, pixels), self._repairer(subject, targets)),
            ],
        )

        def frames(start: int) -> list[Pixels]:
            numbers = range(len(targets))[start : start + self._batch]
            guides, pictures = [rig.guide(targets[number]) for number in numbers], []
            for guide, mended in zip(guides, repair(numbers, guides), strict=True):
                pictures.append(blend(source, still, guide, mended, self._each))
                guide.mouth.draw(pictures[-1], size / subject.crop.side)
            return pictures

        yield from chain.from_iterable(self._each(frames, range(0, len(targets), self._batch)))

    def draw_photo(self, pixels: Pixels, head: Head, targets: Sequence[Target]) -> Iterator[Pixels]:
        """The whole photo, once for each target. Pixels away from the head stay as they are."""
        crop = head_crop(head)
        for square in self.draw(pixels, head, targets, crop.side):
            yield crop.paste(pixels, square)

    def _rig(self, subject: Subject) -> Rig:
        return Rig.fit(subject.head, self._finder.matte(subject.picture))

    def _repairer(self, subject: Subject, targets: Sequence[Target]) -> Repairer:
        return lambda numbers, guides: [Repair.none()] * len(guides)
