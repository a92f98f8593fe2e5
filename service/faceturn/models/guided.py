"""What the guided systems share: rig the source once, then guide and blend each frame."""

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
from faceturn.geometry.warp.blend import Repair, blend
from faceturn.geometry.warp.guide import CANVAS, Guide, Rig
from faceturn.geometry.warp.proxy import GRID
from faceturn.models.system import Renderer
from faceturn.scheduling.each import Each

if TYPE_CHECKING:
    from faceturn.runtime.network import Network, Runtime

SPARE_DETAIL = 1.5  # a turn magnifies the side that it brings forward
_PIXELS_AT_ONCE = 2 * 1280**2  # in the frames that one call draws together

Frames = Callable[[range, list[Guide]], list[Pixels]]
"""From the numbers of some targets, and their guides, to their pictures."""


class Warp:
    """The bare warp. The trained systems repair it, or paint over it."""

    def __init__(self, finder: FaceFinder, runtime: "Runtime | None" = None) -> None:
        """With a runtime, spare cores help, and a morph's frames fill the batches of its lanes."""
        self.finder = finder
        self.each: Each = runtime.side_by_side if runtime else map
        self.batch = max(runtime.max_batch // runtime.lanes, 1) if runtime else 1
        self._width = runtime.side_by_side.width if runtime else 1

    def frames_at_once(self, size: int) -> int:
        """Few large ones, or a call's memory would grow with the cores and the batch."""
        return min(self.batch * self._width, max(_PIXELS_AT_ONCE // size**2, 1))

    def crop(self, head: Head) -> Crop:
        return head_crop(head)

    def framing(self, source: Head, turned: Head) -> Crop:
        return head_crop(source)

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        return WarpRenderer(self, pixels, head, size)

    def encode(self, source: Pixels) -> Inputs:
        """From the crop at GRID, one row of each input that depends on the source alone."""
        return {}


class WarpRenderer(Renderer):
    def __init__(self, warp: Warp, pixels: Pixels, head: Head, size: int) -> None:
        self._warp, self._size = warp, size
        self._crop = crop = head_crop(head)
        self._picture = picture = crop.cut(pixels, CANVAS)
        self._small = cv2.resize(picture, (GRID, GRID))
        local = crop.local_head(head, CANVAS)
        self._rig: Rig

        def rig() -> Rig:
            matte, beside = warp.finder.own_matte(picture, pixels, head)
            return Rig.fit(local, picture, matte, beside, warp.each)

        self._rig, (source, self._still, self._codes) = warp.each(
            call, [rig, lambda: (*self._cuts(pixels), warp.encode(self._small))]
        )
        self._source = self._rig.source if source is picture else self._rig.matting.separate(source)

    def render(self, targets: Sequence[Target]) -> Iterator[Pixels]:
        draw, most = self._frames(targets), self._warp.frames_at_once(self._size)
        batch = min(self._warp.batch, most)

        def frames(start: int) -> list[Pixels]:
            numbers = range(len(targets))[start : start + batch]
            return draw(numbers, [self._rig.guide(targets[number]) for number in numbers])

        starts, together = range(0, len(targets), batch), most // batch
        for at in range(0, len(starts), together):
            yield from chain.from_iterable(self._warp.each(frames, starts[at : at + together]))

    def warper(self, square: Pixels) -> Callable[[Target], Pixels]:
        source = self._source.alike(square)
        return lambda target: blend(source, square, self._rig.guide(target))

    def _cuts(self, pixels: Pixels) -> tuple[Pixels, Pixels]:
        """The crop with the detail that a result can use, and the crop at the result's size."""
        crop, size, finest = self._crop, self._size, round(SPARE_DETAIL * self._size)
        still = self._picture if size == CANVAS else crop.cut(pixels, size)
        if crop.side <= 1.15 * size:
            return still, still
        return crop.cut(pixels, crop.side if crop.side < 1.15 * finest else finest), still

    def _source_codes(self, rows: int) -> Inputs:
        return {name: np.repeat(row, rows, axis=0) for name, row in self._codes.items()}

    def _frames(self, targets: Sequence[Target]) -> Frames:
        return lambda numbers, guides: [self._blend(guide) for guide in guides]

    def _blend(self, guide: Guide, repair: Repair | None = None) -> Pixels:
        return blend(self._source, self._still, guide, repair, self._warp.each)

    def _repaired(self, generator: "Network", guides: list[Guide], own: Inputs) -> list[Pixels]:
        """Offer a generator all that the guides and the source hold, and the system's `own`."""
        drawn = generator.run(
            layers=lambda: np.stack([guide.layers(self._rig.source) for guide in guides]),
            maps=lambda: np.stack([guide.maps for guide in guides]),
            **self._source_codes(len(guides)),
            **own,
        )
        return list(map(self._blend, guides, map(Repair, drawn["fields"], drawn["paint"])))
