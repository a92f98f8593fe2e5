"""Tells the few people of one clip apart by the look of their faces. It recognises nobody."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from scipy.sparse import csr_array

from faceturn.arrays import Floats, Pixels
from faceturn.faces.mesh import Mesh
from faceturn.geometry.head.model import head_model, smooth_normals
from faceturn.geometry.head.parts import MESH_POINTS, OUTER_LIPS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.ramp import ramp

SIZE = 64
DARKEST = 8.0  # levels added before the logarithm, as black is mostly noise
# One less the correlation of two patterns: what one person's may reach, and more for each degree
# between the views. In one studio, a person's own stay below 0.13, and others' are about 0.3.
PATTERN, PATTERN_A_DEGREE = 0.18, 0.014
TINT, TINT_DEGREES = 0.05, (12.0, 35.0)  # between views so far apart, only the colour says much


@dataclass(frozen=True, eq=False)
class Appearance:
    pattern: Floats  # 468: the log brightness at each of the mesh's points, less its neighbours'
    tint: Floats  # RGB: the mean log colour
    pose: Pose

    @classmethod
    def of(cls, pixels: Pixels, mesh: Mesh, pose: Pose) -> "Appearance":
        window = mesh.window
        cut = cv2.GaussianBlur(window.cut(pixels, SIZE), (7, 7), 1)
        places = window.to_cut(mesh.points[None, :MESH_POINTS, :2], SIZE).astype(np.float32)
        colours = np.log(cv2.remap(cut, places - 0.5, None, cv2.INTER_LINEAR)[0] + DARKEST)
        grey, weights = colours.mean(1), _weights(pose)
        return cls(grey - _neighbours() @ grey, weights @ colours / weights.sum(), pose)

    def distance(self, other: "Appearance") -> float:
        """Below 1 for the same face, even in other light."""
        weights, turn = _weights(self.pose) * _weights(other.pose), self.pose.turn_to(other.pose)
        first, second = self.pattern, other.pattern
        spread = np.sqrt((weights @ first**2) * (weights @ second**2))
        unlike = 1 - weights @ (first * second) / (spread + 1e-12)
        tint = np.std(self.tint - other.tint) * ramp(turn, *TINT_DEGREES)
        return float(np.hypot(unlike / (PATTERN + PATTERN_A_DEGREE * turn), tint / TINT))

    def toward(self, other: "Appearance", share: float) -> "Appearance":
        return replace(other, pattern=self.pattern + share * (other.pattern - self.pattern))


@cache
def _neighbours() -> csr_array:
    near = head_model().smoothing[:MESH_POINTS, :MESH_POINTS]
    return csr_array(near / near.sum(1)[:, None])


def _weights(pose: Pose) -> Floats:
    facing = -smooth_normals()[:MESH_POINTS] @ pose.matrix()[2]
    return np.maximum(facing - 0.3, 1e-3) * _off_mouth()


@cache
def _off_mouth() -> Floats:
    """Teeth come and go."""
    mean = head_model().mean[:MESH_POINTS, :2]
    return ramp(np.linalg.norm((mean - mean[OUTER_LIPS].mean((0, 1))) / (3, 1.4), axis=1), 0.8, 1.2)
