"""Small facts about a mesh of 478 x 3 points."""

from functools import cache

import numpy as np
from scipy.spatial.distance import cdist

from faceturn.arrays import Floats, Indices
from faceturn.geometry.head.fit import similarity
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES, MESH_POINTS
from faceturn.geometry.warp.raster import vertex_normals


def placement(points: Floats) -> tuple[float, Floats, Floats]:
    """The scale, rotation and shift that lay the average face onto a mesh."""
    return similarity(head_model().mean[:MESH_POINTS], points[:MESH_POINTS])


def off_axis(points: Floats) -> float:
    """Degrees between the nose's direction and the camera's."""
    return float(np.degrees(np.arccos(np.clip(placement(points)[1][2, 2], -1, 1))))


def facing(points: Floats) -> Floats:
    """How squarely the skin around each point faces the camera, from -1 to 1."""
    return -_broad_normals() @ placement(points)[1][2]


def with_irises(values: Floats) -> Floats:
    """Extend (..., 468, 3) values to 478, giving each iris the mean of its eyelids."""
    eyes = values[..., EYES.reshape(2, -1), :].mean(-2)
    return np.concatenate([values, eyes.repeat(5, axis=-2)], axis=-2)


@cache
def face_triangles() -> Indices:
    triangles = head_model().triangles
    return triangles[(triangles < MESH_POINTS).all(1)]


@cache
def shape_modes() -> Floats:
    """The head model's identities, and smooth symmetric changes of depth at two scales."""
    model = head_model()
    folded = np.abs(model.mean[:MESH_POINTS, :2] - [0, -20])
    squares = cdist(folded, folded, "sqeuclidean")
    kernel = 0.4**2 * np.exp(-squares / (2 * 3.0**2)) + 0.2**2 * np.exp(-squares / (2 * 0.9**2))
    variances, waves = np.linalg.eigh(kernel)
    depths = (waves * np.sqrt(np.abs(variances))).T[-60:, :, None] * [0, 0, 1]
    return with_irises(np.concatenate([model.identity[:, :MESH_POINTS] * 0.5, depths]))


@cache
def _broad_normals() -> Floats:
    model = head_model()
    face = model.mean[:MESH_POINTS]
    nearness = np.exp(-cdist(face, face, "sqeuclidean") / (2 * 1.0**2))
    normals = nearness @ vertex_normals(model.mean, model.triangles)[:MESH_POINTS]
    return with_irises(normals / np.linalg.norm(normals, axis=1, keepdims=True))
