"""From another landmarker's 68 points to the mesh's 478."""

from functools import cache

import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.head.fit import similarity
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYE_OUTLINES, LANDMARKS, MESH_POINTS

_IRIS_CM = 0.6
_IRIS = _IRIS_CM * np.array([[0, 0, 0], [1, 0, 0], [0, -1, 0], [-1, 0, 0], [0, 1, 0]])
# How far, in centimetres, a landmarker's point may lie from the mesh's point of that number.
_DOUBT_CM = 0.15


def lift(landmarks: Floats) -> Floats:
    """68 x 3 points in Multi-PIE order, in a `Mesh`'s axes -> that mesh's 478 x 3 points.

    The head model gives the most probable face through the points. They say nothing of the gaze,
    so each iris is put in the middle of its eye.
    """
    mean = head_model().mean[:MESH_POINTS]
    face = mean
    for _ in range(4):
        scale, rotation, shift = similarity(face[LANDMARKS], landmarks)
        offsets = (landmarks - shift) @ rotation / scale - mean[LANDMARKS]
        face = mean + (_regression() @ offsets.ravel()).reshape(-1, 3)
    irises = [face[outline].mean(0) + _IRIS for outline in EYE_OUTLINES]
    return (np.vstack([face, *irises]) @ rotation.T * scale + shift).astype(np.float32)


@cache
def _regression() -> Floats:
    """The matrix from the landmarks' offsets to the expected offsets of the whole face."""
    model = head_model()
    modes = np.concatenate([model.identity[:, :MESH_POINTS], model.expression, model.view_bias])
    seen = modes[:, LANDMARKS].reshape(len(modes), -1).astype(float)
    weights = np.linalg.solve(seen @ seen.T + _DOUBT_CM**2 * np.eye(len(modes)), seen)
    return modes.reshape(len(modes), -1).T @ weights
