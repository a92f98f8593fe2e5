"""Samples for the painters. In each, the truth is aligned with the input to the pixel.

The input is the real photo outside the hole. Inside, it is what the warp would have there.
"""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.random import Generator

from faceturn.arrays import Floats, Indices, Pixels
from faceturn.geometry.head.fit import Head, fit_head
from faceturn.geometry.head.parts import OPENINGS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target, retarget
from faceturn.geometry.paint.features import DARK, EYE_PAIR, MOUTH, feature_tile, mouth_shape
from faceturn.geometry.paint.side import OPENING_DEGREES, side_tile
from faceturn.geometry.paint.stretch import PERSON, STRETCH
from faceturn.geometry.paint.teeth import Teeth
from faceturn.geometry.paint.tile import HOLE, RELIT, Tile
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import CANVAS, Rig
from faceturn.geometry.warp.matting import ALPHA, CARRIED, Matting
from faceturn.geometry.warp.proxy import GRID
from faceturn_training.data.augment import (
    Backgrounds,
    FaceCrop,
    KeyedPerson,
    any_height,
    framed,
    roughened,
)
from faceturn_training.data.likeness import likeness_arrays
from faceturn_training.data.odds import draw_row
from faceturn_training.data.prepared import Portrait, Prepared
from faceturn_training.data.rendering import render
from faceturn_training.data.stream import Arrays

CROWD = 0.7  # a person with n photos is drawn n ** (1 - CROWD) times as often as one with one
LEAST_TURN = sum(OPENING_DEGREES) / 2
WARPED_SHARE = 0.4  # of the round trips, whose face is the warp's too, as it is when served
WHOLE = np.full((CANVAS, CANVAS), 255, np.uint8)
ANYWHERE = 0.08  # the share of sources at any yaw, which is how frontal photos teach
EYES_SHARE, OWN_TEETH, MOST_TRIES = 0.25, 0.55, 200
THROAT_LEVELS = (0.9, 0.55)  # over the tile's: teeth, and dark
MOUTH_ODDS = (0.03, 0.12, 0.25, 0.38), (0.015, 0.08, 0.15, 1.0)  # by its height over its width


@dataclass(frozen=True)
class TileSample:
    source: Pixels  # the source's crop at GRID, for E_A
    target: Target
    maps: Floats
    picture: Pixels
    real: Pixels
    plate: Pixels  # the background without the person
    alpha: Floats  # the person's opacity in `real`
    valid: Floats  # 1 where `real` lay inside its photo
    more: Arrays = field(default_factory=dict)  # what only one painter takes
    has_truth: bool = True  # or else `real` is the warp


class TileSampler:
    """Draws by person, so that a long clip counts for little more than a few photos."""

    def __init__(self, data: Prepared, backgrounds: str, widest: float) -> None:
        self._data, self._backgrounds, self._widest = data, Backgrounds(backgrounds), widest
        _, self._person, counts = np.unique(data.people, return_inverse=True, return_counts=True)
        self._weight = counts[self._person] ** -CROWD
        yaw, pitch = np.abs(data.poses[:, :2]).T
        self._off_front = np.hypot(yaw, 1.3 * pitch)
        self._turned = self._weight * (0.003 + ramp(self._off_front, 16, 32) * ramp(yaw, 110, 45))
        self._facing = np.minimum(10 / counts[self._person], 1) * (1e-3 + ramp(yaw, 55, 20))
        has_front = np.bincount(self._person, self._off_front < 16)[self._person] > 0
        self._paired = self._turned * has_front * (self._off_front > 28) * self._weight**0.3
        self._acted = self._facing * (counts[self._person] > 1) * ramp(pitch, 25, 15)

    def round_trip(self, rng: Generator) -> TileSample:
        """A turned photo, warped toward the front and back."""
        while True:
            portrait = self._data[draw_row(self._turned, rng)]
            pose = portrait.pose
            # The share of its pose that the source keeps. Below zero it faces the other way.
            left = rng.uniform(-0.7, 0.7) if rng.random() < 0.45 else rng.normal(0, 0.15)
            yaw, pitch = pose.yaw * left + rng.normal(0, 4), pose.pitch * left + rng.normal(0, 7)
            if rng.random() < ANYWHERE:
                yaw = rng.uniform(-50, 50)
            turn = pose.turn_to(Pose(yaw, pitch))
            # A small hole, or a blurred or black photo, teaches little.
            worth = ramp(turn, LEAST_TURN, 32) * (0.3 + 0.7 * sharpness(portrait))
            worth *= 0.3 + 0.7 * ramp(portrait.fine[::8, ::8].std(), 25, 50)
            if rng.random() < worth and turn < self._widest + 10:
                break
        flip = rng.random() < 0.5
        real = framed(portrait, flip, 0, taller=any_height(rng))
        away = retarget(real.head, None, yaw=-yaw if flip else yaw, pitch=pitch)
        if rng.random() < 0.7 and (keyed := KeyedPerson.of(real)):
            real = keyed.over(real, self._backgrounds.pick(rng))
        source = roughened(render(real, away), rng)
        return self._returned(source, real, inside_photo(portrait, flip), rng)

    def turned_pair(self, rng: Generator) -> TileSample:
        """Someone's frontal photo, and their turned one."""
        if not self._paired.any():
            return self.round_trip(rng)
        second = draw_row(self._paired, rng)
        fronts = self._others(second, self._off_front < 16, same_expression=True)
        flip, taller = rng.random() < 0.5, any_height(rng)
        source = framed(self._data[rng.choice(fronts)], flip, 0, taller=taller)
        real = framed(self._data[second], flip, 0, source.head, taller)
        if (first := KeyedPerson.of(source)) and (then := KeyedPerson.of(real)):
            behind = first.backdrop if rng.random() < 0.2 else self._backgrounds.pick(rng)
            source, real = first.over(source, behind), then.over(real, behind)
        # Studios have few angles, so those between are made from the nearest.
        if rng.random() < 0.6:
            pose = real.head.pose
            yaw = pose.yaw - np.sign(pose.yaw) * rng.uniform(-5, 20)
            real = render(
                real, retarget(real.head, None, yaw=yaw, pitch=pose.pitch + rng.normal(0, 4))
            )
        if not LEAST_TURN < source.head.pose.turn_to(real.head.pose) < self._widest + 10:
            return self.round_trip(rng)
        return _Turn(roughened(source, rng), Target.of(real.head)).against(real, WHOLE)

    def free(self, rng: Generator) -> TileSample:
        """A photo sent to a pose of which there is none."""
        while True:
            portrait = self._data[
                draw_row(self._weight * ramp(self._off_front, 45, 20) + 1e-9, rng)
            ]
            if rng.random() < 0.2 + 0.8 * sharpness(portrait):
                break
        source = framed(portrait, rng.random() < 0.5, 0)
        swing = rng.choice([-1, 1]) * rng.triangular(LEAST_TURN, LEAST_TURN + 6, self._widest + 1)
        yaw, pitch = np.clip(source.head.pose.yaw + swing, -85, 85), rng.normal(0, 11)
        target = retarget(source.head, None, yaw=float(yaw), pitch=pitch, roll=rng.normal(0, 7))
        if source.head.pose.turn_to(target.pose) < LEAST_TURN:
            return self.free(rng)
        return _Turn(source, target).alone()

    def feature(self, rng: Generator) -> TileSample:
        """One photo's mouth or eyes, to be drawn again."""
        feature = EYE_PAIR if rng.random() < EYES_SHARE else MOUTH
        # Wide mouths and sharp photos are scarce, and teach the most.
        for _ in range(MOST_TRIES):
            row = draw_row(self._facing, rng)
            shape = mouth_shape(self._data.points(row))
            if feature is EYE_PAIR or rng.random() < np.interp(shape, *MOUTH_ODDS):
                portrait = self._data[row]
                if rng.random() < 0.2 + 0.8 * sharpness(portrait):
                    break
        else:
            portrait = self._data[row]
        target = Target.of(head := fit_head(portrait.points))
        shut = feature.shutting(feature.gaps(head.face)) * rng.random() ** 0.5
        tile = feature_tile(feature, head, target, shut, _any_teeth(head, rng))
        assert tile
        real = _fine_cut(tile, portrait, head)
        if feature is MOUTH:
            # Clenched teeth gape as wide as a jaw does, and must not teach that a throat is pale.
            throat = np.average(real[..., 1], weights=tile.maps[DARK] + 1e-6)
            tile.maps[DARK] *= ramp(throat / (real[..., 1].mean() + 1), *THROAT_LEVELS)
        source, whole = _without_openings(portrait.pixels, head), np.ones_like(tile.maps[0])
        return TileSample(source, target, tile.maps, real, real, real, whole, whole)

    def expression_pair(self, rng: Generator) -> TileSample:
        """Two expressions of one person, from about one angle."""
        for _ in range(10 * self._acted.any()):
            second = draw_row(self._acted, rng)
            near = np.abs(self._data.poses - self._data.poses[second])[:, :2].max(1) < 10
            rows = self._others(second, near, same_expression=False)
            first, then = self._data[rng.choice(rows)], self._data[second]
            head, target = fit_head(first.points), Target.of(real_head := fit_head(then.points))
            tile = feature_tile(MOUTH, head, target)
            if tile and tile.maps[RELIT].any():
                return _expression(tile, first, head, then, real_head)
        return self.feature(rng)

    def _returned(
        self, source: FaceCrop, real: FaceCrop, inside: Pixels, rng: Generator
    ) -> TileSample:
        shading, is_warped = max(rng.normal(0.1, 0.15), -0.1), rng.random() < WARPED_SHARE
        return _Turn(source, Target.of(real.head)).against(real, inside, shading, is_warped)

    def _others(self, row: int, allowed: Indices, same_expression: bool) -> Indices:
        """The person's allowed photos, narrowed by expression where that leaves any."""
        rows = np.flatnonzero((self._person == self._person[row]) & allowed)
        alike = self._data.expressions[rows] == self._data.expressions[row]
        return narrowed if len(narrowed := rows[alike == same_expression]) else rows


class _Turn:
    """A source's warp in the side's tile."""

    def __init__(self, source: FaceCrop, target: Target) -> None:
        self._source, self._target = source, target
        rig = Rig.fit(source.head, source.pixels, source.matte)
        guide = rig.guide(target)
        tile = side_tile(rig.proxy, guide, target)
        assert tile
        self._tile: Tile = tile
        self._warp = self._cut(blend(rig.source, source.pixels, guide))
        self._plate = self._cut(rig.source.plate)

    def alone(self) -> TileSample:
        whole = np.ones_like(self._tile.maps[0])
        sample = self._sample(self._source, self._warp, self._warp, whole, whole)
        return replace(sample, has_truth=False)

    def against(
        self, real: FaceCrop, inside: Pixels, shading: float = 0, is_warped: bool = False
    ) -> TileSample:
        """`shading` darkens what the source saw edge on, as a real photo's light does."""
        truth, masks, valid = map(self._cut, (real.pixels, masks_of(real), inside))
        hole, person, stretch, relit = self._tile.maps[[HOLE, PERSON, STRETCH, RELIT], ..., None]
        on_head, in_hole = (person == 1).astype(np.float32), ramp(hole, 0.02, 0.25)
        # The painter is not asked for the background: the truth stands before the source's plate.
        truth += (self._plate - truth) * in_hole * (1 - masks[..., [CARRIED]] / 255)
        warp = self._warp * (1 - shading * cv2.blur(stretch, (15, 15))[..., None] * relit)
        # The two photos' exposures may differ. What is left after that is the light to be learned.
        shown = (on_head * (1 - stretch) ** 2 + 1e-4)[..., 0]
        exposure = np.average(truth + 4, (0, 1), shown) / np.average(warp + 4, (0, 1), shown)
        warp *= 1 + (exposure - 1) * on_head
        theirs, ours = (
            cv2.GaussianBlur((x + 8) * on_head + 0.01, (0, 0), 6) for x in (warp, truth)
        )
        outside = truth * (1 + (np.clip(theirs / ours, 0.7, 1.3) - 1) * relit)
        picture = outside + (warp - outside) * np.maximum(in_hole, is_warped * ramp(relit, 0, 0.2))
        sample = self._sample(real, picture, truth, masks[..., ALPHA] / 255, valid / 255)
        return replace(sample, source=to_bytes(sample.source * exposure))

    def _sample(
        self, photo: FaceCrop, picture: Floats, truth: Floats, alpha: Floats, valid: Floats
    ) -> TileSample:
        source, target, tile = self._source, self._target, self._tile
        small = cv2.resize(source.pixels, (GRID, GRID))
        given, real, plate = map(to_bytes, (picture, truth, self._plate))
        more = likeness_arrays(tile.placement, source.head, target, photo)
        return TileSample(small, target, tile.maps, given, real, plate, alpha, valid, more)

    def _cut(self, picture: Pixels) -> Floats:
        return self._tile.placement.cut(picture, self._source.head).astype(np.float32)


def masks_of(view: FaceCrop) -> Pixels:
    """As `Separated.masks`."""
    return Matting.fit(view.pixels, view.matte, lowest=0).separate(view.pixels).masks


def _any_teeth(head: Head, rng: Generator) -> Teeth | None:
    """Those that a source with a narrower opening would keep."""
    now = MOUTH.gaps(head.face).item()
    return Teeth.of(now * rng.uniform(0.2, 0.85), now) if rng.random() < OWN_TEETH else None


def _expression(tile: Tile, first: Portrait, head: Head, then: Portrait, real: Head) -> TileSample:
    target = Target.of(real)
    rig = Rig.fit(head, first.pixels, first.matte)
    warped = replace(
        first, fine=blend(rig.matting.separate(first.fine), first.fine, rig.guide(target))
    )
    warp, truth = _fine_cut(tile, warped, head), _fine_cut(tile, then, real)
    hole, relit = tile.maps[[HOLE, RELIT]]
    warp = (
        warp
        * np.average(truth, (0, 1), relit * (1 - hole))
        / np.average(warp + 0.01, (0, 1), relit * (1 - hole))
    )
    near = cv2.blur(cv2.dilate(hole, np.ones((7, 7))), (7, 7))[..., None]
    picture, small = warp + (truth - warp) * near, cv2.resize(first.pixels, (GRID, GRID))
    return TileSample(
        small, target, tile.maps, to_bytes(picture), truth, truth, *np.ones_like(tile.maps[:2])
    )


def _fine_cut(tile: Tile, portrait: Portrait, head: Head) -> Pixels:
    return tile.placement.cut(portrait.fine, head.scaled(len(portrait.fine) / CANVAS))


def sharpness(portrait: Portrait) -> float:
    """0 to 1, by how much of the face's contrast is in its finest detail."""
    side = len(portrait.fine)
    middle = cv2.resize(
        portrait.fine[side // 3 : -side // 4, side // 3 : -side // 3, 1], (128, 160)
    )
    fine, coarse = (cv2.GaussianBlur(middle.astype(np.float32), (0, 0), s) for s in (0.8, 2))
    return float(
        ramp(
            cv2.norm(middle - fine, cv2.NORM_L1) / (cv2.norm(fine - coarse, cv2.NORM_L1) + 1),
            0.3,
            0.5,
        )
    )


def _without_openings(pixels: Pixels, head: Head) -> Pixels:
    """The crop at GRID. With teeth or irises in it, `a` would tell the painter the answer."""
    small = cv2.resize(pixels, (GRID, GRID))
    points = head.scaled(GRID / len(pixels)).project(head.face)[:, :2].astype(np.int32)
    openings = np.zeros((GRID, GRID), np.uint8)
    cv2.fillPoly(
        openings, [points[np.concatenate([upper, lower[::-1]])] for upper, lower in OPENINGS], 1
    )
    return cv2.inpaint(small, openings, 1, cv2.INPAINT_NS)


def inside_photo(portrait: Portrait, flip: bool) -> Pixels:
    x0, y0, x1, y1 = map(round, portrait.inside)
    inside = np.zeros((CANVAS, CANVAS), np.uint8)
    inside[y0:y1, x0:x1] = 255
    return cv2.flip(inside, 1) if flip else inside


def to_bytes(picture: Floats) -> Pixels:
    return (picture + 0.5).clip(0, 255).astype(np.uint8)
