"""A person matte holds everybody. Other people's faces show which of it is not the subject's."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.faces.detector import Detection
from faceturn.geometry.crop import head_crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.hull import head_hull
from faceturn.geometry.ramp import ramp
from faceturn.geometry.window import Window

USUAL_HAIR_CM, CHIN_CM = 3.0, 7.0  # beyond the skull, and below the joint
LEAST_OTHER_CM2 = 25.0  # of the matte beyond that, for faces to be looked for
ABREAST_CM = 13.0  # a face's box, at the subject's scale
SEARCHED = 1.5  # times the crop's side, as a face that it cuts in half is not found
# In sides of a face's box: a head's height, its middle over the box's, and its hair's reach.
HEAD_HEIGHT, SKULL_ABOVE, HEAD_REACH = 1.45, 0.25, 0.9


def without_bystanders(
    matte: Floats, pixels: Pixels, head: Head, detect: Callable[[Pixels], Sequence[Detection]]
) -> tuple[Floats, Floats | None]:
    """The matte of the crop of a head in `pixels`, less what is nearer to another head.

    With it comes a mask of the heads that are no further from the camera, if there are any.
    """
    crop, size = head_crop(head), len(matte)
    head = crop.local_head(head, size)
    from_own = _distances(head_hull(head, len(matte)))
    chin = max(round(head.origin[1] + CHIN_CM * head.scale), 0)
    if (
        matte[:chin][from_own[:chin] > USUAL_HAIR_CM * head.scale].sum()
        < LEAST_OTHER_CM2 * head.scale**2
    ):
        return matte, None
    wider, abreast = replace(Window.of(crop), side=crop.side * SEARCHED).crop, 0 * matte
    for face in detect(wider.cut(pixels, size)):
        box, other = face.window(SEARCHED), np.zeros(matte.shape, np.uint8)
        skull = box.y - SKULL_ABOVE * face.side
        middle = [(each - size / 2) * SEARCHED + size / 2 for each in (box.x, skull)]
        cv2.ellipse(other, (middle, (box.side, HEAD_HEIGHT * box.side), 0), 1, -1)
        if other.any() and (from_own[other > 0] == 0).mean() < 0.5:
            from_other = _distances(other)
            reach = ramp(from_other / box.side, HEAD_REACH + 0.1, HEAD_REACH)
            theirs = matte * reach * ramp(from_own - from_other, 0, 3)
            matte = matte - theirs
            abreast += theirs * (box.side > ABREAST_CM * head.scale)
    return matte, abreast if abreast.any() else None


def _distances(mask: Pixels) -> Floats:
    return cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3)
