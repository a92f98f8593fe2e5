"""Convex outlines of points, as masks."""

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import head_model

SUBPIXEL_BITS = 3
SKULL_RIGIDITY = 0.95


def fill_hull(canvas: Pixels, points: Floats, level: int) -> None:
    places = (points[..., :2].reshape(-1, 2) - 0.5) * 2**SUBPIXEL_BITS
    hull = cv2.convexHull(np.rint(places).astype(np.int32))
    cv2.fillConvexPoly(canvas, hull, level, cv2.LINE_8, SUBPIXEL_BITS)


def head_hull(head: Head, side: int) -> Pixels:
    """1 on the face, and on an average skull behind it."""
    model, mask = head_model(), np.zeros((side, side), np.uint8)
    skull = model.mean[model.rigidity > SKULL_RIGIDITY]
    fill_hull(mask, head.project(np.vstack([head.face, skull])), 1)
    return mask
