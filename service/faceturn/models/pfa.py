"""PFA-GAN: a = E_A(source), p = E_P(landmark drawing), face = G(a, p, guide)."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from faceturn.arrays import Floats, Inputs, Pixels
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.conditioning import landmark_drawing
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.models.guided import Frames, Warp, WarpRenderer
from faceturn.models.system import Renderer
from faceturn.runtime.bundle import Bundle

if TYPE_CHECKING:
    from faceturn.runtime.network import Network, Runtime


class Encoders(Warp):
    """E_A and E_P."""

    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(finder, runtime)
        self.identity_encoder = runtime.load(bundle, "identity_encoder")
        self.pose_encoder = runtime.load(bundle, "pose_encoder")


class EncodingRenderer(WarpRenderer):
    def __init__(self, encoders: Encoders, pixels: Pixels, head: Head, size: int) -> None:
        self._encoders = encoders
        super().__init__(encoders, pixels, head, size)

    def _encode(self) -> Inputs:
        return {"identity": self._encoders.identity_encoder.run(source=self._small[None])["a"]}

    def _poses(self, targets: Sequence[Target]) -> Floats:
        return pose_path(
            self._encoders.pose_encoder,
            targets,
            lambda ends: np.stack(list(map(landmark_drawing, ends))),
        )


class RepairingPfa(Encoders):
    """A G that corrects the warp's flows, weights and light, as DGPR's does."""

    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(bundle, runtime, finder)
        self.generator = runtime.load(bundle, "generator")

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        return RepairingRenderer(self, pixels, head, size)


class RepairingRenderer(EncodingRenderer):
    def __init__(self, pfa: RepairingPfa, pixels: Pixels, head: Head, size: int) -> None:
        self._generator = pfa.generator
        super().__init__(pfa, pixels, head, size)

    def _frames(self, targets: Sequence[Target]) -> Frames:
        poses = self._poses(targets)
        return lambda numbers, guides: self._repaired(
            self._generator, guides, {"pose": poses[numbers]}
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
