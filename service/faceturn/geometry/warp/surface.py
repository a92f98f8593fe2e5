"""The head layers of the guide: where each pixel of the turned head lies in the source."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numba import njit

from faceturn.arrays import Floats, Indices, Pixels
from faceturn.geometry.head.expression import lips_parted
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES, INNER_LIPS, IRIS_RADIUS_CM, MESH_POINTS, OPENINGS
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.outline import sample
from faceturn.geometry.warp.proxy import GRID, Proxy
from faceturn.geometry.warp.raster import rasterise, vertex_normals
from faceturn.geometry.warp.sheet import Sway, receding, scalp

SURFACE_CHANNELS = 13
FLOW, MIRROR_FLOW = slice(0, 2), slice(2, 4)
COVER, MIRRORED, UNKNOWN, SEEN, FACING, OPENING, LACKING = range(4, 11)
PLACE = slice(11, 13)
RIM_CM = (2.4, 0.7)  # inside the outline: the flow is the proxy's, and it is the sheet's


@dataclass(frozen=True)
class Surface:
    """The posed shell, with a value of each channel at each vertex.

    FLOW, MIRROR_FLOW  x, y from a pixel to its source, and to its twin's, as shares of the side
    COVER              opacity of the head
    MIRRORED           the share that the twin on the other side should supply
    UNKNOWN            the share that the source cannot supply: the inside of a mouth that was shut
    SEEN               the source's resolution here over the result's, at most 1
    FACING             1 toward the camera, 0 edge on
    OPENING            1 in the mouth, -1 in the eyes
    LACKING            1 where neither side of the source has much to give
    PLACE              x, y on a map of half a head, -1 to 1, the same for everyone
    """

    vertices: Floats  # in GRID pixels
    values: Floats  # and one more: how far `inward` applies
    inward: Floats  # as Proxy.inward

    def draw(self, size: int, channels: int = UNKNOWN + 1) -> Floats:
        """The first channels x size x size. By default, those that a blend reads."""
        values = self.values[:, [*range(channels), -1]]
        drawn, depth = rasterise(self.vertices * (size / GRID), _topology()[1], values, size)
        covered = np.isfinite(depth).view(np.uint8)
        _keep_on_person(drawn, self.inward)
        # The outline is softened, so the flows must run on a little beyond it.
        reach = max(round(size / GRID), 1)
        window = (2 * reach + 1,) * 2
        _run_on(drawn, covered, cv2.dilate(covered, np.ones(window, np.uint8)), reach)
        drawn[COVER] = cv2.GaussianBlur(drawn[COVER], window, 0.5 + 0.1 * size / GRID)
        return drawn[:-1]


@njit(nogil=True, cache=True, fastmath=True)
def _run_on(drawn: Floats, covered: Pixels, grown: Pixels, reach: int) -> None:
    """Where `grown` is not `covered`, the flows and MIRRORED become the mean of those in reach."""
    size = len(covered)
    for y in range(size):
        for x in range(size):
            if grown[y, x] == covered[y, x]:
                continue
            for k in (0, 1, 2, 3, MIRRORED):
                total, count = 0.0, 0
                for i in range(max(y - reach, 0), min(y + reach + 1, size)):
                    for j in range(max(x - reach, 0), min(x + reach + 1, size)):
                        is_covered = covered[np.uint64(i), np.uint64(j)]
                        total += drawn[k, np.uint64(i), np.uint64(j)] * is_covered
                        count += is_covered
                drawn[k, y, x] = total / count


@njit(nogil=True, cache=True, fastmath=True)
def _keep_on_person(drawn: Floats, inward: Floats) -> None:
    """Where the source is stretched, one pixel of its background would become a patch."""
    size, last = drawn.shape[1], len(drawn) - 1
    for y in range(size):
        for x in range(size):
            kept = drawn[last, y, x]
            if not kept:
                continue
            for k in range(0, 4, 2):
                u = min(max(((x + 0.5) / size + drawn[k, y, x]) * GRID - 0.5, 0), GRID - 1.001)
                v = min(max(((y + 0.5) / size + drawn[k + 1, y, x]) * GRID - 0.5, 0), GRID - 1.001)
                left, top, right, bottom = (
                    np.uint32(u),
                    np.uint32(v),
                    np.uint32(u + 1),
                    np.uint32(v + 1),
                )
                for axis in range(2):
                    a, b = inward[top, left, axis], inward[top, right, axis]
                    c, d = inward[bottom, left, axis], inward[bottom, right, axis]
                    if a or b or c or d:
                        upper, lower = a + (b - a) * (u - left), c + (d - c) * (u - left)
                        move = upper + (lower - upper) * (v - top)
                        drawn[k + axis, y, x] += kept * move / GRID


def pose_surface(proxy: Proxy, target: Target, posed: Floats, sway: Sway) -> Surface:
    model, head = head_model(), proxy.head
    copies, _ = _topology()
    facing = np.clip(-vertex_normals(posed, model.triangles)[:, 2], 0, 1)
    turned = proxy.turned(target)
    own = proxy.at_rest[:, :2]
    seen = np.minimum((proxy.seen + 0.02) / (facing + 0.02), 1)
    texture = own + turned * (proxy.texture - own)
    relaxed = own + turned * (_relaxed(proxy, posed, facing, seen) - own)
    seen = 1 + turned * (seen - 1)
    advantage = proxy.seen[model.mirror] - proxy.seen
    mirrored = model.smoothing @ (ramp(seen, 0.62, 0.22) * ramp(advantage, 0.05, 0.3))
    # A profile shows nothing of the far side, though a rough mesh may seem to peep past the nose.
    far = ramp(model.mean[:, 0] * np.sign(head.pose.yaw), 0, 1.2)
    leaving = ramp(head.pose.turn_to(target.pose), 10, 40)
    mirrored = np.maximum(mirrored, far * leaving * ramp(abs(head.pose.yaw), 55, 75))
    on_sheet = _on_sheet(proxy, target, posed, sway)
    relaxed += on_sheet[:, None] * (posed[:, :2] + sample(sway.flow, posed[None])[0] - relaxed)
    mirrored *= 1 - on_sheet
    cover = ramp(model.rigidity, 0, 0.25) * ramp(on_sheet, 1, 0.65)

    values = np.zeros((len(copies), SURFACE_CHANNELS + 1), np.float32)
    values[:, -1] = ramp(on_sheet, 0.7, 0)[copies]
    values[:, FLOW] = relaxed[copies]
    values[:, COVER], values[:, MIRRORED] = cover[copies], mirrored[copies]
    values[:, SEEN], values[:, FACING] = seen[copies], facing[copies]
    values[:, MIRROR_FLOW] = texture[model.mirror[copies]]
    twin_seen = np.minimum((proxy.seen[model.mirror] + 0.02) / (facing + 0.02), 1)
    values[:, LACKING] = ramp(seen + mirrored * (twin_seen - seen), 0.6, 0.1)[copies]
    values[:, PLACE] = _places()[copies]
    eyes = slice(len(posed), len(posed) + EYES.size)
    values[eyes, FLOW] = _eyeballs(proxy, target)
    values[eyes, MIRROR_FLOW] = own[model.mirror[copies[eyes]]]
    values[eyes, OPENING] = -1
    mouth = slice(eyes.stop, None)
    values[mouth, UNKNOWN] = _unknown_mouth(head.face, target.face)
    values[mouth, OPENING] = 1
    values[mouth, LACKING] = np.maximum(values[mouth, LACKING], values[mouth, UNKNOWN])
    values[:, :COVER] = (values[:, :COVER] - np.tile(posed[copies, :2], 2)) / GRID
    return Surface(posed[copies], values, proxy.inward * turned)


def _on_sheet(proxy: Proxy, target: Target, posed: Floats, sway: Sway) -> Floats:
    """V: 1 where the proxy gives way to the sheet, which has the person's real outline."""
    model, head = head_model(), proxy.head
    is_face = np.arange(len(posed)) < MESH_POINTS
    at_rim = ramp(sample(sway.inset, posed[None])[0] / head.scale, *RIM_CM)
    # A cheek that turns away moves in front of the ear and hair, and is an outline of its own.
    away = receding(head.pose, target.pose)
    in_front = is_face * np.maximum(ramp(away, 0, 0.06), ramp(model.mean[:, 2], -4.5, -6.5))
    under_jaw = ramp(model.mean[:, 1], 0.5, 3) * ~is_face
    lower = np.maximum(at_rim * (1 - in_front), under_jaw) * proxy.slight(target)
    upper = at_rim * ramp(scalp(), 0.3, 1) * ramp(head.pose.turn_to(target.pose), 65, 40)
    return np.maximum(lower, upper)


def _unknown_mouth(source: Floats, target: Floats) -> float:
    """0 while the source's teeth can be stretched to fill the mouth, and 1 once they cannot."""
    was, now = (max(np.diff(f[INNER_LIPS[:, 3:8], 1], axis=0).mean(), 0) for f in (source, target))
    return float(ramp((was + 0.04) / (now + 0.04), 0.7, 0.45))


def _eyeballs(proxy: Proxy, target: Target) -> Floats:
    """Where the eyes' edges take their colour: a lid covers the iris and does not squash it."""
    head = proxy.head
    was, now = head.face[EYES], target.face[EYES]
    # The iris moves whole, and the white on either side of it gives way.
    across = now[..., 0] - now[:, :1, [0, -1], 0].mean(2, keepdims=True)
    beside = np.maximum(np.abs(across - target.gaze[0]) - IRIS_RADIUS_CM, 0)
    to_corner = np.minimum(across - across[..., :1], across[..., -1:] - across).clip(0)
    look = (target.gaze - head.gaze) * (to_corner / (to_corner + beside + 1e-3))[..., None]
    slide = (now - was)[..., 1]
    slide -= slide[:, :, [0, -1]].mean(2, keepdims=True)
    points = was.copy()
    points[..., 0] -= look[..., 0]
    top, bottom = was[..., 1].min(1, keepdims=True), was[..., 1].max(1, keepdims=True)
    points[..., 1] = np.clip(was[..., 1] + slide - look[..., 1], top, bottom)
    return head.project(points.reshape(-1, 3))[:, :2]


def _relaxed(proxy: Proxy, posed: Floats, facing: Floats, seen: Floats) -> Floats:
    """Let hair and plain skin slide, so that a wide band shares the stretch of a thin rim.

    What the source shows well holds its place, and so do the ears and the new outline.
    """
    model = head_model()
    firmness = (1 - 0.97 * model.hair) * (0.01 + ramp(seen, 0.35, 0.9)) + 0.6 * model.ear
    firmness += 3 * ramp(facing, 0.25, 0.05) + ramp(model.rigidity, 0.3, 0) + _anchors()
    flow = proxy.texture - posed[:, :2]
    places = posed[:, :2] / proxy.head.scale
    return posed[:, :2] + _settle(flow, firmness, places, np.minimum(facing * 5, 1), *model.edges)


@njit(nogil=True, cache=True)
def _settle(
    flow: Floats, firmness: Floats, places: Floats, shown: Floats, starts: Indices, ends: Indices
) -> Floats:
    """Average each vertex's flow with its neighbours', the near ones most, against its firmness."""
    ties, total = np.empty(len(starts)), firmness.copy()
    for edge, (a, b) in enumerate(zip(starts, ends)):  # noqa: B905
        length = np.hypot(places[a, 0] - places[b, 0], places[a, 1] - places[b, 1])
        ties[edge] = 0.3 / (length + 0.3) ** 2 * min(shown[a], shown[b])
        total[a] += ties[edge]
    settled = np.empty_like(flow)
    for axis in range(2):
        held, now = flow[:, axis] * firmness, flow[:, axis].copy()
        for _ in range(20):
            sums = held.copy()
            for edge in range(len(starts)):
                sums[starts[edge]] += ties[edge] * now[ends[edge]]
            now = sums / total
        settled[:, axis] = now
    return settled


@cache
def _anchors() -> Floats:
    """V: firmness for the middle of the face, where nothing may slide, and for the hairline."""
    mean = head_model().mean
    firmness = 30 * ramp(mean[:, 2], -5.0, -6.5) + 2 * ramp(mean[:, 1], -2.0, -4.5)
    return firmness * (np.arange(len(mean)) < MESH_POINTS)


@cache
def _places() -> Floats:
    """V x 2: angles around and up the head, with the mouth open and the face magnified."""
    model = head_model()
    opened = lips_parted(1.3)
    x, y, z = (model.mean + np.vstack([opened, model.spread @ opened])).T
    around = np.sqrt(np.arctan2(np.abs(x), -z) / np.pi + 0.1)
    up = np.arcsinh(2 * np.arctan2(y, np.hypot(x, z)))
    places = np.column_stack([around, up])
    return (places - places.min(0)) / np.ptp(places, axis=0) * 2 - 1


@cache
def _topology() -> tuple[Indices, Indices]:
    """The model's vertices with a copy of each opening's edge, and triangles that use the copies.

    Eyeballs and teeth do not move with the lids and lips in front of them.
    """
    model = head_model()
    copies, triangles = np.arange(len(model.mean)), model.triangles.copy()
    for number, edges in enumerate(OPENINGS, 1):
        copy_of = np.zeros(len(model.mean), int)
        copy_of[edges.ravel()] = len(copies) + np.arange(edges.size)
        inside = model.opening == number
        triangles[inside] = copy_of[triangles[inside]]
        copies = np.concatenate([copies, edges.ravel()])
    return copies, triangles
