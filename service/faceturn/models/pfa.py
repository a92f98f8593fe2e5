"""PFA-GAN: a = E_A(source), p = E_P(landmark drawing), face = G(a, p, guide)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from faceturn.faces.finder import FaceFinder
from faceturn.geometry.conditioning import landmark_drawing
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.blend import Repair
from faceturn.geometry.warp.guide import Guide
from faceturn.models.guided import Repairer, Subject, Warp
from faceturn.runtime.bundle import Bundle

if TYPE_CHECKING:
    from faceturn.runtime.network import Runtime


class Pfa(Warp):
    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(finder, runtime)
        self._identity_encoder = runtime.load(bundle, "identity_encoder")
        self._pose_encoder = runtime.load(bundle, "pose_encoder")
        self._generator = runtime.load(bundle, "generator")

    def _repairer(self, subject: Subject, targets: Sequence[Target]) -> Repairer:
        (identity,) = self._identity_encoder(subject.small[None])
        ends = targets if len(targets) == 1 else (targets[0], targets[-1])
        (codes,) = self._pose_encoder(np.stack([landmark_drawing(end) for end in ends]))
        poses = np.linspace(codes[0], codes[-1], len(targets))  # eq. 14

        def repair(numbers: range, guides: list[Guide]) -> list[Repair]:
            fields, paints = self._generator(
                *subject.inputs(guides),
                np.repeat(identity, len(guides), axis=0),
                poses[numbers],
            )
            return list(map(Repair, fields, paints))

        return repair
