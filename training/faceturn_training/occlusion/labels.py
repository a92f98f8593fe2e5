"""Model-labelled truth for what real photos already show: hands, microphones, sunglasses."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.faces.occlusion import HELD, WORN
from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.head.parts import OUTER_LIPS
from faceturn.geometry.hull import fill_hull
from faceturn.geometry.warp.guide import CANVAS
from faceturn_training.data.prepared import Portrait
from faceturn_training.errors import TrainingError
from faceturn_training.occlusion.hands import forearm, hand_limbs
from faceturn_training.occlusion.solids import Limbs, silhouette
from faceturn_training.occlusion.worn import lenses

MARKS = Path(__file__).with_name("marks.txt")
SURE_PRESENCE = 0.9
FOREARM_BENDS = (-0.5, 0.0, 0.5)  # radians


@dataclass
class Marks:
    """What is known of one photo. `marks.txt` explains the kinds."""

    kinds: set[str] = field(default_factory=set)
    strokes: list[Limbs] = field(default_factory=list)
    hands: list[Floats] = field(default_factory=list)
    """21 x 3 joints each, in pixels."""
    doubtful_hands: list[Floats] = field(default_factory=list)


@dataclass(frozen=True)
class Truth:
    """CANVAS x CANVAS x 2 each, for HELD and WORN, from 0 to 1."""

    masks: Floats
    valid: Floats

    @classmethod
    def nothing(cls) -> "Truth":
        masks = np.zeros((CANVAS, CANVAS, 2), np.float32)
        return cls(masks, masks + 1)


def photo_key(set_name: str, name: str) -> str:
    return f"{set_name}/{Path(name).stem}"


def read_marks(hands: Path | None = None, listed: Path = MARKS) -> Mapping[str, Marks]:
    """By `photo_key`."""
    marks: dict[str, Marks] = defaultdict(Marks)
    for line in listed.read_text().splitlines():
        if line and not line.startswith("#"):
            key, kind, *strokes = line.split()
            marks[key].kinds.add(kind)
            marks[key].strokes.extend(map(_stroke, strokes))
    if hands and not hands.is_file():
        raise TrainingError(f"{hands} is missing. `faceturn_export.mediapipe.hands` writes it.")
    for key, found in (json.loads(hands.read_text()) if hands else {}).items():
        for hand in found:
            sure = hand["presence"] >= SURE_PRESENCE and "misread" not in marks[key].kinds
            into = marks[key].hands if sure else marks[key].doubtful_hands
            into.append(np.array(hand["joints"]) * CANVAS)
    return dict(marks)


def truth_of(portrait: Portrait, marks: Marks) -> Truth:
    truth = Truth.nothing()
    held, valid = truth.masks[..., HELD], truth.valid[..., HELD]
    shapes = [*map(hand_limbs, marks.hands), *marks.strokes]
    arms = [forearm(joints, bend) for joints in marks.hands for bend in FOREARM_BENDS]
    doubtful = [] if "misread" in marks.kinds else map(hand_limbs, marks.doubtful_hands)
    for limbs in (*shapes, *arms, *doubtful):
        valid *= 1 - silhouette(limbs, 1.15, 3)
    if "unsure" in marks.kinds:
        truth.valid[:] = 0
    if shapes:
        held[:] = cut_out(portrait.pixels, shapes)
        drawn = silhouette(np.concatenate(shapes))
        valid[:] = np.maximum(valid, held * drawn)
        # Where colours and shapes agree, the outline is taught too.
        beside = cv2.dilate(held, np.ones((7, 7))) * (1 - held) * (1 - drawn)
        valid += beside * (1 - valid) * (1 - (silhouette(np.concatenate(arms)) if arms else 0))
    worn = np.zeros((CANVAS, CANVAS), np.uint8)
    if "sunglasses" in marks.kinds or "tinted" in marks.kinds:
        for lens in lenses(fit_head(portrait.points), 2.1, 1.4):
            fill_hull(worn, lens, 1)
    if "mask" in marks.kinds:
        fill_hull(worn, portrait.points[OUTER_LIPS], 1)
    reach = 61 if "mask" in marks.kinds else 21
    truth.valid[..., WORN] *= 1 - cv2.dilate(worn, np.ones((reach, reach)))
    if "tinted" not in marks.kinds:
        truth.masks[..., WORN] = worn
        truth.valid[..., WORN] += worn
    return truth


def cut_out(pixels: Pixels, shapes: Sequence[Limbs]) -> Floats:
    """The shapes, with their outline moved a little to where the picture's colours change."""
    limbs, trimap = np.concatenate(shapes), np.zeros((CANVAS, CANVAS), np.uint8)
    rings = (1.15, 2, cv2.GC_PR_BGD), (1, 0, cv2.GC_PR_FGD), (0.55, 0, cv2.GC_FGD)
    for widen, margin, level in rings:
        trimap[silhouette(limbs, widen, margin) > 0] = level
    x, y, width, height = cv2.boundingRect(cv2.dilate(trimap, np.ones((21, 21))))
    box = np.s_[y : y + height, x : x + width]
    part = trimap[box].copy()
    if (part == cv2.GC_FGD).any() and (part == cv2.GC_BGD).any():
        cv2.setRNGSeed(0)
        models = np.zeros((1, 65)), np.zeros((1, 65))
        cv2.grabCut(pixels[box].copy(), part, (0, 0, 0, 0), *models, 1, cv2.GC_INIT_WITH_MASK)
    trimap[box] = part
    return cv2.medianBlur(trimap & 1, 3).astype(np.float32)


def _stroke(text: str) -> Limbs:
    x0, y0, x1, y1, radius = (float(number) * CANVAS / 100 for number in text.split(","))
    return np.array([[[x0, y0, 0, radius], [x1, y1, 0, radius]]])
