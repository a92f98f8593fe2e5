"""A located face as `analyze` reports it."""

import math
from dataclasses import astuple, replace

import numpy as np

from faceturn.geometry.head.pose import Pose
from faceturn.pipeline.fit import head_of
from faceturn.pipeline.locate import DetectedFace, LocatedFace
from faceturn.results import Face


def rounded(pose: Pose) -> Pose:
    return Pose(*(round(angle, 2) + 0.0 for angle in astuple(pose)))


def describe(face: DetectedFace) -> Face:
    """In the photo's own frame, however it was turned to fit the face."""
    to_own, corners = face.photo.to_own, np.reshape(face.detection.box, (2, 2))
    x0, y0, x1, y1 = np.sort(to_own.points(corners), axis=0).round(2).ravel().tolist()
    box, score = (x0, y0, x1, y1), round(face.detection.score, 4)
    if not isinstance(face, LocatedFace):
        return Face(box, score)
    head = head_of(face)
    roll = math.remainder(head.pose.roll + 90 * face.photo.quarters, 360)
    landmarks = [(x, y) for x, y in to_own.points(head.landmarks).round(2).tolist()]
    pose = rounded(replace(head.pose, roll=roll))
    return Face(box, score, pose.yaw, pose.pitch, pose.roll, landmarks)
