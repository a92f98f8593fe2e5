"""Random crops of labelled cuts, as varied as those that the service gives the mesh."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from faceturn.arrays import Floats, Pixels
from faceturn.faces.mesh import MESH_SIZE, mesh_window
from faceturn.geometry.window import Window
from faceturn_training.data.augment import Backgrounds, Camera, mirrored_points
from faceturn_training.mesh.synthetic import LabelledCut
from faceturn_training.mesh.views import VIEW_SIZE

# Shares of the crops.
EMPTY, ASTRAY, ROUGH, OCCLUDED, TIGHT, SMALL = 0.03, 0.05, 0.3, 0.25, 0.2, 0.4
CAMERA_STRENGTH = 2.0


@dataclass(frozen=True)
class MeshCrop:
    pixels: Pixels  # MESH_SIZE x MESH_SIZE x RGB
    points: Floats  # 478 x 3
    has_face: bool  # false where the crop is empty or far off the face


def random_crop(
    cut: LabelledCut, keep_scene: float, backgrounds: Backgrounds, rng: Generator
) -> MeshCrop:
    """`keep_scene` is the cut's chance of keeping the background that it came with."""
    is_empty, is_astray = rng.random() < EMPTY, rng.random() < ASTRAY
    alpha = np.maximum(cut.matte, rng.random() < keep_scene) * (not is_empty)
    if rng.random() < OCCLUDED:
        _occlude(alpha, cut.points, rng)
    scene = backgrounds.pick(rng).clip(0, 255).astype(np.uint8)
    pixels = cv2.blendLinear(cut.pixels, scene, alpha, 1 - alpha)
    pixels, points = Camera.random(rng, CAMERA_STRENGTH).apply(pixels, rng), cut.points
    if rng.random() < 0.5:
        pixels, points = cv2.flip(pixels, 1), mirrored_points(points, VIEW_SIZE)
    if rng.random() < TIGHT:
        pixels, points = _cropped_tight(pixels, points, rng)
    window = _jittered(mesh_window(points), is_astray, rng)
    size = round(MESH_SIZE / rng.uniform(1.5, 4)) if rng.random() < SMALL else MESH_SIZE
    pixels = cv2.resize(window.cut(pixels, size), (MESH_SIZE, MESH_SIZE))
    return MeshCrop(pixels, window.to_cut(points, MESH_SIZE), not (is_empty or is_astray))


def _occlude(alpha: Floats, points: Floats, rng: Generator) -> None:
    """Clear an ellipse: a hand, a microphone, a shoulder."""
    window = mesh_window(points)
    centre = (window.x, window.y) + rng.uniform(-0.4, 0.4, 2) * window.side
    axes = rng.uniform(0.04, 0.4, 2) * window.side
    cv2.ellipse(alpha, (centre.tolist(), axes.tolist(), rng.uniform(0, 180)), 0, cv2.FILLED)


def _cropped_tight(pixels: Pixels, points: Floats, rng: Generator) -> tuple[Pixels, Floats]:
    """A photo that ends close to the face, so that a window repeats its edge."""
    before, after = rng.uniform(-8, 45, (2, 2))
    x0, y0 = np.clip(points[:, :2].min(0) - before, 0, VIEW_SIZE - 1).astype(int)
    x1, y1 = np.maximum(points[:, :2].max(0) + after, (x0 + 1, y0 + 1)).astype(int)
    return pixels[y0:y1, x0:x1], points - (x0, y0, 0)


def _jittered(window: Window, is_astray: bool, rng: Generator) -> Window:
    """Most windows come from an earlier mesh; the rest are as rough as a detector's box."""
    spread = 3 if rng.random() < ROUGH else 1
    angle = rng.uniform(0, 2 * np.pi)
    away = is_astray * rng.uniform(0.42, 0.7) * np.array([np.cos(angle), np.sin(angle)])
    x, y = (window.x, window.y) + (rng.normal(0, 0.028 * spread, 2) + away) * window.side
    side = window.side * np.exp(rng.normal(0, 0.05 * spread))
    return Window(x, y, side, window.roll + rng.normal(0, 7.5 * spread))
