"""A 3D stand-in for one person's head, hair and neck, textured by their photo."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.distances import distances
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import JOINT, SKULL_CENTRE, head_model
from faceturn.geometry.head.parts import MESH_POINTS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.ears import Ears
from faceturn.geometry.warp.outline import Outline, rays, sample
from faceturn.geometry.warp.raster import rasterise, vertex_normals
from faceturn.geometry.warp.reflection import escape

GRID = 128  # the side of the maps that geometry and generators work on
MARGIN = 1.3  # how many of its pixels inside the matte `Proxy.inward` leads
SLIGHT_DEGREES = (27.0, 14.0)
NOSE = np.array([0.0, -1.0, -10.0])


@dataclass(frozen=True)
class Proxy:
    """Positions are in pixels of the crop at GRID x GRID."""

    head: Head
    shell: Floats  # V x 3 in the head frame, hair included
    hair: Floats  # V: how thick it lies, in centimetres
    at_rest: Floats  # V x 3: the shell where the photo has it
    seen: Floats  # V, 0 to 1: how squarely the photo shows each vertex; 0 where it is hidden
    texture: Floats  # V x 2: where to take each vertex's colour once the head has turned
    face_cover: Floats  # GRID x GRID, 1 on the face and ears
    person: Floats  # GRID x GRID, 1 on this person
    inward: Floats  # GRID x GRID x 2: from each pixel to a stand-in that is surely on the person

    def turned(self, target: Target) -> float:
        """0 in the photo's own pose, where nothing may be mended, rising to 1 in a small turn."""
        return float(ramp(self.head.pose.turn_to(target.pose), 0, 12))

    def slight(self, target: Target) -> float:
        """1 while the photo's own outline can serve, falling to 0 once the proxy's must."""
        return float(ramp(self.head.pose.turn_to(target.pose), *SLIGHT_DEGREES))

    def posed(self, target: Target, squared: bool = False) -> Floats:
        """V x 3: the shell in the target's pose and expression; if `squared`, the torso too."""
        moved = target.face - self.head.face
        spread = head_model().spread @ moved.astype(np.float32)
        shell = self.shell + np.vstack([moved, spread]) * _soft()[:, None]
        # From the front, ears and side hair are further from the lens than the face, and look it.
        nearer_front = ramp(abs(self.head.pose.yaw) - abs(target.pose.yaw), 0, 35)
        outer = shell[MESH_POINTS:, 0]
        outer -= 0.2 * nearer_front * (outer - np.clip(outer, -7, 7))
        if squared:
            return self.head.project(shell, target.pose)
        posed = _pose_shell(self.head, shell, target.pose)
        posed[:, :2] += np.outer(head_model().rigidity, target.shift * self.head.scale)
        # A neck that is wider than the person's would end in the air above their shoulders.
        pull = sample(self.inward, posed)[:, 0]
        posed[:, 0] += neck() * (1 - self.slight(target)) * (pull - np.clip(pull, -MARGIN, MARGIN))
        return posed


def fit_proxy(head: Head, matte: Floats) -> Proxy:
    """Fit a proxy to a head, in GRID pixels of its crop, and that crop's person matte."""
    model = head_model()
    bald = model.mean + np.tensordot(head.identity, model.identity, 1)
    rest = (head.face - bald[:MESH_POINTS]).astype(np.float32)
    bald = np.vstack([head.face, bald[MESH_POINTS:] + model.spread @ rest])
    bald_at_rest = _pose_shell(head, bald, head.pose)
    # A turned head shows the underside of its chin, which must leave with the face.
    moving = model.rigidity > 0.97 - 0.17 * ramp(abs(head.pose.yaw), 15, 35)
    on_face = np.maximum(model.ear, (model.hair < 0.15) * moving)
    values = np.column_stack([on_face, np.arange(len(bald)) < MESH_POINTS])
    (face_cover, mesh), _ = rasterise(bald_at_rest, model.triangles, values, GRID)
    face_cover = (face_cover > 0.5).astype(np.float32)
    matte = cv2.resize(matte, (GRID, GRID), interpolation=cv2.INTER_AREA)
    person = np.maximum(matte, cv2.erode((mesh > 0.9).astype(np.float32), np.ones((3, 3))))

    outward = bald - SKULL_CENTRE
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    outline = Outline.measure(head, bald_at_rest, person)
    thickness, person = outline.hair_thickness(outward), outline.own(person)
    shell = bald + outward * (thickness * model.hair)[:, None]
    # Where hair hides an ear, its folds would only crumple the hair.
    buried = (
        ramp(thickness, 0.4, 1.4) * np.minimum(3 * (model.smoothing @ model.ear), 1) * model.hair
    )
    shell += buried[:, None] * (model.smoothing @ shell + 0.3 * outward - shell)
    ears = Ears.measure(head, shell, mesh, person)
    shell[:, 0] += ears.share * (ears.places[:, 0] - shell[:, 0])
    at_rest = _pose_shell(head, shell, head.pose)
    normals = vertex_normals(at_rest, model.triangles)
    seen = np.clip(-normals[:, 2], 0, 1) * _in_view(at_rest, head.scale, person)
    texture = _texture(head, shell, at_rest, normals, seen)
    texture[:MESH_POINTS] += _inside_profile(head, texture[:MESH_POINTS], mesh * matte)
    texture += ears.share[:, None] * (head.project(ears.places)[:, :2] - texture)
    seen, face_cover = np.maximum(seen, 0.45 * ears.share), np.maximum(face_cover, ears.cover)
    return Proxy(
        head, shell, thickness, at_rest, seen, texture, face_cover, person, _inward(person)
    )


def _inward(person: Floats) -> Floats:
    # The margin is wide only up and down, since an ear seen from the front is a thin upright band.
    moves = escape(cv2.blur(ramp(person, 0.4, 0.9), (1, 5)) < 0.96, deepest=1)
    # A head that lies far outside its matte is more likely right than the matte is.
    return moves * cv2.merge([ramp(np.hypot(*cv2.split(moves)), 12, 7)] * 2)


def _pose_shell(head: Head, shell: Floats, pose: Pose) -> Floats:
    """Turn the skull to `pose`; the neck twists between it and the unmoved torso."""
    torso = Pose(0.7 * head.pose.yaw, 0.2 * head.pose.pitch, 0.5 * head.pose.roll).matrix()
    turn = cv2.Rodrigues(pose.matrix() @ torso.T)[0].ravel()
    angle = np.linalg.norm(turn) + 1e-12
    axis, angles = turn / angle, angle * head_model().rigidity[:, None].astype(float)
    points = (shell - JOINT) @ torso.T
    along = np.outer(points @ axis, axis)
    x, y, z = axis
    across = points @ np.array([[0, z, -y], [-z, 0, x], [y, -x, 0]])
    return head.place(along + (points - along) * np.cos(angles) + across * np.sin(angles))


@cache
def neck() -> Floats:
    """V: rises to 1 from behind the jaw to the shoulders."""
    model = head_model()
    behind_jaw = ramp(model.mean[:, 1], 0.5, 5) * ramp(model.mean[:, 2], -2.5, 1)
    behind_jaw[:MESH_POINTS] = 0
    return np.maximum(ramp(model.rigidity, 1, 0.3), behind_jaw)


@cache
def _soft() -> Floats:
    """V: 1 where an expression moves the skin, and 0 on the skull, hair, ears and neck."""
    _, y, z = head_model().mean.T
    jaw = ramp(y, 0.5, 3.5) * ramp(z, 0.0, -3.0)
    return np.maximum(ramp(z, -3.0, -5.5) * ramp(y, -9.5, -7.0), jaw)


@cache
def _scalp() -> Floats:
    """V: 1 above the ears."""
    model = head_model()
    return ramp(model.mean[:, 1], -3, -5) * (model.hair > 0) * (1 - model.ear)


def _in_view(at_rest: Floats, scale: float, person: Floats) -> Floats:
    """V: 0 where a vertex lies behind another part of the head, or off the person."""
    model = head_model()
    _, depth = rasterise(at_rest, model.triangles, at_rest[:, :0], GRID)
    farthest = cv2.dilate(np.minimum(depth, 1e4), np.ones((2, 2)))
    behind = (at_rest[:, 2] - sample(farthest, at_rest)) / scale
    # Short hair is a thin band at the very edge; elsewhere the edge is not to be trusted.
    on_person = sample(cv2.erode(person, np.ones((5, 5))), at_rest)
    on_person = np.maximum(on_person, _scalp() * sample(cv2.blur(person, (3, 3)), at_rest))
    on_person[:MESH_POINTS] = 1
    return ramp(behind, 1.6, 0.6) * ramp(on_person, 0.4, 0.8)


def _inside_profile(head: Head, texture: Floats, skin: Floats) -> Floats:
    """468 x 2 moves. A profile's outline becomes the midline, and must bring no background."""
    sideways = ramp(abs(head.pose.yaw), 40, 70)
    back = -np.sign(head.pose.yaw) * rays(np.array([np.pi / 2]), head.pose) * head.scale
    steps = np.arange(-0.5, 1.3, 0.1)[:, None]
    outside = 1 - ramp(sample(skin, texture[:, None] + steps * back), 0.4, 0.9)
    in_front = ramp(head.face[:, 2], -4, -6)
    return (0.08 * outside.sum(1) * sideways * in_front)[:, None] * back


def _texture(head: Head, shell: Floats, at_rest: Floats, normals: Floats, seen: Floats) -> Floats:
    """Hidden hair, ears and neck borrow from the nearest of their own kind that shows."""
    model, texture = head_model(), at_rest[:, :2].copy()
    # The mesh's outline strays past the face's, so what is seen edge on is read a little inward.
    outer_face = ramp(np.linalg.norm(shell[:MESH_POINTS] - NOSE, axis=1), 5.5, 7.5)
    outline = np.maximum(
        outer_face,
        ramp(abs(head.pose.yaw), 40, 65) * ramp(np.abs(shell[:MESH_POINTS, 0]), 1.5, 0.5),
    )
    below_hair = np.maximum(ramp(shell[:MESH_POINTS, 1], -4, -1), ramp(abs(head.pose.yaw), 15, 35))
    grazing = outline * below_hair * ramp(seen[:MESH_POINTS], 0.55, 0.15)
    texture[:MESH_POINTS] -= normals[:MESH_POINTS, :2] * (0.3 * head.scale * grazing)[:, None]

    kind = np.column_stack([2 * model.ear, 4 * ramp(model.mean[:, 1], 0, 2.5)])
    places = np.hstack([shell, kind], dtype=np.float32)
    outer = np.arange(len(shell)) >= MESH_POINTS
    enough = seen >= 0.15 - 0.12 * _scalp()
    hidden = np.flatnonzero(outer & ~enough)
    shown = np.flatnonzero(np.where(outer, enough, np.pad(outer_face, (0, int(outer.sum()))) > 0.9))
    from_face, ones = ~outer[shown], np.ones(len(hidden))
    # Each column of the first and row of the second make one penalty.
    takers = np.column_stack([ones, model.hair[hidden], _scalp()[hidden]]).astype(np.float32)
    givers = [from_face * (0.5 + 8 * (seen[shown] < 0.05)), 8 * from_face, 4 * seen[shown]]
    cost = distances(places[hidden], places[shown]) + takers @ np.array(givers, np.float32)
    weights = np.exp(1.3 * (cost.min(1, keepdims=True) - cost))
    texture[hidden] = weights @ texture[shown].astype(np.float32) / weights.sum(1, keepdims=True)
    return texture
