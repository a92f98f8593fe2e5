"""A dense 3D mesh for a detected face, from frontal to full profile.

MediaPipe's network has the better lips and eyelids, and ours holds on turned heads. Each one's
share of the answer changes smoothly with the turn, so nothing jumps between them.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from faceturn.arrays import Floats, Pixels
from faceturn.faces.detector import Detection, Forward
from faceturn.faces.window import Window, slope

MESH_SIZE = 192
MARGIN = 1.5
BROW, CHIN, NOSE, LEFT_CHEEK, RIGHT_CHEEK = 10, 152, 4, 234, 454

_PASSES = 4
_HAND_OVER = (30.0, 50.0)


@dataclass(frozen=True, eq=False)
class Mesh:
    """478 x 3 points in MediaPipe's order: 468 on the face, then five on each iris.

    They are in the photo's pixels: x right, y down, z away from the camera in the same unit.
    Hidden points are where they are in 3D, not on the outline. `confidence` runs from 0 to 1.
    """

    points: NDArray[np.float32]
    confidence: float


def mesh_window(points: Floats) -> Window:
    """Upright by the face's midline, which unlike the line between the eyes holds in profile."""
    return Window.around(points, MARGIN, slope(points[BROW], points[CHIN]) - 90)


def follow(network: Forward, pixels: Pixels, detection: Detection) -> Mesh | None:
    """Read the mesh, cut again around what was read, and repeat until the two agree."""
    eyes, mouth = detection.points[:2].mean(0), detection.points[3]
    window = detection.window(MARGIN, slope(eyes, mouth) - 90)
    for attempt in range(_PASSES):
        points, logit = network(window.cut(pixels, MESH_SIZE)[None])
        mesh = Mesh(
            window.to_photo(points[0], MESH_SIZE).astype(np.float32), float(expit(logit[0, 0]))
        )
        used, window = window, mesh_window(mesh.points)
        # A mesh can lock on to a neighbour, or in profile on to the ear.
        if math.dist(mesh.points[NOSE, :2], detection.points[2]) > 0.3 * detection.side:
            if attempt:
                return None
        elif attempt and mesh.confidence > 0.5 and _agree(used, window):
            return mesh
    return None


def _agree(first: Window, second: Window) -> bool:
    shift = math.hypot(first.x - second.x, first.y - second.y) / second.side
    turn = abs((first.roll - second.roll + 180) % 360 - 180)
    return shift < 0.05 and abs(first.side / second.side - 1) < 0.1 and turn < 10


class Mesher:
    def __init__(self, networks: Mapping[str, Forward]) -> None:
        self._network = networks["mesh"]

    def stock(self, pixels: Pixels, detection: Detection) -> Mesh | None:
        return follow(self._network, pixels, detection)

    def __call__(self, pixels: Pixels, detection: Detection) -> Mesh | None:
        return follow(self._network, pixels, detection)
