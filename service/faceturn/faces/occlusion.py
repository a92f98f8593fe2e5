"""What covers a face: the occlusion network's inputs, and what its masks mean for a head."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceturn.arrays import Floats, Indices, Pixels
from faceturn.geometry.head.covered import Covered
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.parts import EYES, MESH_POINTS, OUTER_LIPS
from faceturn.geometry.hull import fill_hull, head_hull

OCCLUSION_SIZE = 128
HELD, WORN = range(2)
FACE_LEVEL, EYE_LEVEL, LIP_LEVEL = 96, 176, 255
LIKELY, SURE = 0.4, 0.9  # a thing's extent, and the evidence for it
LEAST_SURE_CM2 = 4.0  # of one thing, on the head or within reach of it
REACH_CM = 1.5
MOST_HELD = 0.4  # of the mesh, which would not have fitted a face more hidden than that
LEAST_COVER = 0.7  # the masks' mean over the lips, or over the eyes


@dataclass(frozen=True)
class Occlusion:
    covered: Covered
    held: Floats | None
    """Over the head's crop, from 0 to 1: what is in front of the head and does not belong to it."""

    @classmethod
    def read(cls, masks: Floats, head: Head) -> "Occlusion":
        """From the network's square masks, and the head in pixels of OCCLUSION_SIZE."""
        head = head.scaled(masks.shape[-1] / OCCLUSION_SIZE)
        held = _touching(masks[HELD], head)
        hidden = masks[WORN] if held is None else np.minimum(masks[WORN] + held, 1)
        mouth, eyes = (_cover(hidden, head, part) > LEAST_COVER for part in (OUTER_LIPS, EYES))
        is_face = held is not None and _cover(held, head, np.arange(MESH_POINTS)) > MOST_HELD
        return cls(Covered(mouth, eyes), None if is_face else held)


def face_layout(points: Floats) -> Pixels:
    """Where the mesh expects the face, its eyes and its lips, from points in the same pixels."""
    layout = np.zeros((OCCLUSION_SIZE,) * 2, np.uint8)
    parts = (slice(MESH_POINTS), FACE_LEVEL), *((eye, EYE_LEVEL) for eye in EYES)
    for part, level in (*parts, (OUTER_LIPS, LIP_LEVEL)):
        fill_hull(layout, points[part], level)
    return layout


def _cover(mask: Floats, head: Head, part: Indices) -> float:
    x, y = head.project(head.face[part.ravel()])[:, :2].astype(int).clip(0, len(mask) - 1).T
    return float(mask[y, x].mean())


def _touching(mask: Floats, head: Head) -> Floats | None:
    """Only the things that surely reach the head."""
    least, sure = LEAST_SURE_CM2 * head.scale**2, mask > SURE
    if sure.sum() < least:
        return None
    reach = np.ones((2 * round(REACH_CM * head.scale) + 1,) * 2)
    near = cv2.dilate(head_hull(head, len(mask)), reach) > 0
    count, things = cv2.connectedComponents((mask > LIKELY).astype(np.uint8))
    kept = np.bincount(things[sure & near], minlength=count) >= least
    if not kept.any():
        return None
    return mask * cv2.dilate(kept[things].astype(np.uint8), np.ones((3, 3)))
