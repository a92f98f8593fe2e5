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
from faceturn.geometry.warp.blend import Repair, blend
from faceturn.geometry.warp.guide import Guide
from faceturn.models.guided import Repairer, Subject, Warp
from faceturn.runtime.bundle import Bundle

if TYPE_CHECKING:
    from faceturn.runtime.network import Runtime


class Dgpr(Warp):
    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(finder, runtime)
        self._sketch_generator = runtime.load(bundle, "sketch_generator")
        self._face_generator = runtime.load(bundle, "face_generator")

    def sketch(self, pixels: Pixels, head: Head, target: Target, size: int) -> Pixels:
        """G_m's drawing of the head's crop in the target's pose."""
        subject = Subject.cut(pixels, head)
        code = pose_code(target.pose.yaw)[None]
        drawn = self._sketches(subject, [self._rig(subject).guide(target)], code)[0, 0]
        method = cv2.INTER_AREA if size < len(drawn) else cv2.INTER_CUBIC
        grey = np.clip(cv2.resize(drawn, (size, size), interpolation=method) * 255, 0, 255)
        return np.dstack([grey.round().astype(np.uint8)] * 3)

    def _sketches(self, subject: Subject, guides: list[Guide], codes: Floats) -> Floats:
        picture = subject.picture
        warps = [blend(picture, picture, guide, Repair.none(), self._each) for guide in guides]
        return self._sketch_generator(np.stack(list(map(sketch, warps)))[:, None], codes)[0]

    def _repairer(self, subject: Subject, targets: Sequence[Target]) -> Repairer:
        def repair(numbers: range, guides: list[Guide]) -> list[Repair]:
            codes = np.stack([pose_code(targets[number].pose.yaw) for number in numbers])
            fields, paints = self._face_generator(
                *subject.inputs(guides),
                self._sketches(subject, guides, codes),
                codes,
            )
            return list(map(Repair, fields, paints))

        return repair
