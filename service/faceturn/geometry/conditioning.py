"""What tells the networks a pose: a drawing of landmarks, a sketch, and the pose code."""

from collections.abc import Sequence

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head import parts
from faceturn.geometry.head.retarget import Target

DRAWING_SIZE = 128
DRAWING_CM = 22.0
DRAWING_CENTRE = np.array([0.0, 0.0, -7.0])  # in the head frame, behind the nose
YAWS = range(-90, 91, 15)
# Each stroke's points, whether it closes, and its colour.
STROKES = (
    (parts.JAW, False, (128, 128, 128)),
    *((brow, False, (255, 255, 0)) for brow in parts.BROWS),
    *((line, False, (0, 128, 255)) for line in parts.NOSE),
    *((eye, True, (0, 255, 0)) for eye in parts.EYE_OUTLINES),
    (parts.LIP_OUTLINES[0], True, (255, 0, 0)),
    (parts.LIP_OUTLINES[1], True, (0, 0, 255)),
)


def landmark_drawing(target: Target) -> Pixels:
    """PFA-GAN's `l`: the 68 landmarks joined by lines, a colour a part, DRAWING_SIZE square."""
    turned = (target.face - DRAWING_CENTRE) @ target.pose.matrix().T
    points = np.round((turned[:, :2] / DRAWING_CM + 0.5) * DRAWING_SIZE * 16).astype(np.int32)
    drawing = np.zeros((DRAWING_SIZE, DRAWING_SIZE, 3), np.uint8)
    for indices, closed, colour in STROKES:
        cv2.polylines(drawing, [points[indices]], closed, colour, 1, cv2.LINE_AA, shift=4)
    return drawing


def sketch(pixels: Pixels) -> Floats:
    """DGPR's `m`: an XDoG drawing of the same size, 1 for paper and 0 for ink.

    Working on log brightness gives dark skin and dim photos the same lines as bright ones.
    """
    light = np.log(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32) + 16)
    fine, coarse = (cv2.GaussianBlur(light, (0, 0), sigma) for sigma in (0.9, 1.6))
    return 1 + np.tanh(np.minimum(22 * (fine - coarse + 0.004), 0))


def pose_code(yaw: float, yaws: Sequence[float] = YAWS) -> Floats:
    """DGPR's `c`: one-hot at the nearest of `yaws`."""
    return np.eye(len(yaws), dtype=np.float32)[np.abs(np.subtract(yaws, yaw)).argmin()]
