"""Fits the sides of the head to a photo that shows the ears only from the front.

Real ears are never just where the model's are, but they always lie in the band between the face's
edge and the matte's. That band becomes a flap that runs outward and back from the face.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import MESH_POINTS
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.outline import sample

# Centimetres in the head frame.
FACE_EDGE, FLAP_DEPTH, WIDEST_FLAP = -2.0, 3.0, 3.0
LEVELS, STEPS = np.linspace(-8, 5, 27), np.arange(3.5, 13, 0.125)
_LATTICES = {
    side: np.stack(np.broadcast_arrays(side * STEPS, LEVELS[:, None], FACE_EDGE), -1)
    for side in (-1, 1)
}


@dataclass(frozen=True)
class Ears:
    share: Floats  # V: 1 where a vertex belongs to a flap
    places: Floats  # V x 3: where it lies in the band, at the depth of the face's edge
    cover: Floats  # 1 on the bands that end in an outline, and so hold an ear and not long hair

    @classmethod
    def measure(cls, head: Head, shell: Floats, face: Floats, person: Floats) -> "Ears":
        """`face` and `person` are masks in the head's pixels."""
        x, y, z = head_model().mean.T
        frontal = float(ramp(abs(head.pose.yaw), 24, 12))
        share = ramp(y, -8, -5.5) * ramp(y, 5, 3.5) * ramp(z, 4, 2) * ramp(np.abs(x), 4, 5.5)
        share[:MESH_POINTS] = 0
        places, cover = shell * [1, 1, 0] + [0, 0, FACE_EDGE], np.zeros_like(person)
        for side, lattice in _LATTICES.items():
            rows = head.project(lattice)
            inner, outer = (np.cumprod(sample(m, rows) > 0.5, 1).sum(1) for m in (face, person))
            # Low down, what lies beside the face is a collar.
            band = np.clip((outer - inner) / 8 - 0.05, 0, WIDEST_FLAP * ramp(LEVELS, 6, 1))
            # Vertices lie further apart than the levels, and must not reach past the ear's ends.
            band = np.minimum(band, np.convolve(band, [0.3, 0.4, 0.3], "same"))
            mine = x * side > 0
            edge = np.interp(shell[mine, 1], LEVELS, STEPS[0] + inner / 8 - 0.2)
            back = np.clip((shell[mine, 2] - FACE_EDGE) / FLAP_DEPTH, 0, 1)
            places[mine, 0] = side * (edge + back * np.interp(shell[mine, 1], LEVELS, band))
            ends = ((outer - inner) / 8 < WIDEST_FLAP) & (np.abs(LEVELS + 0.5) < 4.1)
            levels = np.flatnonzero(ends * frontal > 0.5)
            last = np.minimum(outer[levels] + 1, len(STEPS) - 1)
            lines = np.stack([rows[levels, 0, :2], rows[levels, last, :2]], 1).astype(np.int32)
            cv2.polylines(cover, list(lines), False, 1, 2)
        return cls(share * frontal, places, cover)
