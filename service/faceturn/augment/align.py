"""Cutting a face out of a picture by its own landmarks."""

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.augment.options import ARCFACE_SIZE

# ArcFace's places for the eyes, the tip of the nose and the mouth corners, as x + iy.
_TEMPLATE = np.array(
    [38.29 + 51.70j, 73.53 + 51.50j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.20j]
)


def arcface(pixels: Pixels, landmarks: Floats, size: int = ARCFACE_SIZE) -> Pixels:
    """The face alone, upright, cut as ArcFace expects it. `landmarks` is 68 x 2, in pixels."""
    # OpenCV puts a pixel's centre on whole numbers.
    marks = (landmarks - 0.5) @ [1, 1j]
    points = np.array([marks[36:42].mean(), marks[42:48].mean(), *marks[[30, 48, 54]]])
    turn, shift = np.polyfit(points, _TEMPLATE * size / ARCFACE_SIZE, 1)
    matrix = [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]]
    return np.asarray(cv2.warpAffine(pixels, np.array(matrix), (size, size)), np.uint8)
