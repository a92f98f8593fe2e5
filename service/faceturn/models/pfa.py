"""PFA-GAN: a = E_A(source), p = E_P(landmark drawing), face = G(a, p, guide)."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from faceturn.arrays import Floats, Inputs, Pixels
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.conditioning import landmark_drawing
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.models.guided import Repairs, Warp, WarpRenderer
from faceturn.models.system import Renderer
from faceturn.runtime.bundle import Bundle

if TYPE_CHECKING:
    from faceturn.runtime.network import Network, Runtime


class Pfa(Warp):
    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(finder, runtime)
        self.identity_encoder = runtime.load(bundle, "identity_encoder")
        self.pose_encoder = runtime.load(bundle, "pose_encoder")
        self.generator = runtime.load(bundle, "generator")

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        return PfaRenderer(self, pixels, head, size)


class PfaRenderer(WarpRenderer):
    def __init__(self, pfa: Pfa, pixels: Pixels, head: Head, size: int) -> None:
        self._pfa = pfa
        super().__init__(pfa, pixels, head, size)

    def _encode(self) -> Inputs:
        return {"identity": self._pfa.identity_encoder.run(source=self._small[None])["a"]}

    def _repairs(self, targets: Sequence[Target]) -> Repairs:
        poses = pose_path(
            self._pfa.pose_encoder,
            targets,
            lambda ends: np.stack(list(map(landmark_drawing, ends))),
        )
        return lambda numbers, guides: self._generate(
            self._pfa.generator, guides, {"pose": poses[numbers]}
        )


def pose_path(
    encoder: "Network",
    targets: Sequence[Target],
    drawings: Callable[[Sequence[Target]], Pixels | Floats],
) -> Floats:
    """Eq. 14: a code for each target, on the line between those of the first and the last."""
    ends = targets if len(targets) == 1 else (targets[0], targets[-1])
    codes = encoder.run(drawing=drawings(ends))["p"]
    return np.linspace(codes[0], codes[-1], len(targets))
