"""Measures and moves the parts of a face. A face is 468 x 3 centimetres in the head frame."""

from functools import cache
from typing import Literal

import numpy as np

from faceturn.arrays import Floats, Indices
from faceturn.geometry.distances import distances
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES, INNER_LIPS, LID_FOLDS, MESH_POINTS, OPENINGS
from faceturn.geometry.ramp import ramp

MOUTH_MODES, SMILE_MODE = 2, 1  # the first modes are the jaw and the smile
FOLDS_FOLLOW = np.array([0.95, 0.27])  # shares of the upper lid's motion, for the rows above it
UPPER_LID_SHARE = 0.85  # of an opening; the lower lid makes the rest


def lip_gap(face: Floats) -> float:
    upper, lower = face[INNER_LIPS[:, 4:7], 1]
    return float((lower - upper).mean())


def lips_parted(gap: float) -> Floats:
    """468 x 3: the change that parts the lips by `gap` more, and leaves the mouth as wide."""
    return gap * _parting()


def seal_lips(face: Floats, share: float) -> None:
    """In place: the lips meet along their whole length, and not only in the middle."""
    face[INNER_LIPS] += share * (face[INNER_LIPS].mean(0) - face[INNER_LIPS])


def part_lips(face: Floats, viewed: Floats, source: Floats, gap: float) -> None:
    """In place: the lips are `gap` apart. `viewed` is the source's face in the new view."""
    face += lips_parted(gap + lip_gap(viewed) - lip_gap(source) - lip_gap(face))
    seal_lips(face, float(ramp(gap, 0.2, 0.05) * ramp(lip_gap(source) - gap, 0, 0.1)))


def smile_weight(change: Floats) -> float:
    """How much of the smile's mode a change of a face holds."""
    return float(_mouth_solver()[SMILE_MODE] @ change.ravel())


def openness(face: Floats, eye: Indices) -> float:
    """An eye's height over its width."""
    upper, lower = face[eye]
    return float((lower - upper)[3:6, 1].mean() / np.linalg.norm(upper[-1] - upper[0]))


def open_eye(face: Floats, eye: Indices, wanted: float, share: float) -> None:
    """In place: part an eye's lids toward an almond of the `wanted` openness."""
    upper, lower = face[eye]
    arch = np.abs(np.sin(np.linspace(0, np.pi, len(upper)))) ** 0.8
    almond = wanted * np.linalg.norm(upper[-1] - upper[0]) * 1.05 * arch
    lacking = share * np.maximum(almond - (lower - upper)[:, 1], 0)
    face[eye[0], 1] -= UPPER_LID_SHARE * lacking
    face[eye[1], 1] += (1 - UPPER_LID_SHARE) * lacking


def move_lids(face: Floats, side: int, height: float) -> None:
    """In place: give an eye `height` times its height. Left is 0. Only the upper lid moves."""
    (upper, lower), folds = EYES[side], LID_FOLDS[side]
    closing = (face[lower] - face[upper]) * (1 - height)
    face[upper] += closing
    face[folds] += FOLDS_FOLLOW[:, None, None] * closing[1:-1]


def uncrossed(face: Floats, source: Floats) -> Floats:
    """Lips and eyelids meet; they do not pass each other further than the source's own do."""
    face = face.copy()
    for upper, lower in OPENINGS:
        allowed = np.maximum(source[upper, 1] - source[lower, 1], 0)
        overlap = np.maximum(face[upper, 1] - face[lower, 1] - allowed, 0)
        face[upper, 1] -= overlap / 2
        face[lower, 1] += overlap / 2
    return face


@cache
def region(part: Literal["eyes", "mouth", "brows"]) -> Floats:
    """468 x 1: 1 on that part of the face, fading to 0 before the other two."""
    mean = head_model().mean[:MESH_POINTS]
    across, down = np.abs(mean[:, 0]), mean[:, 1]
    from_eyes = distances(mean[:, :2], mean[EYES.ravel(), :2]).min(1)
    if part == "eyes":
        return ramp(from_eyes, 1.4, 0.7)[:, None]
    if part == "mouth":
        return ramp(down, -3.5, -1.0)[:, None]
    forehead = ramp(down, -4.2, -5.6) * ramp(down, -10.2, -6.8) * ramp(across, 7.2, 4.8)
    return (forehead * ramp(from_eyes, 0, 1.5))[:, None]


@cache
def _parting() -> Floats:
    modes = head_model().expression[:MOUTH_MODES]
    effects = [(lip_gap(mode), np.diff(mode[INNER_LIPS[0, [0, -1]], 0])[0]) for mode in modes]
    return np.tensordot(np.linalg.solve(np.transpose(effects), [1.0, 0]), modes, 1)


@cache
def _mouth_solver() -> Floats:
    return np.linalg.pinv(head_model().expression[:MOUTH_MODES].reshape(MOUTH_MODES, -1).T)
