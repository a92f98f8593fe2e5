"""What the guided systems share: rig the source once, then guide, repair and blend each frame."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import call
from typing import TYPE_CHECKING

import cv2
import numpy as np

from faceturn.arrays import Inputs, Pixels
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.blend import Each, Repair, blend
from faceturn.geometry.warp.guide import CANVAS, Guide, Rig
from faceturn.geometry.warp.proxy import GRID
from faceturn.models.system import Renderer

if TYPE_CHECKING:
    from faceturn.runtime.network import Network, Runtime

SPARE_DETAIL = 1.5  # a turn magnifies the side that it brings forward

Repairs = Callable[[range, list[Guide]], list[Repair]]
"""From the numbers of some targets, and their guides, to their repairs."""


class Warp:
    """The bare warp. The trained systems add their repairs to it."""

    def __init__(self, finder: FaceFinder, runtime: "Runtime | None" = None) -> None:
        """With a runtime, spare cores help, and a morph's frames fill the batches of its lanes."""
        self.finder = finder
        self.each: Each = runtime.side_by_side if runtime else map
        self.batch = max(runtime.max_batch // runtime.lanes, 1) if runtime else 1

    def crop(self, head: Head) -> Crop:
        return head_crop(head)

    def framing(self, source: Head, turned: Head) -> Crop:
        return head_crop(source)

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        return WarpRenderer(self, pixels, head, size)


class WarpRenderer(Renderer):
    def __init__(self, warp: Warp, pixels: Pixels, head: Head, size: int) -> None:
        self._warp, self._size = warp, size
        self._crop = crop = head_crop(head)
        self._picture = picture = crop.cut(pixels, CANVAS)
        self._small = cv2.resize(picture, (GRID, GRID))
        self._rig: Rig
        self._rig, (self._source, self._still, self._codes) = warp.each(
            call,
            [
                lambda: Rig.fit(crop.local_head(head, CANVAS), warp.finder.matte(picture)),
                lambda: (*self._cuts(pixels), self._encode()),
            ],
        )

    def render(self, targets: Sequence[Target]) -> Iterator[Pixels]:
        repairs, each, batch = self._repairs(targets), self._warp.each, self._warp.batch

        def frames(start: int) -> list[Pixels]:
            numbers = range(len(targets))[start : start + batch]
            guides, pictures = [self._rig.guide(targets[number]) for number in numbers], []
            for guide, repair in zip(guides, repairs(numbers, guides), strict=True):
                pictures.append(blend(self._source, self._still, guide, repair, each))
                guide.mouth.draw(pictures[-1], self._size / self._crop.side)
            return pictures

        yield from chain.from_iterable(each(frames, range(0, len(targets), batch)))

    def warper(self, square: Pixels) -> Callable[[Target], Pixels]:
        return lambda target: blend(square, square, self._rig.guide(target), Repair.none())

    def _cuts(self, pixels: Pixels) -> tuple[Pixels, Pixels]:
        """The crop with the detail that a result can use, and the crop at the result's size."""
        crop, size, finest = self._crop, self._size, round(SPARE_DETAIL * self._size)
        still = self._picture if size == CANVAS else crop.cut(pixels, size)
        if crop.side <= 1.15 * size:
            return still, still
        return crop.cut(pixels, crop.side if crop.side < 1.15 * finest else finest), still

    def _encode(self) -> Inputs:
        """One row of each input that depends on the source alone."""
        return {}

    def _repairs(self, targets: Sequence[Target]) -> Repairs:
        return lambda numbers, guides: [Repair.none()] * len(guides)

    def _generate(self, generator: "Network", guides: list[Guide], own: Inputs) -> list[Repair]:
        """Offer a generator all that the guides and the source hold, and the system's `own`."""
        codes = {name: np.repeat(row, len(guides), axis=0) for name, row in self._codes.items()}
        drawn = generator.run(
            layers=lambda: np.stack([guide.layers(self._small) for guide in guides]),
            maps=lambda: np.stack([guide.maps for guide in guides]),
            **codes,
            **own,
        )
        return list(map(Repair, drawn["fields"], drawn["paint"]))
