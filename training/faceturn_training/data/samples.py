"""The four kinds of example that guided generators learn from.

pair       two photos of one person: the second is the truth
rendered   a head textured from a person's other views, in any pose: a real view is the truth
turn_back  one photo, turned by the bare warp: the photo itself is the truth for turning it back
free       one photo sent to a new pose and expression: no truth, only critics and likeness
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
import torch
from numpy.random import Generator

from faceturn.arrays import Floats, Indices, Pixels
from faceturn.geometry.head.fit import Head, fit_head
from faceturn.geometry.head.retarget import Target, frontal, retarget
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import Guide, Rig
from faceturn.geometry.warp.proxy import GRID
from faceturn.geometry.warp.sheet import PIXELS
from faceturn.geometry.warp.surface import COVER
from faceturn.geometry.warp.surround import BODY
from faceturn_training.data.augment import (
    Backgrounds,
    Camera,
    FaceCrop,
    KeyedPerson,
    framed,
    misread,
    shaken,
)
from faceturn_training.data.masks import loose_hair
from faceturn_training.data.odds import draw_row
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.rendering import render


@dataclass(frozen=True)
class Sample:
    source: FaceCrop
    target: Target
    rig: Rig
    real: FaceCrop  # the truth where there is one, else the source
    valid: Floats  # GRID x GRID: 1 where the result should equal `real`
    guide: Guide

    @cached_property
    def warp(self) -> Pixels:
        return blend(self.rig.source, self.source.pixels, self.guide)

    @property
    def landmarks(self) -> Floats:
        """Where the result's 68 landmarks are to be."""
        return replace(self.source.head, pose=self.target.pose, face=self.target.face).landmarks


class Sampler:
    """Draws samples by person, so that a long clip counts for little more than a few photos.

    `to_front` is the share of samples that end in a frontal view; `widest` the largest turn.
    """

    def __init__(self, data: Prepared, backgrounds: str, to_front: float, widest: float) -> None:
        self._data, self._backgrounds = data, Backgrounds(backgrounds)
        self._to_front, self._widest = to_front, widest
        _, self._person, counts = np.unique(data.people, return_inverse=True, return_counts=True)
        order = np.argsort(self._person, kind="stable")
        self._photos = np.split(order, np.cumsum(counts)[:-1])
        self._paired = (counts > 1) * counts**0.15
        self._sideways = np.abs(data.poses[:, 0])
        # Most portraits face the camera, so those that do not are drawn more often.
        self._any = (1 + 2 * ramp(self._sideways, 10, 35)) / counts[self._person] ** 0.7
        self._facing = (1e-6 + ramp(self._sideways, 25, 10)) / counts[self._person] ** 0.7

    def rendered(self, rng: Generator) -> Sample:
        return self.pair(rng, posed=True)

    def pair(self, rng: Generator, posed: bool = False) -> Sample:
        if not self._paired[-1]:
            return self.turn_back(rng)
        first, second = self._two_of(self._photos[draw_row(self._paired, rng)], rng)
        flip, roll = rng.random() < 0.5, rng.normal(0, 7)
        source = framed(self._data[first], flip, roll)
        real = framed(self._data[second], flip, roll * rng.random() + rng.normal(0, 3), source.head)
        if posed:
            away = self._somewhere(source.head, rng, 25, closing=0.1, reach=95)
            others = self._nearest(first, second, away.pose.yaw * (-1 if flip else 1))
            views = [framed(self._data[row], flip, roll, source.head) for row in others]
            source = render(source, away, views)
            source = replace(source, head=misread(source.head, rng))
        cutouts = KeyedPerson.of(source), KeyedPerson.of(real)
        known = np.ones((GRID, GRID), np.float32)
        if cutouts[0] and cutouts[1]:
            background = cutouts[0].backdrop if rng.random() < 0.2 else self._backgrounds.pick(rng)
            source, real = cutouts[0].over(source, background), cutouts[1].over(real, background)
        else:
            known = cv2.resize(real.matte, (GRID, GRID))
        camera = Camera.random(rng, 1.0)
        source, real = camera.shoot(source, rng), camera.shoot(real, rng)
        target = Target.of(real.head)
        rig = Rig.fit(source.head, source.pixels, shaken(source.matte, rng))
        guide = rig.guide(target)
        # People often turn their whole body, and the result's torso must stay where it is.
        below = (PIXELS[..., 1] * 2 - source.head.origin[1]) / source.head.scale
        on_head = cv2.blur(guide.canvas[COVER, ::2, ::2], (5, 5))
        # A ponytail goes behind the head too. Asked to remove one, a generator leaves its ghost.
        body, cover = (
            torch.from_numpy(each)[None, None] for each in (guide.surround[BODY], on_head)
        )
        loose = loose_hair(body, cover, margin=3)[0, 0].numpy()
        valid = np.maximum(ramp(below, 8, 4) * (1 - loose), on_head) * known
        return Sample(source, target, rig, real, valid, guide)

    def turn_back(self, rng: Generator) -> Sample:
        to_front = rng.random() < self._to_front
        real = self._single(self._facing if to_front else self._any, rng)
        away = self._somewhere(real.head, rng, self._widest if to_front else 45, closing=0.6)
        source, target = render(real, away), Target.of(real.head)
        rig = Rig.fit(misread(source.head, rng), source.pixels, source.matte)
        return Sample(
            source, target, rig, real, np.ones((GRID, GRID), np.float32), rig.guide(target)
        )

    def free(self, rng: Generator) -> Sample:
        source = self._single(self._any, rng)
        if rng.random() < self._to_front * ramp(abs(source.head.pose.yaw), 5, 20):
            target = frontal(source.head, expression="neutral" if rng.random() < 0.2 else "keep")
        else:
            target = self._somewhere(source.head, rng, min(self._widest, 60), closing=0.1)
        rig = Rig.fit(source.head, source.pixels, source.matte)
        return Sample(
            source, target, rig, source, np.zeros((GRID, GRID), np.float32), rig.guide(target)
        )

    def _single(self, odds: Floats, rng: Generator) -> FaceCrop:
        view = framed(self._data[draw_row(odds, rng)], rng.random() < 0.5, rng.normal(0, 6))
        return Camera.random(rng, 0.4).shoot(view, rng)

    def _two_of(self, photos: Indices, rng: Generator) -> tuple[int, int]:
        poses = self._data.poses[photos, :2]
        off_front = np.linalg.norm(poses, axis=1)
        to_front = rng.random() < self._to_front
        odds = 1e-6 + (ramp(off_front, 25, 8) if to_front else ramp(off_front, 110, 30))
        second = draw_row(odds, rng)
        turns = np.linalg.norm(poses - poses[second], axis=1)
        odds = 1e-6 + ramp(turns, self._widest + 15, self._widest - 10)
        odds[second] = 0
        return int(photos[draw_row(odds, rng)]), int(photos[second])

    def _nearest(self, first: int, second: int, yaw: float) -> Indices:
        """The person's two other views that are nearest to a yaw. The truth is never one."""
        data, rows = self._data, self._photos[self._person[first]]
        rows = rows[(data.expressions[rows] == data.expressions[first]) & (rows != first)]
        rows = rows[np.abs(data.poses[rows, 0] - data.poses[second, 0]) > 20]
        apart = np.hypot(data.poses[rows, 0] - yaw, data.poses[rows, 1] - data.poses[first, 1])
        return rows[np.argsort(apart)[: min(2, (apart < 70).sum())]]

    def _somewhere(
        self, head: Head, rng: Generator, widest: float, closing: float, reach: float = 65
    ) -> Target:
        """A random pose, with the head's own expression, a stranger's, or none."""
        yaw = head.pose.yaw + widest * rng.choice([-1, 1]) * rng.beta(1.3, 1.7)
        if abs(yaw) > max(widest, reach):
            yaw = 2 * head.pose.yaw - yaw
        pitch, roll = head.pose.pitch / 2 + rng.normal(0, 10), head.pose.roll / 2 + rng.normal(0, 6)
        driver = None
        if rng.random() < closing:
            driver = replace(
                head, face=frontal(head, expression="neutral").face, expression=0 * head.expression
            )
        elif rng.random() < 0.7:
            driver = fit_head(self._data[draw_row(self._facing, rng)].points)
        return retarget(head, driver, yaw=float(np.clip(yaw, -90, 90)), pitch=pitch, roll=roll)
