"""Head pose as angles and as a rotation."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from faceturn.arrays import Floats

_SIDEWAYS = 60.0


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
        return _matrix(float(self.yaw), float(self.pitch), float(self.roll)).copy()

    @classmethod
    def from_matrix(cls, matrix: Floats) -> "Pose":
        """Of the two readings of a rotation take the more upright, so that yaw can pass 90."""
        sine = np.clip(matrix[2, 0], -1, 1)
        readings = []
        for side in (1, -1):
            yaw = np.arctan2(sine, side * np.sqrt(1 - sine**2))
            pitch = np.arctan2(-side * matrix[2, 1], side * matrix[2, 2])
            roll = np.arctan2(side * matrix[1, 0], side * matrix[0, 0])
            readings.append(np.degrees([yaw, pitch, roll]))
        return cls(*map(float, min(readings, key=lambda angles: np.abs(angles[1:]).sum())))

    @classmethod
    def nearest(cls, matrix: Floats) -> "Pose":
        """As `from_matrix`, but in profile the upright pose that is within a few degrees.

        There nodding and rolling are nearly one motion, and exact angles are large and opposed.
        """
        exact = cls.from_matrix(matrix)
        if abs(exact.yaw) <= _SIDEWAYS:
            return exact
        stiffness = np.diag([0, 0.015, 0.06]) * min((abs(exact.yaw) - _SIDEWAYS) / 20, 1) ** 2
        angles = np.array([exact.yaw, 0, 0])
        for _ in range(6):
            now, rolled = cls(*angles).matrix(), cls(roll=angles[2]).matrix()
            axes = np.array([-rolled[:, 1], -now[:, 0], [0, 0, 1]])
            miss = np.degrees(cv2.Rodrigues(matrix @ now.T)[0][:, 0])
            angles += np.linalg.solve(axes @ axes.T + stiffness, axes @ miss - stiffness @ angles)
        return cls(*map(float, angles))

    def turn_to(self, other: "Pose") -> float:
        """The angle between the two directions that the nose points in, whatever the roll."""
        first, second = np.radians([self.pitch, other.pitch])
        across = np.cos(np.radians(self.yaw - other.yaw)) * np.cos(first) * np.cos(second)
        return float(np.degrees(np.arccos(min(across + np.sin(first) * np.sin(second), 1))))


@lru_cache(maxsize=64)
def _matrix(yaw: float, pitch: float, roll: float) -> Floats:
    """Drawing one face asks for the same few rotations dozens of times."""
    nod, turn, lean = np.diag(np.radians([-pitch, -yaw, roll]))
    return rotation_about(lean) @ rotation_about(turn) @ rotation_about(nod)


def rotation_about(vector: Floats) -> Floats:
    """The matrix that turns about `vector` by its length in radians."""
    return cv2.Rodrigues(np.asarray(vector, float))[0]
