"""Slide a profile's eye, brow, nostril and mouth onto the photo, which an outline cannot do."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial.distance import cdist

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import BROWS, EYES, OUTER_LIPS
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.ramp import ramp
from faceturn_training.data.augment import framed
from faceturn_training.data.rendering import render
from faceturn_training.mesh.shape import placement, with_irises
from faceturn_training.mesh.synthetic import LabelledCut

_FEATURES = np.concatenate([EYES.ravel(), OUTER_LIPS.ravel(), *BROWS, [64, 98, 294, 327]])


def matched(pixels: Pixels, points: Floats, other: LabelledCut) -> Floats:
    """Draw another view of the person in this pose, and follow the optical flow to the photo."""
    mean = with_irises(head_model().mean[:468])
    nearer = mean[_FEATURES, 0] * placement(points)[1][2, 0] < -0.8
    features = _FEATURES[nearer]
    # Both sides move alike, so that the face stays symmetric, and the outline stays where it is.
    folded = np.column_stack([np.abs(mean[:, 0]), mean[:, 1:]])
    nearness = np.exp(-cdist(folded, folded[features], "sqeuclidean") / (2 * 0.9**2))
    spread = nearness / (nearness.sum(1, keepdims=True) + 0.3) * ramp(folded[:, :1], 0.2, 1.4)
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    matcher.setFinestScale(0)
    points = points.copy()
    for _ in range(2):
        head = fit_head(points)
        turned = render(framed(other, flip=False, roll=0, like=head), Target.of(head))
        drawn = np.where(turned.matte[..., None] > 0.5, turned.pixels, pixels)
        flow = matcher.calc(_detail(drawn), _detail(pixels), None)
        places = points[features, 1::-1].T - 0.5
        moves = np.column_stack(
            [map_coordinates(flow[..., axis], places, order=1) for axis in (0, 1)]
        )
        points[:, :2] += spread @ np.clip(moves, -4, 4)
    return points


def _detail(pixels: Pixels) -> Pixels:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return np.asarray(
        cv2.addWeighted(grey, 1.5, cv2.GaussianBlur(grey, (0, 0), 8), -1.5, 128), np.uint8
    )
