"""The tile of the whole crop, for a frontal view: the middle of a profile, and all of the outline.

The tile is mirrored if need be, so that the head always turns toward its right.
"""

import cv2
import numpy as np

from faceturn.arrays import Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.paint.stretch import COLLAR_CM, HeadMaps
from faceturn.geometry.paint.tile import MAPS, Placement, Tile, border_fade
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.guide import CANVAS, Guide, Rig
from faceturn.geometry.warp.proxy import GRID, Proxy
from faceturn.geometry.warp.surface import MIRRORED, SEEN
from faceturn.geometry.warp.surround import is_squared

SHAPE = (CANVAS, CANVAS)
FRONT_MAPS = MAPS + 2  # the guide's MIRRORED and SEEN come last
# The turns between which the tile fades in, and between which outline and neck become a hole.
OPENING_DEGREES, WIDE_DEGREES = (10.0, 20.0), (20.0, 36.0)
WHOLE_DEGREES = (55.0, 72.0)  # and the whole head: what a profile shows of a face is too little
SHOULDER_DROP_CM = 4.0
OUTLINE_PIXELS, RIM_PIXELS = 12, 7  # how far that hole reaches past the person, and into the head


def whole_tile(head: Head, pose: Pose) -> Placement:
    """For a head in pixels of its crop at GRID."""
    centre, density = (GRID / 2 - head.origin) / head.scale, head.scale * CANVAS / GRID
    return Placement(centre, 0.0, density, SHAPE, mirrored=pose.yaw < head.pose.yaw)


def front_tile(proxy: Proxy, guide: Guide, target: Target) -> Tile | None:
    """None in a turn so small that the warp has all of it."""
    head = proxy.head
    if (turn := head.pose.turn_to(target.pose)) <= OPENING_DEGREES[0]:
        return None
    placement = whole_tile(head, target.pose)
    maps = HeadMaps.draw(proxy, guide, target.pose, placement, paintable=1.0)
    skull = maps.on_head * ramp(maps.rigidity, 0.6, 0.9)
    was = placement.cut(proxy.person, head)
    around = cv2.dilate(np.maximum(ramp(maps.person, 0.1, 0.3), was), _square(OUTLINE_PIXELS))
    outline = around * (1 - cv2.erode(skull, _square(RIM_PIXELS))) * ramp(turn, *WIDE_DEGREES)
    fade = ramp(turn, *OPENING_DEGREES)
    if not is_squared(proxy, target):
        drop = SHOULDER_DROP_CM * ramp(np.abs(maps.aside), 6, 14)
        fade = fade * border_fade(SHAPE) * ramp(maps.below - drop, *COLLAR_CM)
    lacking = np.maximum(maps.lacking, maps.on_head * ramp(turn, *WHOLE_DEGREES))
    hole = cv2.GaussianBlur(np.maximum(lacking, outline), (9, 9), 2) * fade
    relit = cv2.blur(maps.solid, (7, 7)) * maps.solid * ramp(turn, 0, 35) * fade
    layers = (placement.cut(guide.canvas[n], head.scaled(CANVAS / GRID)) for n in (MIRRORED, SEEN))
    return Tile(placement, maps.stacked(hole, relit, *layers), np.ones(SHAPE, np.float32))


def head_layers(rig: Rig, guide: Guide, tile: Tile) -> tuple[Pixels, Pixels]:
    """The tile of the head as its own side shows it, and as the other side does."""
    own, twin, *_ = (
        tile.placement.cut(each, rig.proxy.head) for each in guide.layers(rig.source)[:2]
    )
    return own, twin


def _square(radius: int) -> Pixels:
    return np.ones((2 * radius + 1,) * 2, np.uint8)
