"""PFA-GAN as a painter: G(a, p, tile) draws the holes that geometry marks in the warp."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.paint.compose import Paint, lay_paint
from faceturn.geometry.paint.features import EYE_PAIR, MOUTH, feature_tile
from faceturn.geometry.paint.side import side_tile
from faceturn.geometry.paint.tile import Tile
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import CANVAS, Guide
from faceturn.models.guided import Frames
from faceturn.models.pfa import Encoders, EncodingRenderer
from faceturn.models.system import Renderer
from faceturn.runtime.bundle import Bundle

if TYPE_CHECKING:
    from faceturn.runtime.network import Network, Runtime

SIDE, FEATURES = "side_painter", "feature_painter"


class PaintingPfa(Encoders):
    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(bundle, runtime, finder)
        self.side_painter = runtime.load(bundle, SIDE)
        self.feature_painter = runtime.load(bundle, FEATURES)

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        return PaintingRenderer(self, pixels, head, size)


class PaintingRenderer(EncodingRenderer):
    """It draws at CANVAS or more, as the painters need that much of the warp."""

    def __init__(self, pfa: PaintingPfa, pixels: Pixels, head: Head, size: int) -> None:
        self._pfa, self._wanted = pfa, size
        super().__init__(pfa, pixels, head, max(size, CANVAS))
        self._head = self._crop.local_head(head, self._size)

    def warper(self, square: Pixels) -> Callable[[Target], Pixels]:
        square = cv2.resize(square, (self._size,) * 2)
        source = self._source.alike(square)

        def warp(target: Target) -> Pixels:
            guide = self._rig.guide(target)
            _, (paints,) = self._paint([target], [guide], self._poses([target]))
            opacities = [paint.opaque() for paint in paints]
            return self._finish(blend(source, square, guide), source.plate, opacities)

        return warp

    def _frames(self, targets: Sequence[Target]) -> Frames:
        poses = self._poses(targets)

        def frames(numbers: range, guides: list[Guide]) -> list[Pixels]:
            warps, paints = self._paint([targets[n] for n in numbers], guides, poses[numbers])
            plate = self._source.plate
            return [self._finish(warp, plate, own) for warp, own in zip(warps, paints, strict=True)]

        return frames

    def _paint(
        self, targets: list[Target], guides: list[Guide], poses: Floats
    ) -> tuple[list[Pixels], list[list[Paint]]]:
        """Each target's bare warp, and its paints in the order in which they are laid."""
        proxy, pfa = self._rig.proxy, self._pfa
        warps = [self._blend(guide) for guide in guides]
        features = [
            (number, tile)
            for number, target in enumerate(targets)
            for feature in (MOUTH, EYE_PAIR)
            if (tile := feature_tile(feature, proxy.head, target))
        ]
        sides = [
            (number, tile)
            for number, (target, guide) in enumerate(zip(targets, guides, strict=True))
            if (tile := side_tile(proxy, guide, target))
        ]
        paints: list[list[Paint]] = [[] for _ in targets]
        for painter, wanted in (pfa.feature_painter, features), (pfa.side_painter, sides):
            if wanted:
                numbers, tiles = zip(*wanted, strict=True)
                under = [tile.placement.cut(warps[number], self._head) for number, tile in wanted]
                painted = self._run(painter, tiles, under, poses[list(numbers)])
                for number, paint in zip(numbers, painted, strict=True):
                    paints[number].append(paint)
        return warps, paints

    def _run(
        self, painter: "Network", tiles: Sequence[Tile], under: list[Pixels], poses: Floats
    ) -> list[Paint]:
        drawn = painter.run(
            picture=np.stack(under),
            maps=np.stack([tile.maps for tile in tiles]),
            pose=poses,
            **self._source_codes(len(tiles)),
        )
        maps = (drawn[name] for name in ("paint", "share", "cleared", "gain"))
        return list(map(Paint, tiles, under, *maps))

    def _finish(self, warp: Pixels, plate: Pixels, paints: list[Paint]) -> Pixels:
        for paint in paints:
            lay_paint(warp, plate, self._head, paint)
        if self._wanted == self._size:
            return warp
        return cv2.resize(warp, (self._wanted,) * 2, interpolation=cv2.INTER_AREA)
