"""The average head, and the ways in which people and expressions depart from it."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array

import faceturn_weights
from faceturn.arrays import Floats, Indices
from faceturn.geometry.ramp import ramp

SKULL_CENTRE = np.array([0.0, -4.5, 0.0])
SKULL_RADII_CM = np.array([7.5, 10.5, 9.5])
JOINT = np.array([0.0, 0.0, 1.5])  # what the head turns about: the middle of the neck
VIEW_YAWS = (42.0, 84.0)
FLIP = np.array([-1.0, 1.0, 1.0])


@dataclass(frozen=True)
class HeadModel:
    """V vertices, of which the first 468 are the mesh's points.

    The head frame is in centimetres. For a frontal head x points to the picture's right, y down
    and z away from the camera, and the origin lies between the earlobes. Each basis
    is scaled so that its weights are about N(0, 1).
    """

    mean: Floats  # V x 3, neutral
    identity: Floats  # modes x V x 3, symmetric
    expression: Floats  # modes x 468 x 3
    view_bias: Floats  # modes x 468 x 3: how the mesh network misreads a turned face
    view_offsets: Floats  # VIEW_YAWS x 468 x 3: what perspective and the network add on average
    noise: Floats  # 468: how far each point strays from the bases
    spread: Floats  # V - 468 x 468: how the rest of the head follows the face's points
    triangles: Indices  # T x 3; the cross product of their edges points outward
    opening: Indices  # T: 0 on the skin, else 1 + an index into parts.OPENINGS
    mirror: Indices  # V: the same vertex on the other side
    rigidity: Floats  # V: 1 where the vertex turns with the skull, 0 where it stays with the torso
    hair: Floats  # V: 1 where hair can add its whole thickness
    ear: Floats  # V: 1 on the ears, else 0

    @cached_property
    def edges(self) -> Indices:
        """2 x E: every edge, both ways."""
        pairs = np.stack([self.triangles.ravel(), np.roll(self.triangles, 1, axis=1).ravel()])
        return np.unique(np.hstack([pairs, pairs[::-1]]), axis=1).astype(np.uint32, order="C")

    @cached_property
    def smoothing(self) -> csr_array:
        """V x V: averages each vertex with those up to three edges away."""
        starts, ends = self.edges
        step = csr_array((2 / np.bincount(starts)[starts], (starts, ends)))
        step = (step + eye_array(len(self.mean))) / 3
        return step @ step @ step

    def mirrored(self, face: Floats) -> Floats:
        """468 x 3 points or offsets, seen in a mirror."""
        return face[self.mirror[: len(face)]] * FLIP

    def view_offset(self, yaw: float) -> Floats:
        """468 x 3: how a face's mesh at this yaw differs from its frontal one."""
        offset = np.tensordot(view_weights(abs(yaw)), self.view_offsets, 1)
        return offset if yaw > 0 else self.mirrored(offset)


def view_weights(yaw: float) -> Floats:
    return np.array(
        [np.interp(yaw, (0, *VIEW_YAWS), knot) for knot in np.eye(len(VIEW_YAWS) + 1)[1:]]
    )


@cache
def head_model() -> HeadModel:
    with np.load(faceturn_weights.HEAD) as stored:
        arrays = {name: stored[name] for name in stored}
    return HeadModel(
        **{n: a.astype(np.float32) if a.dtype.kind == "f" else a for n, a in arrays.items()}
    )


@cache
def smooth_normals() -> Floats:
    """V x 3: those of an egg that ends in a cylinder, free of the ears' and nose's folds."""
    model = head_model()
    outward = model.mean - SKULL_CENTRE * (1, 0.6, 1)
    neck = ramp(model.rigidity, 0.9, 0.4)
    outward[:, 1] *= 1 - neck
    normals = outward / SKULL_RADII_CM**2
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)
