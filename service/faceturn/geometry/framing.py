"""Which square of a picture a result shows."""

import math

import numpy as np

from faceturn.arrays import Floats
from faceturn.choices import ARCFACE_SIZE
from faceturn.geometry.crop import Crop
from faceturn.geometry.window import Window

MOST_FILL = 0.1

# ArcFace's places for the eyes, the tip of the nose and the mouth corners, as x + iy.
_TEMPLATE = np.array(
    [38.29 + 51.70j, 73.53 + 51.50j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.20j]
)
_FACE_MARGIN = 0.08  # of the landmarks' size, each way: room for a mouth to open


def arcface_window(landmarks: Floats) -> Window:
    """The face alone, upright, as ArcFace expects it. `landmarks` is 68 x 2, in pixels."""
    marks = landmarks @ [1, 1j]
    points = np.array([marks[36:42].mean(), marks[42:48].mean(), *marks[[30, 48, 54]]])
    # The template counts from a pixel's centre.
    turn, shift = np.polyfit(points, _TEMPLATE + (0.5 - ARCFACE_SIZE / 2) * (1 + 1j), 1)
    centre, roll = -shift / turn, -np.angle(turn, deg=True)
    return Window(centre.real, centre.imag, ARCFACE_SIZE / abs(turn), float(roll))


def closed_in(crop: Crop, photo: Floats, landmarks: Floats) -> Crop:
    """The largest square of a crop that the photo fills, with as much of the face as it can hold.

    `photo` is 2 x 2: its top left and bottom right corners. Only for a face that would not fit
    does the square leave the photo, and then by at most MOST_FILL.
    """
    corner = np.array([crop.x0, crop.y0])
    low, high = np.clip(photo, corner, corner + crop.side)
    short, long = np.sort(np.maximum(high - low, 1))
    face = float(np.ptp(landmarks, axis=0).max())
    widest = min(short / (1 - MOST_FILL), math.sqrt(short * long / (1 - MOST_FILL)), crop.side)
    side = int(np.clip(face, short, widest))
    wanted = over_face(corner + (crop.side - side) / 2, side, landmarks)
    start = np.clip(wanted, np.minimum(low, high - side), np.maximum(low, high - side))
    x0, y0 = np.rint(np.clip(start, corner, corner + crop.side - side))
    return Crop(int(x0), int(y0), side)


def over_face(corner: Floats, side: int, landmarks: Floats) -> Floats:
    """A square's top left corner, moved no further than it takes to hold a face."""
    low, high = landmarks.min(0), landmarks.max(0)
    margin = np.clip((side - (high - low)) / 2, None, _FACE_MARGIN * (high - low).max())
    return np.clip(corner, high + margin - side, low - margin)
