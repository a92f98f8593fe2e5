"""What the guided systems share: rig the source once, then guide, repair and blend each frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.blend import Repair, blend
from faceturn.geometry.crop import head_crop
from faceturn.geometry.guide import CANVAS, Guide, Rig
from faceturn.geometry.head import Head
from faceturn.geometry.proxy import GRID
from faceturn.geometry.retarget import Target

FRAMES_A_BATCH = 4  # few enough that single requests get their turn during a morph
SPARE_DETAIL = 1.5  # a turn magnifies the side that it brings forward

Repairer = Callable[[range, list[Guide]], list[Repair]]
"""From the numbers of some targets, and their guides, to their repairs."""


@dataclass(frozen=True)
class Subject:
    picture: Pixels  # the head's crop at CANVAS
    rig: Rig

    @cached_property
    def small(self) -> Pixels:
        return cv2.resize(self.picture, (GRID, GRID))

    def inputs(self, guides: list[Guide]) -> tuple[Pixels, Floats]:
        """What every generator reads first: a batch of layers, and one of maps."""
        layers = np.stack([guide.layers(self.small) for guide in guides])
        return layers, np.stack([guide.maps for guide in guides])


class Warp:
    """The bare warp. The trained systems add their repairs to it."""

    def __init__(self, finder: FaceFinder) -> None:
        self._finder = finder

    def draw(
        self, pixels: Pixels, head: Head, targets: Sequence[Target], size: int
    ) -> Iterator[Pixels]:
        """The head's crop at `size`, once for each target. Several targets are a morph."""
        crop, subject = head_crop(head), self._subject(pixels, head)
        source = still = subject.picture if size == CANVAS else crop.cut(pixels, size)
        if crop.side > 1.15 * size:
            finest = round(SPARE_DETAIL * size)
            source = crop.cut(pixels, crop.side if crop.side < 1.15 * finest else finest)
        repair = self._repairer(subject, targets)
        for start in range(0, len(targets), FRAMES_A_BATCH):
            numbers = range(len(targets))[start : start + FRAMES_A_BATCH]
            guides = [subject.rig.guide(targets[number]) for number in numbers]
            for guide, mended in zip(guides, repair(numbers, guides), strict=True):
                picture = blend(source, still, guide, mended)
                guide.mouth.draw(picture, size / crop.side)
                yield picture

    def draw_photo(self, pixels: Pixels, head: Head, targets: Sequence[Target]) -> Iterator[Pixels]:
        """The whole photo, once for each target. Pixels away from the head stay as they are."""
        crop = head_crop(head)
        for square in self.draw(pixels, head, targets, crop.side):
            yield crop.paste(pixels, square)

    def _subject(self, pixels: Pixels, head: Head) -> Subject:
        crop = head_crop(head)
        picture = crop.cut(pixels, CANVAS)
        return Subject(picture, Rig.fit(crop.local_head(head, CANVAS), self._finder.matte(picture)))

    def _repairer(self, subject: Subject, targets: Sequence[Target]) -> Repairer:
        return lambda numbers, guides: [Repair.none()] * len(guides)
