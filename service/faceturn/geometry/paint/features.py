"""The tiles of the mouth and of the eyes: openings that the source had shut, or had open."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from faceturn.arrays import Floats, Indices, Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import JOINT, head_model
from faceturn.geometry.head.parts import EYES, INNER_LIPS, IRIS_RADIUS_CM, MESH_POINTS
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.paint.compose import lay_flow
from faceturn.geometry.paint.teeth import Teeth
from faceturn.geometry.paint.tile import Placement, Tile, border_fade, noise_at
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.raster import rasterise

SHAPE, DENSITY = (96, 128), 12.0
DARK, LIFT = 6, 7
"""1 on the irises and in the throat; and how far the expression raises the skin, about a half."""

FEATURE_CM = 12.0  # the box that PLACE spans
SOFT_EDGE_CM = 0.14
TEETH_CM = 0.8  # the most of the upper teeth that shows in an open mouth
GAPING = (0.18, 0.38)  # its height over its width: a grin, and an open jaw
KEPT_GAP = (0.88, 0.68)  # the source's gap over the target's: still stretched to fit, and painted
SHUT_GAP_CM = (0.26, 0.06)  # the mesh leaves a little of a gap that is shut
HIDDEN_DEGREES = (52.0, 40.0)  # the yaws between which the far eye comes into view


@dataclass(frozen=True)
class Feature:
    """Lengths are centimetres."""

    openings: Indices  # N x upper and lower edge x points
    above: float  # of the tile's centre, over the openings' corners
    margin: float  # of the hole around an opening
    closing_margin: float  # the same, once it has shut and unfolded; 0 to leave that to the warp

    def gaps(self, face: Floats) -> Floats:
        """N: each opening's height."""
        upper, lower = face[self.openings[..., 3:-3], 1].swapaxes(0, 1)
        return np.maximum((lower - upper).mean(1), 0)

    def shutting(self, gaps: Floats) -> Floats:
        return ramp(gaps, *SHUT_GAP_CM) * bool(self.closing_margin)

    def changes(self, source: Floats, target: Floats) -> tuple[Floats, Floats]:
        """N and N, 0 to 1: how far each opening has outgrown the source's, and how far it shut."""
        was, now = self.gaps(source), self.gaps(target)
        opened = ramp((was + 0.04) / (now + 0.04), *KEPT_GAP) * ramp(now - was, 0.03, 0.12)
        return opened, self.shutting(now) * ramp(was - now, 0.1, 0.3)


MOUTH = Feature(INNER_LIPS[None], above=0.3, margin=0.2, closing_margin=0.4)
# Few photos show shut eyes, so their own lids and lashes are better than painted ones.
EYE_PAIR = Feature(EYES, above=0.0, margin=0.24, closing_margin=0.0)


def feature_tile(
    feature: Feature,
    head: Head,
    target: Target,
    shut: Floats | None = None,
    teeth: Teeth | None = None,
) -> Tile | None:
    """None where the expression leaves the feature as it is.

    Training says how far it `shut`, and which `teeth` stay.
    """
    moved = target.face - head.face
    opened, closed = feature.changes(head.face, target.face)
    opacities = np.maximum(opened, closed) if shut is None else np.ones_like(shut)
    relit = _relit(feature, head, target)
    if not (opacities.any() or relit):
        return None
    if feature is MOUTH and opened.any():
        teeth = _own_teeth(head, target)
    middle, placement, vertices = _placed(feature, head, target)
    values = np.column_stack([(target.face - middle) / FEATURE_CM + 0.5, 0.5 - moved[:, 1] / 2])
    drawn, depth = rasterise(vertices, _face_triangles(), values, max(SHAPE))
    x, y, z, lift = drawn[:, : SHAPE[0]]
    on_face = np.isfinite(depth[: SHAPE[0]]).astype(np.float32)

    hole, dark, opacity = np.zeros((3, *SHAPE), np.float32)
    for edges, share, shutting in zip(
        feature.openings, opacities, closed if shut is None else shut, strict=True
    ):
        corners = target.face[edges[0, [0, -1]]].mean(0)
        margin = feature.margin + shutting * (feature.closing_margin - feature.margin)
        distance = _distance(vertices[np.concatenate([edges[0], edges[1, ::-1]])])
        own = ramp(distance, margin + SOFT_EDGE_CM, margin - SOFT_EDGE_CM / 2)
        if feature is EYE_PAIR:
            own *= ramp(target.pose.yaw * np.sign(corners[0]), *HIDDEN_DEGREES)
            across, down = (corners - middle)[:2] + target.gaze
            apart = np.hypot((x - 0.5) * FEATURE_CM - across, (y - 0.5) * FEATURE_CM - down)
            dark += own * ramp(apart, IRIS_RADIUS_CM + 0.1, IRIS_RADIUS_CM - 0.1)
        else:
            dark += _throat(target, head, placement)
            own *= teeth.below(vertices[edges], SHAPE, DENSITY) if teeth else 1
        hole += own * (share > 0)
        opacity += share * (own > 0)
    fade = border_fade(SHAPE)
    skin = ramp(cv2.blur(on_face, (15, 15)), 0.55, 1) * cv2.blur(fade, (21, 21)) * fade
    noise = noise_at(*(np.float32(FEATURE_CM * DENSITY) * each for each in (x, y)))
    maps = np.stack(
        [hole * on_face * fade, relit * skin, noise, x, y, z, dark, lift], dtype=np.float32
    )
    return Tile(placement, maps.clip(0, 1), opacity.clip(0, 1))


def keep_teeth(warp: Pixels, head: Head, target: Target) -> None:
    """In place: undo the warp's stretch of the upper teeth. `head` is the source's, in `warp`."""
    teeth = _own_teeth(head, target)
    if abs(teeth.warped - teeth.share) > 0.005:
        _, placement, vertices = _placed(MOUTH, head, target)
        lay_flow(warp, head, placement, teeth.flow(vertices[INNER_LIPS], SHAPE))


def _own_teeth(head: Head, target: Target) -> Teeth:
    return Teeth.of(MOUTH.gaps(head.face).item(), MOUTH.gaps(target.face).item())


def _placed(feature: Feature, head: Head, target: Target) -> tuple[Floats, Placement, Floats]:
    """A tile's middle on the face, its placement, and the face in its pixels."""
    middle = target.face[feature.openings[:, 0][:, [0, -1]]].mean((0, 1)) - (0, feature.above, 0)
    centre = (target.pose.matrix() @ (middle - JOINT))[:2] + target.shift
    placement = Placement(centre, target.pose.roll, DENSITY, SHAPE)
    return middle, placement, placement.points(target.applied(head).project(target.face), head)


def _relit(feature: Feature, head: Head, target: Target) -> float:
    """Folds come and go with a smile, which widens the mouth."""
    if feature is not MOUTH:
        return 0.0
    was, now = (np.ptp(face[INNER_LIPS[0, [0, -1]], 0]) for face in (head.face, target.face))
    return float(ramp(abs(now - was), 0.2, 0.8))


def mouth_shape(face: Floats) -> float:
    """The opening's height over its width, in any frame."""
    upper, lower = face[INNER_LIPS]
    return float(np.linalg.norm(lower[5] - upper[5]) / np.linalg.norm(upper[-1] - upper[0]))


def _throat(target: Target, head: Head, placement: Placement) -> Floats:
    upper, lower = target.face[INNER_LIPS]
    gaping = float(ramp(mouth_shape(target.face), *GAPING))
    upper[:, 1] += np.minimum(TEETH_CM, (lower - upper)[:, 1] * 0.4)
    outline = placement.points(target.applied(head).project(np.vstack([upper, lower[::-1]])), head)
    return ramp(_distance(outline), 0.2, 0) * gaping


def _distance(outline: Floats) -> Floats:
    """Centimetres from each of the tile's pixels to a polygon, which may have no height."""
    outside = np.ones(SHAPE, np.uint8)
    corners = [np.round((outline[:, :2] - 0.5) * 16).astype(np.int32)]
    cv2.fillPoly(outside, corners, 0, shift=4)
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return cv2.blur(distance, (3, 3)) / DENSITY


@cache
def _face_triangles() -> Indices:
    triangles = head_model().triangles
    return triangles[(triangles < MESH_POINTS).all(1)]
