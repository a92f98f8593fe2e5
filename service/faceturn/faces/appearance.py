"""Tells the few people of one clip apart by the colours of their faces. It recognises nobody."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.faces.mesh import Mesh, mesh_window
from faceturn.geometry.head.model import head_model, smooth_normals
from faceturn.geometry.head.parts import MESH_POINTS, OUTER_LIPS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.ramp import ramp

SIZE = 64
DARKEST = 8.0  # levels added before the logarithm, as black is mostly noise
# By how much one person's log colours may differ: their pattern, that for each degree between two
# views, and the tint. Two people of one studio differ by 1.5 to 4 times as much.
PATTERN, PATTERN_A_DEGREE, TINT = 0.07, 0.005, 0.035


@dataclass(frozen=True, eq=False)
class Appearance:
    colours: Floats  # 468 x RGB logarithms, at the mesh's points
    pose: Pose

    @classmethod
    def of(cls, pixels: Pixels, mesh: Mesh, pose: Pose) -> "Appearance":
        window = mesh_window(mesh.points)
        cut = cv2.GaussianBlur(window.cut(pixels, SIZE), (0, 0), 1)
        places = window.to_cut(mesh.points[None, :MESH_POINTS, :2], SIZE).astype(np.float32)
        return cls(np.log(cv2.remap(cut, places - 0.5, None, cv2.INTER_LINEAR)[0] + DARKEST), pose)

    def distance(self, other: "Appearance") -> float:
        """Below 1 for the same face in the same light, whatever the exposure."""
        weights = _weights(self.pose) * _weights(other.pose) + 1e-6
        difference = self.colours - other.colours
        tint = np.average(difference, 0, weights)
        pattern = np.sqrt(np.average(np.square(difference - tint).mean(1), 0, weights))
        allowed = PATTERN + PATTERN_A_DEGREE * self.pose.turn_to(other.pose)
        return float(np.hypot(pattern / allowed, tint.std() / TINT))

    def toward(self, other: "Appearance", share: float) -> "Appearance":
        return Appearance(self.colours + share * (other.colours - self.colours), other.pose)


def _weights(pose: Pose) -> Floats:
    facing = -smooth_normals()[:MESH_POINTS] @ pose.matrix()[2]
    return np.maximum(facing - 0.3, 0) * _off_mouth()


@cache
def _off_mouth() -> Floats:
    """Teeth come and go."""
    mean = head_model().mean[:MESH_POINTS, :2]
    return ramp(np.linalg.norm((mean - mean[OUTER_LIPS].mean((0, 1))) / (3, 1.4), axis=1), 0.8, 1.2)
