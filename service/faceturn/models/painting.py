"""What the painting systems share: blend the warp, then lay each painter's tile over it."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import cv2

from faceturn.arrays import Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.paint.compose import Paint, lay_paint
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import CANVAS, Guide
from faceturn.models.guided import Frames, Warp, WarpRenderer

Painters = Callable[[range, list[Guide], list[Pixels]], list[list[Paint]]]
"""From some targets' numbers, guides and bare warps to each one's paints, in the order laid.

It may first mend the warps in place.
"""


class PaintingRenderer(WarpRenderer):
    """It draws at CANVAS or more, as the painters need that much of the warp."""

    def __init__(self, warp: Warp, pixels: Pixels, head: Head, size: int) -> None:
        self._wanted = size
        super().__init__(warp, pixels, head, max(size, CANVAS))
        self._head = self._crop.local_head(head, self._size)

    def warper(self, square: Pixels) -> Callable[[Target], Pixels]:
        square = cv2.resize(square, (self._size,) * 2)
        source = self._source.alike(square)

        def warp(target: Target) -> Pixels:
            guide = self._rig.guide(target)
            (paints,) = self._painters([target])(range(1), [guide], [self._blend(guide)])
            opacities = [paint.opaque() for paint in paints]
            return self._finish(blend(source, square, guide), source.plate, opacities)

        return warp

    @abstractmethod
    def _painters(self, targets: Sequence[Target]) -> Painters: ...

    def _frames(self, targets: Sequence[Target]) -> Frames:
        painters, plate = self._painters(targets), self._source.plate

        def frames(numbers: range, guides: list[Guide]) -> list[Pixels]:
            warps = [self._blend(guide) for guide in guides]
            painted = zip(warps, painters(numbers, guides, warps), strict=True)
            return [self._finish(warp, plate, paints) for warp, paints in painted]

        return frames

    def _finish(self, warp: Pixels, plate: Pixels, paints: list[Paint]) -> Pixels:
        for paint in paints:
            lay_paint(warp, plate, self._head, paint)
        if self._wanted == self._size:
            return warp
        return cv2.resize(warp, (self._wanted,) * 2, interpolation=cv2.INTER_AREA)
