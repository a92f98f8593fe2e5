"""A person matte holds everybody. Other people's faces show which of it is not the subject's."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.faces.detector import Detection
from faceturn.geometry.head.fit import Head
from faceturn.geometry.hull import head_hull
from faceturn.geometry.ramp import ramp

USUAL_HAIR_CM, CHIN_CM = 3.0, 7.0  # beyond the skull, and below the joint
LEAST_OTHER_CM2 = 25.0  # of the matte beyond that, for faces to be looked for
HEAD_REACH = 1.2  # of a face's box, beyond the face


def without_bystanders(
    matte: Floats, head: Head, detect: Callable[[], Sequence[Detection]]
) -> Floats:
    """Each pixel by another face goes to whichever head is nearer."""
    from_own = _distances(head_hull(head, len(matte)))
    chin = max(round(head.origin[1] + CHIN_CM * head.scale), 0)
    if (
        matte[:chin][from_own[:chin] > USUAL_HAIR_CM * head.scale].sum()
        < LEAST_OTHER_CM2 * head.scale**2
    ):
        return matte
    for face in detect():
        middle, other = face.window(1), np.zeros(matte.shape, np.uint8)
        cv2.ellipse(other, ((middle.x, middle.y), (0.8 * face.side, face.side), 0), 1, -1)
        if other.any() and (from_own[other > 0] == 0).mean() < 0.5:
            from_other = _distances(other)
            reach = ramp(from_other / face.side, HEAD_REACH + 0.1, HEAD_REACH)
            matte = matte * (1 - reach * ramp(from_own - from_other, 0, 3))
    return matte


def _distances(mask: Pixels) -> Floats:
    return cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3)
