"""Hands and other things in front of a head: taken out before the warp, and laid back after it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import head_model, smooth_normals
from faceturn.geometry.head.parts import JAW, MESH_POINTS, OUTER_LIPS
from faceturn.geometry.hull import fill_hull
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.matting import ALPHA, Matting
from faceturn.geometry.warp.raster import rasterise

EXTENT = 0.35  # the least of the mask that may still be the thing
MARGIN_CM = 0.3  # taken out beyond that, or a rim of the thing would turn with the head
TWIN_FACING = (0.25, 0.55)  # cosines between which the face's other side becomes fit to copy
TWIN_FEATHER_CM = 1.0
NECK_CM = 2.0
SEAM_CM = 0.25  # the blur between the fills of two regions
UNMOVED_LEVELS = (14.0, 3.0)  # a frame's difference from its source: moved, and not
FACE, BODY, BACKGROUND = range(3)


@dataclass(frozen=True)
class HeldThings:
    """What is learned once from a small picture of the crop."""

    hole: Floats  # 1 where the picture is replaced
    regions: Pixels  # FACE, BODY or BACKGROUND: what lies at each pixel, or behind it
    twins: Floats  # x, y of the same place on the face's other side, and how fit it is to copy
    matting: Matting
    scale: float  # pixels a centimetre

    @classmethod
    def fit(cls, picture: Pixels, head: Head, mask: Floats, person: Floats) -> "HeldThings":
        """`head` and the `person` matte are in the picture's pixels; `mask` has any size."""
        mask = cv2.resize(mask, picture.shape[:2])
        beyond = cv2.distanceTransform((mask < EXTENT).view(np.uint8), cv2.DIST_L2, 3)
        margin, lips = MARGIN_CM * head.scale, np.zeros(mask.shape, np.uint8)
        # No fill looks like lips, so all that shows of them is kept.
        fill_hull(lips, head.project(head.face[OUTER_LIPS.ravel()]), 1)
        hole = np.where(lips, ramp(mask, 0.4, 0.7), ramp(beyond, margin + 2, margin))
        twins, face = _twins(head, beyond)
        # The matte takes in a little of what is around a hand.
        sure = (beyond > 2 * margin) & ~face
        is_body = np.where(sure, person, _spread(person[..., None], sure)[..., 0]) > 0.5
        skin = face | (is_body & _under_jaw(head, len(mask)))
        regions = np.where(skin, FACE, np.where(is_body, BODY, BACKGROUND)).astype(np.uint8)
        return cls(hole, regions, twins, Matting.fit(picture, mask, lowest=0), head.scale)

    def removed(self, square: Pixels) -> Pixels:
        """The crop at any size. Behind the things, each region's own colours run on."""
        size, seen = square.shape[:2], self.hole == 0
        small = cv2.resize(square, self.hole.shape, interpolation=cv2.INTER_AREA)
        fill = small.astype(np.float32)
        for region in np.unique(self.regions[~seen]):
            inside = self.regions == region
            core = cv2.erode((inside & seen).view(np.uint8), np.ones((3, 3))) > 0
            fill[inside & ~seen] = _spread(small, core if core.any() else seen)[inside & ~seen]
        fill = cv2.GaussianBlur(fill, (0, 0), SEAM_CM * self.scale)
        large = cv2.resize(cv2.convertScaleAbs(fill), size)
        return _mixed(self._mirrored(square, small, large), square, self.hole)

    def _mirrored(self, square: Pixels, small: Pixels, fill: Pixels) -> Pixels:
        """The fill, with the face's other side over it in this side's light."""
        size, places, fitness = square.shape[:2], self.twins[..., :2], self.twins[..., 2]
        if not (both := (fitness > 0.5) & (self.hole == 0)).any():
            return fill
        twin = cv2.remap(small, places - 0.5, None, cv2.INTER_LINEAR)
        own, other = np.split(_spread(np.dstack([small, twin]), both) + 1, 2, axis=2)
        twin = cv2.remap(
            square, cv2.resize(places, size) * (size[0] / len(small)) - 0.5, None, cv2.INTER_LINEAR
        )
        relit = cv2.multiply(twin, cv2.resize(own / other, size), dtype=cv2.CV_8U)
        return _mixed(relit, fill, fitness)

    def foreground(self, photo: Pixels, removed: Pixels) -> "Foreground":
        """From the crop at a frame's size, as it is and without the things."""
        size = photo.shape[:2]
        changed = cv2.dilate((self.hole > 0).view(np.uint8), np.ones((5, 5)))
        x, y, width, height = cv2.boundingRect(cv2.resize(changed, size))
        box = np.s_[y : y + height, x : x + width]
        alpha = cv2.resize(self.matting.separate(photo).masks[..., ALPHA], size)[box]
        return Foreground(box, photo[box].copy(), removed[box].copy(), alpha / np.float32(255))


@dataclass(frozen=True)
class Foreground:
    """The things at a frame's size, cut to their box."""

    box: tuple[slice, slice]
    photo: Pixels
    removed: Pixels
    alpha: Floats

    def of(self, photo: Pixels, removed: Pixels) -> "Foreground":
        """The same things in another picture of the crop, such as its alpha band."""
        return replace(self, photo=photo[self.box], removed=removed[self.box])

    def over(self, frame: Pixels) -> Pixels:
        """Where nothing has moved, the margin around the things is the photo's own again too."""
        under = frame[self.box]
        apart = cv2.absdiff(under, self.removed).max(2).astype(np.float32)
        reach = 2 * (len(frame) // 128) + 1
        unmoved = ramp(cv2.blur(apart, (reach, reach)), *UNMOVED_LEVELS)[..., None]
        behind = under + unmoved * (self.photo.astype(np.float32) - self.removed)
        laid = frame.copy()
        laid[self.box] = np.rint(behind + self.alpha[..., None] * (self.photo - behind)).clip(
            0, 255
        )
        return laid


def _under_jaw(head: Head, side: int) -> NDArray[np.bool]:
    """Where the neck is, which a chin that lifts draws up after it."""
    jaw, neck = head.project(head.face[JAW[4:13]])[:, :2], np.zeros((side, side), np.uint8)
    fill_hull(neck, np.vstack([jaw, np.add(jaw, (0, NECK_CM * head.scale))]), 1)
    return neck > 0


def _twins(head: Head, beyond: Floats) -> tuple[Floats, NDArray[np.bool]]:
    """The `twins`, and where the face is. `beyond` is each pixel's distance from the things."""
    model, points = head_model(), head.project(head.face)
    triangles = model.triangles[(model.triangles < MESH_POINTS).all(1)]
    facing = -(smooth_normals()[:MESH_POINTS] @ head.pose.matrix()[2])
    values = np.column_stack([points[:, :2], facing])[model.mirror[:MESH_POINTS]]
    (x, y, facing), depth = rasterise(points, triangles, values, len(beyond))
    face, feather = np.isfinite(depth), TWIN_FEATHER_CM * head.scale
    inset = cv2.distanceTransform(face.view(np.uint8), cv2.DIST_L2, 3)
    clear = np.minimum(cv2.remap(beyond, x, y, cv2.INTER_LINEAR) - MARGIN_CM * head.scale, inset)
    return cv2.merge([x, y, ramp(facing, *TWIN_FACING) * ramp(clear, 1, feather)]), face


def _mixed(over: Pixels, under: Pixels, share: Floats) -> Pixels:
    share = cv2.resize(share, under.shape[:2])
    return cv2.blendLinear(over, under, share, 1 - share)


def _spread(values: Floats | Pixels, known: NDArray[np.bool]) -> Floats:
    """H x W x C: a smooth continuation of the known values, by pushing and pulling a pyramid."""
    levels = [np.dstack([values, np.ones(known.shape)]).astype(np.float32) * known[..., None]]
    while len(levels[-1]) > 1:
        levels.append(cv2.pyrDown(levels[-1]))
    spread = levels.pop()
    spread /= spread[..., -1:] + 1e-12
    for level in reversed(levels):
        weight = level[..., -1:]
        coarse = cv2.pyrUp(spread, dstsize=level.shape[1::-1])
        spread = coarse + np.minimum(3 * weight, 1) * (level / (weight + 1e-12) - coarse)
    return spread[..., :-1]
