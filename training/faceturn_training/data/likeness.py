"""What a painter of the head needs in order to learn the shape of the face, and who it is."""

import cv2
import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import LANDMARKS
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.paint.tile import Placement
from faceturn_training.data.augment import FaceCrop
from faceturn_training.data.stream import Arrays

FLOW_STEP = 4  # a tile's pixels to one of its flow's
READABLE_YAW = 55.0  # past which the recogniser does not know a face


def likeness_arrays(
    placement: Placement, head: Head, target: Target, photo: FaceCrop, flow: Floats | None = None
) -> Arrays:
    """`photo` is a real one of the person. `flow` leads from the warp to the truth, if measured."""
    rows, columns = placement.shape
    small = columns // FLOW_STEP, rows // FLOW_STEP
    flows = np.zeros((*small[::-1], 2)) if flow is None else cv2.resize(flow, small)
    is_readable = max(abs(photo.head.pose.yaw), abs(target.pose.yaw)) < READABLE_YAW
    heads = target.applied(head), photo.head
    return {
        "photo": placement.cut(photo.pixels, photo.head),
        "landmarks": np.stack([_landmarks(placement, each) for each in heads]),
        "flow": flows.transpose(2, 0, 1).astype(np.float32),
        "has_flow": np.array(flow is not None, np.float32),
        "is_readable": np.array(is_readable, np.float32),
    }


def _landmarks(placement: Placement, head: Head) -> Floats:
    order = head_model().mirror[LANDMARKS] if placement.mirrored else LANDMARKS
    return placement.points(head.project(head.face[order]), head)[:, :2].astype(np.float32)
