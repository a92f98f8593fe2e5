"""Turn a labelled photo's head to a new pose, which gives a new picture with exact labels."""

from dataclasses import dataclass

import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.fit import similarity
from faceturn.geometry.head.parts import MESH_POINTS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.raster import rasterise
from faceturn_training.data.augment import framed
from faceturn_training.data.rendering import render
from faceturn_training.mesh.shape import face_triangles, shape_modes
from faceturn_training.mesh.views import VIEW_SIZE


@dataclass(frozen=True)
class LabelledCut:
    """A VIEW_SIZE picture, its person matte as bytes, and its 478 x 3 points."""

    pixels: Pixels
    alpha: Pixels
    points: Floats

    @classmethod
    def of(cls, pixels: Pixels, matte: Floats, points: Floats) -> "LabelledCut":
        """The matte network rounds off a profile's nose and lips; the mesh gives them back."""
        face = rasterise(points, face_triangles(), np.ones((len(points), 1)), VIEW_SIZE)[0][0]
        return cls(pixels, (np.maximum(matte, face) * 255).astype(np.uint8), points)

    @property
    def matte(self) -> Floats:
        return self.alpha / np.float32(255)


def turned_at_random(source: LabelledCut, random: np.random.Generator) -> LabelledCut:
    """With a slightly different shape too, as few faces have true depths."""
    view = framed(source, flip=False, roll=0)
    scale, rotation, shift = similarity(view.head.face, source.points[:MESH_POINTS])
    face = (source.points - shift) @ rotation / scale
    face = face + np.tensordot(random.normal(0, 0.5, len(shape_modes())), shape_modes(), 1)
    pose = _new_pose(rotation, random)
    turned = render(view, Target(pose, face[:MESH_POINTS], view.head.gaze))
    return LabelledCut.of(turned.pixels, turned.matte, turned.head.project(face))


def _new_pose(rotation: Floats, random: np.random.Generator) -> Pose:
    """Mostly further round the same way, because the photo holds no skin for the other side."""
    yaw = np.degrees(np.arctan2(rotation[2, 0], np.hypot(*rotation[:2, 0])))
    pitch = Pose.from_matrix(rotation).pitch if abs(yaw) < 70 else 0.0
    side = np.sign(yaw + random.normal(0, 4))
    turn = random.uniform(max(abs(yaw) - (30 if abs(yaw) > 70 else 10), 0), min(abs(yaw) + 95, 102))
    nod = random.normal(pitch, 12) if random.random() < 0.6 else random.uniform(-65, 65)
    tilt = random.normal(0, 8) * np.sin(np.radians(turn))
    upright = Pose(side * turn, float(np.clip(nod, -68, 68))).matrix()
    return Pose.nearest(Pose(0, tilt).matrix() @ upright)
