"""Putting a redrawn patch back into its photo."""

from collections.abc import Sequence

import cv2
import numpy as np
from cv2.typing import MatLike

from faceturn.arrays import Floats, Pixels
from faceturn.imaging.colour import BACKDROP
from faceturn.imaging.photo import Patch

_STRIP_ROWS = 128


def paste(whole: Pixels, patch: Patch, drawn: Pixels) -> Pixels:
    """Change `whole` only where `drawn` differs from the patch that it was made from.

    `drawn` lies over the backdrop, as the patch does. Where `whole` has alpha, so has `drawn`.
    """
    same = cv2.inRange(cv2.absdiff(drawn[..., :3], patch.pixels), (0, 0, 0), (0, 0, 0))
    changed = cv2.bitwise_not(same)
    if drawn.shape[2] == 4:
        # A change among pixels of the backdrop's own colour may still move the outline.
        changed = cv2.dilate(changed, np.ones((3, 3), np.uint8))
        drawn = _without_backdrop(drawn)
    factor = patch.reduction
    # A reduced patch may overhang the photo by part of a pixel.
    left, right = max(patch.x0, 0), min(patch.x0 + drawn.shape[1] * factor, whole.shape[1])
    top, bottom = max(patch.y0, 0), min(patch.y0 + drawn.shape[0] * factor, whole.shape[0])
    for y in range(top, bottom, _STRIP_ROWS):
        strip = whole[y : min(y + _STRIP_ROWS, bottom), left:right]
        corner = patch.from_photo(np.array([left, y]) + 0.5) - 0.5
        view = (np.column_stack([np.eye(2) / factor, corner]), strip.shape[1::-1])
        mask = _resample(changed, *view, cv2.INTER_NEAREST)
        if mask.any():
            method = cv2.INTER_NEAREST if factor == 1 else cv2.INTER_CUBIC
            cv2.copyTo(_resample(drawn, *view, method), mask, strip)
    return whole


def _resample(pixels: MatLike, matrix: Floats, size: Sequence[int], method: int) -> MatLike:
    flags = method | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _without_backdrop(drawn: Pixels) -> Pixels:
    partly = (drawn[..., 3] > 0) & (drawn[..., 3] < 255)
    alpha = drawn[partly, 3:].astype(np.float32) / 255
    colours = (drawn[partly, :3] - (1 - alpha) * BACKDROP) / alpha
    drawn[partly, :3] = np.clip(np.rint(colours), 0, 255)
    return drawn
