"""A dense 3D mesh for a detected face, from frontal to full profile.

MediaPipe's network has the better lips and eyelids, and ours holds on turned heads. Each one's
share of the answer changes smoothly with the turn, so nothing jumps between them.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from faceturn.arrays import Floats, Pixels
from faceturn.faces.detector import Detection, Forward
from faceturn.geometry.ramp import ramp
from faceturn.geometry.window import Window, slope

MESH_SIZE = 192
MARGIN = 1.5
BROW, CHIN, NOSE, LEFT_CHEEK, RIGHT_CHEEK = 10, 152, 4, 234, 454

_PASSES = 4
_LOCKED = 0.5  # the least confidence
_SLACK, _SLACK_DEGREES = 0.015, 1.5  # by which a window may trail its face, of its side
_ALL_WIDE, _ALL_STOCK = 48.0, 28.0  # degrees off axis


@dataclass(frozen=True, eq=False)
class Mesh:
    """478 x 3 points in MediaPipe's order: 468 on the face, then five on each iris.

    They are in the photo's pixels: x right, y down, z away from the camera in the same unit.
    Hidden points are where they are in 3D, not on the outline. `confidence` runs from 0 to 1.
    """

    points: NDArray[np.float32]
    confidence: float
    followed_in: Window | None = None

    @cached_property
    def window(self) -> Window:
        return mesh_window(self.points)

    def scaled(self, factor: float) -> "Mesh":
        return Mesh(self.points * np.float32(factor), self.confidence)


def mesh_window(points: Floats) -> Window:
    """Upright by the face's midline, which unlike the line between the eyes holds in profile."""
    return Window.around(points, MARGIN, slope(points[BROW], points[CHIN]) - 90)


class Mesher:
    def __init__(self, networks: Mapping[str, Forward]) -> None:
        self._stock, self._wide = networks["mesh"], networks["wide_mesh"]

    def __call__(self, pixels: Pixels, detection: Detection) -> Mesh | None:
        return _follow(partial(self._read, pixels), detection)

    def follow(self, pixels: Pixels, last: Mesh) -> Mesh | None:
        """The face that is about where `last` was a frame ago. A slow one takes one pass."""
        for _ in range(_PASSES):
            window = _trailing(last.followed_in, last.window) if last.followed_in else last.window
            last = replace(self._read(pixels, window, last), followed_in=window)
            if last.confidence < _LOCKED:
                break
            if _agree(window, last.window):
                return last
        return None

    def wide_confidence(self, pixels: Pixels, mesh: Mesh) -> float:
        window = mesh_window(mesh.points)
        return _read(self._wide, window.cut(pixels, MESH_SIZE), window).confidence

    def stock(self, pixels: Pixels, detection: Detection) -> Mesh | None:
        return _follow(lambda w, _: _read(self._stock, w.cut(pixels, MESH_SIZE), w), detection)

    def _read(self, pixels: Pixels, window: Window, last: Mesh | None) -> Mesh:
        share, cut = _stock_share(last), window.cut(pixels, MESH_SIZE)
        if share == 0:
            return _read(self._wide, cut, window)
        stock = _read(self._stock, cut, window)
        share *= float(ramp(stock.confidence, 0.2, 0.8))
        return stock if share == 1 else _mixed(_read(self._wide, cut, window), stock, share)


def _follow(read: Callable[[Window, Mesh | None], Mesh], detection: Detection) -> Mesh | None:
    """Read the mesh, cut again around what was read, and repeat until the two agree."""
    eyes, mouth = detection.points[:2].mean(0), detection.points[3]
    window, last = detection.window(MARGIN, slope(eyes, mouth) - 90), None
    for _ in range(_PASSES):
        mesh = read(window, last)
        used, window = window, mesh_window(mesh.points)
        # A mesh can lock on to a neighbour, or in profile on to the ear.
        if math.dist(mesh.points[NOSE, :2], detection.points[2]) > 0.3 * detection.side:
            if last:
                return None
        elif last and mesh.confidence > _LOCKED and _agree(used, window):
            return mesh
        last = mesh
    return None


def _read(network: Forward, cut: Pixels, window: Window) -> Mesh:
    points, logit = network(cut[None])
    return Mesh(window.to_photo(points[0], MESH_SIZE).astype(np.float32), float(expit(logit[0, 0])))


def _stock_share(mesh: Mesh | None) -> float:
    """The first reading is the wide network's: it is the quicker, and any turn may come."""
    if mesh is None:
        return 0.0
    across, down = mesh.points[[RIGHT_CHEEK, CHIN]] - mesh.points[[LEFT_CHEEK, BROW]]
    x, y, z = np.cross(across, down)
    return float(ramp(math.degrees(math.atan2(math.hypot(x, y), z)), _ALL_WIDE, _ALL_STOCK))


def _mixed(wide: Mesh, stock: Mesh, share: float) -> Mesh:
    confidence = wide.confidence + share * (stock.confidence - wide.confidence)
    return Mesh(wide.points + np.float32(share) * (stock.points - wide.points), confidence)


def _trailing(used: Window, wanted: Window) -> Window:
    """A reading varies a little with its window, so a window that chased it would never rest."""

    def behind(lag: float, slack: float = _SLACK * wanted.side) -> float:
        return min(max(lag, -slack), slack)

    return Window(
        wanted.x + behind(used.x - wanted.x),
        wanted.y + behind(used.y - wanted.y),
        wanted.side + behind(used.side - wanted.side),
        wanted.roll + behind(math.remainder(used.roll - wanted.roll, 360), _SLACK_DEGREES),
    )


def _agree(first: Window, second: Window) -> bool:
    shift = math.hypot(first.x - second.x, first.y - second.y) / second.side
    turn = abs((first.roll - second.roll + 180) % 360 - 180)
    return shift < 0.05 and abs(first.side / second.side - 1) < 0.1 and turn < 10
