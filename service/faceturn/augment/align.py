"""Cutting a face out of a picture by its own landmarks."""

import cv2

from faceturn.arrays import Floats, Pixels
from faceturn.choices import ARCFACE_SIZE
from faceturn.geometry.framing import arcface_window


def arcface(pixels: Pixels, landmarks: Floats, size: int = ARCFACE_SIZE) -> Pixels:
    """Black outside the picture, as in recognisers' data. `landmarks` is 68 x 2, in pixels."""
    return arcface_window(landmarks).cut(pixels, size, cv2.BORDER_CONSTANT)
