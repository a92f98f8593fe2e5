"""The guide: everything that geometry knows about the picture to be drawn."""

from dataclasses import dataclass
from functools import cached_property
from operator import call

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.matting import Matting, Separated
from faceturn.geometry.warp.proxy import GRID, Proxy, fit_proxy
from faceturn.geometry.warp.surface import (
    COVER,
    FLOW,
    SURFACE_CHANNELS,
    Surface,
    pose_surface,
)
from faceturn.geometry.warp.surround import (
    BODY_FLOW,
    SURROUND_CHANNELS,
    Scene,
    drop_front,
    is_side_on,
    is_squared,
    square_up,
    surround,
)
from faceturn.scheduling.each import Each

CANVAS = 2 * GRID  # the side at which generators read the surface, and paint
LOWEST_UNCOVERED_CM = 13.0  # below the joint
MAP_CHANNELS = SURFACE_CHANNELS + SURROUND_CHANNELS
_PLACES = np.indices((GRID, GRID), np.float32)[::-1]


@dataclass(frozen=True)
class Guide:
    """Four layers of the source, front to back: head, mirrored head, body, background plate."""

    surface: Surface
    flows: Floats  # the surface as a blend reads it, at CANVAS
    surround: Floats  # see geometry.surround

    @cached_property
    def canvas(self) -> Floats:
        """All of the surface's channels, at CANVAS."""
        return self.surface.draw(CANVAS, SURFACE_CHANNELS)

    @cached_property
    def maps(self) -> Floats:
        """MAP_CHANNELS x GRID x GRID: the surface's channels, then the surround's."""
        halved = [cv2.resize(channel, (GRID, GRID)) for channel in self.canvas]
        return np.stack([*halved, *self.surround])

    def layers(self, source: Separated) -> Pixels:
        """4 x GRID x GRID x RGB: the source as each layer carries it."""
        small, plate = (
            cv2.resize(each, (GRID, GRID), interpolation=cv2.INTER_AREA)
            for each in (source.picture, source.plate)
        )
        flows = np.concatenate([self.maps[:COVER], self.surround[BODY_FLOW]]).reshape(
            -1, 2, GRID, GRID
        )
        across, down = (flows * GRID + _PLACES).swapaxes(0, 1).reshape(2, -1, GRID)
        layers = cv2.remap(small, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.vstack([layers, plate]).reshape(-1, GRID, GRID, 3)


@dataclass(frozen=True)
class Rig:
    """One source, made ready to take any pose."""

    proxy: Proxy
    scene: Scene
    matting: Matting
    picture: Pixels  # the crop at CANVAS

    @classmethod
    def fit(
        cls,
        head: Head,
        picture: Pixels,
        matte: Floats,
        beside: Floats | None = None,
        each: Each = map,
    ) -> "Rig":
        """From a head in the pixels of its crop at CANVAS, and that crop's person matte.

        `beside` marks other heads, which this one passes behind.
        """
        proxy = fit_proxy(head.scaled(GRID / len(matte)), matte)
        lowest = CANVAS if is_side_on(head) else head.origin[1] + LOWEST_UNCOVERED_CM * head.scale
        matting, scene = each(
            call,
            [
                lambda: Matting.fit(picture, proxy.person, lowest),
                lambda: Scene.around(proxy, beside),
            ],
        )
        return cls(proxy, scene, matting, picture)

    @cached_property
    def source(self) -> Separated:
        return self.matting.separate(self.picture)

    def guide(self, target: Target) -> Guide:
        squared = is_squared(self.proxy, target)
        posed = self.proxy.posed(target, squared)
        sway = self.scene.sheet.sway(self.proxy, target, posed)
        surface = pose_surface(self.proxy, target, posed, sway)
        flows = surface.draw(CANVAS)
        across, down, cover = (flows[k, ::2, ::2] for k in (*range(FLOW.stop), COVER))
        # cv2.magnitude rounds by where its arrays lie in memory, so results would vary.
        moved = np.hypot(across, down) * cover * GRID
        around = surround(self.proxy, self.scene, sway, moved, self.proxy.slight(target))
        if squared:
            around = square_up(around, self.proxy)
        elif is_side_on(self.proxy.head):
            drop_front(around, self.proxy, target.pose.yaw)
        return Guide(surface, flows, around)
