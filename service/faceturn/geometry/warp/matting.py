"""Separates a person from their background, at the resolution of the picture to be drawn.

Around the outline, opacity is a linear function of colour, fitted to the sure pixels nearby. So the
edge is as sharp as the photo's. Where colours do not tell the two apart, the matte stands.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.inpaint import Patches

FINEST = 1024  # the largest side at which the separation is worked out
CELL = 8  # pixels that share one fit
# In pixels of the picture that is fitted, at CANVAS: how far in and out the true outline may lie.
DOUBT = 2
STRAY_HAIR = 9  # on a plain background, how far out hairs are still taken along
PLAIN_LEVELS = (7.0, 3.5)  # a background's local deviation: busy, and plain
RIDGE = 40.0  # squared levels of noise
ALPHA, CARRIED, REPLACED = range(3)


@dataclass(frozen=True)
class Separated:
    """A picture, and maps of up to FINEST pixels that cover the same square.

    ALPHA     the person's opacity
    CARRIED   how much of the picture's difference from the plate moves with the person
    REPLACED  how much of the plate replaces the picture once the person has left
    """

    picture: Pixels
    plate: Pixels  # the background without the person
    masks: Pixels  # 255 for 1

    def alike(self, mask: Pixels) -> "Separated":
        """A mask of the same square, such as an alpha band, parted just where this picture is."""
        small = cv2.resize(mask, self.plate.shape[:2], interpolation=cv2.INTER_AREA)
        hole = self.masks[..., REPLACED] > 0
        if not hole.all():
            _, nearest = cv2.distanceTransformWithLabels(
                hole.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
            )
            small = small[~hole][nearest - 1]
        return Separated(np.ascontiguousarray(mask), small, self.masks)

    def opacity(self) -> "Separated":
        """The person in white, on black."""
        alpha = cv2.merge([self.masks[..., ALPHA]] * 3)
        return Separated(alpha, np.zeros_like(alpha), self.masks)


@dataclass(frozen=True)
class Matting:
    """What is learned once from a small picture, to separate one of any size."""

    prior: Pixels  # the matte, the room that colour has to change it, and where strays are carried
    fits: Floats  # cells x cells: weights of R, G, B and 1, and the fit's confidence
    replaced: Pixels
    patches: Patches

    @classmethod
    def fit(cls, picture: Pixels, person: Floats, lowest: float) -> "Matting":
        """`person` is a matte of any size. Below row `lowest`, nothing will be uncovered."""
        side = len(picture)
        matte = cv2.resize(person, (side, side))
        inside = cv2.erode((matte > 0.8).view(np.uint8), _disc(DOUBT - 1))
        around = cv2.dilate((matte > 0.2).view(np.uint8), _disc(DOUBT - 1))
        distance = cv2.distanceTransform(1 - around, cv2.DIST_L2, 3)
        outside = distance > 0.5
        strays = _plainness(picture, distance > STRAY_HAIR - 3) * ramp(
            distance, STRAY_HAIR, STRAY_HAIR - 4
        )
        replaced = np.maximum(strays, ramp(distance, 2, 0))
        doubt = cv2.blur((around - inside).astype(np.float32), (3, 3))
        prior = cv2.merge([ramp(matte, 0.3, 0.7), np.minimum(1.5 * doubt, 1), strays])
        wanted = np.arange(side)[:, None] < lowest
        return cls(
            cv2.convertScaleAbs(prior, alpha=255),
            _fit_colours(picture, inside, outside.view(np.uint8)),
            cv2.convertScaleAbs(replaced, alpha=255),
            Patches.choose(picture, replaced > 0.3, wanted),
        )

    def separate(self, picture: Pixels) -> Separated:
        """The same square as was fitted, at any size."""
        square = (min(len(picture), FINEST),) * 2
        small = cv2.resize(picture, square, interpolation=cv2.INTER_AREA)
        masks, replaced = cv2.resize(self.prior, square), cv2.resize(self.replaced, square)
        _refine(small, self.fits, replaced, masks)
        return Separated(np.ascontiguousarray(picture), self.patches.fill(small, replaced), masks)


def _disc(radius: int) -> Pixels:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def _plainness(picture: Pixels, clear: Pixels) -> Floats:
    """1 where the nearest `clear` background has no more than gradients and noise."""
    side = len(picture)
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    steps = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    weight = clear.astype(np.float32)
    sums = cv2.merge([np.square(steps, dtype=np.float32) * weight, weight])
    sums = cv2.GaussianBlur(
        cv2.resize(sums, (side // CELL,) * 2, interpolation=cv2.INTER_AREA), (7, 7), 1.0
    )
    deviation = np.sqrt((sums[..., 0] + 0.1) / (sums[..., 1] + 1e-3))
    return cv2.resize(ramp(deviation, *PLAIN_LEVELS), (side, side))


def _fit_colours(picture: Pixels, inside: Pixels, outside: Pixels) -> Floats:
    """Fisher's discriminant between the sure pixels of each kind around each cell."""
    near = cv2.dilate(1 - inside - outside, np.ones((9, 9)))
    moments = _moments(np.ascontiguousarray(picture), (inside + 2 * outside) * near)
    cells = len(moments)
    moments = cv2.GaussianBlur(moments.reshape(cells, cells, -1), (3, 3), 0.7).reshape(-1, 2, 4, 4)
    rows = np.flatnonzero(moments[:, :, 3, 3].min(1) > 0.2)
    moments = moments[rows] / moments[rows, :, 3:, 3:]
    means = moments[..., :3, 3]
    spreads = moments[..., :3, :3] - means[..., None] * means[..., None, :]
    apart = means[:, 0] - means[:, 1]
    weights = np.linalg.solve(spreads.sum(1) + RIDGE * np.eye(3), apart[..., None])[..., 0]
    separation = (weights * apart).sum(1) + 1e-6
    weights /= separation[:, None]
    # Whatever is within the usual spread of either kind is wholly that kind.
    person, back = np.sqrt(np.einsum("ni,nkij,nj->kn", weights, spreads, weights).clip(0))
    low, high = np.minimum(1.5 * back, 0.35), 1 - np.minimum(1.5 * person, 0.35)
    confidence = ramp(separation, 1.5, 6)
    line = np.column_stack([weights, -(weights * means[:, 1]).sum(1) - low]) / (high - low)[:, None]
    fits = np.zeros((cells * cells, 5), np.float32)
    fits[rows] = np.column_stack([line, np.ones(len(rows))]) * confidence[:, None]
    return fits.reshape(cells, cells, 5)


@njit(nogil=True, cache=True, fastmath=True)
def _moments(picture: Pixels, kinds: Pixels) -> Floats:
    """For each cell and each of kinds 1 and 2, the sums of products of R, G, B and 1."""
    sums = np.zeros((len(picture) // CELL, len(picture) // CELL, 2, 4, 4))
    colour = np.ones(4)
    for y in range(len(picture)):
        for x in range(len(picture)):
            if kinds[y, x]:
                colour[0], colour[1], colour[2] = (
                    picture[y, x, 0],
                    picture[y, x, 1],
                    picture[y, x, 2],
                )
                for i in range(4):
                    for j in range(4):
                        sums[y // CELL, x // CELL, kinds[y, x] - 1, i, j] += colour[i] * colour[j]
    return sums


@njit(nogil=True, cache=True, fastmath=True)
def _refine(picture: Pixels, fits: Floats, replaced: Pixels, masks: Pixels) -> None:
    """Turns an enlarged `Matting.prior` into `Separated.masks`, in place."""
    side, cells = len(picture), len(fits)
    places = np.minimum(np.maximum((np.arange(side) + 0.5) * cells / side - 0.5, 0), cells - 1.001)
    for y in range(side):
        top = int(places[y])
        for x in range(side):
            alpha, room, strays = masks[y, x, 0] / 255, masks[y, x, 1] / 255, masks[y, x, 2]
            if room:
                left, read, confidence = int(places[x]), 0.0, 0.0
                for corner in range(4):
                    i, j = top + corner // 2, left + corner % 2
                    weight = (1 - abs(places[y] - i)) * (1 - abs(places[x] - j))
                    value = fits[i, j, 3]
                    for c in range(3):
                        value += fits[i, j, c] * picture[y, x, c]
                    read += weight * min(max(value, 0), fits[i, j, 4])
                    confidence += weight * fits[i, j, 4]
                alpha += room * (read - confidence * alpha)
            masks[y, x, ALPHA] = 255 * alpha + 0.5
            masks[y, x, CARRIED] = max(strays, min(3 * alpha, 1) * 255)
            masks[y, x, REPLACED] = replaced[y, x]
