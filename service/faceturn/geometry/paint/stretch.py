"""How well a source shows each part of a turned head, drawn into a tile."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.head.model import FLIP, SKULL_RADII_CM, head_model, smooth_normals
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.paint.tile import Placement, noise_at
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.guide import CANVAS, Guide
from faceturn.geometry.warp.outline import sample
from faceturn.geometry.warp.proxy import GRID, Proxy
from faceturn.geometry.warp.raster import rasterise
from faceturn.geometry.warp.sheet import PIXELS
from faceturn.geometry.warp.surface import COVER
from faceturn.geometry.warp.surround import BODY_FLOW

PERSON = 6  # 1 on the proxy, and a half on the rest of the person
STRETCH = 7  # 1 less the source's resolution over the result's

HEAD_CM = np.array([24.0, 32.0, 24.0])  # the box that PLACE spans
EDGE_ON = 0.15  # what is seen edge on still shows this much, as heads are not smooth
# The source's resolution over the result's at which a hole starts, and at which it is whole.
SKIN_RESOLUTION, HAIR_RESOLUTION = (0.58, 0.4), (0.52, 0.34)
HAIR_DEGREES = (30.0, 50.0)  # the turns between which a hole fades in on the scalp
HANGING_CM = (1.2, 2.2)  # of hair or cloth, which then hides the ear and the neck
COLLAR_CM = (10.0, 7.5)  # below the joint


@dataclass(frozen=True)
class HeadMaps:
    """Each is a tile's rows x columns."""

    lacking: Floats  # 1 where the source is too stretched to serve
    stretch: Floats
    place: Floats  # x, y and z
    rigidity: Floats
    on_head: Floats
    person: Floats
    noise: Floats
    aside: Floats  # cm from the joint
    below: Floats

    @classmethod
    def draw(
        cls, proxy: Proxy, guide: Guide, pose: Pose, placement: Placement, paintable: Floats | float
    ) -> "HeadMaps":
        """`paintable` is 0 for each vertex that keeps the source's pixels, however stretched."""
        head, model, (rows, columns) = proxy.head, head_model(), placement.shape
        side, resolution = -1 if placement.mirrored else 1, _resolution(head.pose, pose)
        # Stretched hair still looks like hair, and an ear does not.
        hanging = ramp(proxy.hair, *HANGING_CM) * ramp(model.mean[:, 2], -4.0, -2.0)
        scalp = np.maximum(model.hair * ramp(model.mean[:, 1], -6.0, -8.5), hanging)
        skin, hair = (ramp(resolution, *each) for each in (SKIN_RESOLUTION, HAIR_RESOLUTION))
        hair *= ramp(head.pose.turn_to(pose), *HAIR_DEGREES)
        lacking = (skin + scalp * (hair - skin)) * paintable
        place = model.mean * (side, 1, 1) / HEAD_CM + 0.5
        values = np.column_stack([lacking, 1 - resolution, place, model.rigidity])
        vertices = placement.points(guide.surface.vertices[: len(values)], head)
        drawn, depth = rasterise(vertices, model.triangles[:, ::side], values, max(rows, columns))
        drawn = np.ascontiguousarray(drawn[:, :rows, :columns])
        on_head = np.isfinite(depth[:rows, :columns]).astype(np.float32)

        lacking, stretch, x, y, z, rigidity = drawn
        down, across = np.indices(placement.shape, np.float32)
        # On the head, noise goes by the angle around it; beside it, by the tile.
        around = np.arctan2(x - 0.5, 0.5 - z) * np.float32(SKULL_RADII_CM[0] * placement.density)
        level = y * np.float32(HEAD_CM[1] * placement.density)
        noise = noise_at(np.where(on_head, around, across), np.where(on_head, level, down))
        body = sample(proxy.person, PIXELS + GRID * cv2.merge(list(guide.surround[BODY_FLOW])))
        body = placement.cut(body, head)
        # Where the proxy has given way to the sheet, the person may end sooner than it does.
        solid = np.maximum(placement.cut(guide.flows[COVER], head.scaled(CANVAS / GRID)), body)
        person = np.maximum(on_head * ramp(solid, 0.3, 0.7), body / 2)
        joint = placement.points(np.append(head.origin, 0)[None], head)[0]
        aside, below = (np.stack([across, down]) - joint[:2, None, None]) / placement.density
        return cls(lacking, stretch, drawn[2:5], rigidity, on_head, person, noise, aside, below)

    @property
    def solid(self) -> Floats:
        """1 where the proxy is, and the person is too."""
        return ramp(self.person, 0.5, 1)

    def stacked(self, hole: Floats, relit: Floats, *more: Floats) -> Floats:
        """As `Tile.maps`."""
        maps = [hole, relit, self.noise, *self.place, self.person, self.stretch, *more]
        return np.stack(maps, dtype=np.float32).clip(0, 1)


def _resolution(source: Pose, target: Pose) -> Floats:
    """V: the source's resolution over the result's, at most 1, from whichever side shows more."""
    normals = smooth_normals()
    own, twin, now = (
        -(each @ pose.matrix()[2])
        for each, pose in ((normals, source), (normals * FLIP, source), (normals, target))
    )
    # The mirrored layer serves only a side that was turned well away.
    shown = own + np.maximum(twin - own, 0) * ramp(abs(source.yaw), 10, 30)
    wanted = np.maximum(now - np.minimum(shown, 0), 0)
    return np.minimum((np.maximum(shown, 0) + EDGE_ON) / (wanted + EDGE_ON), 1)
