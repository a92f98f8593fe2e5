"""A dense 3D mesh for a detected face."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from faceturn.arrays import Pixels
from faceturn.faces.detector import Detection, Forward
from faceturn.faces.window import Window, slope

MESH_SIZE = 192
MARGIN = 1.5


@dataclass(frozen=True, eq=False)
class Mesh:
    """478 x 3 points in MediaPipe's order: 468 on the face, then five on each iris.

    They are in the photo's pixels: x right, y down, z away from the camera in the same unit.
    `confidence` runs from 0 to 1.
    """

    points: NDArray[np.float32]
    confidence: float


def read_mesh(network: Forward, pixels: Pixels, window: Window) -> Mesh:
    points, logit = network(window.cut(pixels, MESH_SIZE)[None])
    return Mesh(window.to_photo(points[0], MESH_SIZE), float(expit(logit[0, 0])))


class Mesher:
    def __init__(self, network: Forward) -> None:
        self._network = network

    def __call__(self, pixels: Pixels, detection: Detection) -> Mesh | None:
        points = detection.points
        window = detection.window(MARGIN, slope(points[:2].mean(0), points[3]) - 90)
        for attempt in range(4):
            mesh = read_mesh(self._network, pixels, window)
            used = window
            window = Window.around(
                mesh.points, MARGIN, slope(mesh.points[10], mesh.points[152]) - 90
            )
            if attempt and mesh.confidence > 0.5 and _close(used, window):
                return mesh
        return None


def _close(first: Window, second: Window) -> bool:
    shift = np.hypot(first.x - second.x, first.y - second.y) / second.side
    turn = abs((first.roll - second.roll + 180) % 360 - 180)
    return bool(shift < 0.06 and abs(first.side / second.side - 1) < 0.12 and turn < 10)
