"""Pictures of a head in a pose that no photo shows, with its geometry known exactly."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from faceturn.geometry.head.retarget import Target
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import Rig
from faceturn.geometry.warp.surface import COVER, SEEN
from faceturn_training.data.augment import FaceCrop


def render(view: FaceCrop, target: Target, others: Sequence[FaceCrop] = ()) -> FaceCrop:
    """The view, warped to the target. Other views, framed alike, texture what they show better."""
    rig = Rig.fit(view.head, view.pixels, view.matte)
    guide, source = rig.guide(target), rig.source
    pixels, matte = (blend(x, x.picture, guide) for x in (source, source.opacity()))
    seen = guide.canvas[SEEN]
    for other in others:
        rig = Rig.fit(other.head, other.pixels, other.matte)
        theirs = rig.guide(target)
        gain = ramp(theirs.canvas[SEEN] - seen, 0.15, 0.5) * theirs.canvas[COVER]
        share = (cv2.blur(gain, (7, 7)) * guide.canvas[COVER]).astype(np.float32).clip(0, 1)
        warped = blend(rig.source, other.pixels, theirs)
        pixels = cv2.blendLinear(warped, pixels, share, 1 - share)
        seen = seen + share * (theirs.canvas[SEEN] - seen)
    head = replace(view.head, pose=target.pose, face=target.face, gaze=target.gaze)
    return FaceCrop(pixels, matte[..., 0] / np.float32(255), head)
