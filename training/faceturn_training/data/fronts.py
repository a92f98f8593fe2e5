"""Samples for DGPR's painter. The input is the warp as served, and the truth is moved to it."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.conditioning import pose_code, sketch
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import MESH_POINTS
from faceturn.geometry.head.retarget import Target, frontal, retarget
from faceturn.geometry.paint.front import SHAPE, front_tile, head_layers
from faceturn.geometry.paint.stretch import PERSON, STRETCH
from faceturn.geometry.paint.tile import HOLE, RELIT, Tile
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import CANVAS, Rig
from faceturn.geometry.warp.matting import ALPHA, CARRIED
from faceturn.geometry.warp.proxy import GRID
from faceturn.geometry.warp.raster import rasterise
from faceturn_training.data.augment import (
    Camera,
    FaceCrop,
    KeyedPerson,
    any_height,
    framed,
    misread,
    roughened,
)
from faceturn_training.data.likeness import likeness_arrays
from faceturn_training.data.odds import draw_row
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.rendering import render
from faceturn_training.data.tiles import (
    WHOLE,
    TileSample,
    TileSampler,
    inside_photo,
    masks_of,
    sharpness,
    to_bytes,
)

FRONTAL_DEGREES = (20.0, 10.0)  # off the front: no truth, and a good one
LEAST_TURN = 14.0  # degrees
CROP_SHARE = 0.75  # of the samples; the others keep the body, as a whole photo does


class FrontSampler(TileSampler):
    """`round_trip`, with a turned truth, serves the pose codes other than zero."""

    def __init__(self, data: Prepared, backgrounds: str, widest: float) -> None:
        super().__init__(data, backgrounds, widest=70)
        self._reach = widest
        self._fronts = self._weight * (1e-4 + ramp(self._off_front, *FRONTAL_DEGREES))
        sideways = np.abs(data.poses[:, 0])
        self._wild = self._weight * (1e-4 + ramp(sideways, 12, 50)) * (self._off_front < widest)
        has_front = np.bincount(self._person, self._off_front < 16)[self._person] > 0
        in_reach = (self._off_front > 20) & (self._off_front < widest + 10)
        self._paired = self._weight**1.3 * has_front * in_reach

    def pair(self, rng: Generator) -> TileSample:
        """Someone's turned photo, and their frontal one."""
        while self._paired.any():
            first = draw_row(self._paired, rng)
            fronts = self._others(first, self._off_front < 16, same_expression=True)
            flip, taller = rng.random() < 0.5, any_height(rng)
            source = framed(self._data[first], flip, rng.normal(0, 4), taller=taller)
            real = framed(self._data[rng.choice(fronts)], flip, 0, source.head, taller)
            if source.head.pose.turn_to(real.head.pose) < LEAST_TURN:
                break
            if (one := KeyedPerson.of(source)) and (other := KeyedPerson.of(real)):
                behind = one.backdrop if rng.random() < 0.3 else self._backgrounds.pick(rng)
                source, real = one.over(source, behind), other.over(real, behind)
            camera = Camera.random(rng, 0.7)
            source, real = camera.shoot(source, rng), camera.shoot(real, rng)
            target = replace(frontal(source.head), pose=real.head.pose)
            return _Warped(roughened(source, rng), _framed(target, rng)).of_photo(real)
        return self.turn_back(rng)

    def turn_back(self, rng: Generator) -> TileSample:
        """A frontal portrait, warped away and back."""
        while True:
            portrait = self._data[draw_row(self._fronts, rng)]
            if rng.random() < 0.2 + 0.8 * sharpness(portrait):
                break
        flip = rng.random() < 0.5
        real = framed(
            portrait, flip, -portrait.pose.roll * (-1 if flip else 1), None, any_height(rng)
        )
        if rng.random() < 0.5 and (keyed := KeyedPerson.of(real)):
            real = keyed.over(real, self._backgrounds.pick(rng))
        swing = np.interp(rng.beta(1.3, 0.8), (0, 1), (25, min(self._reach, 90)))
        yaw = float(np.clip(real.head.pose.yaw + rng.choice([-1, 1]) * swing, -90, 90))
        source = render(real, retarget(real.head, None, yaw=yaw, pitch=rng.normal(0, 8)))
        source = roughened(replace(source, head=misread(source.head, rng)), rng)
        warped = _Warped(source, _framed(Target.of(real.head), rng))
        return warped.of_itself(real, inside_photo(portrait, flip), rng.normal(0.1, 0.25))

    def free(self, rng: Generator) -> TileSample:
        """A turned photo of which there is no front view."""
        source = framed(self._data[draw_row(self._wild, rng)], rng.random() < 0.5, 0)
        if source.head.pose.turn_to((target := frontal(source.head)).pose) < LEAST_TURN:
            return self.turn_back(rng)
        return _Warped(source, _framed(target, rng)).of_nothing()

    def _returned(
        self, source: FaceCrop, real: FaceCrop, inside: Pixels, rng: Generator
    ) -> TileSample:
        return _Warped(source, Target.of(real.head)).of_itself(real, inside, rng.normal(0.1, 0.15))


def _framed(target: Target, rng: Generator) -> Target:
    return replace(target, may_turn_body=rng.random() < CROP_SHARE)


class _Warped:
    """A source's warp in its tile, waiting for a truth."""

    def __init__(self, source: FaceCrop, target: Target) -> None:
        self._source, self._target = source, target
        rig = Rig.fit(source.head, source.pixels, source.matte)
        guide = rig.guide(target)
        tile = front_tile(rig.proxy, guide, target)
        assert tile
        self._tile: Tile = tile
        self._warp = self._cut(blend(rig.source, source.pixels, guide))
        self._plate, self._layers = self._cut(rig.source.plate), head_layers(rig, guide, tile)
        self._on_head = (tile.maps[PERSON] == 1).astype(np.float32)

    def of_nothing(self) -> TileSample:
        sample = self._sample(self._source, self._warp, self._warp, self._on_head, WHOLE)
        return replace(sample, has_truth=False)

    def of_itself(self, real: FaceCrop, inside: Pixels, shading: float) -> TileSample:
        """The warp may have mirrored the light, so the truth takes the warp's."""
        truth, masks = self._cut(real.pixels), self._cut(masks_of(real))
        stretch, relit = self._tile.maps[[STRETCH, RELIT]]
        shown = self._on_head * (1.05 - stretch) ** 2
        gain = _blurred(self._warp + 8.0, shown, 14) / _blurred(truth + 8.0, shown, 14)
        lit = truth * (1 + (gain.clip(0.5, 2) - 1) * (masks[..., [ALPHA]] / 255))
        shaded = self._warp * (1 - shading * cv2.blur(stretch * relit, (9, 9)))[..., None]
        return self._against(real, shaded, lit, masks, self._cut(inside))

    def of_photo(self, real: FaceCrop) -> TileSample:
        """Another photo, in the warp's exposure and moved onto it."""
        truth, stretch = self._cut(real.pixels), self._tile.maps[STRETCH]
        shown = self._on_head * (1 - stretch) ** 2 + 1e-4
        flow, shape = self._mesh_flow(real.head)
        greys = (cv2.cvtColor(x, cv2.COLOR_RGB2GRAY) for x in (self._warp, _moved(truth, flow)))
        finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        finder.setFinestScale(1)
        weight = shown * (1 - self._tile.maps[HOLE])
        rest = finder.calc(*greys, None).clip(-5, 5)
        rest = _blurred(rest, weight, 3) * ramp(cv2.blur(weight, (15, 15)), 0, 0.3)[..., None]
        truth, masks = (_moved(each, flow + rest) for each in (truth, self._cut(masks_of(real))))
        exposure = np.average(self._warp + 4.0, (0, 1), shown) / np.average(
            truth + 4.0, (0, 1), shown
        )
        lit = truth * (1 + (exposure - 1) * (masks[..., [ALPHA]] / 255))
        return self._against(real, self._warp, lit, masks, WHOLE, -(shape + rest))

    def _mesh_flow(self, real: Head) -> tuple[Floats, Floats]:
        """From each pixel of the warp to the real photo's; and that less its shift and zoom."""
        head, target, triangles = self._source.head, self._target, head_model().triangles
        ours, theirs = (
            self._tile.placement.points(points, head)
            for points in (head.project(target.face, target.pose), real.project(real.face))
        )
        moves, spokes = (theirs - ours)[:, :2], ours[:, :2] - ours[:, :2].mean(0)
        shape = moves - moves.mean(0) - spokes * (spokes * moves).sum() / np.square(spokes).sum()
        on_face = triangles[(triangles < MESH_POINTS).all(1)]
        winding = -1 if self._tile.placement.mirrored else 1
        drawn, depth = rasterise(ours, on_face[:, ::winding], np.hstack([moves, shape]), CANVAS)
        drawn, weight = cv2.merge(list(drawn)), np.isfinite(depth).astype(np.float32)
        near = cv2.GaussianBlur(weight, (0, 0), 2)[..., None]
        far = _blurred(drawn, weight, 14)
        flows = far + near * (_blurred(drawn, weight, 2) - far)
        return flows[..., :2], flows[..., 2:]

    def _against(
        self,
        photo: FaceCrop,
        warp: Floats | Pixels,
        truth: Floats,
        masks: Pixels,
        inside: Pixels,
        flow: Floats | None = None,
    ) -> TileSample:
        """The painter is not asked for the background, nor for the body past its hole."""
        truth = truth + (self._plate - truth) * (1 - masks[..., [CARRIED]] / 255)
        hole, relit = self._tile.maps[[HOLE, RELIT], ..., None]
        picture = truth + (warp - truth) * np.maximum(ramp(hole, 0.02, 0.25), relit > 0)
        return self._sample(
            photo, to_bytes(picture), to_bytes(truth), masks[..., ALPHA] / 255, inside, flow
        )

    def _sample(
        self,
        photo: FaceCrop,
        picture: Pixels,
        truth: Pixels,
        alpha: Floats,
        inside: Pixels,
        flow: Floats | None = None,
    ) -> TileSample:
        tile, head, target = self._tile, self._source.head, self._target
        side = -1 if tile.placement.mirrored else 1
        small = cv2.resize(self._source.pixels, (GRID, GRID))[:, ::side]
        more = likeness_arrays(tile.placement, head, target, photo, flow) | {
            "own": self._layers[0],
            "twin": self._layers[1],
            "sketches": to_bytes(255 * np.stack([sketch(picture), sketch(truth)])),
            "code": pose_code(side * target.pose.yaw),
        }
        return TileSample(
            small, target, tile.maps, picture, truth, self._plate, alpha, inside / 255, more
        )

    def _cut(self, picture: Pixels) -> Pixels:
        return self._tile.placement.cut(picture, self._source.head)


def _moved(picture: Pixels, flow: Floats) -> Pixels:
    flags = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
    return cv2.remap(picture, flow.astype(np.float32), None, flags, None, cv2.BORDER_REPLICATE)


def _blurred(values: Floats, weight: Floats, sigma: float) -> Floats:
    """The weighted mean around each pixel, or far from any weight the whole picture's."""
    sums = np.dstack([values * weight[..., None], weight]).astype(np.float32)
    step = max(int(sigma) // 2, 1)
    small = cv2.resize(sums, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (0, 0), sigma / step) + 0.01 * small.mean((0, 1))
    return cv2.resize(small[..., :-1] / (small[..., -1:] + 1e-9), SHAPE)
