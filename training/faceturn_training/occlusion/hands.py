"""A hand's shape from its 21 joints, in MediaPipe's order."""

import numpy as np

from faceturn.arrays import Floats
from faceturn_training.occlusion.solids import Limbs

WRIST, KNUCKLES, TIPS = 0, [5, 9, 13, 17], [4, 8, 12, 16, 20]
PALM_CM, FOREARM_CM = 9.0, 30.0
RADII_CM = np.array([2.6, 2.0, 1.4, 1.1, 0.9, *[1.3, 1.05, 0.92, 0.78] * 3, 1.2, 0.9, 0.8, 0.7])
FINGER_BONES = [(joint - 1, joint) for tip in TIPS for joint in range(tip - 2, tip + 1)]
BONES = np.array([*((WRIST, joint) for joint in (1, *KNUCKLES)), (2, 5), *FINGER_BONES])
PALM_BONES_CM = {(0, 5): 9.0, (0, 9): PALM_CM, (0, 17): 8.0, (5, 17): 6.0}


def hand_scale(joints: Floats) -> float:
    """Pixels a centimetre, by the least foreshortened side of the palm."""
    return max(
        float(np.linalg.norm(joints[a] - joints[b])) / cm for (a, b), cm in PALM_BONES_CM.items()
    )


def hand_limbs(joints: Floats) -> Limbs:
    return np.column_stack([joints, RADII_CM * hand_scale(joints)])[BONES]


def forearm(joints: Floats, bend: float = 0.0) -> Limbs:
    """One limb, that leaves the wrist `bend` radians from straight."""
    across, down, _ = joints[WRIST] - joints[KNUCKLES].mean(0)
    angle, scale = np.arctan2(down, across) + bend, hand_scale(joints)
    elbow = joints[WRIST] + FOREARM_CM * scale * np.array([np.cos(angle), np.sin(angle), 0])
    return np.array([[[*joints[WRIST], RADII_CM[WRIST] * scale], [*elbow, 4.4 * scale]]])
