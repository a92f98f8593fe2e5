"""An expression leaves alone the parts of a face that the photo does not show."""

from dataclasses import dataclass, replace

import numpy as np

from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES, MESH_POINTS
from faceturn.geometry.head.retarget import Target, retarget
from faceturn.geometry.ramp import ramp

BORDER_CM = (0.8, 2.8)  # below the eyes' middles, where the upper face gives way to the lower
BROWS_CM = (-3.2, -1.8)  # and where the brows, which show over sunglasses, give way to the eyes


@dataclass(frozen=True)
class Covered:
    mouth: bool = False
    eyes: bool = False

    def __bool__(self) -> bool:
        return self.mouth or self.eyes


def keep_covered(target: Target, source: Head, covered: Covered) -> Target:
    """The target, with the source's own expression wherever it is covered."""
    pose, mean = target.pose, head_model().mean[:MESH_POINTS]
    own = retarget(source, None, yaw=pose.yaw, pitch=pose.pitch, roll=pose.roll)
    below = mean[:, 1:2] - mean[EYES, 1].mean()
    lower = ramp(below, *BORDER_CM)
    kept = covered.mouth * lower + covered.eyes * (1 - lower) * ramp(below, *BROWS_CM)
    face = np.where(kept == 1, own.face, target.face + kept * (own.face - target.face))
    return replace(target, face=face, gaze=source.gaze if covered.eyes else target.gaze)
