"""The person as one elastic sheet behind the proxy: the real outline, loose hair, a hat, the torso.

The sheet is pinned to the proxy's rim. Above the ears it goes on from there as a rigid card, and
toward the shoulders its motion dies away.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from faceturn.arrays import Floats, Indices
from faceturn.geometry.distances import distances, squared_distances
from faceturn.geometry.head.model import SKULL_CENTRE, head_model, smooth_normals
from faceturn.geometry.head.parts import HAIRLINE, JAW, MESH_POINTS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.outline import sample
from faceturn.geometry.warp.proxy import GRID, Proxy
from faceturn.geometry.warp.raster import rasterise, vertex_normals

NODES = 49  # along each side
PIXELS = np.stack(np.meshgrid(*[np.arange(GRID, dtype=np.float32) + 0.5] * 2), axis=-1)
_CHEQUERS = np.indices((GRID, GRID)).sum(0) % 2 == 0
STEPS, MOST_INSET = (np.arange(24) + 0.5) / 24, 2.0  # shares of a ray, and pixels
# Centimetres.
PIN_SOFTNESS, PIN_INSET = 0.7, 0.3
EVEN = 2.0  # along the outline
SLACK = 3.5  # from the rim, over which what hangs or stands beside the head stops following it
SHOULDERS = (11.0, 0.0)  # below the joint: loose hair is still, and it follows wholly
CHEST = (10.8, 8.5)  # below the joint: nothing moves, and the neck may
HELD_AT_BORDER = (3.5, 9.0)  # from where the person leaves the crop: still, and free
DEEPEST_SKULL = 9.0  # behind the rim: what a turn can bring out from there
CHIN = JAW[4:13]
BESIDE_JAW = (3.0, 1.5)


@dataclass(frozen=True)
class Sway:
    """The sheet in one pose. Maps are GRID x GRID, in its pixels."""

    flow: Floats  # x, y from each pixel to its source
    inset: Floats  # how far inside the proxy's new outline each pixel lies


@dataclass(frozen=True)
class Sheet:
    pins: Indices  # P vertices: the rim, the hairline, then the chin
    outward: Floats  # P x 2: the outline's normal; 0 inside it
    inset: Floats  # P x 1: how far inside that outline a pin lies at rest, in pixels
    pull: Floats  # P x nodes: how strongly each pin draws each node
    evening: Floats  # P x P: averages the moves of the scalp's outline, as the proxy's has corners
    behind_jaw: Floats  # P: 1 on the neck's rim, where the jaw nearly hides it
    follows: Floats  # nodes, 0 to 1
    depth: Floats  # nodes: the person lies in front, where the sheet folds
    hidden: Floats  # V: 1 where the photo has the vertex facing away

    @classmethod
    def fit(cls, proxy: Proxy) -> "Sheet":
        head, model, at_rest = proxy.head, head_model(), proxy.at_rest
        rim, outward, cover = _rim(at_rest)
        pins, nodes = np.concatenate([rim, HAIRLINE, CHIN]), _nodes()
        outward *= ramp(model.rigidity[rim, None], 0.1, 0.5)
        outward = np.pad(outward, ((0, len(pins) - len(rim)), (0, 0)))
        along = at_rest[pins, None, :2] + outward[:, None] * STEPS[:, None] * MOST_INSET
        upper = np.minimum(4 * scalp()[pins, None], 1) * outward.any(1, keepdims=True)
        # A pin beside the person would stretch the background between them.
        inward = sample(proxy.inward, at_rest[pins]) - outward * PIN_INSET * head.scale
        places = (at_rest[pins, :2] + upper * inward) / head.scale
        apart = _from_nodes(places * head.scale, head.scale)
        soft = apart + PIN_SOFTNESS**2
        near = np.exp(-squared_distances(places, places) / (2 * EVEN**2)) * upper.T
        by_jaw = ramp(distances(places, at_rest[CHIN, :2] / head.scale).min(1), *BESIDE_JAW)
        return cls(
            pins,
            outward,
            inset=_inside(cover, along).mean(1, keepdims=True) * MOST_INSET,
            pull=1 / (soft * soft * np.sqrt(soft)),
            evening=np.diagflat(1 - upper) + upper * near / (near.sum(1, keepdims=True) + 1e-9),
            behind_jaw=by_jaw * ramp(model.mean[pins, 1], -0.5, 1) * (pins >= MESH_POINTS),
            follows=_follows(proxy, np.sqrt(apart.min(0))),
            depth=-sample(cv2.dilate(proxy.person, np.ones((5, 5))), nodes[None])[0],
            hidden=ramp(vertex_normals(at_rest, model.triangles)[:, 2], -0.25, -0.05),
        )

    def sway(self, proxy: Proxy, target: Target, posed: Floats) -> Sway:
        head, model, nodes = proxy.head, head_model(), _nodes()
        (hidden,), depth = rasterise(posed, model.triangles, self.hidden[:, None], GRID)
        cover, slight = np.isfinite(depth), proxy.slight(target)
        was = proxy.at_rest[self.pins, :2]
        now = self._pinned(proxy, target, posed[self.pins, :2], cover.astype(np.float32), hidden)

        strength = np.ones(len(was))
        # On the side that comes forward, the stretch goes to the hair and the ear, not the face.
        forward = ramp(receding(head.pose, target.pose)[HAIRLINE], 0, -0.06)
        strength[-len(HAIRLINE) - len(CHIN) :] = np.append(forward, [slight**2] * len(CHIN))
        # The photo's outline there is the jaw's, which moves further than the neck behind it.
        strength *= 1 - 0.99 * slight * min(3 * proxy.turned(target), 1) * self.behind_jaw
        card = (target.pose.matrix() @ head.pose.matrix().T)[:2, :2] - np.eye(2)
        rigidity = model.rigidity[self.pins, None] ** 2
        of_pins = np.hstack([now - was - was * rigidity @ card.T, rigidity, np.ones_like(rigidity)])
        sums = self.pull.T @ (of_pins * strength[:, None]).astype(np.float32)
        moves = (sums[:, :2] + sums[:, 2:3] * nodes @ card.T) * (self.follows / sums[:, 3])[:, None]
        flow, _ = rasterise(
            np.column_stack([nodes + moves, self.depth]), _triangles(), -moves, GRID
        )
        return Sway(
            cv2.merge(list(flow)), cv2.distanceTransform(cover.view(np.uint8), cv2.DIST_L2, 3)
        )

    def _pinned(
        self, proxy: Proxy, target: Target, now: Floats, cover: Floats, hidden: Floats
    ) -> Floats:
        """Where the pins go, from where the proxy takes them, given its new maps."""
        head, was = proxy.head, proxy.at_rest[self.pins, :2]
        turn, upper = head.pose.turn_to(target.pose), np.minimum(4 * scalp()[self.pins, None], 1)
        rolled = Pose(roll=target.pose.roll - head.pose.roll).matrix()[:2, :2].T
        outward = self.outward @ rolled
        # Hair's outline stays the outline. By the ears, only what comes from behind pushes it out.
        reach = DEEPEST_SKULL * head.scale * np.sin(np.radians(min(turn, 90)))
        along = now[:, None] + outward[:, None] * (self.inset + STEPS * reach)[..., None]
        beside = proxy.slight(target) * ramp(head_model().mean[self.pins, 1:2], 0.5, -1.5)
        pushing = _inside(cover, along) * (upper + (1 - upper) * beside * sample(hidden, along))
        now = now + outward * (pushing.mean(1, keepdims=True) * reach)
        # A skull is as round from any side, though the proxy's narrows toward its forehead.
        centre, moved = (x.project(SKULL_CENTRE[None])[:, :2] for x in (head, target.applied(head)))
        sunk = (((was - centre) @ rolled + moved - now) * outward).sum(1, keepdims=True)
        now += outward * np.maximum(sunk, 0) * upper * ramp(turn, 70, 15)
        return was + self.evening @ (now - was)


def _follows(proxy: Proxy, from_pins: Floats) -> Floats:
    head, nodes = proxy.head, _nodes()
    below = (nodes - head.origin) @ Pose(roll=head.pose.roll / 2).matrix()[:2, 1] / head.scale
    leaving = PIXELS[_border(GRID) & (proxy.person > 0.5)]
    from_leaving = np.sqrt(_from_nodes(leaving, head.scale).min(0, initial=np.inf))
    free = ramp(from_leaving, *HELD_AT_BORDER)
    follows = np.maximum(ramp(from_pins, SLACK, 0.7), ramp(below, *SHOULDERS) * free)
    return follows * ramp(below, *CHEST) * ~_border(NODES).ravel()


def _from_nodes(points: Floats, scale: float) -> Floats:
    """N x nodes: the squared centimetres to N points, which are in pixels."""
    nodes, points = (((each - GRID / 2) / scale).astype(np.float32) for each in (_nodes(), points))
    return squared_distances(points, nodes)


def _inside(cover: Floats, along: Floats) -> Floats:
    """P x STEPS: 1 until each pin's ray first leaves the cover."""
    return np.minimum.accumulate(sample(cover, along), 1)


def receding(source: Pose, target: Pose) -> Floats:
    """V: above 0 where the head turns away from the camera, and below where toward it."""
    return smooth_normals() @ (target.matrix()[2] - source.matrix()[2])


@cache
def scalp() -> Floats:
    """V: 1 above the ears, where the outline is hair or a hat."""
    model = head_model()
    return ramp(model.mean[:, 1], -3.5, -6.5) * np.minimum(3 * model.hair, 1)


def _rim(at_rest: Floats) -> tuple[Indices, Floats, Floats]:
    """The vertices on the proxy's outline, its normal at each, and the proxy's cover."""
    _, depth = rasterise(at_rest, head_model().triangles, at_rest[:, :0], GRID)
    cover = np.isfinite(depth).view(np.uint8)
    edge = (cover > cv2.erode(cover, np.ones((3, 3)))) & _CHEQUERS
    # Depth changes fast at an outline, and only has to tell the near rim from the far one.
    places = np.column_stack([PIXELS[edge], 0.3 * depth[edge]])
    rim = np.unique(squared_distances(places, at_rest * (1, 1, 0.3)).argmin(1))
    soft = cv2.GaussianBlur(cover.astype(np.float32), (0, 0), 3)
    inward = sample(cv2.merge(np.gradient(soft)[::-1]), at_rest[None, rim])[0]
    return (
        rim,
        -inward / (np.linalg.norm(inward, axis=1, keepdims=True) + 1e-6),
        cover.astype(np.float32),
    )


@cache
def _nodes() -> Floats:
    return np.stack(np.meshgrid(*[np.linspace(0, GRID, NODES)] * 2), -1).reshape(-1, 2)


@cache
def _border(side: int) -> Indices:
    return np.pad(np.zeros((side - 2, side - 2), bool), 1, constant_values=True)


@cache
def _triangles() -> Indices:
    corners = np.arange(NODES**2).reshape(NODES, NODES)[:-1, :-1].reshape(-1, 1)
    return (corners + np.array([0, NODES, 1, 1, NODES, NODES + 1])).reshape(-1, 3)
