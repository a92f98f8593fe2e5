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
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import Guide
from faceturn.models.guided import Frames, Warp, WarpRenderer
from faceturn.models.system import Renderer
from faceturn.runtime.bundle import Bundle

if TYPE_CHECKING:
    from faceturn.runtime.network import Runtime


class Dgpr(Warp):
    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(finder, runtime)
        self.sketch_generator = runtime.load(bundle, "sketch_generator")
        self.face_generator = runtime.load(bundle, "face_generator")

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        return DgprRenderer(self, pixels, head, size)


class DgprRenderer(WarpRenderer):
    def __init__(self, dgpr: Dgpr, pixels: Pixels, head: Head, size: int) -> None:
        self._dgpr = dgpr
        super().__init__(dgpr, pixels, head, size)

    def sketch(self, target: Target) -> Pixels:
        code, size = pose_code(target.pose.yaw)[None], self._size
        drawn = self._sketches([self._rig.guide(target)], code)[0, 0]
        method = cv2.INTER_AREA if size < len(drawn) else cv2.INTER_CUBIC
        grey = np.clip(cv2.resize(drawn, (size, size), interpolation=method) * 255, 0, 255)
        return np.dstack([grey.round().astype(np.uint8)] * 3)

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
