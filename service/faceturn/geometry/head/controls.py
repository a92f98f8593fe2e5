"""Edits a target's expression and gaze by hand. Each control runs from -1 to 1."""

from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.distances import distances
from faceturn.geometry.head.expression import (
    SMILE_MODE,
    lip_gap,
    lips_parted,
    move_lids,
    open_eye,
    openness,
    region,
    seal_lips,
    smile_weight,
    uncrossed,
)
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES, MESH_POINTS, OUTER_LIPS
from faceturn.geometry.head.retarget import (
    RESTING_GAZE,
    SHUT_EYES,
    WIDEST_GLANCE_CM,
    WIDEST_OPENED,
    Target,
    glance,
)
from faceturn.geometry.ramp import ramp

# Weights of the smile's mode: at a control's two ends, and the least by which an end changes it.
BROAD_SMILE, SULK, LEAST_SMILE = 1.5, -0.15, 0.25
SMILE_GAP_CM = 0.85  # between the lips in a broad smile
DROOP_CM = 0.3  # of the mouth's corners, at smile = -1
OPEN_MOUTH_CM, LEAST_OPENING_CM = 1.9, 0.5
WIDE_EYES = 1.3  # times their height
RAISED_BROWS_CM, LOWERED_BROWS_CM, KNIT_BROWS_CM = 0.58, 0.45, 0.2
GLANCE_CM = np.array([0.5, -0.25])  # of the irises, at gaze_x and gaze_y = 1
LID_FOLLOWS = 0.85  # the share by which an eye narrows, for each centimetre of gaze down
# How far the mesh reads an iris to move, for each unit of the lens's direction in the head frame.
# Fitted to 430 portraits, in nearly all of which the eyes are on the lens.
LENS_GAZE_CM = np.array([0.73, 0.5])


def adjust(
    source: Head,
    target: Target,
    *,
    smile: float = 0.0,
    mouth: float = 0.0,
    eyes: float = 0.0,
    wink: float = 0.0,
    brows: float = 0.0,
    gaze: Literal["head", "camera"] = "head",
    gaze_x: float = 0.0,
    gaze_y: float = 0.0,
) -> Target:
    """An end of a control's range is the same expression from any start, or a little beyond it."""
    face, looking = target.face.copy(), target.gaze
    if gaze == "camera":
        looking = glance(source, RESTING_GAZE - LENS_GAZE_CM * target.pose.matrix()[2, :2], 1)
    if gaze_x or gaze_y:
        aside = looking + GLANCE_CM * (gaze_x, gaze_y)
        looking = aside.clip(-WIDEST_GLANCE_CM, WIDEST_GLANCE_CM)
    if smile:
        _smile(face, source.expression[SMILE_MODE] + smile_weight(face - source.face), smile)
    if mouth:
        _mouth(face, mouth)
    if brows:
        face += _brows(brows)
    following = 1 - LID_FOLLOWS * (looking - target.gaze)[1]
    for side, winking in enumerate((max(-wink, 0), max(wink, 0))):
        _eye(face, side, max(eyes, 0), following * (1 + min(eyes, 0)) * (1 - winking))
    return replace(target, face=uncrossed(face, target.face), gaze=looking)


def _smile(face: Floats, now: float, amount: float) -> None:
    """A broad smile shows the teeth, and a grin that fades closes over them."""
    gap = max(lip_gap(face), 0)
    if amount > 0:
        change = amount * max(BROAD_SMILE - now, LEAST_SMILE)
        wanted = gap + max(SMILE_GAP_CM - gap, 0) * float(ramp(amount, 0.3, 1))
    else:
        change = amount * max(now - SULK, LEAST_SMILE)
        wanted = max(gap - min(-change, max(now, 0)), 0)
        face[:, 1] -= amount * DROOP_CM * _corners()
    smiled = change * head_model().expression[SMILE_MODE]
    face += (smiled + lips_parted(wanted - gap - lip_gap(smiled))) * region("mouth")
    seal_lips(face, float(ramp(wanted, 0.2, 0.05) * ramp(-amount, 0, 0.3)))


def _mouth(face: Floats, amount: float) -> None:
    gap = max(lip_gap(face), 0)
    reach = max(OPEN_MOUTH_CM - gap, LEAST_OPENING_CM) if amount > 0 else gap
    face += lips_parted(amount * reach) * region("mouth")
    seal_lips(face, float(ramp(amount, -0.7, -1)))


def _brows(amount: float) -> Floats:
    """Lowered brows also draw together."""
    if amount > 0:
        return region("brows") * (0, -amount * RAISED_BROWS_CM, 0)
    across = head_model().mean[:MESH_POINTS, 0]
    inner = ramp(np.abs(across), 6, 1.5)
    moves = [-KNIT_BROWS_CM * np.tanh(across) * inner, LOWERED_BROWS_CM * (0.5 + inner / 2)]
    return region("brows") * -amount * np.column_stack([*moves, 0 * across])


def _eye(face: Floats, side: int, widening: float, height: float) -> None:
    """An eye that is shut has no height to multiply, so widening opens it."""
    if widening:
        is_shut = float(ramp(openness(face, EYES[side]), *SHUT_EYES))
        open_eye(face, EYES[side], WIDEST_OPENED, widening * is_shut)
        height *= 1 + widening * (1 - is_shut) * (WIDE_EYES - 1)
    move_lids(face, side, height)


@cache
def _corners() -> Floats:
    """468: 1 at the mouth's corners, and 0 in its middle and on the cheeks."""
    mean = head_model().mean[:MESH_POINTS, :2]
    return ramp(distances(mean, mean[OUTER_LIPS[0, [0, -1]]]).min(1), 3.0, 0)
