"""DGPR: x = the warped source, m_f = G_m(sketch(x), c), face = G_t(x + beta m_f)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.conditioning import pose_code, sketch
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.paint.compose import Paint
from faceturn.geometry.paint.front import front_tile, head_layers, whole_tile
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import Guide
from faceturn.models.guided import Frames, Warp, WarpRenderer
from faceturn.models.painting import Painters, PaintingRenderer
from faceturn.models.system import Renderer
from faceturn.runtime.bundle import Bundle

if TYPE_CHECKING:
    from faceturn.runtime.network import Runtime

FRONT = "front_painter"


class PaintingDgpr(Warp):
    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(finder, runtime)
        self.identity_encoder = runtime.load(bundle, "identity_encoder")
        self.sketch_generator = runtime.load(bundle, "sketch_generator")
        self.painter = runtime.load(bundle, FRONT)

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        return FrontRenderer(self, pixels, head, size)


class FrontRenderer(PaintingRenderer):
    def __init__(self, dgpr: PaintingDgpr, pixels: Pixels, head: Head, size: int) -> None:
        self._dgpr = dgpr
        super().__init__(dgpr, pixels, head, size)

    def sketch(self, target: Target) -> Pixels:
        placement = whole_tile(self._rig.proxy.head, target.pose)
        under = placement.cut(self._blend(self._rig.guide(target)), self._head)
        drawn, _ = self._sketch(under, target, placement.mirrored)
        return _on_paper(drawn[0, 0, :, :: -1 if placement.mirrored else 1], self._wanted)

    def _painters(self, targets: Sequence[Target]) -> Painters:
        return lambda numbers, guides, warps: list(
            map(self._paint, (targets[number] for number in numbers), guides, warps)
        )

    def _paint(self, target: Target, guide: Guide, warp: Pixels) -> list[Paint]:
        if not (tile := front_tile(self._rig.proxy, guide, target)):
            return []
        under, mirrored = tile.placement.cut(warp, self._head), tile.placement.mirrored
        lines, code = self._sketch(under, target, mirrored)
        own, twin = head_layers(self._rig, guide, tile)
        source = self._small[None, :, :: -1 if mirrored else 1]
        drawn = self._dgpr.painter.run(
            picture=under[None],
            own=own[None],
            twin=twin[None],
            maps=tile.maps[None],
            sketch=lines,
            identity=self._dgpr.identity_encoder.run(source=source)["a"],
            code=code,
        )
        return Paint.of_rows([tile], [under], drawn)

    def _sketch(self, under: Pixels, target: Target, mirrored: bool) -> tuple[Floats, Floats]:
        """One row of m_f and of c, as the tile has them."""
        code = pose_code(-target.pose.yaw if mirrored else target.pose.yaw)[None]
        drawn = self._dgpr.sketch_generator.run(sketch=sketch(under)[None, None], code=code)
        return drawn["turned"], code


class RepairingDgpr(Warp):
    """A G_t that corrects the warp's flows, weights and light."""

    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(finder, runtime)
        self.sketch_generator = runtime.load(bundle, "sketch_generator")
        self.face_generator = runtime.load(bundle, "face_generator")

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        return RepairingFrontRenderer(self, pixels, head, size)


class RepairingFrontRenderer(WarpRenderer):
    def __init__(self, dgpr: RepairingDgpr, pixels: Pixels, head: Head, size: int) -> None:
        self._dgpr = dgpr
        super().__init__(dgpr, pixels, head, size)

    def sketch(self, target: Target) -> Pixels:
        drawn = self._sketches([self._rig.guide(target)], pose_code(target.pose.yaw)[None])
        return _on_paper(drawn[0, 0], self._size)

    def _sketches(self, guides: list[Guide], codes: Floats) -> Floats:
        warps = [
            blend(self._rig.source, self._picture, guide, each=self._warp.each) for guide in guides
        ]
        sketches = np.stack(list(map(sketch, warps)))[:, None]
        return self._dgpr.sketch_generator.run(sketch=sketches, code=codes)["turned"]

    def _frames(self, targets: Sequence[Target]) -> Frames:
        def frames(numbers: range, guides: list[Guide]) -> list[Pixels]:
            codes = np.stack([pose_code(targets[number].pose.yaw) for number in numbers])
            own = {"sketch": self._sketches(guides, codes), "code": codes}
            return self._repaired(self._dgpr.face_generator, guides, own)

        return frames


def _on_paper(drawn: Floats, size: int) -> Pixels:
    method = cv2.INTER_AREA if size < len(drawn) else cv2.INTER_CUBIC
    grey = np.clip(cv2.resize(drawn, (size, size), interpolation=method) * 255, 0, 255)
    return np.dstack([grey.round().astype(np.uint8)] * 3)
