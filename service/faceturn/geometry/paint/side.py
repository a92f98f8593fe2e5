"""The tile of the head: what a turn brings into view, and the room around it for a new outline.

The tile is mirrored if need be, so that the new side is always at its left.
"""

from functools import cache

import cv2
import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.head.model import FLIP, SKULL_RADII_CM, head_model, smooth_normals
from faceturn.geometry.head.parts import MESH_POINTS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.paint.tile import Placement, Tile, border_fade, noise_at
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.guide import Guide
from faceturn.geometry.warp.outline import sample
from faceturn.geometry.warp.proxy import GRID, Proxy
from faceturn.geometry.warp.raster import rasterise
from faceturn.geometry.warp.sheet import PIXELS
from faceturn.geometry.warp.surround import BODY_FLOW

SHAPE, DENSITY = (192, 160), 7.3
PERSON = 6  # 1 on the proxy, and a half on the rest of the person
STRETCH = 7  # 1 less the source's resolution over the result's

HEAD_CM = np.array([24.0, 32.0, 24.0])  # the box that PLACE spans
EDGE_ON = 0.15  # what is seen edge on still shows this much, as heads are not smooth
# The source's resolution over the result's at which a hole starts, and at which it is whole.
SKIN_RESOLUTION, HAIR_RESOLUTION = (0.72, 0.52), (0.52, 0.34)
RELIT_STRETCH = (0.03, 0.3)  # what the source saw as squarely keeps its light
OPENING_DEGREES = (8.0, 19.0)  # the turns between which the hole fades in
OUTLINE_CM = 2.6  # how far past the proxy the hole reaches in a wide turn
COLLAR_CM = (10.0, 7.5)  # below the joint


def side_tile(proxy: Proxy, guide: Guide, target: Target) -> Tile | None:
    """None in a turn so small that the warp has all of it."""
    head, model = proxy.head, head_model()
    turn, swing = head.pose.turn_to(target.pose), target.pose.yaw - head.pose.yaw
    if turn <= OPENING_DEGREES[0]:
        return None
    placement, side = _placement(target.pose, swing), -1 if swing < 0 else 1
    resolution = _resolution(head.pose, target.pose)
    hair = _hair(proxy)
    hole = (1 - hair) * ramp(resolution, *SKIN_RESOLUTION) + hair * ramp(
        resolution, *HAIR_RESOLUTION
    )
    place = model.mean * (side, 1, 1) / HEAD_CM + 0.5
    values = np.column_stack([hole * _outside_features(), 1 - resolution, place, model.rigidity])
    vertices = placement.points(proxy.posed(target), head)
    drawn, depth = rasterise(vertices, model.triangles[:, ::side], values, max(SHAPE))
    hole, stretch, x, y, z, rigidity = np.ascontiguousarray(drawn[..., : SHAPE[1]])
    on_head = np.isfinite(depth[:, : SHAPE[1]]).astype(np.float32)

    reach = 1 + round(OUTLINE_CM * DENSITY * float(ramp(turn, 0, 45)))
    # A square is separable, and the blur rounds it.
    beyond = cv2.dilate(hole, np.ones((reach * 3 // 2 | 1, 2 * reach + 1))) * (1 - on_head)
    down, across = np.indices(SHAPE, np.float32)
    joint = placement.points(np.append(head.origin, 0)[None], head)[0]
    fade = border_fade(SHAPE) * ramp((down - joint[1]) / DENSITY, *COLLAR_CM)
    fade *= ramp(turn, *OPENING_DEGREES)
    hole = cv2.GaussianBlur(np.maximum(hole, beyond), (9, 9), 2) * fade
    relit = cv2.blur(ramp(rigidity, 0, 0.4), (7, 7)) * on_head * fade * ramp(turn, 0, 35)
    relit *= ramp(stretch, *RELIT_STRETCH)
    # On the head, noise goes by the angle around it; beside it, by the tile.
    around = np.arctan2(x - 0.5, 0.5 - z) * np.float32(SKULL_RADII_CM[0] * DENSITY)
    level = y * np.float32(HEAD_CM[1] * DENSITY)
    noise = noise_at(np.where(on_head, around, across), np.where(on_head, level, down))
    person = np.maximum(
        on_head,
        placement.cut(
            sample(proxy.person, PIXELS + GRID * cv2.merge(list(guide.surround[BODY_FLOW]))), head
        )
        / 2,
    )
    maps = np.stack([hole, relit, noise, x, y, z, person, stretch], dtype=np.float32)
    return Tile(placement, maps.clip(0, 1), np.ones(SHAPE, np.float32))


def _placement(pose: Pose, swing: float) -> Placement:
    """Around the skull, and further toward the new side the wider the turn."""
    aside = -3.0 * np.sign(swing) * ramp(abs(swing), 0, 30)
    centre = Pose(roll=pose.roll).matrix()[:2, :2] @ [aside, -3.6]
    return Placement(centre, pose.roll, DENSITY, SHAPE, mirrored=swing < 0)


def _resolution(source: Pose, target: Pose) -> Floats:
    """V: the source's resolution over the result's, at most 1, from whichever side shows more."""
    normals = smooth_normals()
    own, twin, now = (
        -(each @ pose.matrix()[2])
        for each, pose in ((normals, source), (normals * FLIP, source), (normals, target))
    )
    # The mirrored layer serves only a side that was turned well away.
    shown = own + np.maximum(twin - own, 0) * ramp(abs(source.yaw), 10, 30)
    return np.minimum(
        (np.maximum(shown, 0) + EDGE_ON) / (np.maximum(now - np.minimum(shown, 0), 0) + EDGE_ON), 1
    )


def _hair(proxy: Proxy) -> Floats:
    """V: 1 on the scalp. Stretched hair still looks like hair, and an ear does not."""
    model = head_model()
    return model.hair * ramp(model.mean[:, 1], -4.5, -7.5)


@cache
def _outside_features() -> Floats:
    """V: 0 on the eyes, nose and lips. Even stretched, they are more the person's than paint is."""
    mean = head_model().mean
    features = ramp(mean[:, 2], -4.6, -6.2) * ramp(mean[:, 1], 6.5, 5)
    return 1 - features * (np.arange(len(mean)) < MESH_POINTS)
