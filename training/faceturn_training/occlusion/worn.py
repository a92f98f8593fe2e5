"""Made-up masks, scarves, veils and glasses, laid on a fitted head."""

import cv2
import numpy as np
from numpy.random import Generator

from faceturn.arrays import Floats
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.parts import EYES, JAW, NOSE
from faceturn.geometry.hull import fill_hull
from faceturn_training.data.augment import SQUARE, Backgrounds
from faceturn_training.occlusion.materials import any_colour, fabric, mottled
from faceturn_training.occlusion.solids import Layer

LENS_STANDOFF_CM = 1.6
TEMPLES = [JAW[0], JAW[-1]]


def lenses(head: Head, width: float, height: float, power: float = 1.0) -> list[Floats]:
    """The rims of the lenses that face the camera. Radii are in cm; a lower `power` is squarer."""
    angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    rim = np.sign(circle) * np.abs(circle) ** power * (width, height, 0)
    rims = []
    for side, eye in zip((-1, 1), EYES, strict=True):
        if side * head.pose.yaw < 60:
            lens = rim + head.face[eye].mean((0, 1)) + (0.2 * side, 0.3, -LENS_STANDOFF_CM)
            lens[:, 2] += 0.07 * (side * rim[:, 0] + width) ** 2
            rims.append(head.project(lens)[:, :2])
    return rims


def glasses(head: Head, opacity: float, rng: Generator, scenes: Backgrounds) -> Layer:
    rims = lenses(head, rng.uniform(2.4, 3.2), rng.uniform(1.6, 2.7), rng.uniform(0.5, 1))
    glass, frame = np.zeros(SQUARE, np.uint8), np.zeros(SQUARE, np.uint8)
    thickness, ears = int(rng.integers(1, 5)), head.project(head.face[TEMPLES])[:, :2]
    for rim in rims:
        fill_hull(glass, rim, 1)
        cv2.polylines(frame, [rim.astype(np.int32)], True, 1, thickness)
    lines = [(rims[0][18], rims[-1][12])] if len(rims) == 2 else []
    lines += [(ears[0], rims[0][11])] * (head.pose.yaw > -15)
    lines += [(ears[1], rims[-1][19])] * (head.pose.yaw < 15)
    cv2.polylines(frame, list(np.array(lines, np.int32)), False, 1, thickness)
    mirror = rng.uniform(0.3, 1) if rng.random() < 0.2 else rng.uniform(0, 0.15)
    tint = (any_colour(rng) * rng.uniform(0, 0.25)).astype(np.float32)
    colour = mottled(scenes.pick(rng) * np.float32(mirror) + tint, rng, 0.3, 16)
    colour[frame > 0] = any_colour(rng, (0.6, 0.05, 0, 0.15))
    return Layer(colour, np.maximum(glass * np.float32(opacity), frame))


def cloth(head: Head, rng: Generator, scenes: Backgrounds) -> Layer:
    """Over the mouth, up to somewhere between the upper lip and the eyes."""
    face, alpha = head.face, np.zeros(SQUARE, np.uint8)
    top = rng.uniform(face[NOSE[0][0], 1] + 0.6, face[NOSE[1][2], 1] + 0.3)
    edge = top + rng.uniform(0, 0.4) * np.abs(face[:, 0])
    covered = np.column_stack([face[:, 0], np.maximum(face[:, 1], edge), face[:, 2]])
    wraps = rng.random() < 0.4
    reach = np.inf if wraps or rng.random() < 0.5 else rng.uniform(4.5, 6.5)
    points = covered[(face[:, 1] > edge - 0.8) & (np.abs(face[:, 0]) < reach)]
    points = points * (rng.uniform(1, 1.08), 1, 1) + (0, 0, -rng.uniform(0, 0.8))
    if wraps:
        width, low = rng.uniform(6, 12), face[JAW[8], 1] + rng.uniform(2, 14)
        collar = [
            (x, y, z) for x, y in ((-8, 1), (8, 1), (-width, low), (width, low)) for z in (-4, 6)
        ]
        points = np.vstack([points, collar])
    fill_hull(alpha, head.project(points), 1)
    if wraps and rng.random() < 0.35:
        hood = np.zeros(SQUARE, np.uint8)
        centre = head.project(np.array([[0, -3.0, 0]]))[0, :2]
        axes = np.array([rng.uniform(19, 23), rng.uniform(25, 29)]) * head.scale
        cv2.ellipse(hood, (centre.tolist(), axes.tolist(), head.pose.roll), 1, -1)
        slit = lenses(head, rng.uniform(2.3, 3.3), rng.uniform(1.6, 3.5))
        fill_hull(hood, np.vstack(slit), 0)
        alpha |= hood
    elif not wraps and rng.random() < 0.7:
        for side, ear in zip((-1, 1), TEMPLES, strict=True):
            strap = np.array([face[ear], (4 * side, top + 1.5, face[NOSE[1][0], 2] + 1)])
            if side * head.pose.yaw < 20:
                cv2.polylines(alpha, [head.project(strap)[:, :2].astype(np.int32)], False, 1, 2)
    return Layer(fabric(rng, scenes), alpha.astype(np.float32))
