"""The person as one elastic sheet behind the proxy: the real outline, loose hair, a hat, the torso.

The sheet is pinned to the proxy's rim. Above the ears it goes on from there as a rigid card, and
toward the shoulders its motion dies away.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from faceturn.arrays import Floats, Indices
from faceturn.geometry.head.model import head_model, smooth_normals
from faceturn.geometry.head.parts import HAIRLINE, JAW
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.outline import sample
from faceturn.geometry.warp.proxy import GRID, Proxy
from faceturn.geometry.warp.raster import rasterise, vertex_normals

NODES = 49  # along each side
PIXELS = np.stack(np.meshgrid(*[np.arange(GRID, dtype=np.float32) + 0.5] * 2), axis=-1)
# Centimetres.
PIN_SOFTNESS = 0.7
SLACK = 3.5  # from the rim, over which what hangs or stands beside the head stops following it
SHOULDERS = (11.0, 0.0)  # below the joint: loose hair is still, and it follows wholly
CHEST = (10.8, 8.5)  # below the joint: nothing moves, and the neck may
HELD_AT_BORDER = (3.5, 9.0)  # from where the person leaves the crop: still, and free
DEEPEST_SKULL = 9.0  # behind the rim: what a turn can bring out from there
CHIN = JAW[5:12]


@dataclass(frozen=True)
class Sway:
    """The sheet in one pose. Maps are GRID x GRID, in its pixels."""

    flow: Floats  # x, y from each pixel to its source
    inset: Floats  # how far inside the proxy's new outline each pixel lies


@dataclass(frozen=True)
class Sheet:
    pins: Indices  # P vertices: the rim, the hairline, then the chin
    outward: Floats  # P x 2: the outline's normal; 0 inside it
    pull: Floats  # nodes x P: how strongly each pin draws each node
    follows: Floats  # nodes, 0 to 1
    depth: Floats  # nodes: the person lies in front, where the sheet folds
    hidden: Floats  # V: 1 where the photo has the vertex facing away

    @classmethod
    def fit(cls, proxy: Proxy) -> "Sheet":
        head, model, at_rest = proxy.head, head_model(), proxy.at_rest
        rim, outward = _rim(at_rest)
        pins, nodes = np.concatenate([rim, HAIRLINE, CHIN]), _nodes()
        outward = np.vstack(
            [
                outward * ramp(model.rigidity[rim, None], 0.1, 0.5),
                np.zeros((len(pins) - len(rim), 2)),
            ]
        )
        apart = cdist(nodes, at_rest[pins, :2]) / head.scale
        below = (nodes - head.origin) @ Pose(roll=head.pose.roll / 2).matrix()[:2, 1] / head.scale
        person = cv2.dilate(proxy.person, np.ones((5, 5)))
        leaving = PIXELS[_border() & (proxy.person > 0.5)]
        free = ramp(cdist(nodes, leaving).min(1, initial=GRID) / head.scale, *HELD_AT_BORDER)
        follows = np.maximum(ramp(apart.min(1), SLACK, 0.7), ramp(below, *SHOULDERS) * free)
        follows *= ramp(below, *CHEST) * (np.minimum(nodes, GRID - nodes).min(1) > 0)
        hidden = ramp(vertex_normals(at_rest, model.triangles)[:, 2], -0.25, -0.05)
        pull = (apart**2 + PIN_SOFTNESS**2) ** -2.5
        return cls(pins, outward, pull, follows, -sample(person, nodes[None])[0], hidden)

    def sway(self, proxy: Proxy, target: Target, posed: Floats) -> Sway:
        head, model, nodes = proxy.head, head_model(), _nodes()
        (hidden,), depth = rasterise(posed, model.triangles, self.hidden[:, None], GRID)
        cover, slight = np.isfinite(depth), proxy.slight(target)
        was, now = proxy.at_rest[self.pins, :2], posed[self.pins, :2]
        # Hair's outline stays the outline. Lower down, only what comes from behind pushes it out.
        outward = self.outward @ Pose(roll=target.pose.roll - head.pose.roll).matrix()[:2, :2].T
        reach = (
            DEEPEST_SKULL * head.scale * np.sin(np.radians(min(head.pose.turn_to(target.pose), 90)))
        )
        steps = (np.arange(24) + 0.5) / 24 * reach
        along = now[:, None] + outward[:, None] * steps[:, None]
        inside = np.minimum.accumulate(sample(cover.astype(np.float32), along), 1)
        upper = np.minimum(4 * scalp()[self.pins, None], 1)
        pushing = inside * (upper + (1 - upper) * slight * sample(hidden, along))
        now = now + outward * (pushing.mean(1, keepdims=True) * reach)

        pull = self.pull.copy()
        # On the side that comes forward, the stretch goes to the hair and the ear, not the face.
        forward = ramp(receding(head.pose, target.pose)[HAIRLINE], 0, -0.06)
        pull[:, -len(HAIRLINE) - len(CHIN) :] *= np.append(forward, [slight**2] * len(CHIN))
        pull /= pull.sum(1, keepdims=True)
        card = (target.pose.matrix() @ head.pose.matrix().T)[:2, :2] - np.eye(2)
        rigidity = model.rigidity[self.pins, None] ** 2
        moves = pull @ (now - was) + (nodes * (pull @ rigidity) - pull @ (was * rigidity)) @ card.T
        moves *= self.follows[:, None]
        flow, _ = rasterise(
            np.column_stack([nodes + moves, self.depth]), _triangles(), -moves, GRID
        )
        return Sway(
            cv2.merge(list(flow)), cv2.distanceTransform(cover.view(np.uint8), cv2.DIST_L2, 3)
        )


def receding(source: Pose, target: Pose) -> Floats:
    """V: above 0 where the head turns away from the camera, and below where toward it."""
    return smooth_normals() @ (target.matrix()[2] - source.matrix()[2])


@cache
def scalp() -> Floats:
    """V: 1 above the ears, where the outline is hair or a hat."""
    model = head_model()
    return ramp(model.mean[:, 1], -3.5, -6.5) * np.minimum(3 * model.hair, 1)


def _rim(at_rest: Floats) -> tuple[Indices, Floats]:
    """The vertices on the proxy's outline, and its normal at each."""
    _, depth = rasterise(at_rest, head_model().triangles, at_rest[:, :0], GRID)
    cover = np.isfinite(depth).view(np.uint8)
    edge = (cover > cv2.erode(cover, np.ones((3, 3)))) & (np.indices(cover.shape).sum(0) % 2 == 0)
    # Depth changes fast at an outline, and only has to tell the near rim from the far one.
    places = np.column_stack([PIXELS[edge], 0.3 * depth[edge]])
    rim = np.unique(cdist(places, at_rest * (1, 1, 0.3), "sqeuclidean").argmin(1))
    soft = cv2.GaussianBlur(cover.astype(np.float32), (0, 0), 3)
    inward = sample(cv2.merge(np.gradient(soft)[::-1]), at_rest[None, rim])[0]
    return rim, -inward / (np.linalg.norm(inward, axis=1, keepdims=True) + 1e-6)


@cache
def _nodes() -> Floats:
    return np.stack(np.meshgrid(*[np.linspace(0, GRID, NODES)] * 2), -1).reshape(-1, 2)


@cache
def _border() -> Indices:
    return np.pad(np.zeros((GRID - 2, GRID - 2), bool), 1, constant_values=True)


@cache
def _triangles() -> Indices:
    corners = np.arange(NODES**2).reshape(NODES, NODES)[:-1, :-1].reshape(-1, 1)
    return (corners + np.array([0, NODES, 1, 1, NODES, NODES + 1])).reshape(-1, 3)
