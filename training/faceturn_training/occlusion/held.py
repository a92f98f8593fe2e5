"""Hands, microphones and other things, made up or cut from photos, and held up to a head."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.parts import JAW, LIP_OUTLINES
from faceturn.geometry.hull import fill_hull
from faceturn_training.data.augment import SQUARE, Backgrounds
from faceturn_training.occlusion.hands import (
    KNUCKLES,
    TIPS,
    WRIST,
    forearm,
    hand_limbs,
    hand_scale,
)
from faceturn_training.occlusion.materials import any_colour, fabric, mottled
from faceturn_training.occlusion.solids import Layer, Limbs, shaded


@dataclass(frozen=True)
class Place:
    """Where a thing meets the head, in pixels, and the direction in which it leads away."""

    point: Floats
    angle: float
    """Radians, clockwise from the right."""
    scale: float
    """Pixels a centimetre."""

    @classmethod
    def random(cls, head: Head, rng: Generator, mouth_odds: float = 0.35) -> "Place":
        points = head.project(head.face)[:, :2]
        if rng.random() < mouth_odds:
            point = points[LIP_OUTLINES[0]].mean(0) + np.array([0, 2 * head.scale])
        else:
            point = points[rng.choice(JAW) if rng.random() < 0.75 else rng.integers(len(points))]
        point = point + rng.normal(0, 2 * head.scale, 2)
        across, down = (point - points.mean(0)) / head.scale
        angle = math.atan2(max(down + 10, 3), across) + rng.normal(0, 0.5)
        return cls(point, angle, head.scale * math.exp(rng.normal(0.04, 0.13)))

    def along(self, cm: float, aside: float = 0.0) -> Floats:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return self.point + self.scale * np.array([cm * cos - aside * sin, cm * sin + aside * cos])

    def limb(self, start: float, end: float, first: float, last: float) -> Limbs:
        """From `start` to `end` cm along it, with those radii in cm."""
        ends = (start, first), (end, last)
        return np.array([[[*self.along(cm), 0, radius * self.scale] for cm, radius in ends]])


@dataclass(frozen=True)
class CutOut:
    """A real hand with its 21 x 3 `joints`, or another real thing."""

    pixels: Pixels
    mask: Pixels
    joints: Floats | None

    def layer(self) -> Layer:
        return Layer(self.pixels.astype(np.float32), self.mask.astype(np.float32))


def real_hand(hand: CutOut, place: Place, skin: Floats, rng: Generator) -> list[Layer]:
    assert hand.joints is not None
    matrix = _to_place(hand.joints, place, rng)
    own = np.array(cv2.mean(hand.pixels, hand.mask)[:3]) + 1
    gain = (skin / own) ** rng.uniform(0.6, 1)
    layer = hand.layer().moved(matrix)
    arm = _arm(_moved(hand.joints, matrix), own * gain, rng)
    return [arm, Layer(cv2.transform(layer.colour, np.diag(gain)), layer.alpha)]


def real_thing(thing: CutOut, place: Place, rng: Generator) -> list[Layer]:
    """It keeps about the slant that it had, with its top at the place."""
    rows, columns = np.nonzero(thing.mask)
    top = np.array([columns[rows < rows.min() + 12].mean(), rows.min() + 10])
    linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 15), rng.uniform(0.9, 1.25))[:, :2]
    linear = linear * (rng.choice([-1, 1]), 1)
    return [thing.layer().moved(np.column_stack([linear, place.point - linear @ top]))]


def drawn_hand(joints: Floats, place: Place, skin: Floats, rng: Generator) -> list[Layer]:
    """A real hand's pose, seen from another side."""
    joints = Rotation.from_rotvec(rng.normal(0, 0.35, 3)).apply(joints)
    joints = _moved(joints, _to_place(joints, place, rng))
    limbs = hand_limbs(joints) * (1, 1, 1, rng.uniform(0.85, 1.1))
    hand = shaded(limbs, skin * rng.normal(1, 0.025, (len(limbs), 1)), rng)
    return [_arm(joints, skin, rng), Layer(mottled(hand.colour, rng, 0.06, 28), hand.alpha)]


def microphone(place: Place, rng: Generator) -> list[Layer]:
    ball = rng.uniform(0.7, 1.5) if rng.random() < 0.25 else rng.uniform(1.9, 3.3)
    length, stem = ball * rng.uniform(0, 1.5), ball * rng.uniform(0.25, 0.7)
    limbs = [
        place.limb(0, length, ball, ball * rng.uniform(0.85, 1.1)),
        place.limb(length + 0.8 * ball, length + 1.2 * ball, 0.7 * ball, 0.7 * ball),
        place.limb(length, 40, stem, 0.6 * stem),
    ]
    colours = [any_colour(rng, (0.5, 0.03, 0, 0.3)), *(any_colour(rng, (0.8, 0.03, 0, 0.12)),) * 2]
    layer = shaded(np.concatenate(limbs), np.array(colours), rng, gloss=0.6)
    grille = 1 + rng.uniform(0, 0.25) * rng.standard_normal(SQUARE, np.float32)
    return [Layer(layer.colour * cv2.merge([grille] * 3), layer.alpha)]


def container(place: Place, rng: Generator, scenes: Backgrounds) -> list[Layer]:
    """A cup, a bottle, a phone or a card."""
    width, length = rng.uniform(1, 4.5), rng.uniform(7, 18)
    foot, alpha = width * rng.uniform(0.7, 1.3), np.zeros(SQUARE, np.uint8)
    corners = (-1, -width), (-1, width), (length, -foot), (length, foot), (-rng.uniform(1, 2), 0)
    fill_hull(alpha, np.array([place.along(*corner) for corner in corners]), 1)
    body = place.limb(-3, length + 3, 1.1 * width, 1.1 * foot)
    roundness = rng.random()
    shade = shaded(body, np.ones((1, 3)), rng, gloss=0).colour * roundness + (1 - roundness)
    return [Layer(fabric(rng, scenes) * shade, cv2.medianBlur(alpha, 5).astype(np.float32))]


def _arm(joints: Floats, skin: Floats, rng: Generator) -> Layer:
    arm = forearm(joints, rng.normal(0, 0.3))
    sleeve, cuff = arm * (1, 1, 1, 1.3), rng.uniform(0.12, 1.0)
    sleeve[0, 0, :2] += cuff * (arm[0, 1, :2] - arm[0, 0, :2])
    layer = shaded(np.concatenate([arm, sleeve]), np.array([skin, any_colour(rng)]), rng)
    return Layer(mottled(layer.colour, rng, 0.08, 20), layer.alpha)


def _to_place(joints: Floats, place: Place, rng: Generator) -> Floats:
    """2 x 3: lays a knuckle or a fingertip on the place, with the wrist leading away."""
    mirror = np.diag([rng.choice([-1, 1]), 1])
    across, down = mirror @ (joints[WRIST] - joints[KNUCKLES].mean(0))[:2]
    turn = math.degrees(math.atan2(down, across) - place.angle)
    linear = cv2.getRotationMatrix2D((0, 0), turn, place.scale / hand_scale(joints))[:, :2] @ mirror
    touching = joints[rng.choice([*KNUCKLES, *TIPS]), :2]
    return np.column_stack([linear, place.point - linear @ touching])


def _moved(joints: Floats, matrix: Floats) -> Floats:
    depths = joints[:, 2] * np.linalg.norm(matrix[:, 0])
    return np.column_stack([joints[:, :2] @ matrix[:, :2].T + matrix[:, 2], depths])
