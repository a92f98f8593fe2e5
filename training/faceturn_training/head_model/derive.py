"""Derives the service's head model from ICT-FaceKit's head and the meshes of real faces."""

from dataclasses import astuple
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial import ConvexHull, KDTree
from scipy.spatial.distance import cdist

from faceturn.arrays import Floats, Indices
from faceturn.geometry.head.fit import Head, similarity
from faceturn.geometry.head.model import FLIP, VIEW_YAWS, HeadModel, head_model, view_weights
from faceturn.geometry.head.parts import EYES, INNER_LIPS, LANDMARKS, MESH_POINTS, OPENINGS
from faceturn.geometry.ramp import ramp
from faceturn_training.head_model.meshes import FaceMeshes

SKIN_VERTICES = 11248  # ICT's face, head and neck; the rest are inside the head
ICT_AXES = np.array([1, -1, -1])
ICT_JOINT = np.array([0, -1, 1.5])
INNER_CENTRE = np.array([0, -1.5, 0.0])  # every direction from here meets the skin once
STILL_POINTS = [33, 133, 362, 263, 168, 6, 197, 195, 10, 109, 338, 127, 356, 234, 454, 21, 251]
IDENTITY_MODES, EXPRESSION_MODES, VIEW_MODES = 40, 24, 10
# Neighbouring points stray together, so each counts for less than its own scatter suggests.
NOISE_FACTOR = 3.0


def derive(ict_file: Path, examples: FaceMeshes) -> HeadModel:
    """The model, as yet without view offsets."""
    examples = FaceMeshes(*(meshes[..., :MESH_POINTS, :] for meshes in astuple(examples)))
    ict = np.load(ict_file)
    skin = (ict["neutral"][:SKIN_VERTICES] - ICT_JOINT) * ICT_AXES
    ict_identity, ict_expression = (
        ict[name][:, :SKIN_VERTICES].astype(float) * ICT_AXES for name in ("identity", "expression")
    )

    face = _laid(examples.neutral[0], skin[ict["landmarks68"][17:]], LANDMARKS[17:], whole=False)
    face = np.mean([_laid(mesh, face) for mesh in examples.neutral], axis=0)
    face = _laid(face, skin[ict["landmarks68"][17:]], LANDMARKS[17:], whole=False)
    moves = _differences(examples.expressions, face, STILL_POINTS)

    # With the mouth open, no point of one lip can be taken for the twin of one on the other.
    gaps = np.diff(moves[:, INNER_LIPS[:, 5], 1])[:, 0]
    opened = face + 1.2 * np.tensordot(gaps, moves, 1) / (gaps @ gaps)
    twin = linear_sum_assignment(cdist(opened, opened * FLIP, "sqeuclidean"))[1]
    face, opened = ((points + points[twin] * FLIP) / 2 for points in (face, opened))
    jaw = ict_expression[list(ict["expression_names"]).index("jawOpen")]
    jaw_gap = np.diff(jaw[ict["landmarks68"][[62, 66]], 1])
    dropped = (opened - face)[:, 1]
    dropped = (dropped - dropped[INNER_LIPS[0, 5]]) / np.diff(dropped[INNER_LIPS[:, 5]])
    nearest = _nearest_alike(face, dropped, skin, jaw[:, 1] / jaw_gap)

    outer, outer_twin = _outer_vertices(skin, face)
    mirror = np.concatenate([twin, outer_twin + MESH_POINTS])
    chosen = np.concatenate([nearest, outer])
    triangles = _triangulate(np.vstack([_with_round_mouth(opened), skin[outer]]))
    spread = _spread(skin[chosen], triangles)

    def extended(offsets: Floats) -> Floats:
        return np.concatenate([offsets, spread @ offsets], axis=-2)

    def with_twins(offsets: Floats) -> Floats:
        return np.concatenate([offsets, offsets[:, twin] * FLIP]) / np.sqrt(2 * len(offsets))

    mean = skin[chosen] + extended(face - skin[nearest])
    people = np.array([_laid(mesh, face) - face for mesh in examples.neutral])
    shapes = np.concatenate([ict_identity[:, chosen], extended(people) / np.sqrt(len(people))])
    identity = _modes((shapes + shapes[:, mirror] * FLIP) / 2 * np.sqrt(0.6), IDENTITY_MODES)
    acted = _acted(ict_expression[:, nearest], list(ict["expression_names"]))
    expression = _modes(np.concatenate([with_twins(moves) * 1.5, acted]), EXPRESSION_MODES)
    turns = _differences(examples.views, face, list(range(MESH_POINTS)))
    scatter = np.square(turns).mean((0, 2))

    mean = (mean + mean[mirror] * FLIP) / 2
    from_face = KDTree(face).query(mean)[0]
    below_jaw = np.maximum(_below_jaw(mean), 0) * ramp(from_face, 0, 1.5)
    above_collar = np.maximum(_above_collar(mean) - 1.0, 0)
    return HeadModel(
        mean=mean,
        identity=identity,
        expression=expression,
        view_bias=_modes(with_twins(turns) * 0.7, VIEW_MODES),
        view_offsets=np.zeros((len(VIEW_YAWS), MESH_POINTS, 3)),
        noise=NOISE_FACTOR * np.sqrt(scatter + scatter[twin]),
        spread=spread,
        triangles=triangles,
        opening=np.array([np.isin(triangles, ring).all(1) for ring in OPENINGS]).T @ [1, 2, 3],
        mirror=mirror,
        rigidity=ramp(above_collar / (above_collar + below_jaw + 1e-6), 0, 1),
        hair=ramp(from_face, 0, 3.5) * ramp(mean[:, 1], 5.0, 0.0),
        ear=(_near_ear(mean) & (np.abs(mean[:, 0]) > 7.3) & (from_face > 0)).astype(float),
    )


def view_offsets(views: list[tuple[Head, Head]]) -> Floats:
    model = head_model()
    weights = np.array([view_weights(abs(turned.pose.yaw)) for _, turned in views])
    offsets = [turned.face - front.face for front, turned in views]
    rightward = [
        offset if turned.pose.yaw > 0 else model.mirrored(offset)
        for offset, (_, turned) in zip(offsets, views, strict=True)
    ]
    # Part of an offset is the mesh's doing, not the view's; half of it keeps likeness best.
    damped = 2 * weights.T @ weights + 10 * np.eye(len(VIEW_YAWS))
    return np.tensordot(np.linalg.solve(damped, weights.T), np.array(rightward), 1)


def _laid(
    mesh: Floats, onto: Floats, by: Indices | list[int] | None = None, whole: bool = True
) -> Floats:
    """`mesh` moved onto a whole mesh, or onto just the points that `by` names."""
    picked = slice(None) if by is None else by
    scale, rotation, shift = similarity(mesh[picked], onto[picked] if whole else onto)
    return scale * mesh @ rotation.T + shift


def _nearest_alike(face: Floats, drop: Floats, skin: Floats, skin_drop: Floats) -> Indices:
    """Each point's vertex of the skin: near it and, on the lips, following the jaw as it does."""
    on_lips = ramp(cdist(face, face[INNER_LIPS.ravel()]).min(1), 1.5, 0.8)[:, None]
    return (cdist(face, skin) + 3 * on_lips * np.abs(drop[:, None] - skin_drop)).argmin(1)


def _differences(pairs: Floats, face: Floats, by: list[int]) -> Floats:
    starts = [_laid(first, face) for first in pairs[:, 0]]
    return np.array([_laid(b, a, by) - a for a, b in zip(starts, pairs[:, 1], strict=True)])


def _acted(shapes: Floats, names: list[str]) -> Floats:
    """ICT's expressions, weighted by how much of each faces show; mostly both sides at once."""
    usual = {"jawOpen": 0.3, "eyeBlink": 0.4, "browInnerUp": 0.3, "browOuterUp": 0.3}
    usual |= {"browDown": 0.25, "mouthSmile": 0.2, "mouthPucker": 0.15}
    acted = []
    for name, shape in zip(names, shapes, strict=True):
        stem, _, side = name.partition("_")
        weight = usual.get(stem, 0.06)
        if side == "L":
            acted.append(weight * (shape + shapes[names.index(f"{stem}_R")]))
        acted.append(weight * shape * ((0.7 if stem == "eyeBlink" else 0.25) if side else 1))
    return np.array(acted)


def _modes(offsets: Floats, count: int) -> Floats:
    """The mixes of `offsets` that move the face most, with their summed variance kept."""
    weights = np.ones((MESH_POINTS, 1))
    weights[EYES] = 3  # eyelids move little, and show much
    on_face = (offsets[:, :MESH_POINTS] * weights).reshape(len(offsets), -1)
    return np.tensordot(np.linalg.svd(on_face, full_matrices=False)[0].T[:count], offsets, 1)


def _directions(points: Floats) -> Floats:
    # The neck widens downward; narrowing it keeps each ring clear of the one above.
    narrowing = 1 - 0.5 * np.clip(_below_jaw(points) / 6, 0, 1)
    rays = (points - INNER_CENTRE) * np.column_stack([narrowing, np.ones(len(points)), narrowing])
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)


def _below_jaw(points: Floats) -> Floats:
    return points[:, 1] - np.interp(points[:, 2], [-8, -4, 0, 10], [7.2, 6.2, 2.5, 1.0])


def _above_collar(points: Floats) -> Floats:
    return 10.5 - 0.35 * points[:, 2] - points[:, 1]


def _near_ear(points: Floats) -> NDArray[np.bool]:
    return np.hypot((points[:, 1] + 2.2) / 3.6, (points[:, 2] - 0.2) / 2.6) < 1


def _outer_vertices(skin: Floats, face: Floats) -> tuple[Indices, Indices]:
    """Evenly spread vertices of the outermost skin beyond the face, and each one's twin."""
    rays, reach = _directions(skin), np.linalg.norm(skin - INNER_CENTRE, axis=1)
    outermost = [reach[near].max() for near in KDTree(rays).query_ball_point(rays, 0.045)]

    def flat(directions: Floats) -> Floats:
        return (directions[:, :2] / (1.001 - directions[:, 2:])).astype(np.float32)

    outline = cv2.convexHull(flat(_directions(face)))
    beyond = [cv2.pointPolygonTest(outline, point.tolist(), False) < 0 for point in flat(rays)]
    covered = _near_ear(skin) & (reach < np.array(outermost) - 0.45)
    usable = ~covered & beyond & (_above_collar(skin) > 0)
    spacing = np.where(_near_ear(skin), 0.9, 1.5)
    on_midline = np.abs(skin[:, 0]) < 0.01
    usable &= on_midline | (skin[:, 0] > 0.7)
    distance = KDTree(face).query(skin)[0] * 1.3 / spacing * usable
    taken: list[int] = []
    for among in (on_midline, ~on_midline):
        while (distance * among).max() > 0.8:
            taken.append(int((distance * among).argmax()))
            distance = np.minimum(
                distance, np.linalg.norm(skin - skin[taken[-1]], axis=1) / spacing
            )
    twins = KDTree(skin).query(skin[taken] * FLIP)[1]
    outer = np.unique(np.concatenate([taken, twins]))
    return outer, KDTree(skin[outer]).query(skin[outer] * FLIP)[1]


def _with_round_mouth(face: Floats) -> Floats:
    """The inner lips on a small ellipse, so that triangles span it and none cross it."""
    rounded = face.copy()
    angles = np.linspace(np.pi, 0, INNER_LIPS.shape[1])
    for edge, side in zip(INNER_LIPS, (-0.4, 0.4), strict=True):
        outline = np.column_stack([1.2 * np.cos(angles), side * np.sin(angles), 0 * angles])
        rounded[edge] = face[INNER_LIPS].mean((0, 1)) + outline
    return rounded


def _triangulate(vertices: Floats) -> Indices:
    """Delaunay triangles on the sphere of directions, left open at the collar."""
    rays = np.vstack([_directions(vertices), [0, 1, 0]])
    triangles = ConvexHull(rays).simplices
    triangles = triangles[(triangles < len(vertices)).all(1)]
    return np.where(np.linalg.det(rays[triangles])[:, None] > 0, triangles, triangles[:, ::-1])


def _spread(vertices: Floats, triangles: Indices) -> Floats:
    """Harmonic weights that carry the face's offsets outward, fading as they go."""
    links = np.zeros((len(vertices),) * 2)
    links[triangles, np.roll(triangles, 1, axis=1)] = 1
    links = np.maximum(links, links.T)[MESH_POINTS:]
    stiffness = np.diag(links.sum(1) * 1.05) - links[:, MESH_POINTS:]
    return np.linalg.solve(stiffness, links[:, :MESH_POINTS])
