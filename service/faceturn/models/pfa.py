"""PFA-GAN: a = E_A(source), p = E_P(landmark drawing), face = G(a, p, guide)."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from faceturn.arrays import Floats, Inputs, Pixels
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.conditioning import landmark_drawing
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.paint.compose import Paint
from faceturn.geometry.paint.features import EYE_PAIR, MOUTH, feature_tile, keep_teeth
from faceturn.geometry.paint.side import side_tile
from faceturn.geometry.paint.tile import Tile
from faceturn.geometry.warp.guide import Guide
from faceturn.models.guided import Frames, Warp, WarpRenderer
from faceturn.models.painting import Painters, PaintingRenderer
from faceturn.models.system import Renderer
from faceturn.runtime.bundle import Bundle

if TYPE_CHECKING:
    from faceturn.runtime.network import Network, Runtime

SIDE, FEATURES = "side_painter", "feature_painter"


class Encoders(Warp):
    """E_A and E_P."""

    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(finder, runtime)
        self._identity_encoder = runtime.load(bundle, "identity_encoder")
        self._pose_encoder = runtime.load(bundle, "pose_encoder")

    def encode(self, source: Pixels) -> Inputs:
        return {"identity": self._identity_encoder.run(source=source[None])["a"]}

    def poses(self, targets: Sequence[Target]) -> Floats:
        return pose_path(
            self._pose_encoder, targets, lambda ends: np.stack(list(map(landmark_drawing, ends)))
        )


class PaintingPfa(Encoders):
    """A G that paints the holes that geometry marks in the warp."""

    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(bundle, runtime, finder)
        self.side_painter = runtime.load(bundle, SIDE)
        self.feature_painter = runtime.load(bundle, FEATURES)

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        return PfaRenderer(self, pixels, head, size)


class PfaRenderer(PaintingRenderer):
    def __init__(self, pfa: PaintingPfa, pixels: Pixels, head: Head, size: int) -> None:
        self._pfa = pfa
        super().__init__(pfa, pixels, head, size)

    def _painters(self, targets: Sequence[Target]) -> Painters:
        proxy, pfa = self._rig.proxy, self._pfa
        poses = cache(lambda: pfa.poses(targets))

        def paint(numbers: range, guides: list[Guide], warps: list[Pixels]) -> list[list[Paint]]:
            for number, warp in zip(numbers, warps, strict=True):
                keep_teeth(warp, self._head, targets[number])
            features = [
                (row, tile)
                for row, number in enumerate(numbers)
                for feature in (MOUTH, EYE_PAIR)
                if (tile := feature_tile(feature, proxy.head, targets[number]))
            ]
            sides = [
                (row, tile)
                for row, number in enumerate(numbers)
                if (tile := side_tile(proxy, guides[row], targets[number]))
            ]
            paints: list[list[Paint]] = [[] for _ in numbers]
            for painter, wanted in (pfa.feature_painter, features), (pfa.side_painter, sides):
                if wanted:
                    rows, tiles = zip(*wanted, strict=True)
                    under = [tile.placement.cut(warps[row], self._head) for row, tile in wanted]
                    painted = self._run(painter, tiles, under, poses()[numbers][list(rows)])
                    for row, each in zip(rows, painted, strict=True):
                        paints[row].append(each)
            return paints

        return paint

    def _run(
        self, painter: "Network", tiles: Sequence[Tile], under: list[Pixels], poses: Floats
    ) -> list[Paint]:
        maps, codes = np.stack([tile.maps for tile in tiles]), self._source_codes(len(tiles))
        drawn = painter.run(picture=np.stack(under), maps=maps, pose=poses, **codes)
        return Paint.of_rows(tiles, under, drawn)


class RepairingPfa(Encoders):
    """A G that corrects the warp's flows, weights and light."""

    def __init__(self, bundle: Bundle, runtime: "Runtime", finder: FaceFinder) -> None:
        super().__init__(bundle, runtime, finder)
        self.generator = runtime.load(bundle, "generator")

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        return RepairingRenderer(self, pixels, head, size)


class RepairingRenderer(WarpRenderer):
    def __init__(self, pfa: RepairingPfa, pixels: Pixels, head: Head, size: int) -> None:
        self._pfa = pfa
        super().__init__(pfa, pixels, head, size)

    def _frames(self, targets: Sequence[Target]) -> Frames:
        poses = self._pfa.poses(targets)
        return lambda numbers, guides: self._repaired(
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
