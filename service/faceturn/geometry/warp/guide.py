"""The guide: everything that geometry knows about the picture to be drawn."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.parts import INNER_LIPS
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.mouth import Mouth
from faceturn.geometry.warp.proxy import GRID, Proxy, fit_proxy
from faceturn.geometry.warp.surface import (
    COVER,
    FLOW,
    SURFACE_CHANNELS,
    Surface,
    pose_surface,
    unknown_mouth,
)
from faceturn.geometry.warp.surround import BODY, SURROUND_CHANNELS, Scene, surround

CANVAS = 2 * GRID  # the side at which generators read the surface, and paint
MAP_CHANNELS = SURFACE_CHANNELS + SURROUND_CHANNELS
_PLACES = np.indices((GRID, GRID), np.float32)[::-1]


@dataclass(frozen=True)
class Guide:
    """Four layers of the source, front to back: head, mirrored head, body, background plate."""

    surface: Surface
    canvas: Floats  # the surface drawn at CANVAS
    surround: Floats  # see geometry.surround
    mouth: Mouth

    @cached_property
    def maps(self) -> Floats:
        """MAP_CHANNELS x GRID x GRID: the surface's channels, then the surround's."""
        halved = [cv2.resize(channel, (GRID, GRID)) for channel in self.canvas]
        return np.stack([*halved, *self.surround])

    def layers(self, small: Pixels) -> Pixels:
        """4 x GRID x GRID x RGB: the source, given at GRID, as each layer carries it."""
        flows = np.concatenate([self.maps[:COVER], self.surround[:BODY]]).reshape(-1, 2, GRID, GRID)
        across, down = (flows * GRID + _PLACES).swapaxes(0, 1).reshape(2, -1, GRID)
        layers = cv2.remap(small, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return layers.reshape(-1, GRID, GRID, 3)


@dataclass(frozen=True)
class Rig:
    """One source, made ready to take any pose."""

    proxy: Proxy
    scene: Scene

    @classmethod
    def fit(cls, head: Head, matte: Floats) -> "Rig":
        """From a head in the pixels of its crop's person matte."""
        proxy = fit_proxy(head.scaled(GRID / len(matte)), matte)
        return cls(proxy, Scene.around(proxy))

    def guide(self, target: Target) -> Guide:
        posed = self.proxy.posed(target)
        surface = pose_surface(self.proxy, target, posed)
        canvas = surface.draw(CANVAS)
        across, down, cover = np.ascontiguousarray(canvas[[*range(FLOW.stop), COVER], ::2, ::2])
        # cv2.magnitude rounds by where its arrays lie in memory, so results would vary.
        moved = np.hypot(across, down) * cover * GRID
        # What the face has left changes too, and may lie far from where it is now.
        vacated = cv2.erode(self.proxy.face_cover * (cover < 0.05), np.ones((2, 2)))
        moved = np.maximum(moved, vacated * min(moved.max(), 3))
        around = surround(self.proxy, self.scene, target, posed, moved)
        unknown = unknown_mouth(self.proxy.head.face, target.face)
        return Guide(surface, canvas, around, Mouth(posed[INNER_LIPS] / GRID, target.face, unknown))
