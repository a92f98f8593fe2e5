"""The occlusion network's samples: prepared faces, with things laid over them and beside them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from faceturn.arrays import Floats, Pixels
from faceturn.faces.occlusion import HELD, OCCLUSION_SIZE, WORN, face_layout
from faceturn.geometry.crop import Crop
from faceturn.geometry.head.fit import Head, fit_head
from faceturn.geometry.hull import fill_hull
from faceturn.geometry.warp.guide import CANVAS
from faceturn_training.data.augment import SQUARE, Backgrounds, Camera, smooth_noise
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Arrays, Batch, stacked
from faceturn_training.errors import TrainingError
from faceturn_training.occlusion import held, worn
from faceturn_training.occlusion.hands import hand_limbs, hand_scale
from faceturn_training.occlusion.held import CutOut, Place
from faceturn_training.occlusion.labels import Marks, Truth, cut_out, photo_key, truth_of
from faceturn_training.occlusion.materials import any_colour
from faceturn_training.occlusion.solids import Layer

CHEEKS = [50, 280, 101, 330, 4, 151]
MARKED_ODDS = 2.5  # of a photo that holds something, or seems to, against a plain one
LEAST_HAND_SCALE = 4.5  # pixels a centimetre, for a hand to be cut out
# The chance of each addition to a sample.
CLOTH, SUNGLASSES, CLEAR_GLASSES, STAIN, BEHIND, IN_FRONT = 0.09, 0.03, 0.02, 0.1, 0.08, 0.4
TIGHT, COARSE = 0.1, 0.15


@dataclass
class Stage:
    """A sample while it is put together."""

    pixels: Floats
    truth: Truth
    head: Head
    skin: Floats

    def lay(self, layer: Layer, kind: int | None, rng: Generator) -> None:
        """With a soft edge, and the shadow that it casts."""
        alpha = cv2.GaussianBlur(layer.alpha, (0, 0), rng.uniform(0.4, 1.0))
        alpha = np.minimum(alpha, layer.alpha)
        shift = np.array([[1, 0, rng.normal(0, 3)], [0, 1, rng.normal(2, 3)]])
        shadow = cv2.warpAffine(cv2.blur(alpha, (int(rng.integers(3, 14)),) * 2), shift, SQUARE)
        self.pixels *= cv2.merge([1 - shadow * np.float32(0.55 * rng.random() ** 2)] * 3)
        self.pixels = Layer(layer.colour, alpha).over(self.pixels)
        if kind is not None:
            hidden = cv2.merge([layer.alpha] * 2) > 0.5
            np.putmask(self.truth.masks, hidden, np.arange(2) == kind)
            np.putmask(self.truth.valid, hidden, 1)


@dataclass(frozen=True)
class OcclusionSampler:
    faces: Prepared
    odds: Floats
    truths: Mapping[int, Truth]
    """By row, for the faces that have marks."""
    hands: Sequence[CutOut]
    things: Sequence[CutOut]
    scenes: Backgrounds

    @classmethod
    def of(
        cls, faces: Prepared, marks: Mapping[str, Marks], scenes: Backgrounds
    ) -> "OcclusionSampler":
        photos = Counter(faces.people.tolist())
        odds = np.array([1 / photos[person] ** 0.75 for person in faces.people])
        truths, hands, things = {}, [], []
        for row, key in enumerate(map(photo_key, faces.sets, faces.names)):
            if known := marks.get(key):
                portrait = faces[row]
                truths[row] = truth = truth_of(portrait, known)
                if truth.masks.any() or "plain" in known.kinds:
                    odds[row] = MARKED_ODDS
                for joints in filter(_can_be_cut, known.hands):
                    mask = cut_out(portrait.pixels, [hand_limbs(joints)])
                    hands.append(CutOut(portrait.pixels, mask.astype(np.uint8), joints))
                if known.strokes:
                    outlined = truth.masks[..., HELD].astype(np.uint8)
                    things.append(CutOut(portrait.pixels, outlined, None))
        if not hands:
            raise TrainingError(f"No whole hand is labelled in {faces.folder}. Add such photos.")
        return cls(faces, odds / odds.sum(), truths, hands, things, scenes)

    def batch(self, rng: Generator, size: int) -> Batch:
        rows = rng.choice(len(self.odds), size, p=self.odds)
        return stacked([self._sample(int(row), rng) for row in rows])

    def _sample(self, row: int, rng: Generator) -> Arrays:
        portrait, real = self.faces[row], self.truths.get(row)
        cheeks = portrait.points[CHEEKS, :2].astype(int).clip(0, CANVAS - 1)
        stage = Stage(
            portrait.pixels.astype(np.float32),
            Truth(real.masks.copy(), real.valid.copy()) if real else Truth.nothing(),
            fit_head(portrait.points),
            np.median(portrait.pixels[cheeks[:, 1], cheeks[:, 0]], axis=0) + 3,
        )
        if not (real and real.masks.any()):
            self._distract(stage, portrait.matte, rng)
            self._dress(stage, rng)
        if rng.random() < (IN_FRONT / 3 if real else IN_FRONT):
            for layer in self._held(stage, rng):
                stage.lay(layer, HELD, rng)
        return _photographed(stage, portrait.points, rng)

    def _distract(self, stage: Stage, matte: Floats, rng: Generator) -> None:
        """Shadows, paint and things behind the head, so that not every made-up edge is a find."""
        if rng.random() < STAIN:
            noise = smooth_noise(rng, int(rng.integers(4, 24)), 1)[..., 0]
            stain = np.clip((noise - rng.uniform(0, 1)) * rng.uniform(3, 30), 0, 1) * matte
            is_paint = rng.random() < 0.35
            gain = (
                (any_colour(rng) + 40) / (stage.skin + 40) if is_paint else rng.uniform(0.25, 0.7)
            )
            stained = cv2.transform(stage.pixels, np.eye(3) * gain)
            stage.pixels = Layer(stained, stain).over(stage.pixels)
        if rng.random() < BEHIND:
            near = Place.random(stage.head, rng, mouth_odds=0)
            place = Place(near.point, rng.uniform(0, 2 * np.pi), 1.5 * near.scale)
            (thing,) = held.container(place, rng, self.scenes)
            stage.pixels = Layer(thing.colour, thing.alpha * (1 - matte)).over(stage.pixels)

    def _dress(self, stage: Stage, rng: Generator) -> None:
        if rng.random() < CLOTH:
            layer, face = worn.cloth(stage.head, rng, self.scenes), np.zeros(SQUARE, np.uint8)
            stage.lay(layer, WORN, rng)
            # Off the face it is like any scarf or hood, and real ones are not marked.
            fill_hull(face, stage.head.project(stage.head.face), 1)
            stage.truth.valid[..., WORN] *= 1 - layer.alpha * (1 - face)
        if (chance := rng.random()) < SUNGLASSES:
            opacity = min(rng.uniform(0.88, 1.1), 1)
            stage.lay(worn.glasses(stage.head, opacity, rng, self.scenes), WORN, rng)
        elif chance < SUNGLASSES + CLEAR_GLASSES:
            stage.lay(worn.glasses(stage.head, rng.uniform(0, 0.35), rng, self.scenes), None, rng)

    def _held(self, stage: Stage, rng: Generator) -> list[Layer]:
        head, kind = stage.head, rng.random()
        if kind < 0.55:
            return self._hand(stage, Place.random(head, rng), rng)
        place = Place.random(head, rng, mouth_odds=0.8)
        if kind < 0.75 and self.things:
            return held.real_thing(self.things[int(rng.integers(len(self.things)))], place, rng)
        is_microphone = kind < 0.9
        thing = (
            held.microphone(place, rng)
            if is_microphone
            else held.container(place, rng, self.scenes)
        )
        if rng.random() < (0.5 if is_microphone else 0.8):
            grip = place.along(rng.uniform(6, 12))
            thing += self._hand(
                stage, Place(grip, place.angle + rng.normal(0, 0.8), place.scale), rng
            )
        return thing

    def _hand(self, stage: Stage, place: Place, rng: Generator) -> list[Layer]:
        hand = self.hands[int(rng.integers(len(self.hands)))]
        skin = stage.skin * np.exp(rng.normal(-0.03, 0.15) + rng.normal(0, 0.025, 3))
        if rng.random() < 0.7:
            return held.real_hand(hand, place, skin, rng)
        assert hand.joints is not None
        return held.drawn_hand(hand.joints, place, skin, rng)


def _can_be_cut(joints: Floats) -> bool:
    inside = ((joints[:, :2] > 0) & (joints[:, :2] < CANVAS)).all(1)
    return bool(inside.mean() > 0.9) and hand_scale(joints) > LEAST_HAND_SCALE


def _photographed(stage: Stage, points: Floats, rng: Generator) -> Arrays:
    pixels = Camera.random(rng, rng.uniform(0.3, 1.2)).apply(_bytes(stage.pixels), rng)
    labels = cv2.convertScaleAbs(cv2.merge([stage.truth.masks, stage.truth.valid]), alpha=255)
    if rng.random() < COARSE:
        small = (int(rng.integers(64, 128)),) * 2
        pixels = cv2.resize(cv2.resize(pixels, small, interpolation=cv2.INTER_AREA), SQUARE)
    if rng.random() < TIGHT:
        low = np.maximum(points[:, :2].min(0) - rng.uniform(0, 50, 2), 0).astype(int)
        high = (points[:, :2].max(0) + rng.uniform(0, 50, 2)).astype(int)
        box, inside = np.s_[low[1] : high[1], low[0] : high[0]], np.zeros((*SQUARE, 1), np.uint8)
        pixels, inside[box] = Crop(-int(low[0]), -int(low[1]), CANVAS).cut(pixels[box], CANVAS), 1
        if labels[..., :2].any():
            labels *= inside
    middle, half = (CANVAS - 1) / 2, (OCCLUSION_SIZE,) * 2
    matrix = cv2.getRotationMatrix2D((middle, middle), rng.normal(0, 7), rng.uniform(0.93, 1.15))
    matrix[:, 2] += rng.normal(0, 4, 2)
    pixels, labels = (
        cv2.resize(cv2.warpAffine(each, matrix, SQUARE, borderMode=cv2.BORDER_REPLICATE), half)
        for each in (pixels, labels)
    )
    # A mesh is less sure of a face that is covered.
    points = points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    stretch = np.eye(2) + rng.normal(0, 0.025, (2, 2))
    points = (points - points.mean(0)) @ stretch + points.mean(0) + rng.normal(0, 1.3, 2)
    layout = face_layout(points * OCCLUSION_SIZE / CANVAS)
    labels = cv2.resize(labels, None, fx=0.5, fy=0.5)
    return {"pixels": pixels, "layout": layout, "masks": labels[..., :2], "valid": labels[..., 2:]}


def _bytes(pixels: Floats) -> Pixels:
    return cv2.convertScaleAbs(np.maximum(pixels, 0))
