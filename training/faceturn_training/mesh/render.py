"""Turn a labelled photo's head to a new pose, which gives a new picture with exact labels."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.model import SKULL_CENTRE, head_model
from faceturn.geometry.head.parts import MESH_POINTS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.raster import rasterise, vertex_normals
from faceturn.geometry.window import Window
from faceturn_training.mesh.shape import placement, shape_modes
from faceturn_training.mesh.views import VIEW_SIZE


@dataclass(frozen=True)
class Cutout:
    """A VIEW_SIZE picture whose fourth channel is the person's matte, and its 478 x 3 points."""

    pixels: Pixels
    points: Floats


def cut_out(pixels: Pixels, matte: Floats, points: Floats) -> Cutout:
    """The matte network rounds off a profile's nose and lips; the mesh gives them back."""
    triangles = head_model().triangles
    on_face = triangles[(triangles < MESH_POINTS).all(1)]
    face = rasterise(points, on_face, np.ones((len(points), 1)), VIEW_SIZE)[0][0]
    return Cutout(np.dstack([pixels, (np.maximum(matte, face) * 255).astype(np.uint8)]), points)


def redraw(pixels: Pixels, points: Floats, moved: Floats) -> tuple[Pixels, Floats]:
    """The head's skin carried from one mesh to another, and where it covers the picture."""
    return _draw(pixels, _texture_places(points), _whole_head(moved), np.ones(3))


def turned_at_random(source: Cutout, random: np.random.Generator) -> Cutout:
    scale, rotation, shift = placement(source.points)
    pose = _new_pose(rotation, random)
    face = (source.points - shift) @ rotation / scale
    face = face + np.tensordot(random.normal(0, 0.5, len(shape_modes())), shape_modes(), 1)
    points: Floats = face @ pose.matrix().T * scale + shift
    window = Window.around(points, 1.95)
    points = window.to_cut(points, VIEW_SIZE)

    head = _whole_head(points)
    light = np.append(random.normal(0, 0.7, 2), -0.6)
    lit = np.clip(
        vertex_normals(head, head_model().triangles) @ light / np.linalg.norm(light), 0, 1
    )
    shade = 1 + random.uniform(0, 0.9) ** 2 * (lit - 0.75)
    drawn, cover = _draw(source.pixels, _on_person(source), head, shade)

    behind = window.cut(source.pixels, VIEW_SIZE)
    behind[..., 3] = behind[..., 3] * _stays(window.to_cut(source.points, VIEW_SIZE), points)
    drawn[..., 3] = np.maximum(drawn[..., 3], behind[..., 3])
    return Cutout(np.asarray(cv2.blendLinear(drawn, behind, cover, 1 - cover), np.uint8), points)


def _new_pose(rotation: Floats, random: np.random.Generator) -> Pose:
    """Mostly further round the same way, because the photo holds no skin for the other side."""
    yaw = np.degrees(np.arctan2(rotation[2, 0], np.hypot(*rotation[:2, 0])))
    pitch = Pose.from_matrix(rotation).pitch if abs(yaw) < 70 else 0.0
    side = np.sign(yaw + random.normal(0, 4))
    turn = random.uniform(max(abs(yaw) - (30 if abs(yaw) > 70 else 10), 0), min(abs(yaw) + 95, 102))
    nod = random.normal(pitch, 12) if random.random() < 0.6 else random.uniform(-65, 65)
    tilt = random.normal(0, 8) * np.sin(np.radians(turn))
    upright = Pose(side * turn, float(np.clip(nod, -68, 68))).matrix()
    return Pose.from_matrix(Pose(0, tilt).matrix() @ upright)


def _head_frame(points: Floats) -> tuple[Floats, Floats, Floats]:
    """The whole head behind a mesh, with hair; then the matrix and shift that place it."""
    model = head_model()
    scale, rotation, shift = placement(points)
    face = (points[:MESH_POINTS] - shift) @ rotation / scale
    rest = model.mean[MESH_POINTS:] + model.spread @ (face - model.mean[:MESH_POINTS])
    head = np.vstack([face, rest])
    return head + (head - SKULL_CENTRE) * model.hair[:, None] * 0.12, rotation.T * scale, shift


def _whole_head(points: Floats) -> Floats:
    head, matrix, shift = _head_frame(points)
    return head @ matrix + shift


def _texture_places(points: Floats) -> Floats:
    """Where each vertex is in the photo. The skull's unseen back borrows the hair at its rim."""
    head, matrix, shift = _head_frame(points)
    rays, centre = (head - SKULL_CENTRE) @ matrix, SKULL_CENTRE @ matrix + shift
    reach = np.linalg.norm(rays, axis=1) / (np.linalg.norm(rays[:, :2], axis=1) + 1e-6)
    unseen = (rays[:, 2] > 0) * head_model().hair
    return centre[:2] + rays[:, :2] * (1 + unseen * (reach * 0.93 - 1))[:, None]


def _on_person(source: Cutout) -> Floats:
    """Texture places, drawn in toward the face wherever the real head is smaller than the model."""
    places, centre = _texture_places(source.points), source.points[:, :2].mean(0)
    for _ in range(6):
        x, y = np.clip(places[MESH_POINTS:].T, 0, VIEW_SIZE - 1).astype(int)
        outside = source.pixels[y, x, 3:] < 220
        places[MESH_POINTS:] += outside * 0.07 * (centre - places[MESH_POINTS:])
    return places


def _draw(pixels: Pixels, places: Floats, head: Floats, shade: Floats) -> tuple[Pixels, Floats]:
    values = np.column_stack([places - 0.5, np.resize(shade, len(head))])
    (x, y, light), depth = rasterise(head, head_model().triangles, values, VIEW_SIZE)
    drawn = cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    gains = cv2.merge([light] * 3 + [np.ones_like(light)] * (pixels.shape[2] - 3))
    drawn = cv2.multiply(drawn, gains, dtype=cv2.CV_8U)
    return np.asarray(drawn, np.uint8), np.isfinite(depth).astype(np.float32)


def _stays(before: Floats, after: Floats) -> Floats:
    """What is kept of the photo: the shoulders, and hair on the side away from the nose."""
    scale, rotation, shift = placement(after)
    steps = np.arange(VIEW_SIZE, dtype=np.float32)
    rear = ramp((steps - shift[0]) * np.sign(rotation[0, 2]) / scale, -3, 0)
    low = ramp((steps - max(before[:, 1].max(), after[:, 1].max())) / scale, 1, 4)
    kept = np.maximum(rear[None], low[:, None]).astype(np.float32)
    return np.asarray(
        cv2.fillConvexPoly(kept, cv2.convexHull(before[:, :2].astype(np.int32)), (0,))
    )
