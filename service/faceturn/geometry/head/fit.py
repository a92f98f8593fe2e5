"""Tells pose, shape and expression apart in a face's mesh."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.head.model import JOINT, head_model
from faceturn.geometry.head.parts import EYES, IRIS_CENTRES, LANDMARKS, MESH_POINTS
from faceturn.geometry.head.pose import Pose, rotation_about

EYEBALL_RADIUS = 1.2  # cm
RIGID_MODES = 7  # shift, turn and size


@dataclass(frozen=True)
class Head:
    """One head in one picture, seen without perspective."""

    pose: Pose
    origin: Floats  # x, y of the JOINT in the picture, in pixels
    scale: float  # pixels a centimetre
    face: Floats  # 468 x 3 in the head frame; projects exactly onto the mesh
    identity: Floats  # weights of HeadModel.identity
    expression: Floats  # weights of HeadModel.expression
    gaze: Floats  # x, y of the irises from the eyes' middles, in the head frame

    @property
    def landmarks(self) -> Floats:
        """68 x 2 in Multi-PIE order, in pixels."""
        return self.project(self.face[LANDMARKS])[:, :2]

    def project(self, points: Floats, pose: Pose | None = None) -> Floats:
        """From the head frame to pixels, with depth in the same unit."""
        return self.place((points - JOINT) @ (pose or self.pose).matrix().T)

    def place(self, turned: Floats) -> Floats:
        """From centimetres in the picture's axes to pixels."""
        return turned * self.scale + np.append(self.origin, 0)

    def scaled(self, factor: float) -> "Head":
        """The same head in a picture `factor` times as large."""
        return replace(self, origin=self.origin * factor, scale=self.scale * factor)


def similarity(points: Floats, onto: Floats) -> tuple[float, Floats, Floats]:
    """The scale, rotation and shift that best lay N x 3 `points` onto others."""
    centred = points - points.mean(0)
    left, spread, right = np.linalg.svd((onto - onto.mean(0)).T @ centred)
    signs = np.array([1, 1, np.linalg.det(left @ right)])
    rotation = left * signs @ right
    scale = float(spread @ signs / np.square(centred).sum())
    return scale, rotation, onto.mean(0) - scale * rotation @ points.mean(0)


def fit_head(points: Floats) -> Head:
    """Fit the head model to a mesh's 478 x 3 points."""
    model = head_model()
    mean = model.mean[:MESH_POINTS]
    points = points.astype(np.float64)
    scale, rotation, shift = similarity(mean, points[:MESH_POINTS])
    for _ in range(3):
        local = (points - shift) @ rotation / scale
        weights = _solver() @ (local[:MESH_POINTS] - mean).ravel().astype(np.float32)
        shift = shift + scale * rotation @ weights[:3]
        rotation = rotation @ rotation_about(weights[3:6])
        scale *= 1 + float(weights[6])
    pose = Pose.nearest(rotation)
    rotation = pose.matrix()
    local = (points - shift) @ rotation / scale
    ends = np.cumsum([len(model.identity), len(model.expression)])
    identity, expression, _ = np.split(weights[RIGID_MODES:], ends)
    return Head(
        pose=pose,
        origin=(shift + scale * rotation @ JOINT)[:2],
        scale=scale,
        face=local[:MESH_POINTS],
        identity=identity,
        expression=expression,
        gaze=_gaze(local, rotation),
    )


@cache
def _solver() -> Floats:
    """The matrix from a face's offsets to the most probable weights, rigid motion first."""
    model = head_model()
    mean = model.mean[:MESH_POINTS]
    rigid = [
        *(np.broadcast_to(axis, mean.shape) for axis in np.eye(3)),
        *(np.cross(axis, mean) for axis in np.eye(3)),
        mean,
    ]
    bases = [np.array(rigid), model.identity[:, :MESH_POINTS], model.expression, model.view_bias]
    modes = np.concatenate(bases).reshape(-1, MESH_POINTS * 3)
    weighted = modes / np.repeat(model.noise, 3) ** 2
    prior = np.diag(np.arange(len(modes)) >= RIGID_MODES)
    return np.linalg.solve(weighted @ modes.T + prior, weighted).astype(np.float32)


def _gaze(local: Floats, rotation: Floats) -> Floats:
    """Both eyes look the same way, so the nearer one speaks for the other in a turned head."""
    middles = local[EYES[:, 0][:, [0, -1]]].mean(1)
    nearness = np.clip(0.5 + np.array([1, -1]) * rotation[2, 0], 0, 1)
    offset = nearness @ (local[IRIS_CENTRES] - middles)[:, :2]
    return np.clip(offset, -EYEBALL_RADIUS / 2, EYEBALL_RADIUS / 2)
