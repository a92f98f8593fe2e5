"""Putting a redrawn patch back into its photo."""

import cv2
import numpy as np

from faceturn.arrays import Pixels
from faceturn.imaging.colour import BACKDROP
from faceturn.imaging.photo import Patch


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
    if (factor := patch.reduction) > 1:
        larger = cv2.resize(drawn, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
        drawn = np.asarray(larger, np.uint8)
        changed = cv2.resize(changed, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
    # A reduced patch may overhang the photo by part of a pixel.
    x0, y0 = max(patch.x0, 0), max(patch.y0, 0)
    region = whole[y0 : patch.y0 + drawn.shape[0], x0 : patch.x0 + drawn.shape[1]]
    inside = np.s_[y0 - patch.y0 :, x0 - patch.x0 :], np.s_[: region.shape[0], : region.shape[1]]
    cv2.copyTo(drawn[inside[0]][inside[1]], changed[inside[0]][inside[1]], region)
    return whole


def _without_backdrop(drawn: Pixels) -> Pixels:
    partly = (drawn[..., 3] > 0) & (drawn[..., 3] < 255)
    alpha = drawn[partly, 3:].astype(np.float32) / 255
    colours = (drawn[partly, :3] - (1 - alpha) * BACKDROP) / alpha
    drawn[partly, :3] = np.clip(np.rint(colours), 0, 255)
    return drawn
