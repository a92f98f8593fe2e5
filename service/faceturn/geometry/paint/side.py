"""The tile of the head's side: what a turn brings into view, and room for a new outline.

The tile is mirrored if need be, so that the new side is always at its left.
"""

from functools import cache

import cv2
import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import MESH_POINTS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.paint.stretch import COLLAR_CM, HeadMaps
from faceturn.geometry.paint.tile import Placement, Tile, border_fade
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.guide import Guide
from faceturn.geometry.warp.proxy import Proxy

SHAPE, DENSITY = (192, 176), 7.3
OPENING_DEGREES = (18.0, 28.0)  # the turns between which the tile fades in: a real ear beats paint
OUTLINE_CM = 2.6  # how far past the proxy the hole reaches in a wide turn


def side_tile(proxy: Proxy, guide: Guide, target: Target) -> Tile | None:
    """None in a turn so small that the warp has all of it."""
    source = proxy.head.pose
    if (turn := source.turn_to(target.pose)) <= OPENING_DEGREES[0]:
        return None
    placement = _placement(target.pose, target.pose.yaw - source.yaw)
    maps = HeadMaps.draw(proxy, guide, target.pose, placement, _outside_features())
    # Faded paint past the outline would be a ghost, so there the hole grows in place of fading in.
    beyond = _grown(maps.lacking, OUTLINE_CM * DENSITY * float(ramp(turn, OPENING_DEGREES[0], 42)))
    fade = border_fade(SHAPE) * ramp(maps.below, *COLLAR_CM) * ramp(turn, *OPENING_DEGREES)
    hole = cv2.GaussianBlur(np.maximum(maps.lacking, beyond * (1 - maps.on_head)), (9, 9), 2)
    relit = cv2.blur(ramp(maps.rigidity, 0, 0.4), (7, 7)) * maps.solid * ramp(turn, 0, 35)
    return Tile(placement, maps.stacked(hole * fade, relit * fade), np.ones(SHAPE, np.float32))


def _grown(mask: Floats, reach: float) -> Floats:
    """By a box, which a blur rounds. Grown by whole pixels, a morph's outline would jump."""
    for axis, radius in enumerate((0.75 * reach, reach)):
        lines = (np.ones(2 * int(radius) + more) for more in (1, 3))
        inner, outer = (cv2.dilate(mask, np.expand_dims(line, 1 - axis)) for line in lines)
        mask = cv2.addWeighted(inner, 1 - radius % 1, outer, radius % 1, 0)
    return mask


def _placement(pose: Pose, swing: float) -> Placement:
    """Around the skull, and further toward the new side the wider the turn."""
    aside = -2.0 * np.sign(swing) * ramp(abs(swing), 0, 30)
    centre = Pose(roll=pose.roll).matrix()[:2, :2] @ [aside, -3.6]
    return Placement(centre, pose.roll, DENSITY, SHAPE, mirrored=swing < 0)


@cache
def _outside_features() -> Floats:
    """V: 0 on the front of the face. Even stretched, it is more the person's than paint is."""
    mean = head_model().mean
    features = ramp(mean[:, 2], -3.2, -4.9) * ramp(mean[:, 1], 8, 6)
    return 1 - features * (np.arange(len(mean)) < MESH_POINTS)
