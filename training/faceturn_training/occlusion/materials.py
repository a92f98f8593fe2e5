"""Colours and textures for made-up things, at CANVAS."""

import cv2
import numpy as np
from numpy.random import Generator

from faceturn.arrays import Floats
from faceturn.geometry.warp.guide import CANVAS
from faceturn_training.data.augment import SQUARE, Backgrounds, smooth_noise

COMMON_COLOURS = np.array([(22, 22, 25), (228, 228, 230), (150, 195, 225), (120, 120, 125)])
"""Black, white, surgical blue and steel."""
ROWS, COLUMNS = np.indices(SQUARE, np.float32)


def any_colour(rng: Generator, odds: tuple[float, ...] = (0.25, 0.2, 0.1, 0.05)) -> Floats:
    """One of COMMON_COLOURS by its `odds`, or else any."""
    number = rng.choice(len(odds) + 1, p=[*odds, 1 - sum(odds)])
    if number < len(odds):
        return np.clip(
            COMMON_COLOURS[number] * rng.uniform(0.6, 1.15) + rng.normal(0, 4, 3), 0, 255
        )
    grey = rng.uniform(20, 220)
    return grey + (rng.uniform(0, 255, 3) - grey) * rng.uniform(0.3, 1)


def mottled(colour: Floats, rng: Generator, strength: float, knots: int) -> Floats:
    return colour * cv2.merge([1 + strength * smooth_noise(rng, knots, 1)[..., 0]] * 3)


def fabric(rng: Generator, scenes: Backgrounds) -> Floats:
    """Plain, patterned or printed, and mostly with folds and shade."""
    colour = cv2.merge([np.full(SQUARE, level, np.float32) for level in any_colour(rng)])
    if (kind := rng.random()) < 0.1:
        return colour
    if kind < 0.3:
        colour = scenes.pick(rng)
    elif kind < 0.45:
        repeats = int(rng.choice([8, 16]))
        motif = rng.random((4, 4)).astype(np.float32) > 0.6
        tile = cv2.resize(motif.astype(np.float32), (CANVAS // repeats,) * 2)
        pattern = np.tile(tile, (repeats, repeats))
        colour += pattern[..., None] * (any_colour(rng).astype(np.float32) - colour)
    bends = smooth_noise(rng, 6, 1)[..., 0] * rng.uniform(0.3, 2.5)
    phase = (ROWS + COLUMNS * rng.normal(0, 0.4)) * rng.uniform(0.15, 0.7) + bends
    folds = 1 + rng.uniform(0, 0.2) * np.sin(phase)
    return mottled(colour * cv2.merge([folds] * 3), rng, rng.uniform(0.03, 0.22), 7)
