"""Varies a prepared face: framing, backdrop, light and camera."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from numpy.random import Generator

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.crop import head_crop
from faceturn.geometry.head.fit import Head, fit_head
from faceturn.geometry.head.model import FLIP, head_model
from faceturn.geometry.head.parts import MESH_POINTS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.guide import CANVAS
from faceturn_training.errors import TrainingError

SQUARE = (CANVAS, CANVAS)
OTHER_IRIS = [473, 476, 475, 474, 477, 468, 471, 470, 469, 472]
PLAIN_BACKDROP = 7.0  # mean grey levels from smooth


@dataclass(frozen=True)
class FaceCrop:
    """A face at CANVAS."""

    pixels: Pixels
    matte: Floats
    head: Head


class MeshedPicture(Protocol):
    """A picture at CANVAS, with its person matte and its 478 x 3 points."""

    @property
    def pixels(self) -> Pixels: ...

    @property
    def matte(self) -> Floats: ...

    @property
    def points(self) -> Floats: ...


def mirrored_points(points: Floats, width: int) -> Floats:
    """The ... x 478 x 3 points of a picture's mirror image."""
    twins = [*head_model().mirror[:MESH_POINTS], *OTHER_IRIS]
    return points[..., twins, :] * FLIP + (width, 0, 0)


def framed(
    portrait: MeshedPicture, flip: bool, roll: float, like: Head | None = None, taller: float = 1
) -> FaceCrop:
    """Mirrored and rolled, then cropped as the service would, or laid where `like` lies.

    Views that are all made `taller` by one factor show one new person.
    """
    pixels, matte, points = portrait.pixels, portrait.matte, portrait.points
    if flip:
        pixels, matte = cv2.flip(pixels, 1), cv2.flip(matte, 1)
        points = mirrored_points(points, CANVAS)
    own = fit_head(points * (1, taller, 1))
    head = replace(own, pose=replace(own.pose, roll=own.pose.roll + roll))
    if like is None:
        head = head_crop(head).local_head(head, CANVAS)
    else:
        head = replace(head, origin=like.origin, scale=like.scale)
    linear = Pose(roll=roll).matrix()[:2, :2] * head.scale / own.scale
    matrix = np.column_stack([linear, head.origin - 0.5 - linear @ (own.origin - 0.5)])
    matrix[:, 2] += matrix[:, 1] * (taller - 1) / 2
    matrix[:, 1] *= taller
    border = cv2.BORDER_REPLICATE
    return FaceCrop(
        cv2.warpAffine(pixels, matrix, SQUARE, flags=cv2.INTER_CUBIC, borderMode=border),
        cv2.warpAffine(matte, matrix, SQUARE, borderMode=border),
        head,
    )


def misread(head: Head, rng: Generator) -> Head:
    """The head as a mesh might report it: the further it is turned, the less exactly."""
    doubt = 0.2 + abs(head.pose.yaw) / 90
    pose = replace(head.pose, yaw=head.pose.yaw + rng.normal(0, 2 * doubt))
    return replace(head, pose=pose, origin=head.origin + rng.normal(0, 0.6 * doubt, 2))


def smooth_noise(rng: Generator, knots: int, channels: int) -> Floats:
    """CANVAS x CANVAS x channels, about N(0, 1)."""
    noise = rng.standard_normal((knots, knots, channels), np.float32)
    coarse = cv2.resize(noise, (32, 32), interpolation=cv2.INTER_CUBIC)
    return cv2.resize(coarse, SQUARE).reshape(*SQUARE, channels)


def any_height(rng: Generator) -> float:
    """For `framed`."""
    return rng.uniform(0.94, 1.06)


def shaken(matte: Floats, rng: Generator, spill: float = 0) -> Floats:
    """A clean matte, as rough as one of a busy scene. A `spill` of 0.3 adds about two pixels."""
    soft = cv2.blur(matte, (7, 7))
    rough = soft - 0.5 + spill + 0.13 * smooth_noise(rng, 10, 1)[..., 0]
    return np.clip(rough * 3 + 0.5, 0, 1) * (soft > 0.02)


def roughened(view: FaceCrop, rng: Generator) -> FaceCrop:
    """More often than not, with a matte that takes some of the background for the person."""
    if rng.random() < 0.35:
        return view
    return replace(view, matte=shaken(view.matte, rng, rng.uniform(-0.05, 0.35)))


@dataclass(frozen=True)
class KeyedPerson:
    """A person keyed off a plain backdrop, stray hairs included."""

    backdrop: Floats
    clear: Floats  # CANVAS x CANVAS x 3: how much of the backdrop shows

    @classmethod
    def of(cls, view: FaceCrop) -> "KeyedPerson | None":
        """None where the backdrop is not plain."""
        small = cv2.resize(view.pixels, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
        person = cv2.resize(view.matte, (32, 32), interpolation=cv2.INTER_AREA)
        free = (cv2.dilate(person, np.ones((3, 3))) < 0.05).astype(np.float32)[..., None]
        if free.sum() < 50:
            return None
        # Scraps of the room at the edges must not tint the estimate.
        usual = np.median(small[free[..., 0] > 0], axis=0)
        alike = free * (np.abs(small - usual).max(2, keepdims=True) < 45) + np.float32(1e-6)
        totals = cv2.GaussianBlur(np.dstack([small * alike, alike]), (0, 0), 3.5)
        smooth = totals[..., :3] / totals[..., 3:]
        if (np.abs(small - smooth) * free).sum() / (3 * free.sum()) > PLAIN_BACKDROP:
            return None
        backdrop = cv2.resize(smooth, SQUARE)
        apart = cv2.cvtColor(
            cv2.absdiff(view.pixels.astype(np.float32), backdrop), cv2.COLOR_RGB2GRAY
        )
        # A pixel's opacity is its contrast as a share of the person's own, close by.
        full = np.maximum(cv2.blur(cv2.dilate(apart, np.ones((5, 5))), (3, 3)) * 0.85, 30)
        keyed = np.clip((apart - 6) / (full - 6), 0, 1)
        near = cv2.blur(view.matte, (13, 13))
        alpha = np.maximum(keyed * np.minimum(near * 30, 1), ramp(near, 0.72, 0.9))
        return cls(backdrop, cv2.merge([1 - alpha] * 3))

    def over(self, view: FaceCrop, background: Floats) -> FaceCrop:
        pixels = view.pixels + self.clear * (background - self.backdrop)
        return replace(view, pixels=np.clip(pixels, 0, 255).astype(np.uint8))


class Backgrounds:
    """Random views of pictures without people, read or given; smooth colours without any."""

    def __init__(self, folder: str = "", pictures: Sequence[Pixels] = ()) -> None:
        files = sorted(Path(folder).glob("*")) if folder else []
        read = (cv2.imread(str(file), cv2.IMREAD_COLOR_RGB) for file in files)
        self._pictures = [*pictures, *(picture for picture in read if picture is not None)]
        if folder and not self._pictures:
            raise TrainingError(f"backgrounds={folder} is not a folder of pictures.")

    def pick(self, rng: Generator) -> Floats:
        if not self._pictures or rng.random() < 0.15:
            wash = rng.uniform(20, 235) + rng.normal(0, 25, 3) + 15 * smooth_noise(rng, 3, 3)
            return np.clip(wash, 0, 255).astype(np.float32)
        picture = self._pictures[rng.integers(len(self._pictures))]
        side = max(int(min(picture.shape[:2]) * rng.uniform(0.35, 1)), 1)
        top, left = (rng.integers(length - side + 1) for length in picture.shape[:2])
        part = cv2.resize(picture[top : top + side, left : left + side], SQUARE)
        if rng.random() < 0.35:
            part = cv2.GaussianBlur(part, (0, 0), rng.uniform(0.8, 3))
        return part.astype(np.float32) * np.float32(rng.uniform(0.5, 1.1))


@dataclass(frozen=True)
class Camera:
    """One way of lighting and photographing, for both pictures of a pair."""

    tones: Pixels  # 256 x 1 x RGB
    light: Pixels  # CANVAS x CANVAS x RGB; 128 leaves a pixel as it is
    colour: Floats  # 3 x 3
    blur: float
    grain: float
    quality: int  # JPEG; 100 for none

    @classmethod
    def random(cls, rng: Generator, strength: float) -> "Camera":
        gamma = np.exp(strength * (rng.normal(0.08, 0.28) + rng.normal(0, 0.04, 3)))
        gain = np.exp(strength * (rng.normal(-0.08, 0.15) + rng.normal(0, 0.05, 3)))
        tones = (np.linspace(0, 1, 256)[:, None, None] ** gamma * gain * 255).clip(0, 255)
        shade = 128 * np.exp(0.16 * strength * rng.random() * smooth_noise(rng, 4, 1))
        saturation = 0 if rng.random() < 0.04 else 1 + strength * rng.normal(0.05, 0.2)
        return cls(
            tones=tones.astype(np.uint8),
            light=cv2.merge([shade.clip(0, 255).astype(np.uint8)] * 3),
            colour=saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11]),
            blur=rng.uniform(0.5, 1.3) if rng.random() < 0.15 * strength else 0,
            grain=rng.uniform(1, 5) if rng.random() < 0.2 * strength else 0,
            quality=int(rng.integers(55, 90)) if rng.random() < 0.15 * strength else 100,
        )

    def shoot(self, view: FaceCrop, rng: Generator) -> FaceCrop:
        return replace(view, pixels=self.apply(view.pixels, rng))

    def apply(self, pixels: Pixels, rng: Generator) -> Pixels:
        pixels = cv2.transform(cv2.LUT(pixels, self.tones), self.colour)
        pixels = cv2.multiply(pixels, self.light, scale=1 / 128)
        if self.blur:
            pixels = cv2.GaussianBlur(pixels, (0, 0), self.blur)
        if self.grain:
            grain = rng.standard_normal((*SQUARE, 1), np.float32) * self.grain
            pixels = np.clip(pixels + grain, 0, 255).astype(np.uint8)
        if self.quality < 100:
            _, coded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, self.quality])
            pixels = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR))
        return pixels
