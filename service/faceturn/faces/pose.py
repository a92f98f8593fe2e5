"""Head pose as angles and as a rotation."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from faceturn.arrays import Floats


@dataclass(frozen=True)
class Pose:
    """Degrees. Yaw > 0: nose to the picture's right. Pitch > 0: up. Roll > 0: clockwise.

    From frontal the head nods, then turns about the vertical, then rolls about the camera's axis.
    """

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0

    def matrix(self) -> Floats:
        """Rotate head axes into picture axes: x right, y down, z away from the camera."""
        angles = [-self.pitch, -self.yaw, self.roll]
        return np.asarray(Rotation.from_euler("xyz", angles, degrees=True).as_matrix())

    @classmethod
    def from_matrix(cls, matrix: Floats) -> "Pose":
        """Of the two readings of a rotation take the more upright, so that yaw can pass 90."""
        x, y, z = Rotation.from_matrix(matrix).as_euler("xyz", degrees=True, suppress_warnings=True)
        first = np.array([-y, -x, z])
        second = (np.array([y, -x, z]) + 360) % 360 - 180
        return cls(*map(float, min(first, second, key=lambda angles: np.abs(angles[1:]).sum())))

    def turn_to(self, other: "Pose") -> float:
        """The angle between the two directions that the nose points in, whatever the roll."""
        first, second = (Pose(pose.yaw, pose.pitch).matrix()[:, 2] for pose in (self, other))
        return float(np.degrees(np.arccos(np.clip(first @ second, -1, 1))))
